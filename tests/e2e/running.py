"""Running live/Live.java, alone or under `holdfast record`, with the agent under test."""

import re
import subprocess
import time
from pathlib import Path

import pytest

from holdfast import PROGRAM
from installed import WARNINGS, output_of, sanitizer_flags

SOURCES = Path(__file__).parent / "live"
GUEST_OPTIONS = "handle_segv=0:detect_leaks=0:exitcode=99"
# `record --roots` preloads a binding into every program, before any sanitizer's runtime.
PRELOADING = {"ASAN_OPTIONS": f"{GUEST_OPTIONS}:verify_asan_link_order=0"}
# It reserves the addresses where ASan keeps its shadow memory.
ZGC = pytest.param("Z", marks=pytest.mark.unsanitized)


def line_of(words, source="natives.c"):
    """`source` is a name in live/, or a whole path."""
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if words in line]
    return number


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def sanitizer_environment():
    """A binding that was built with ASan needs its runtime in the process first."""
    if not any("address" in flag for flag in sanitizer_flags()):
        return []
    runtime = output_of("cc", "-print-file-name=libasan.so").strip()
    return ["env", f"LD_PRELOAD={runtime}", f"ASAN_OPTIONS={GUEST_OPTIONS}"]


class Program:
    """Live.java and its library, compiled for one JDK."""

    def __init__(self, jdk, folder, compiler="cc"):
        self.jdk, self.version, self.folder = jdk, jdk.version, folder
        headers = (jdk.home / "bin/javac").resolve().parents[1] / "include"
        flags = ["-g", "-fPIC", "-D_GNU_SOURCE", "-isystem", headers, "-isystem", headers / "linux"]
        jdk.compile(folder, "-g", SOURCES / "Live.java")
        output_of("c++", *flags, "-c", SOURCES / "natives.cpp", "-o", folder / "cpp.o")
        output_of(
            *[
                compiler,
                *WARNINGS,
                *flags,
                "-O2",
                "-shared",
                SOURCES / "natives.c",
                folder / "cpp.o",
            ],
            *["-o", folder / "libnatives.so"],
        )

    def command(self, *steps, flags=""):
        quiet = ["-XX:+EnableDynamicAgentLoading", "--enable-native-access=ALL-UNNAMED"]
        if self.version == 8:  # whose checks fault its own launcher, and JNI_COMMIT
            flags = flags.replace("-Xcheck:jni", "")
        return [
            *sanitizer_environment(),
            *[self.jdk.home / "bin/java", "-Xmx256m", *quiet * (self.version >= 21)],
            *[*flags.split(), f"-Djava.library.path={self.folder}", "-cp", self.folder],
            *["Live", *steps],
        ]


class Running:
    """A JVM that has done its steps and waits for more. `lead` is a command to run it under."""

    def __init__(self, command, lead=(), **options):
        self.process = subprocess.Popen(
            list(map(str, [*lead, *command])),
            **dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT),
            **dict(text=True, bufsize=1, **options),
        )
        self.said = []
        self.read_reply()
        self.pid = self.process.pid
        while children := Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text():
            self.pid = int(children)

    def read_reply(self):
        before = len(self.said)
        while (line := self.process.stdout.readline()) != "ok\n":
            assert line, "".join(self.said)
            self.said.append(line)
        return "".join(self.said[before:]).strip()

    def do(self, *steps):
        for step in steps:
            self.process.stdin.write(step + "\n")
            reply = self.read_reply()
        return reply

    def thread_names(self):
        try:
            return [
                path.read_text().strip() for path in Path(f"/proc/{self.pid}/task").glob("*/comm")
            ]
        except (FileNotFoundError, ProcessLookupError):
            return self.thread_names()

    def end(self):
        """It must still be well, and have had nothing to complain of."""
        self.said.append(self.process.communicate(timeout=60)[0])
        assert self.process.returncode == 0, "".join(self.said)
        harmless = r": GC locker is held|: Option \w+ was deprecated"
        complaint = rf"(?i)warning(?!{harmless})|exception|full thread dump"
        assert not re.search(complaint, "".join(self.said))


class Attached:
    """`holdfast record -p`, from the moment that it is recording."""

    def __init__(self, jvm, path, *options):
        self.process = subprocess.Popen(
            list(map(str, [PROGRAM, "record", *options, "-o", path, "-p", jvm.pid])),
            **dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True),
        )
        self.greeting = ""
        while "recording JVM" not in self.greeting:
            line = self.process.stderr.readline()
            assert line, self.greeting
            self.greeting += line

    def stop(self):
        self.process.terminate()
        with self.process:
            output, errors = self.process.stdout.read(), self.process.stderr.read()
        assert self.process.returncode == 0, errors
        return output, errors
