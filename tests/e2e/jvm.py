"""Finding JDKs, and running the test programs on them."""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent / "java"
QUICK_START = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
PRIMITIVES = dict(zip("ZCFDBSIJ", "boolean char float double byte short int long".split()))


@dataclass(frozen=True)
class Jdk:
    home: Path
    version: int

    def __str__(self) -> str:
        return f"jdk{self.version}"

    def compile(self, out: Path, *sources: str | Path, classpath: str = "") -> None:
        """`sources` may begin with options."""
        command: list[str | Path] = [self.home / "bin/javac", *QUICK_START, "-nowarn"]
        command += ["-encoding", "UTF-8", "-cp", classpath or out, "-d", out, *sources]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def run(self, *arguments, check=True):
        done = subprocess.run(
            [self.home / "bin/java", *arguments], capture_output=True, text=True, timeout=600
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@functools.cache
def find_jdks(more: str = "") -> list[Jdk]:
    """One JDK of each version: from HOLDFAST_JDKS (homes, as in PATH), the PATH and the system."""
    listed = f"{os.environ.get('HOLDFAST_JDKS', '')}:{more}"
    homes = [Path(home) for home in listed.split(":") if home]
    if shutil.which("javac"):
        homes.append(Path(shutil.which("javac")).resolve().parent.parent)
    homes += sorted(Path("/usr/lib/jvm").glob("*"))
    found = {}
    for home in homes:
        if (home / "bin/javac").exists():
            said = subprocess.run([home / "bin/javac", "-version"], capture_output=True, text=True)
            version = int(re.search(r"javac (?:1\.)?(\d+)", said.stdout + said.stderr)[1])
            found.setdefault(version, Jdk(home, version))
    return list(found.values())


def usual_jdk():
    return min(find_jdks(), key=lambda jdk: abs(jdk.version - 17))


def source_name(name):
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    if dimensions:
        element = PRIMITIVES.get(element) or element[1:-1]
    return element + "[]" * dimensions


def read_histogram(text):
    """GC.class_histogram as {name: (count, bytes)}, without names that several classes share."""
    rows = re.findall(r"^ *(?:\d+: +)?(\d+) +(\d+) +(\S+)", text, re.MULTILINE)
    names = [source_name(name) for _, _, name in rows]
    return {
        name: (int(count), int(size))
        for name, (count, size, _) in zip(names, rows)
        if names.count(name) == 1
    }
