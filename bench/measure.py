"""Timing a command, with its peak memory."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int  # resident, mapped pages included
    stdout: str
    stderr: str
    cpu_seconds: float


def run_once(command: Sequence[str]) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{err.read()}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Run(seconds, usage.ru_maxrss * 1024, out.read(), err.read(), cpu_seconds)


@dataclass(frozen=True)
class Result:
    runs: Sequence[Run]

    @property
    def best(self) -> Run:
        return min(self.runs, key=lambda run: run.seconds)

    @property
    def median(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    @property
    def cpu_seconds(self) -> float:
        return min(run.cpu_seconds for run in self.runs)

    @property
    def peak_bytes(self) -> int:
        return max(run.peak_bytes for run in self.runs)


# A command that takes longer than this in all is not repeated further.
PATIENCE_SECONDS = 25


def measure(
    command: Sequence[str], repeats: int, prepare: Callable[[], None] = lambda: None
) -> Result:
    runs: list[Run] = []
    while len(runs) < repeats and sum(run.seconds for run in runs) < PATIENCE_SECONDS:
        prepare()
        runs.append(run_once(command))
    return Result(runs)


def compare(title: str, trials: dict[str, Callable[[], float]], repeats: int) -> None:
    """The trials take turns, so that the machine's moods fall on all alike."""
    rounds = [[trial() for trial in trials.values()] for _ in range(repeats)]
    print(f"  {title:<40}{'best':>9}{'median':>9}{'median ratio':>14}")
    for i, name in enumerate(trials):
        own = [results[i] for results in rounds]
        ratio = statistics.median(results[i] / max(results[0], 1e-9) for results in rounds)
        print(
            f"    {name:<38}{min(own):9.3f}{statistics.median(own):9.3f}{ratio:14.3f}",
            flush=True,
        )
