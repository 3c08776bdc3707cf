"""Talking to `holdfast mcp`: line by line, or through the official client."""

import json
import subprocess

import pytest

from holdfast import PROGRAM, ROOT

REVISIONS = "2025-11-25", "2026-07-28"
PACKAGES = ROOT / "build/mcp-client"
VERSION = "io.modelcontextprotocol/protocolVersion"
META = {VERSION: REVISIONS[1], "io.modelcontextprotocol/clientCapabilities": {}}


class Peer:
    def __init__(self, *command, **options):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.process = subprocess.Popen(list(map(str, command)), **pipes, **options)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.stdin.close()
        try:
            assert self.process.wait(60) == 0
        finally:
            self.process.kill()
            self.process.stdout.close()

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def exchange(self, message):
        self.send(message)
        return self.receive()

    def content(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result["isError"], result
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]

    def refusal(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result["isError"], result
        return result["structuredContent"]["error"]


def request(method, id=1, meta=META, **parameters):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": {"_meta": meta, **parameters}}


class Server(Peer):
    def __init__(self, *words, **options):
        super().__init__(PROGRAM, "mcp", *words, **options)

    def tools(self):
        return {t["name"]: t for t in self.exchange(request("tools/list"))["result"]["tools"]}

    def call(self, tool, **arguments):
        result = self.exchange(request("tools/call", name=tool, arguments=arguments))["result"]
        assert "ended with no answer" not in result["structuredContent"].get("error", "")
        return result


class Client(Peer):
    def __init__(self, revision, *words):
        if not (PACKAGES / "node_modules").exists():
            pytest.skip("run scripts/install-npm tests/e2e/mcp build/mcp-client")
        script = ROOT / "tests/e2e/mcp/client.mjs"
        super().__init__("node", script, PACKAGES, revision, PROGRAM, "mcp", *words)
        self.greeting = self.receive()

    def call(self, tool, **arguments):
        return self.exchange({"name": tool, "arguments": arguments})
