"""Times a walk that tags every object: HotSpot's on its heap, and Holdfast's on a dump of that."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import run_once

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "bench/walk"
BUILD = ROOT / "build"
DEFAULT_SHAPES = ["service-5", "chain-5", "mesh-5"]

Tally = dict[str, float]


def compile_programs(jdk: Path, folder: Path) -> None:
    agent = [f"{SOURCES}/hotspot_agent.c", "-shared", "-fPIC", "-o", f"{folder}/agent.so"]
    agent_flags = [f"-I{jdk}/include", f"-I{jdk}/include/linux"]
    walker = [f"{SOURCES}/holdfast_walk.c", "-o", f"{folder}/walk"]
    walker_flags = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
    subprocess.run(["cc", "-O2", *agent, *agent_flags], check=True)
    subprocess.run(
        ["cc", "-O2", *walker, *walker_flags, "-lholdfast", "-lholdfast-probe"], check=True
    )
    # Run from source, the workload's class would be gone by the time that the agent walks.
    workload = ROOT / "bench/workloads/HeapShapes.java"
    subprocess.run([jdk / "bin/javac", "-d", folder, workload], check=True)


def tallies(*command: str | Path) -> list[Tally]:
    lines = run_once([str(word) for word in command]).stdout.splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def print_row(name: str, runs: list[Tally], hotspot: list[Tally]) -> None:
    def median(of: list[Tally], key: str = "seconds") -> float:
        return statistics.median(run[key] for run in of)

    print(
        f"  {name:<24}{min(run['seconds'] for run in runs):8.3f}{median(runs):9.3f}"
        f"{median(runs, 'cpu_seconds'):8.3f}{runs[-1]['objects']:12,}{runs[-1]['references']:12,}"
        + ("" if runs is hotspot else f"   {median(hotspot) / median(runs):.1f} times as fast"),
        flush=True,
    )


def bench_shape(shape: str, jdk: Path, folder: Path, repeats: int) -> None:
    dump = folder / "walk.hprof"
    java = [jdk / "bin/java", "-XX:MaxRAMPercentage=70", f"-agentpath:{folder}/agent.so"]
    rows: dict[str, list[Tally]] = {
        "HotSpot": [],
        "Holdfast, first walk": [],
        "Holdfast, second walk": [],
    }
    for _ in range(repeats):
        theirs = tallies(*map(str, java), "-cp", folder, "HeapShapes", *shape.split("-"), dump)
        os.sync()
        for runs, tally in zip(rows.values(), theirs + tallies(folder / "walk", dump), strict=True):
            runs.append(tally)
    print(f"\nwalk of {shape}, {jdk.name}")
    print(f"  {'':<24}{'best s':>8}{'median s':>9}{'cpu s':>8}{'objects':>12}{'references':>12}")
    for name, runs in rows.items():
        print_row(name, runs, rows["HotSpot"])


def bench_walks(
    work: Path, repeats: int = 3, shapes: list[str] | None = None, jdk: Path | None = None
) -> None:
    jdk = jdk or Path(shutil.which("javac") or "javac").resolve().parents[1]
    with tempfile.TemporaryDirectory(dir=work) as folder:
        compile_programs(jdk, Path(folder))
        for shape in shapes or DEFAULT_SHAPES:
            bench_shape(shape, jdk, Path(folder), repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE-MILLIONS")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jdk", type=Path, help="its home; by default the one on the PATH")
    options = parser.parse_args()
    bench_walks(BUILD, options.repeats, options.shapes, options.jdk)
