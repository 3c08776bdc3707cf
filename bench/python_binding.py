"""What the Python binding costs, beside the same interpreter without it."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = str(ROOT / "build/holdfast")
WORKLOAD = str(ROOT / "bench/workloads/heap_shapes.py")


def bench_python(work: Path, repeats: int = 3, python: str = "/usr/bin/python3") -> None:
    print(f"\nthe binding, on {run_once([python, '-V']).stdout.strip()}")
    with tempfile.TemporaryDirectory(dir=work) as folder:
        recording, heap = f"{folder}/run.hfr", f"{folder}/heap.hfr"

        def printed(options: str | None, *words: str) -> Callable[[], float]:
            lead = [HOLDFAST, "record", *(options or "").split(), "-o", recording, "--"]
            command = [*lead * (options is not None), python, WORKLOAD, *words]
            return lambda: float(run_once(command).stdout)

        def ask(command: str, path: str, key: str) -> int:
            result = run_once([HOLDFAST, command, path, "--json", "--no-cache"])
            return int(json.loads(result.stdout)[key])

        walks = {"holdfast.snapshot": printed("", "heap", "holdfast", heap)}
        walks["a loop over gc.get_referents"] = printed(None, "heap", "loop", heap)
        if not subprocess.run([python, "-c", "import guppy"], capture_output=True).returncode:
            walks["guppy3's heap().size"] = printed(None, "heap", "guppy", heap)
        walks["holdfast.snapshot"]()
        compare(f"seconds for {ask('summary', heap, 'objects'):,} objects", walks, repeats)

        changes = printed("--refs", "watched", "target")
        trials = {"watched": lambda: changes() * 1e6 / ask("refs", recording, "events")}
        compare("microseconds a change", trials, repeats)

        trials = {"plain": printed(None, "watched", "plain")}
        trials["beside a watch"] = printed("--refs", "watched", "other")
        compare("seconds of changes to another object", trials, repeats)

        trials = {"plain": printed(None, "calls", "plain")}
        trials["--trace"] = printed("--trace __main__.*", "calls", "plain")
        trials["--trace of another function"] = printed("--trace *.calls", "calls", "plain")
        trials["cProfile"] = printed(None, "calls", "cProfile")
        compare("nanoseconds a call", trials, repeats)

        ways = {"plain": None, "record": "", "--refs": "--refs", "--allocs": "--allocs"}
        trials = {name: printed(options, "allocate") for name, options in ways.items()}
        compare("seconds of allocating", trials, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--python", default="/usr/bin/python3")
    options = parser.parse_args()
    bench_python(ROOT / "build", options.repeats, options.python)
