"""What a snapshot and the reference ledger cost a running Node, beside Node without them."""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = str(ROOT / "build/holdfast")
WORKLOAD = str(ROOT / "bench/workloads/heap-shapes.js")
PROGRAMS = ROOT / "tests/e2e/js"
SETTLING_SECONDS = 10  # for V8 to collect what building the heap left


def bench_stall(node: str, folder: Path, millions: float, repeats: int) -> None:
    """Each way has a process of its own, since V8's snapshot slows every later collection."""
    path = folder / "app.heapsnapshot"
    command = [node, "--max-old-space-size=16384", WORKLOAD, "service", str(millions), "-"]

    def stall(take: Callable[[int], str]) -> float:
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as program:

            def ask(line: str) -> float:
                assert program.stdin and program.stdout
                print(line, file=program.stdin, flush=True)
                return float(program.stdout.readline().split()[0])

            ask("")
            time.sleep(SETTLING_SECONDS)
            ask("")
            longest = ask(take(program.pid))
        path.unlink(missing_ok=True)
        return longest

    def with_holdfast(pid: int) -> str:
        run_once([HOLDFAST, "snapshot", str(pid), "-o", str(path)])
        return ""

    def with_nothing(_: int) -> str:
        time.sleep(5)
        return ""

    trials = {
        "v8.writeHeapSnapshot": lambda: stall(lambda _: str(path)),
        "holdfast snapshot": lambda: stall(with_holdfast),
        "no snapshot": lambda: stall(with_nothing),
    }
    compare(f"ms of longest stall, {millions:g}M objects", trials, repeats)


def bench_ledger(node: str, folder: Path, repeats: int) -> None:
    headers = Path(shutil.which(node) or node).resolve().parents[1] / "include/node"
    addon = str(folder / "addon.node")
    flags = ["-O2", "-shared", "-fPIC", f"-I{headers}"]
    run_once(["cc", *flags, str(PROGRAMS / "addon.c"), "-o", addon])
    program = [node, str(PROGRAMS / "references.js"), addon, "timed"]

    def recorded(*options: str) -> Callable[[], float]:
        lead = [HOLDFAST, "record", *options, "-o", str(folder / "run.hfr"), "--"]
        return lambda: float(run_once([*lead * bool(options), *program]).stdout)

    trials = {"plain": recorded(), "--refs": recorded("--refs")}
    trials["--refs --full-stacks"] = recorded("--refs", "--full-stacks")
    compare("microseconds a create and delete", trials, repeats)


def bench_node(work: Path, repeats: int = 3, node: str = "node", millions: float = 3) -> None:
    print(f"\na running Node {run_once([node, '--version']).stdout.strip()}")
    with tempfile.TemporaryDirectory(dir=work) as folder:
        bench_stall(node, Path(folder), millions, repeats)
        bench_ledger(node, Path(folder), repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--node", default="node")
    parser.add_argument("--millions", type=float, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    bench_node(ROOT / "build", options.repeats, options.node, options.millions)
