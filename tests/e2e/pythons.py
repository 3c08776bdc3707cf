"""Finding Pythons, and running the programs of python/ on them under `holdfast record`."""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from holdfast import PROGRAM, run
from installed import output_of
from running import line_of, sanitizer_environment

SOURCES = Path(__file__).parent / "python"
PACKAGES = Path(PROGRAM).parent / "python/packages"
QUESTION = (
    "import sys, sysconfig as c;"
    "print(sys.version_info[1], c.get_config_var('EXT_SUFFIX'), c.get_path('include'))"
)


def planted_line(words):
    return line_of(words, SOURCES / "planted.c")


@dataclass(frozen=True)
class Python:
    path: str
    minor: int
    suffix: str
    headers: str
    folder: Path = None

    def __str__(self):
        return f"python3.{self.minor}"

    def prepared(self, folder):
        """With the programs, and the extension built as a release would be."""
        shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
        flags = ["-g", "-O2", "-shared", "-fPIC", "-isystem", self.headers]
        output_of("cc", *flags, SOURCES / "planted.c", "-o", folder / f"planted{self.suffix}")
        return replace(self, folder=folder)

    def command(self, *words):
        words = [self.folder / word if str(word).endswith(".py") else word for word in words]
        return [*sanitizer_environment(), self.path, "-B", *words]

    def record(self, path, options, *words, status=0):
        command = self.command(*words)
        return run("record", *options.split(), "-o", path, "--", *command, status=status, input=b"")

    def require(self, module):
        if subprocess.run([self.path, "-c", f"import {module}"], capture_output=True).returncode:
            pytest.skip(f"{self} lacks {module}")


@functools.cache
def find_pythons():
    """One of each version: the system's, the PATH's, and those of HOLDFAST_PYTHONS."""
    found = {}
    for path in ["/usr/bin/python3", "python3", *os.environ.get("HOLDFAST_PYTHONS", "").split(":")]:
        if path and shutil.which(path):
            minor, suffix, headers = output_of(path, "-c", QUESTION).split()
            if (PACKAGES / f"holdfast/_binding{suffix}").exists():
                found.setdefault(minor, Python(path, int(minor), suffix, headers))
    return list(found.values())
