"""A user's first session with a dump, timed beside an earlier release that is built from git."""

import json
import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

from measure import Result, Run, run_once

ROOT = Path(__file__).resolve().parents[1]
RELEASE_1_0 = "03de13f"

COLD = "`leaks --no-cache`"
ONE_THREAD = "The same with `--threads 1`"
FIRST = "The first `leaks`, which saves the index"


def build_release(commit: str) -> str:
    """Returns its program. The build is kept for next time. A program's own path will do too."""
    if os.path.isfile(commit):
        return commit
    source = ROOT / "build" / f"release-{commit}"
    program = source / "build/holdfast"
    if not program.exists():
        print(f"Building {commit}", flush=True)
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        for words in (
            ["-S", str(source), "-B", str(program.parent), "-DCMAKE_BUILD_TYPE=Release"],
            ["--build", str(program.parent), "--target", "holdfast", f"-j{os.cpu_count()}"],
        ):
            subprocess.run(["cmake", *words], check=True, stdout=subprocess.DEVNULL)
    return str(program)


def run_warm(command: list[str], dump: Path) -> Run:
    subprocess.run(["cat", dump], check=True, stdout=subprocess.DEVNULL)
    return run_once(command)


def run_session(program: str, dump: Path, suspect: dict[str, str], work: Path) -> dict[str, Run]:
    """Each command finds in the cache what those before it have left."""
    steps = {
        COLD: ["leaks", "--no-cache", "--timings"],
        ONE_THREAD: ["leaks", "--no-cache", "--timings", "--threads=1"],
        FIRST: ["leaks"],
        "`leaks` again": ["leaks"],
        "`leaks` with another threshold": ["leaks", "--threshold=4%"],
        "`why CLASS`": ["why", suspect["class"]],
        "The first `show`": ["show", suspect["id"]],
        "`report`": ["report", "-o", str(work / "report.html")],
    }
    try:
        return {
            name: run_warm([program, command, str(dump), *more], dump)
            for name, (command, *more) in steps.items()
        }
    finally:
        shutil.rmtree(os.environ["HOLDFAST_CACHE"], ignore_errors=True)
        (work / "report.html").unlink(missing_ok=True)


def verdict_share(run: Run) -> float:
    """The last phase, which works out the answer, over all those that index."""
    *indexing, verdict = map(float, re.findall(r"^ *([\d.]+) s ", run.stderr, re.MULTILINE))
    return verdict / sum(indexing)


def work_and_serial(run: Run) -> tuple[float, float]:
    """Processor seconds, and those of them that more cores would not shorten."""
    phases = re.findall(r"([\d.]+) cpu +([\d.]+) serial", run.stderr)
    return sum(float(cpu) for cpu, _ in phases), sum(float(serial) for _, serial in phases)


def print_scaling(one_thread: Result) -> None:
    """Amdahl's law, with each parallel loop's longest task counted as serial."""
    works, serials = zip(*map(work_and_serial, one_thread.runs))
    work, serial = statistics.median(works), statistics.median(serials)
    print(f"| Processor seconds on one thread | | {work:.2f} | |")
    print(f"| Those that are serial | | {serial:.2f} | |")
    print(f"| The serial share | | {serial / work:.0%} | |")
    for cores in (2, 32):
        estimate = serial + (work - serial) / cores
        print(f"| Estimated seconds on {cores} cores | | {estimate:.2f} | |")


def print_row(name: str, theirs: float, ours: float, digits: int) -> None:
    print(f"| {name} | {theirs:,.{digits}f} | {ours:,.{digits}f} | {ours / theirs:.2f} |")


def bench_beside_release(
    programs: tuple[str, str], dump: Path, peers: dict[str, list[str]], work: Path, repeats: int
) -> None:
    """Prints a table in Markdown. The release comes first, and the two take turns."""
    answer = json.loads(run_once([programs[1], "leaks", str(dump), "--no-cache", "--json"]).stdout)
    sessions: tuple[list[dict[str, Run]], ...] = ([], [])
    peer_runs: dict[str, list[Run]] = {name: [] for name in peers}
    for _ in range(repeats):
        for program, own in zip(programs, sessions):
            own.append(run_session(program, dump, answer["suspects"][0], work))
        for name, command in peers.items():
            peer_runs[name].append(run_warm(command, dump))
    theirs, ours = ({step: Result([s[step] for s in own]) for step in own[0]} for own in sessions)

    def print_both(name: str, figures: list[float], digits: int = 2) -> None:
        print_row(name, figures[0], figures[1], digits)

    both = (theirs, ours)
    title = f"`{dump.stem}`: {answer['objects'] / 1e6:.1f}M objects"
    print(f"\n| {title}, {dump.stat().st_size / 1e9:.2f} GB | Release | Now | Ratio |")
    print("|---|---|---|---|")
    for step in ours:
        print_both(step, [one[step].median for one in both])
    print_both(
        "Peak bytes an object", [one[COLD].peak_bytes / answer["objects"] for one in both], 1
    )
    for name, step in (("One thread", ONE_THREAD), ("The first `leaks`", FIRST)):
        print_both(f"{name} over {COLD}", [one[step].median / one[COLD].median for one in both])
    print_both(
        "The verdict over the indexing",
        [statistics.median(map(verdict_share, one[COLD].runs)) for one in both],
    )
    print_scaling(ours[ONE_THREAD])
    for name, runs in peer_runs.items():
        print_row(f"{name}, and {COLD}", Result(runs).median, ours[COLD].median, 2)
    print(f"\nPhases on all cores:\n{ours[COLD].best.stderr}", end="", flush=True)
