"""Starts the scoreboard's JavaScript programs. Each writes its own snapshot, through the harness.

They run on the Node that HOLDFAST_NODE names, or else on the one on the PATH. Packages are looked
for in NODE_PATH.
"""

import os
import shutil
import subprocess
from contextlib import AbstractContextManager
from pathlib import Path

from cases import Case, Program, running

NODE = os.environ.get("HOLDFAST_NODE", "node")


class Node:
    dump_suffix = ".heapsnapshot"

    def lacks(self, case: Case) -> str:
        if not shutil.which(NODE):
            return "Node"
        for name in case.needs.libraries:
            asked = [NODE, "-e", f"require.resolve('{name}')"]
            if subprocess.run(asked, capture_output=True).returncode:
                return f"{name} in NODE_PATH, from npm's {' and '.join(case.needs.packages)}"
        return ""

    def prepare(self, case: Case, scratch: Path) -> None:
        pass

    def start(
        self, case: Case, scratch: Path, dump: Path, healthy: bool
    ) -> AbstractContextManager[Program]:
        command = [NODE, *case.needs.flags, str(case.program), str(dump), *["healthy"] * healthy]
        return running(command, scratch)
