"""Starts the scoreboard's Python programs. Each writes its own snapshot, through the harness.

They run on the first interpreter of HOLDFAST_PYTHONS, or else on the system's.
"""

import os
import subprocess
from contextlib import AbstractContextManager
from pathlib import Path

from cases import Case, Program, running

PYTHON = os.environ.get("HOLDFAST_PYTHONS", "").split(":")[0] or "/usr/bin/python3"
HARNESS = Path(__file__).resolve().parent / "python/harness"


class Python:
    dump_suffix = ".hfr"

    def __init__(self, holdfast: str) -> None:
        self.packages = Path(holdfast).resolve().parent / "python/packages"

    def lacks(self, case: Case) -> str:
        for module in case.needs.libraries:
            if subprocess.run([PYTHON, "-c", f"import {module}"], capture_output=True).returncode:
                return f"{module}, from {' and '.join(case.needs.packages)}"
        return ""

    def prepare(self, case: Case, scratch: Path) -> None:
        pass

    def start(
        self, case: Case, scratch: Path, dump: Path, healthy: bool
    ) -> AbstractContextManager[Program]:
        path = f"{self.packages}:{HARNESS}:{os.environ.get('PYTHONPATH', '')}"
        command = ["env", f"PYTHONPATH={path}", f"CASE_DUMP={dump}"]
        command += [*["CASE_LETS_GO=1"] * (case.answer.let_go and not healthy), PYTHON, "-B"]
        command += [*case.needs.flags, str(case.program), *["healthy"] * healthy]
        return running(command, scratch)
