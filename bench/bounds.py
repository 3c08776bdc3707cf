"""Whether any command's time grows faster than its input, and whether any passes --memory."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import Run, run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = os.environ.get("HOLDFAST", str(ROOT / "build/holdfast"))
MIB = 1 << 20
ALL = "--limit=0"
LIMIT = "--memory=256M"
AT_ONCE = 2  # times are the processor's, which others hardly change

# The larger count of each. The smaller is a quarter of it.
JAVA_SHAPES = {
    **dict.fromkeys(["loaders", "closed"], 8_000),
    **dict.fromkeys(["classes", "virtual", "stack", "executors", "weakMaps"], 20_000),
    **dict.fromkeys(["nest", "threadLocals", "direct", "finalizers", "futures", "texts"], 40_000),
    **dict.fromkeys(["tree", "ladder", "weak", "softChain", "weakMap", "collisions"], 80_000),
    **dict.fromkeys(["suspects", "shared"], 200_000),
    "threads": 2_000,
    "array": 1_000_000,
    "strings": 4_000_000,
}
JAVASCRIPT_SHAPES = {
    **dict.fromkeys(["classes", "emitters", "prototypes"], 6_000),
    **dict.fromkeys(["hiddenClasses", "promises", "timers", "globals", "weakMap"], 20_000),
    **dict.fromkeys(["dictionary", "closures", "joined", "nest", "texts"], 40_000),
    "weakChain": 4_000,  # V8's own collector is quadratic in it
    "array": 400_000,
}

# Shorter times are mostly the start of a process.
SHORTEST_SECONDS = 0.02
WORST_SHOWN = 8


@dataclass(frozen=True)
class Cost:
    name: str
    seconds: float  # of the processor, at the larger size
    items: int  # objects and references, likewise
    growth: float  # of the time, over that of the count


def run_quietly(*words: str | Path) -> Run:
    """A child's peak starts at its parent's, so long answers are not read."""
    return run_once(["sh", "-c", 'exec "$@" >/dev/null', "sh", HOLDFAST, *map(str, words)])


def questions(dump: Path, earlier: Path, out: Path) -> dict[str, list[str | Path]]:
    """The first builds the index, and the others use it."""
    is_java = dump.suffix == ".hprof"
    kept = "OddShapes.KEPT" if is_java else "globalThis.KEPT"
    by_class = "SELECT class, count(*), max(label(id)) FROM objects GROUP BY 1"
    asked: dict[str, list[str | Path]] = {
        "summary": ["summary", dump],
        **{name: [name, dump, ALL] for name in "leaks classes top holders waste".split()},
        "threads": ["threads", dump, ALL, "--json"],
        "why OBJECT": ["why", dump, kept, ALL],
        "why CLASS": ["why", dump, "*e*"],
        "show": ["show", dump, kept, ALL],
        "find": ["find", dump, "piece", ALL],
        "frees": ["frees", dump, kept],
        "sql": ["sql", dump, by_class],
        "walk": ["walk", dump],
        "diff": ["diff", earlier, dump, ALL],
        "report": ["report", dump, "-o", out / "report.html"],
        "redact": ["redact", dump, "-o", out / f"redacted{dump.suffix}"],
        "export pprof": ["export", dump, "--format=pprof", "-o", out / "profile"],
        "export csv": ["export", dump, "--format=csv", "-o", out / "tables"],
    }
    return asked | ({"loaders": ["loaders", dump, "*Loader*", ALL]} if is_java else {})


def costs_of(name: str, dumps: list[Path], out: Path) -> list[Cost]:
    """`dumps` are of none of the shape, of a quarter, and of all."""
    times: list[dict[str, float]] = []
    for dump in dumps[1:]:
        out.mkdir()
        asked = questions(dump, dumps[0], out).items()
        times.append({key: run_quietly(*words, "--threads=1").cpu_seconds for key, words in asked})
        shutil.rmtree(out)
    counting = "SELECT (SELECT count(*) FROM objects) + (SELECT count(*) FROM refs) AS items"
    rows = json.loads(run_once([HOLDFAST, "sql", str(dumps[2]), counting, "--json"]).stdout)["rows"]
    return [
        Cost(f"{key} of {name}", large, rows[0]["items"], large / max(small, SHORTEST_SECONDS) / 4)
        for key, small, large in zip(times[0], times[0].values(), times[1].values())
    ]


def newest_java() -> str:
    homes = os.environ.get("HOLDFAST_JDKS", "").split(":")
    return f"{homes[0]}/bin/java" if homes[0] else "java"


def make_shape(work: Path, suffix: str, shape: str, count: int) -> Path:
    path = work / f"{shape}-{count}.{suffix}"
    java = [newest_java(), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", str(work)]
    node = ["node", str(ROOT / "bench/workloads/odd-shapes.js")]
    maker = [*java, "OddShapes"] if suffix == "hprof" else node
    if not path.exists():
        subprocess.run([*maker, shape, str(count), str(path)], check=True, capture_output=True)
    return path


def measure_shapes(work: Path) -> list[Cost]:
    source = ROOT / "bench/workloads/OddShapes.java"
    subprocess.run(["javac", "-d", work, source], check=True)
    shapes = [("hprof", *shape) for shape in JAVA_SHAPES.items()]
    shapes += [("heapsnapshot", *shape) for shape in JAVASCRIPT_SHAPES.items()]
    empty = {suffix: make_shape(work, suffix, "array", 0) for suffix in ("hprof", "heapsnapshot")}
    for path in empty.values():
        run_quietly("summary", path)

    def measure_one(suffix: str, shape: str, count: int) -> list[Cost]:
        name = f"{'Java' if suffix == 'hprof' else 'JavaScript'}'s {shape}"
        try:
            dumps = [make_shape(work, suffix, shape, size) for size in (count // 4, count)]
        except subprocess.CalledProcessError:
            print(f"  {name} could not be made", flush=True)
            return []
        return costs_of(name, [empty[suffix], *dumps], work / f"{shape}-{suffix}")

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return [cost for costs in pool.map(measure_one, *zip(*shapes)) for cost in costs]


def print_shapes(costs: list[Cost]) -> None:
    orders: dict[str, Callable[[Cost], float]] = {
        "grow fastest": lambda cost: cost.growth,
        "take longest": lambda cost: cost.seconds / cost.items,
    }
    for title, order in orders.items():
        print(f"  {f'Of {len(costs)}, those that {title}':<46}{'growth':>8}{'s':>8}{'ns each':>9}")
        for cost in sorted(costs, key=order, reverse=True)[:WORST_SHOWN]:
            each = cost.seconds / cost.items * 1e9
            print(f"    {cost.name:<44}{cost.growth:8.2f}{cost.seconds:8.2f}{each:9.0f}")


def print_peaks(dump: Path, out: Path) -> None:
    sessions = "HeapShapes.SESSIONS"
    asked: dict[str, list[str | Path]] = {
        "why, indexing referrers": ["why", sessions],
        "show --limit 0": ["show", sessions, ALL],
        "sql --csv, 1.9M rows": ["sql", "SELECT * FROM objects LIMIT 1900000", "--csv"],
        "report": ["report", "-o", out / "report.html"],
        "export csv": ["export", "--format=csv", "-o", out / "tables"],
        "walk --class": ["walk", "--class=java.lang.Thread"],
        "waste": ["waste"],
        "diff": ["diff", dump],
        "redact": ["redact", "-o", out / "redacted.hprof"],
        "holders": ["holders"],
        "find": ["find", "session"],
        "frees": ["frees", "Session.counters"],
        "show": ["show", sessions],
    }

    def row(name: str, words: list[str | Path]) -> str:
        run = run_quietly(words[0], dump, *words[1:], LIMIT)
        return f"    {name:<44}{run.peak_bytes / MIB:8.0f}{run.cpu_seconds:8.2f}"

    print(f"  {f'{dump.stem} under {LIMIT}':<46}{'MiB':>8}{'s':>8}")
    print(row("leaks, saving the index", ["leaks"]), flush=True)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        print("\n".join(pool.map(row, asked, asked.values())), flush=True)


def print_need(dump: Path) -> None:
    command = [HOLDFAST, "leaks", str(dump), "--no-cache", LIMIT]
    start = time.perf_counter()
    said = subprocess.run(command, capture_output=True, text=True).stderr.strip()
    print(f"  {dump.stem} under {LIMIT}, after {time.perf_counter() - start:.1f} s: {said}")
    for needed in re.findall(r"--memory (\d+M)", said):
        usual = run_quietly("leaks", dump, "--no-cache")
        given = run_quietly("leaks", dump, "--no-cache", f"--memory={needed}")
        print(
            f"  With {needed}: {given.peak_bytes / MIB:.0f} MiB, and {given.seconds:.1f} s, "
            f"which is {given.seconds / usual.seconds:.1f} times the usual"
        )


def bench_bounds(work: Path, make: Callable[[str], Path]) -> None:
    folder = work / "bounds"
    folder.mkdir(exist_ok=True)
    print("\nOdd shapes at two sizes: a growth of 1 is linear, and 4 is quadratic")
    print_shapes(measure_shapes(folder))
    print_peaks(make("service-20"), folder)
    print_need(make("mesh-10"))
    shutil.rmtree(folder)
