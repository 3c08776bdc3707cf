"""Starts the scoreboard's Python programs. Each writes its own snapshot, through the harness.

Each runs on the first interpreter of HOLDFAST_PYTHONS that has its libraries, or else the system's.
"""

import functools
import os
import subprocess
from contextlib import AbstractContextManager
from pathlib import Path

from cases import Case, Program, running

PYTHONS = [*filter(None, os.environ.get("HOLDFAST_PYTHONS", "").split(":")), "/usr/bin/python3"]
HARNESS = Path(__file__).resolve().parent / "python/harness"


@functools.cache
def has(python: str, module: str) -> bool:
    return not subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode


def python_for(case: Case) -> str:
    able = (each for each in PYTHONS if all(has(each, name) for name in case.needs.libraries))
    return next(able, PYTHONS[-1])


class Python:
    dump_suffix = ".hfr"

    def __init__(self, holdfast: str) -> None:
        self.packages = Path(holdfast).resolve().parent / "python/packages"

    def lacks(self, case: Case) -> str:
        for module in case.needs.libraries:
            if not has(python_for(case), module):
                return f"{module}, from {' and '.join(case.needs.packages)}"
        return ""

    def prepare(self, case: Case, scratch: Path) -> None:
        pass

    def start(
        self, case: Case, scratch: Path, dump: Path, healthy: bool
    ) -> AbstractContextManager[Program]:
        path = f"{self.packages}:{HARNESS}:{os.environ.get('PYTHONPATH', '')}"
        command = ["env", f"PYTHONPATH={path}", f"CASE_DUMP={dump}"]
        command += [*["CASE_LETS_GO=1"] * (case.answer.let_go and not healthy)]
        command += [python_for(case), "-B"]
        command += [*case.needs.flags, str(case.program), *["healthy"] * healthy]
        return running(command, scratch)
