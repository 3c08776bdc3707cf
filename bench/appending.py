"""Times the appending of events to a recording, from one thread and from two."""

import statistics
import subprocess
from pathlib import Path

from measure import run_once

ROOT = Path(__file__).resolve().parents[1]
EVENTS = 20_000_000
REPEATS = 7


def bench_appends(work: Path) -> None:
    program, recording = work / "append", work / "append.hfr"
    source = ROOT / "bench/probe/append.c"
    library = [f"-I{ROOT}/include", f"-L{ROOT}/build", f"-Wl,-rpath,{ROOT}/build"]
    subprocess.run(
        ["cc", "-O2", "-pthread", source, "-o", program, *library, "-lholdfast-probe"], check=True
    )
    print(f"\nappending {EVENTS:,} events a thread, in ns an event")
    print(f"  {'':<22}{'best':>8}{'median':>9}")
    for threads in (1, 2):
        command = [str(program), str(recording), str(threads), str(EVENTS)]
        costs = [float(run_once(command).stdout.split()[0]) for _ in range(REPEATS)]
        print(f"  {f'{threads} at once':<22}{min(costs):8.1f}{statistics.median(costs):9.1f}")
    recording.unlink()
