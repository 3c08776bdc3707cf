"""Times Holdfast beside its peers, on dumps that it makes with the local JVM and Node."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from appending import bench_appends
from bounds import bench_bounds
from flight import bench_roots
from frozen_jvm import bench_core, bench_frozen_jvm, bench_frozen_large_jvm
from measure import Result, measure, run_once
from node_live import bench_node
from pages import bench_explorer, bench_report
from portable import PORTABLE_WORKLOADS, bench_portable
from python_binding import bench_python
from python_copies import bench_python_copies
from readers import BESIDE_RELEASE, Setting
from recording import bench_agent
from releases import RELEASE_1_0, bench_beside_release, build_release
from walking import bench_walks

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build/bench"
HOLDFAST = os.environ.get("HOLDFAST", str(ROOT / "build/holdfast"))
VISUALVM = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"
MIB = 1 << 20

# Each takes a folder to work in.
OTHER_BENCHMARKS: dict[str, Callable[[Path], None]] = {
    "walk": bench_walks,
    "append": bench_appends,
    "agent": bench_agent,
    "frozen-jvm": bench_frozen_jvm,
    "frozen-large-jvm": bench_frozen_large_jvm,
    "core": bench_core,
    "python": bench_python,
    "python-copies": bench_python_copies,
    "node": bench_node,
    "roots": bench_roots,
}

DEFAULT_WORKLOADS = [
    "service-2",
    "service-20",
    "chain-10",
    "mesh-10",
    "blobs-50",
    "service-20-gz",
    "v8-service-3",
    "v8-chain-10",
    *BESIDE_RELEASE,
    "bounds",
    *(name for name in OTHER_BENCHMARKS if name != "frozen-large-jvm"),
]

INVESTIGATED = {"service-20", "v8-service-3"}

# Beyond these, in millions of objects, each takes many minutes or gigabytes.
LARGEST_FOR_VISUALVM = 2
LARGEST_FOR_DEVTOOLS = 3


@dataclass(frozen=True)
class Workload:
    """Named as [v8-]SHAPE-MILLIONS[-gz], `javac` or `spark`."""

    name: str
    folder: Path

    @property
    def is_v8(self) -> bool:
        return self.name.startswith("v8-")

    @property
    def plain(self) -> "Workload":
        return Workload(self.name.removesuffix("-gz"), self.folder)

    @property
    def arguments(self) -> list[str]:
        return self.plain.name.removeprefix("v8-").split("-")

    def make(self) -> Path:
        path = self.folder / f"{self.name}.{'heapsnapshot' if self.is_v8 else 'hprof'}"
        if path.exists():
            return path
        print(f"Making {path}", flush=True)
        partial = path.with_name(f"partial{path.suffix}")
        if self.plain != self:
            # As the JVM compresses: a member for each mebibyte.
            members = 'split -b 1M --filter "igzip -1 -n" "$0" >"$1"'
            command = ["sh", "-c", members, str(self.plain.make()), str(partial)]
        elif self.name == "javac":
            jdk = Path(os.environ.get("JAVA_HOME", "/usr/lib/jvm/default-java"))
            program = ROOT / "bench/workloads/Compiling.java"
            command = [f"{jdk}/bin/java", "-XX:MaxRAMPercentage=70", "-Xss16m", str(program)]
            command += [f"{jdk}/lib/src.zip", str(partial)]
        elif self.name == "spark":
            partial = WORK / "SparkCache.hprof"
            scoreboard = str(ROOT / "tests/verdicts/verdicts.py")
            command = [sys.executable, "-B", scoreboard, "--dumps", str(WORK), "SparkCache"]
        elif self.is_v8:
            command = [
                "node",
                "--max-old-space-size=8192",
                str(ROOT / "bench/workloads/heap-shapes.js"),
                *self.arguments,
                str(partial),
            ]
        else:
            command = [
                "java",
                "-XX:MaxRAMPercentage=70",
                str(ROOT / "bench/workloads/HeapShapes.java"),
                *self.arguments,
                str(partial),
            ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        shutil.move(partial, path)
        os.sync()
        return path


def peers_for(workload: Workload, dump: Path, given: list[str]) -> dict[str, list[str]]:
    millions = float([*workload.arguments, "inf"][1])
    if workload.plain != workload:
        return {
            "plain file": [HOLDFAST, "leaks", str(workload.plain.make()), "--no-cache"],
            "inflate (igzip)": ["sh", "-c", 'igzip -dc "$0" >/dev/null', str(dump)],
            "inflate (gzip -t)": ["gzip", "-t", str(dump)],
        }
    if workload.is_v8:
        analyse = str(ROOT / "build/devtools/analyse.js")
        devtools = ["node", "--max-old-space-size=8192", analyse, str(dump)]
        return {"DevTools": devtools} if millions <= LARGEST_FOR_DEVTOOLS else {}

    peers = {}
    for peer in given:
        name, _, command = peer.partition("=")
        words = shlex.split(command)
        peers[name] = [word.replace("{}", str(dump)) for word in words] + [str(dump)] * (
            "{}" not in command
        )
    if millions <= LARGEST_FOR_VISUALVM and Path(VISUALVM).exists():
        peers["VisualVM"] = [
            "java",
            "-cp",
            VISUALVM,
            str(ROOT / "bench/peers/VisualVm.java"),
            str(dump),
        ]
    return peers


def print_row(name: str, result: Result, note: str) -> None:
    print(
        f"  {name:<22}{result.best.seconds:8.3f}{result.median:9.3f}"
        f"{result.peak_bytes / MIB:10,.0f}   {note}",
        flush=True,
    )


def forget_indexes(dump: Path) -> None:
    for folder in (WORK / "cache", Path(f"{dump}.hwcache")):
        shutil.rmtree(folder, ignore_errors=True)


def bench_investigation(dump: Path, cold: Result, repeats: int) -> None:
    """The commands that follow `leaks`, as multiples of a cold one."""
    leaks = run_once([HOLDFAST, "leaks", str(dump), "--json"])
    suspect = json.loads(leaks.stdout)["suspects"][0]["id"]
    by_class = "SELECT class, count(*), sum(shallow) FROM objects GROUP BY class"
    questions = {
        "show, cached": ["show", suspect],
        "why, cached": ["why", suspect],
        "frees, suspect": ["frees", suspect],
        "frees, class": ["frees", "Session"],
        "frees, field": ["frees", "Session.counters"],
        "find, no match": ["find", "nowhere-at-all"],
        "find, a few": ["find", "session-4711"],
        "find, many": ["find", "session"],
        "waste, cached": ["waste"],
        "waste --no-cache": ["waste", "--no-cache"],
        "sql, cached": ["sql", by_class],
        "sql --no-cache": ["sql", by_class, "--no-cache"],
        "diff, cached": ["diff", str(dump)],
        "diff --no-cache": ["diff", str(dump), "--no-cache"],
    }
    indexing = run_once([HOLDFAST, "why", str(dump), suspect])
    print(f"  {'why, first':<22}{indexing.seconds:8.3f}{'':>22}builds the reverse index")
    for name, (command, *more) in questions.items():
        result = measure([HOLDFAST, command, str(dump), *more], repeats)
        print_row(
            name,
            result,
            f"{result.best.seconds / cold.best.seconds:.3f} of a cold leaks, "
            f"{result.cpu_seconds / cold.cpu_seconds:.3f} of its processor time",
        )


def drop_from_page_cache(dump: Path) -> None:
    with dump.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def bench_hardships(dump: Path, cold: list[str], usual: Result, repeats: int) -> None:
    trials = {
        "--threads 1": measure([*cold, "--threads=1"], repeats),
        "--memory 256M": measure([*cold, "--memory=256M"], repeats),
        "not in the page cache": measure(cold, repeats, lambda: drop_from_page_cache(dump)),
    }
    for name, result in trials.items():
        print_row(name, result, f"{result.best.seconds / usual.best.seconds:.2f} times the usual")


def bench(workload: Workload, given_peers: list[str], repeats: int) -> None:
    dump = workload.make()
    cold = [HOLDFAST, "leaks", str(dump), "--no-cache", "--json", "--timings"]
    objects = json.loads(run_once(cold).stdout)["objects"]  # and the file is now in the page cache
    print(f"\n{workload.name}: {objects:,} objects, {dump.stat().st_size / 1e6:,.0f} MB")
    print(f"  {'':<22}{'best s':>8}{'median s':>9}{'peak MiB':>10}")

    ours = measure(cold, repeats)
    print_row("leaks --no-cache", ours, f"{ours.peak_bytes / objects:.1f} bytes an object")
    for name, command in peers_for(workload, dump, given_peers).items():
        theirs = measure(command, repeats, lambda: forget_indexes(dump))
        print_row(
            name,
            theirs,
            f"Holdfast takes {ours.best.seconds / theirs.best.seconds:.3g} times its best, "
            f"{ours.median / theirs.median:.3g} times its median, "
            f"{ours.peak_bytes / theirs.peak_bytes:.2f} times its memory",
        )

    if workload.name in INVESTIGATED:
        bench_hardships(dump, cold, ours, repeats)
    first = measure([HOLDFAST, "leaks", str(dump)], repeats, lambda: forget_indexes(dump))
    print_row("leaks, saving index", first, "")
    for view in ("top", "classes", "leaks"):
        cached = measure([HOLDFAST, view, str(dump)], repeats)
        print_row(
            f"{view}, cached",
            cached,
            f"{cached.best.seconds / first.best.seconds:.3f} of the first run",
        )
    if workload.name in INVESTIGATED:
        bench_investigation(dump, ours, repeats)
    if workload.name == "service-20":
        bench_report(dump, repeats)
        bench_explorer(dump)
    forget_indexes(dump)
    print("  Phases of the best cold run, with the peak so far:")
    print("".join(f"  {line}\n" for line in ours.best.stderr.splitlines()), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="*",
        default=DEFAULT_WORKLOADS,
        metavar="WORKLOAD",
        help="[v8-]SHAPE-MILLIONS[-gz], javac, spark, portable, or a topic; by default "
        + " ".join(DEFAULT_WORKLOADS),
    )
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="another HPROF analyser; the dump replaces {} or else goes last",
    )
    parser.add_argument(
        "--release",
        nargs="?",
        const=RELEASE_1_0,
        metavar="COMMIT",
        help="time a first session with each dump beside release 1.0, or another commit or program",
    )
    parser.add_argument(
        "--dumps", type=Path, default=WORK, metavar="FOLDER", help="keep the dumps here"
    )
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument(
        "--keep", action="store_true", help="keep the dumps in build/bench for next time"
    )
    options = parser.parse_args()

    for folder in (WORK, options.dumps):
        folder.mkdir(parents=True, exist_ok=True)
    os.environ["HOLDFAST_CACHE"] = str(WORK / "cache")
    try:
        for name in options.workloads:
            workload = Workload(name, options.dumps)
            if name in OTHER_BENCHMARKS:
                OTHER_BENCHMARKS[name](WORK)
            elif name == "portable":
                dumps = [Workload(one, options.dumps).make() for one in PORTABLE_WORKLOADS]
                bench_portable(HOLDFAST, dumps, options.repeats)
            elif name in BESIDE_RELEASE:
                programs = (build_release(options.release or RELEASE_1_0), HOLDFAST)
                service = Workload("service-20", options.dumps).make
                setting = Setting(programs, options.dumps, WORK, options.repeats, service)
                BESIDE_RELEASE[name](setting)
            elif name == "bounds":
                bench_bounds(WORK, lambda needed: Workload(needed, options.dumps).make())
            elif options.release:
                dump = workload.make()
                programs = (build_release(options.release), HOLDFAST)
                peers = peers_for(workload, dump, options.peer)
                bench_beside_release(programs, dump, peers, WORK, options.repeats)
            else:
                bench(workload, options.peer, options.repeats)
    finally:
        if not options.keep:
            shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
