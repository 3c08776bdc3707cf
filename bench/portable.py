"""The one static file beside the usual build."""

import functools
import subprocess
from pathlib import Path

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]

# Between them they keep the allocator, ISA-L and the C library's string functions busy.
PORTABLE_WORKLOADS = ["service-20", "service-20-gz", "v8-service-3"]
BY_CLASS = "SELECT class, count(*), sum(shallow) FROM objects GROUP BY class"


def seconds_of(command: list[str]) -> float:
    return run_once(command).seconds


def bench_portable(usual: str, dumps: list[Path], repeats: int) -> None:
    subprocess.run(["make", "-C", ROOT, "portable"], check=True, stdout=subprocess.DEVNULL)
    programs = {"usual": usual, "portable": str(ROOT / "build/portable/holdfast")}
    questions = {f"cold leaks, {dump.stem}": ["leaks", str(dump), "--no-cache"] for dump in dumps}
    questions["sql, cached"] = ["sql", str(dumps[0]), BY_CLASS]
    questions["top, cached"] = ["top", str(dumps[0])]
    print("\nportable: seconds")
    for title, words in questions.items():
        answers = {run_once([program, *words]).stdout for program in programs.values()}
        assert len(answers) == 1, f"the builds differ on {words}"
        trials = {
            name: functools.partial(seconds_of, [program, *words])
            for name, program in programs.items()
        }
        compare(title, {**trials}, repeats)
