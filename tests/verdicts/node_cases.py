"""Starts the scoreboard's JavaScript programs. Each writes its own snapshot, through the harness.

They run on the Node that HOLDFAST_NODE names, or else on the one on the PATH. Packages are looked
for in NODE_PATH, and then in build/npm, where `make verdicts` puts those of node/packages.
"""

import os
import shutil
import subprocess
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from cases import Case, Program, running

PACKAGES = Path(__file__).resolve().parents[2] / "build/npm/node_modules"


def node_command(*arguments: str) -> list[str]:
    folders = ":".join(filter(None, [os.environ.get("NODE_PATH"), str(PACKAGES)]))
    return ["env", f"NODE_PATH={folders}", os.environ.get("HOLDFAST_NODE", "node"), *arguments]


def locate_references(suspect: dict[str, Any]) -> list[str]:
    """Each is ID#NAME: a property with its object, or a variable with a function that sees it."""
    paths = [suspect["path"], *(other["path"] for other in suspect["other_holders"])]
    located = []
    for reference, path in zip(suspect.get("references", []), paths):
        name = reference.get("variable") or reference["field"]
        at = max(i for i, step in enumerate(path) if step.get("name") == name)
        owner = next(s for s in reversed(path[:at]) if not s["class"].startswith("system / "))
        located.append(f"{owner['id']}#{name}")
    return located


class Node:
    dump_suffix = ".heapsnapshot"

    def lacks(self, case: Case) -> str:
        version = node_command("-p", "parseInt(process.versions.node, 10) + ''")
        asked = subprocess.run(version, capture_output=True)
        if asked.returncode or int(asked.stdout) < case.needs.version:
            return f"Node {max(case.needs.version, 18)} or later, in HOLDFAST_NODE"
        if "chromium" in case.needs.packages and not shutil.which("chromium"):
            return "chromium"
        for name in case.needs.libraries:
            resolve = node_command("-e", f"require.resolve('{name}')")
            if subprocess.run(resolve, capture_output=True).returncode:
                return f"npm's {name}, which `make verdicts` installs"
        return ""

    def prepare(self, case: Case, scratch: Path) -> None:
        pass

    def start(
        self, case: Case, scratch: Path, dump: Path, healthy: bool
    ) -> AbstractContextManager[Program]:
        words = [*case.needs.flags, str(case.program), str(dump), *["healthy"] * healthy]
        return running(node_command(*words), scratch)
