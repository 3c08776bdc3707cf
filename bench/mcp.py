"""Times calls to `holdfast mcp`: python3 bench/mcp.py build/holdfast DUMP [--strings]"""

import json
import subprocess
import sys
import time
from pathlib import Path

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def main(program: str, dump: str, *options: str) -> None:
    path = Path(dump).resolve()
    command = [program, "mcp", str(path.parent), *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        print(f"{'tool':10}{'first ms':>10}{'again ms':>10}")
        for tool in "summary", "leaks", "classes", "top", "holders", "threads":
            call = {"name": tool, "arguments": {"file": path.name}, "_meta": META}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            row = f"{tool:10}"
            for _ in range(2):
                began = time.perf_counter()
                server.stdin.write(json.dumps(request).encode() + b"\n")
                server.stdin.flush()
                result = json.loads(server.stdout.readline())["result"]
                row += f"{(time.perf_counter() - began) * 1000:10.1f}"
                assert not result["isError"], result
            print(row)


if __name__ == "__main__":
    main(*sys.argv[1:])
