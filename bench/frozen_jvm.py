"""A JVM's snapshot from a frozen copy beside `jcmd GC.heap_dump`, and its core beside `jhsdb`."""

import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = os.environ.get("HOLDFAST", str(ROOT / "build/holdfast"))
JETTY = [f"jetty9-{part}" for part in "server servlet http io util security util-ajax".split()]
JARS = [f"/usr/share/java/{name}.jar" for name in [*JETTY, "servlet-api"]]
ROUNDS = 3
MIB = 1 << 20


class Jvm:
    def __init__(self, process: "subprocess.Popen[str]", home: Path) -> None:
        self.process, self.pid, self.home = process, str(process.pid), home

    def ask(self) -> tuple[float, int]:
        """The longest stall since the last call, in seconds, and the heap in use."""
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        stall, heap = self.process.stdout.readline().split()
        return int(stall) / 1e9, int(heap)

    def feel(self, command: list[str], folder: Path) -> tuple[float, float]:
        """The command's time, and the longest stall during it. Its files are then removed."""
        os.sync()
        self.ask()
        seconds = run_once(command).seconds
        stall = self.ask()[0]
        shutil.rmtree(folder)
        folder.mkdir()
        return seconds, stall


def usual_jdk() -> Path:
    return Path(shutil.which("javac") or "").resolve().parents[1]


@contextmanager
def running(home: Path, work: Path, *words: str) -> Iterator[Jvm]:
    path = ":".join([str(work / "stalls"), *JARS])
    sources = [str(ROOT / f"bench/workloads/{name}.java") for name in ("Stalls", "HeapShapes")]
    subprocess.run(
        [home / "bin/javac", "-g", "-cp", path, "-d", work / "stalls", *sources], check=True
    )
    flags = ["-XX:+UseG1GC", "-XX:MaxRAMPercentage=55", "-XX:+EnableDynamicAgentLoading"]
    command = [str(home / "bin/java"), *flags, "-cp", path, "Stalls", *words]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, text=True) as process:
        try:
            jvm = Jvm(process, home)
            jvm.ask()
            yield jvm
        finally:
            process.kill()


def machine_memory() -> int:
    """All that cannot be given back: anonymous pages, and page tables."""
    figures = re.findall(
        r"^(?:AnonPages|PageTables): +(\d+)", Path("/proc/meminfo").read_text(), re.M
    )
    return 1024 * sum(map(int, figures))


def extra_memory(jvm: Jvm) -> int:
    before = peak = machine_memory()
    command = [HOLDFAST, "snapshot", jvm.pid, "-o", "-", "--method", "fork"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, machine_memory())
            time.sleep(0.005)
    return peak - before


def compare_dumps(home: Path, work: Path, *words: str, rounds: int = ROUNDS) -> None:
    out = work / "frozen"
    out.mkdir(exist_ok=True)
    with running(home, work, *words) as jvm:
        commands = {
            "jcmd GC.heap_dump": [
                str(home / "bin/jcmd"),
                jvm.pid,
                "GC.heap_dump",
                f"{out}/a.hprof",
            ],
            "snapshot": [HOLDFAST, "snapshot", jvm.pid, "-o", f"{out}/a.hprof", "--method", "fork"],
            "leaks PID": [
                "env",
                f"HOLDFAST_CACHE={out}",
                HOLDFAST,
                "leaks",
                jvm.pid,
                "--method",
                "fork",
            ],
            "nothing, for 2 s": ["sleep", "2"],
        }
        results = [[jvm.feel(command, out) for command in commands.values()] for _ in range(rounds)]
        heap, extra = jvm.ask()[1], extra_memory(jvm)
    print(f"\n{' '.join(words)}: {heap / MIB:,.0f} MiB of heap; medians of {rounds}")
    print(f"  {'':<20}{'seconds':>9}{'ratio':>7}{'stall ms':>10}{'ratio':>8}")
    medians = [
        [statistics.median(row[i][k] for row in results) for k in (0, 1)]
        for i in range(len(commands))
    ]
    for name, (seconds, stall) in zip(commands, medians):
        timing = f"{seconds:9.2f}{seconds / medians[0][0]:7.2f}"
        print(f"  {name:<20}{timing}{stall * 1e3:10.1f}{stall / medians[0][1]:8.4f}")
    print(f"  Extra memory: {extra / MIB:,.0f} MiB, {extra / heap:.3f} of the heap", flush=True)


def bench_frozen_jvm(work: Path) -> None:
    compare_dumps(usual_jdk(), work, "service", "20")
    compare_dumps(usual_jdk(), work, "server", "40000")
    for home in os.environ.get("HOLDFAST_JDKS", "").split(":")[:1]:
        if home:
            compare_dumps(Path(home), work, "virtual", "100000")


def bench_frozen_large_jvm(work: Path) -> None:
    """It takes 16 GB of memory and 12 GB of disk."""
    compare_dumps(usual_jdk(), work, "service", "200", rounds=1)


def bench_core(work: Path) -> None:
    home, core = usual_jdk(), work / "core"
    with running(home, work, "service", "2") as jvm:
        gcore = ["gdb", "--readnever", "-nx", "-batch", "-p", jvm.pid, "-ex", f"gcore {core}"]
        subprocess.run(gcore, check=True, capture_output=True)
    os.sync()
    jhsdb = [str(home / "bin/jhsdb"), "jmap", "--binaryheap", "--dumpfile", f"{core}.jhsdb"]
    theirs = run_once([*jhsdb, "--core", str(core), "--exe", str(home / "bin/java")]).seconds
    print(f"\nA core of service 2\n  {'jhsdb jmap --binaryheap':<28}{theirs:8.2f} s")
    for name, words in {
        "export --format hprof": ["export", "--format", "hprof", "-o", f"{core}.hprof"],
        "leaks": ["leaks"],
    }.items():
        ours = run_once([HOLDFAST, *words, str(core), "--no-cache"]).seconds
        print(f"  {name:<28}{ours:8.2f} s, {theirs / ours:.0f} times as fast")
    for path in work.glob("core*"):
        path.unlink()
