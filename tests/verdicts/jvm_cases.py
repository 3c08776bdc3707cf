"""Builds and starts the scoreboard's Java programs. Each is the class com.acme.NAME."""

import glob
import os
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from cases import Case, Program, running

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from jvm import Jdk, find_jdks  # noqa: E402

HARNESS = sorted((Path(__file__).resolve().parent / "jvm/harness").glob("*.java"))
UNSAFE = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"
OLDEST = 17  # the harness has records and patterns

# A full collection leaves no dead objects as filler, so the histogram's total is what is alive.
FLAGS = ["-XX:+UseSerialGC", "-XX:MarkSweepAlwaysCompactCount=1", "-XX:TieredStopAtLevel=1"]


def jdk_for(case: Case) -> Jdk | None:
    recent = [jdk for jdk in find_jdks() if jdk.version >= max(case.needs.version, OLDEST)]
    return min(recent, key=lambda jdk: jdk.version) if recent else None


def jars(library: str) -> list[str]:
    return sorted(glob.glob(os.path.join("/usr/share/java", os.path.expandvars(library))))


def classpath(case: Case, scratch: Path) -> str:
    libraries = (jar for library in case.needs.libraries for jar in jars(library))
    return ":".join([str(scratch / "classes"), *libraries])


class Jvm:
    dump_suffix = ".hprof"

    def lacks(self, case: Case) -> str:
        if not jdk_for(case):
            return f"JDK {max(case.needs.version, OLDEST)}"
        missing = [library for library in case.needs.libraries if not jars(library)]
        return f"{missing[0]}, from {' and '.join(case.needs.packages)}" if missing else ""

    def prepare(self, case: Case, scratch: Path) -> None:
        jdk = jdk_for(case)
        assert jdk
        sources = ["-g", "-proc:none", UNSAFE, str(case.program), *map(str, HARNESS)]
        try:
            jdk.compile(scratch / "classes", *sources, classpath=classpath(case, scratch))
        except AssertionError as error:
            raise RuntimeError(f"does not compile:\n{error}") from error

    def start(
        self, case: Case, scratch: Path, dump: Path, healthy: bool
    ) -> AbstractContextManager[Program]:
        jdk = jdk_for(case)
        assert jdk
        command = [str(jdk.home / "bin/java"), *FLAGS, UNSAFE, "-Xmx500m", *case.needs.flags]
        # A killed JVM would leave its performance counters behind.
        command += ["-XX:+PerfDisableSharedMem", f"-Djava.io.tmpdir={scratch}"]
        command += [f"-XX:HeapDumpPath={dump}", "-cp", classpath(case, scratch)]
        return running([*command, f"com.acme.{case.name}", *["healthy"] * healthy], scratch)
