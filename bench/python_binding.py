"""What the Python binding costs, beside the same interpreter without it.

memray and guppy3 are measured too, if the interpreter of --python has them.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = str(ROOT / "build/holdfast")
WORKLOAD = str(ROOT / "bench/workloads/heap_shapes.py")

# By default memray sees no small object, which `--allocs` does.
MEMRAY_FLAGS: list[list[str]] = [[], ["--trace-python-allocators"]]


def has(python: str, module: str) -> bool:
    return not subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode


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
        if has(python, "guppy"):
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

        def under_memray(*words: str) -> float:
            lead = [python, "-m", "memray", "run", "--quiet", "--force", "-o", f"{folder}/memray"]
            return float(run_once([*lead, *words]).stdout)

        ways = {"plain": None, "record": "", "--refs": "--refs", "--allocs": "--allocs"}
        loops = {"json": "a JSON loop", "allocate": "allocating", "numpy": "NumPy's arithmetic"}
        for loop in [loop for loop in loops if loop != "numpy" or has(python, "numpy")]:
            trials = {name: printed(options, loop) for name, options in ways.items()}
            for flags in MEMRAY_FLAGS if has(python, "memray") else []:
                trials[" ".join(["memray", *flags])] = partial(under_memray, *flags, WORKLOAD, loop)
            compare(f"seconds of {loops[loop]}", trials, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--python", default="/usr/bin/python3")
    options = parser.parse_args()
    bench_python(ROOT / "build", options.repeats, options.python)
