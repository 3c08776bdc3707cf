"""Records JVMs and Pythons for a long time, and fails if their answers change or they grow."""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import run_once

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "bench/soak"
HOLDFAST = os.environ.get("HOLDFAST", str(ROOT / "build/holdfast"))

EVERYTHING = "--refs --allocs --interval 64K --full-stacks --events all"
JVM_OPTIONS = f"{EVERYTHING} --roots --trace Soaked* --watch Soaked$Work.label --reads".split()
PYTHON_OPTIONS = f"{EVERYTHING} --trace __main__.* --type Order".split()

# The heap and the JVM's own threads are all there from the start, so any growth is of another kind.
STEADY_JVM = """-Xms64m -Xmx64m -XX:+AlwaysPreTouch -XX:+UseG1GC -XX:TieredStopAtLevel=1
    -XX:-UseDynamicNumberOfGCThreads -XX:-UseDynamicNumberOfCompilerThreads
    -XX:+IgnoreUnrecognizedVMOptions -XX:+EnableDynamicAgentLoading
    --enable-native-access=ALL-UNNAMED""".split()

ROUNDS_IN_BATCH = 10
SECONDS_BETWEEN_ROUNDS = 0.1

# How far the median of the last third may be above that of the middle third. A JVM's anonymous
# memory is counted without its metaspace and code cache.
ALLOWANCES = {"anonymous KiB": 1024, "metaspace KiB": 128, "threads": 0, "descriptors": 0}

# HotSpot 17 keeps about this much metaspace when any agent retransforms Soaked and its Work twice.
KIB_KEPT_BY_AN_ATTACHMENT = 30


class Subject:
    """A program that answers each line with a line."""

    def __init__(self, name: str, command: list[str], recording: Path | None = None) -> None:
        self.name, self.is_jvm = name, "Soaked" in command
        options = JVM_OPTIONS if self.is_jvm else PYTHON_OPTIONS
        lead = [HOLDFAST, "record", *options, "-o", str(recording), "--"] if recording else []
        self.process = subprocess.Popen(
            lead + command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
        )
        self.samples: dict[str, list[int]] = defaultdict(list)
        self.attachments = 0
        self.ask("0")
        own = self.process.pid
        self.pid = int(Path(f"/proc/{own}/task/{own}/children").read_text() or own)

    def ask(self, line: str) -> str:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(line + "\n")
        if not (answer := self.process.stdout.readline()):
            raise SystemExit(f"{self.name} ended with status {self.process.wait()}")
        return str(answer)

    def sample(self) -> None:
        pools = 0
        if self.is_jvm:
            metaspace, pools = map(int, self.ask("pools").split())
            self.samples["metaspace KiB"].append(metaspace)
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        status = dict(line.split(":", 1) for line in lines)
        self.samples["anonymous KiB"].append(int(status["RssAnon"].split()[0]) - pools)
        self.samples["threads"].append(int(status["Threads"]))
        self.samples["descriptors"].append(len(os.listdir(f"/proc/{self.pid}/fd")))

    def end(self) -> None:
        rest = self.process.communicate()[0]
        if rest or self.process.returncode:
            raise SystemExit(f"{self.name} ended with status {self.process.returncode}: {rest}")

    def report(self) -> bool:
        """Whether it is flat. The first third is its warm-up."""
        is_flat = True
        for measure, values in self.samples.items():
            third = len(values) // 3
            middle = statistics.median_low(values[third:-third])
            last = statistics.median_low(values[-third:])
            kept = self.attachments // 3 * KIB_KEPT_BY_AN_ATTACHMENT * ("metaspace" in measure)
            grows = last - middle > ALLOWANCES[measure] + kept
            print(f"  {self.name:<18}{measure:<15}{middle:9,}{last:9,}{'  GROWS' * grows}")
            is_flat &= not grows
        return is_flat


def check_recording(path: Path, *views: str) -> None:
    """A recording that had stopped early would be flat too."""
    totals = {"refs": "events", "allocs": "samples", "trace": "calls", "roots": "collections"}
    for view in views:
        answer = json.loads(run_once([HOLDFAST, view, str(path), "--json"]).stdout)
        if answer["warnings"] or answer.get("errors") or not answer[totals[view]]:
            raise SystemExit(f"{view} of {path.name} is empty or at fault: {answer}"[:2000])


@contextmanager
def attached(subject: Subject, path: Path) -> Iterator[None]:
    command = [HOLDFAST, "record", *JVM_OPTIONS, "-o", str(path), "-p", str(subject.pid)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as tool:
        try:
            assert tool.stderr
            said = b""
            while b"recording JVM" not in said:
                if not (line := tool.stderr.readline()):
                    raise SystemExit(f"attaching failed, with {tool.wait()}: {said.decode()}")
                said += line
            yield
        finally:
            tool.terminate()
            errors = tool.communicate()[1]
    if tool.returncode:
        raise SystemExit(f"detaching failed: {errors.decode()}")
    check_recording(path, "refs", "allocs", "trace", "roots")
    subject.attachments += 1


def snapshot(subject: Subject, folder: Path) -> None:
    for name in ("snapshot", "snapshot.hfr"):
        (folder / name).unlink(missing_ok=True)
    command = [HOLDFAST, "snapshot", str(subject.pid), "-o", f"{folder}/snapshot", "--json"]
    if warnings := json.loads(run_once(command).stdout)["warnings"]:
        raise SystemExit(f"a snapshot of {subject.name}: {warnings}")


def play_batch(groups: list[list[Subject]], seeds: Iterator[int]) -> None:
    """The first of each group is not recorded, and the others must answer as it does."""
    for seed in itertools.islice(seeds, ROUNDS_IN_BATCH):
        for plain, *others in groups:
            expected = plain.ask(str(seed))
            for subject in others:
                if (answer := subject.ask(str(seed))) != expected:
                    raise SystemExit(f"{subject.name} answered {answer!r}, not {expected!r}")
        time.sleep(SECONDS_BETWEEN_ROUNDS)


def build_java(jdk: Path, folder: Path) -> list[str]:
    run_once([f"{jdk}/bin/javac", "-g", "-d", str(folder), f"{SOURCES}/Soaked.java"])
    headers = [f"-I{jdk}/include", f"-I{jdk}/include/linux"]
    library = [f"{SOURCES}/soaked.c", "-o", f"{folder}/libsoaked.so"]
    run_once(["cc", "-O2", "-shared", "-fPIC", *headers, *library])
    paths = [f"-Djava.library.path={folder}", "-cp", str(folder)]
    return [f"{jdk}/bin/java", *STEADY_JVM, *paths, "Soaked"]


def soak(folder: Path, minutes: float, jdk: Path, interpreter: str) -> bool:
    java, python = build_java(jdk, folder), [interpreter, "-B", f"{SOURCES}/soaked.py"]
    # Each new thread may get another arena, whose high-water mark would look like growth.
    os.environ["MALLOC_ARENA_MAX"] = "1"
    with ExitStack() as stack:

        def start(name: str, command: list[str], recording: Path | None = None) -> Subject:
            subject = Subject(name, command, recording)
            stack.enter_context(subject.process)
            return subject

        visited = start("JVM, attached", java)
        jvms = [start("JVM, plain", java), start("JVM, recorded", java, folder / "jvm.hfr")]
        pythons = [start("Python, plain", python)]
        pythons += [start("Python, recorded", python, folder / "python.hfr")]
        groups, subjects = [[*jvms, visited], pythons], [*jvms, visited, *pythons]
        seeds, end = itertools.count(1), time.monotonic() + 60 * minutes
        while visited.attachments < 3 or time.monotonic() < end:
            with attached(visited, folder / "visit.hfr"):
                play_batch(groups, seeds)
                for subject in (visited, jvms[1], pythons[1]):
                    snapshot(subject, folder)
                visited.ask("pools")  # it collects, which `allocs` and `roots` need
            play_batch(groups, seeds)
            for subject in subjects:
                subject.sample()
        for subject in subjects:
            subject.end()
    check_recording(folder / "jvm.hfr", "refs", "allocs", "trace", "roots")
    check_recording(folder / "python.hfr", "refs", "allocs", "trace")
    sizes = [f"{(folder / name).stat().st_size >> 20:,} MiB" for name in ("jvm.hfr", "python.hfr")]
    cycles = visited.attachments
    print(f"\n{cycles} attachments, {3 * cycles} snapshots and {next(seeds) - 1:,} equal answers")
    print(f"The long recordings have {' and '.join(sizes)}.")
    print(f"  {'median of the':<33}{'middle':>9}{'last':>9} third")
    return all([subject.report() for subject in subjects])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--jdk", type=Path, help="its home; by default the one on the PATH")
    parser.add_argument("--python", default="/usr/bin/python3")
    options = parser.parse_args()
    javac = options.jdk / "bin/javac" if options.jdk else Path(shutil.which("javac") or "javac")
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as work:
        is_flat = soak(Path(work), options.minutes, javac.resolve().parents[1], options.python)
    raise SystemExit(0 if is_flat else "something grows")
