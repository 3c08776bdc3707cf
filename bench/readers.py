"""Real heaps of Python and TypeScript, and the large exports, beside an earlier release."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import Result, Run, run_once
from releases import print_row, run_warm

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ROOT / "bench/workloads"
PACKAGES = ROOT / "build/heap-snapshot/node_modules"
PEER = "`@heap-snapshot/tool summary`"
OLDEST_NODE = 24  # Node 20 takes over ten minutes to write the snapshot
MOST_EXPORTS = 3  # each of the release's takes a quarter of a minute


@dataclass(frozen=True)
class Setting:
    programs: tuple[str, str]  # the release's, and this one
    dumps: Path
    work: Path
    repeats: int
    make_service: Callable[[], Path]


def take_turns(trials: list[Callable[[], Run]], repeats: int) -> list[Result]:
    rounds = [[trial() for trial in trials] for _ in range(repeats)]
    return [Result(runs) for runs in zip(*rounds)]


def make_dump(path: Path, command: list[str], **environment: str) -> Path:
    if not path.exists():
        print(f"Making {path}", flush=True)
        draft = path.with_name(f"partial{path.suffix}")
        subprocess.run([*command, str(draft)], check=True, env=os.environ | environment)
        draft.rename(path)
        os.sync()
    return path


def print_head(title: str) -> None:
    print(f"\n| {title} | Release | Now | Ratio |\n|---|---|---|---|")


def bench_leaks(setting: Setting, dump: Path, peer: list[str]) -> None:
    words = ["leaks", str(dump), "--no-cache"]
    objects = json.loads(run_once([setting.programs[1], *words, "--json"]).stdout)["objects"]
    commands = [[program, *words] for program in setting.programs] + [peer] * bool(peer)
    trials: list[Callable[[], Run]] = [partial(run_warm, command, dump) for command in commands]
    theirs, ours, *others = take_turns(trials, setting.repeats)
    print_head(f"`{dump.stem}`: {objects / 1e6:.1f}M objects, {dump.stat().st_size / 1e9:.2f} GB")
    print_row("`leaks --no-cache`", theirs.median, ours.median, 2)
    print_row("Its processor time", theirs.cpu_seconds, ours.cpu_seconds, 2)
    each = 1e9 / objects
    print_row("Nanoseconds an object", theirs.median * each, ours.median * each, 0)
    print_row("Peak bytes an object", theirs.peak_bytes / objects, ours.peak_bytes / objects, 1)
    for other in others:
        print_row(
            f"Times as fast as {PEER}, which takes {other.median:.2f} s",
            other.median / theirs.median,
            other.median / ours.median,
            1,
        )


def bench_python_heap(setting: Setting) -> None:
    packages = Path(setting.programs[1]).resolve().parent / "python/packages"
    command = ["/usr/bin/python3", "-B", str(WORKLOADS / "orders.py")]
    dump = make_dump(setting.dumps / "python.hfr", command, PYTHONPATH=str(packages))
    bench_leaks(setting, dump, [])


def succeeds(command: list[str]) -> bool:
    return not subprocess.run(command, capture_output=True).returncode


def find_peer() -> list[str]:
    """Its own program, without the script that npm starts it by. It needs glibc 2.39."""
    program = str(next(PACKAGES.glob("@heap-snapshot/*/heap-snapshot")))
    if succeeds([program, "--help"]):
        return [program]
    sysroot = ROOT / "build/glibc-2.39"
    if not sysroot.exists() and shutil.which("micromamba"):
        package = f"sysroot_linux-{os.uname().machine.removeprefix('x86_')}=2.39"
        succeeds(["micromamba", "create", "-y", "-p", str(sysroot), "-c", "conda-forge", package])
    for loader in sysroot.glob("*/sysroot/lib64/ld-linux-*"):
        libraries = f"{loader.parent}:/usr/lib/{os.uname().machine}-linux-gnu"
        return [str(loader), "--library-path", libraries, program]
    print(f"{PEER} is left out: it needs glibc 2.39, or micromamba to get that", file=sys.stderr)
    return []


def find_node() -> str | None:
    is_new = f"process.exit(+(parseInt(process.versions.node) < {OLDEST_NODE}))"
    nodes = ["node", *os.environ.get("HOLDFAST_NODES", "").split(":")]
    return next((n for n in nodes if shutil.which(n) and succeeds([n, "-e", is_new])), None)


def bench_typescript(setting: Setting) -> None:
    folders = ["bench/peers/heap-snapshot", str(PACKAGES.parent)]
    subprocess.run([str(ROOT / "scripts/install-npm"), *folders], check=True)
    dump, node = setting.dumps / "typescript.heapsnapshot", find_node()
    if node:
        make_dump(dump, [node, str(WORKLOADS / "recompiling.js")], NODE_PATH=str(PACKAGES))
    if not dump.exists():
        print(f"typescript is left out: name Node {OLDEST_NODE} in HOLDFAST_NODES", file=sys.stderr)
        return
    peer = find_peer()
    bench_leaks(setting, dump, peer and [*peer, "summary", str(dump)])


def bench_exports(setting: Setting) -> None:
    dump, folder = setting.make_service(), setting.work / "exported"

    def export(program: str, kind: str) -> Run:
        folder.mkdir()
        try:
            words = ["export", str(dump), "--no-cache", f"--format={kind}", "-o"]
            return run_warm([program, *words, str(folder / kind)], dump)
        finally:
            shutil.rmtree(folder)
            os.sync()

    print_head(f"`{dump.stem}`, with `--no-cache`, to a file")
    for kind in ("csv", "heapsnapshot"):
        trials: list[Callable[[], Run]] = [partial(export, one, kind) for one in setting.programs]
        theirs, ours = take_turns(trials, min(setting.repeats, MOST_EXPORTS))
        print_row(f"`export --format {kind}`", theirs.median, ours.median, 2)
        print_row("Its processor time", theirs.cpu_seconds, ours.cpu_seconds, 2)
        print_row("Its peak in MiB", theirs.peak_bytes / 2**20, ours.peak_bytes / 2**20, 0)


BESIDE_RELEASE: dict[str, Callable[[Setting], None]] = {
    "python-heap": bench_python_heap,
    "typescript": bench_typescript,
    "export": bench_exports,
}
