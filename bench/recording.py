"""What the JVM agent costs, beside the same JVM without it."""

import argparse
import re
import shutil
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "bench/agent"
HOLDFAST = str(ROOT / "build/holdfast")

# Modules of the JDK's own sources, which javac compiles.
COMPILED = ["jdk.compiler", "java.xml"]

TRACE = "--trace Calls$Chosen.work"
PARTS = ["ledger", "traced", "detach", "javac", "stalls", "pause"]


class Bench:
    def __init__(self, jdk: Path, folder: Path, repeats: int) -> None:
        self.jdk, self.folder, self.repeats = jdk, folder, repeats
        self.java = [f"{jdk}/bin/java", f"-Djava.library.path={folder}", "-cp", str(folder)]
        sources = [*SOURCES.glob("*.java"), ROOT / "bench/workloads/HeapShapes.java"]
        subprocess.run([jdk / "bin/javac", "-g", "-d", folder, *sources], check=True)
        headers = [f"-I{jdk}/include", f"-I{jdk}/include/linux"]
        for source in SOURCES.glob("*.c"):
            library = [str(source), "-o", f"{folder}/lib{source.stem}.so"]
            subprocess.run(["cc", "-O2", "-shared", "-fPIC", *headers, *library], check=True)

    def recorded(self, options: str | None, command: list[str]) -> list[str]:
        if options is None:
            return command
        return [HOLDFAST, "record", *options.split(), "-o", f"{self.folder}/b.hfr", "--", *command]

    def printed(self, options: str | None, *words: str) -> Callable[[], float]:
        command = self.recorded(options, [*self.java, *words])
        return lambda: float(run_once(command).stdout.split()[-1])

    def ledger(self) -> None:
        ways = {"plain": None, "idle agent": "", "--refs": "--refs"}
        ways["--refs --full-stacks"] = "--refs --full-stacks"
        trials = {name: self.printed(options, "Pairs") for name, options in ways.items()}
        compare("microseconds a new-and-delete pair", trials, self.repeats)

    def traced(self) -> None:
        jvmti = f"-agentpath:{self.folder}/libcalls.so="
        jfr = f"-XX:StartFlightRecording:filename={self.folder}/b.jfr,jdk.MethodTrace#filter="
        jfr += "Calls$Chosen::work,jdk.MethodTrace#stackTrace=false"
        has_jfr = "jdk.MethodTrace" in (self.jdk / "lib/jfr/default.jfc").read_text()

        def trials(loop: str) -> dict[str, Callable[[], float]]:
            ways = {
                "plain": self.printed(None, "Calls", loop),
                "--trace": self.printed(TRACE, "Calls", loop),
                "JVMTI's method events": self.printed(None, f"{jvmti}methods", "Calls", loop),
            }
            if has_jfr:
                ways["JFR's method tracing"] = self.printed(None, jfr, "Calls", loop)
            return ways

        chosen = trials("chosen")
        chosen["--trace --bounded"] = self.printed(f"{TRACE} --bounded", "Calls", "chosen")
        chosen["two bare native calls that read time"] = self.printed(None, "Calls", "bare")
        compare("nanoseconds a traced call", chosen, self.repeats)
        unrelated = trials("unrelated")
        unrelated["--watch"] = self.printed("--watch Calls$Chosen.count", "Calls", "unrelated")
        unrelated["JVMTI's field watch"] = self.printed(None, f"{jvmti}field", "Calls", "unrelated")
        compare("nanoseconds a step of other code", unrelated, self.repeats)

    def detach(self) -> None:
        command = [*self.java, "Calls"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as jvm:

            def step() -> float:
                assert jvm.stdin and jvm.stdout
                jvm.stdin.write(b"chosen\n")
                jvm.stdin.flush()
                return float(jvm.stdout.readline())

            def attached() -> float:
                words = [*TRACE.split(), "-o", f"{self.folder}/b.hfr", "-p", str(jvm.pid)]
                with subprocess.Popen([HOLDFAST, "record", *words], stderr=subprocess.PIPE) as tool:
                    while tool.stderr and b"recording JVM" not in tool.stderr.readline():
                        assert tool.poll() is None
                    result = step()
                    tool.terminate()
                    tool.communicate()
                return result

            first = step()
            trials = {"before the first attach": lambda: first, "attached": attached}
            trials["after detaching"] = step
            compare("nanoseconds a call, in a running JVM", trials, self.repeats)

    def javac(self) -> None:
        archive = self.jdk / "lib/src.zip"
        if not archive.exists():
            print(f"  javac is not timed: {archive} is missing")
            return
        with zipfile.ZipFile(archive) as sources:
            names = [name for name in sources.namelist() if name.split("/")[0] in COMPILED]
            sources.extractall(self.folder / "src", names)
        files = [name for name in names if name.endswith(".java")]
        (self.folder / "files").write_text("\n".join(f"{self.folder}/src/{name}" for name in files))
        command = [f"{self.jdk}/bin/javac", "-J-Xmx2g", "-nowarn", "-d", f"{self.folder}/classes"]
        command += ["--module-source-path", f"{self.folder}/src", f"@{self.folder}/files"]

        def timed(options: str | None) -> Callable[[], float]:
            return lambda: run_once(self.recorded(options, command)).seconds

        trials = {"plain": timed(None), "idle agent": timed(""), "--allocs": timed("--allocs")}
        compare(f"seconds of javac on {len(files):,} files", trials, 2 * self.repeats + 1)

    def stalls(self) -> None:
        log = self.folder / "gc.log"

        def counted(options: str | None) -> Callable[[], float]:
            churn = self.printed(options, "-XX:+UseZGC", "-Xmx2g", f"-Xlog:gc:file={log}", "Churn")

            def count() -> float:
                churn()
                return log.read_text().count("Allocation Stall (")

            return count

        trials = {"plain": counted(None), "--allocs": counted("--allocs")}
        compare("stalls under ZGC, at 1 GB/s for 10 s", trials, min(self.repeats, 3))

    def pause(self) -> None:
        command = [*self.java, "-Xmx4g", "Paused", "service", "5", f"{self.folder}/first.hprof"]
        dump = self.folder / "pause.hprof"
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as jvm:

            def longest_pause() -> float:
                assert jvm.stdin and jvm.stdout
                jvm.stdin.write(b"\n")
                jvm.stdin.flush()
                while not (found := re.match(rb"paused (\S+)", jvm.stdout.readline())):
                    assert jvm.poll() is None
                return float(found[1])

            def paused_by(*words: str) -> Callable[[], float]:
                def trial() -> float:
                    dump.unlink(missing_ok=True)
                    Path(f"{dump}.hfr").unlink(missing_ok=True)
                    time.sleep(0.5)
                    longest_pause()
                    run_once(list(words))
                    return longest_pause()

                return trial

            longest_pause()
            trials = {
                "jcmd GC.heap_dump": paused_by(
                    f"{self.jdk}/bin/jcmd", str(jvm.pid), "GC.heap_dump", str(dump)
                ),
                "holdfast snapshot": paused_by(
                    HOLDFAST, "snapshot", str(jvm.pid), "--method=runtime", "-o", str(dump)
                ),
            }
            compare("seconds paused, with 5M objects", trials, 2 * self.repeats + 1)


def bench_agent(
    work: Path, repeats: int = 3, jdk: Path | None = None, parts: list[str] | None = None
) -> None:
    jdk = (
        (jdk / "bin/javac" if jdk else Path(shutil.which("javac") or "javac")).resolve().parents[1]
    )
    print(f"\nthe agent, on {jdk}")
    with tempfile.TemporaryDirectory(dir=work) as folder:
        bench = Bench(jdk, Path(folder), repeats)
        for part in parts or PARTS:
            getattr(bench, part)()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jdk", type=Path, help="its home; by default the one on the PATH")
    options = parser.parse_args()
    bench_agent(ROOT / "build", options.repeats, options.jdk, options.parts)
