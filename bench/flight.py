"""What `record --roots` costs OCaml's compiler and a JVM."""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = str(ROOT / "build/holdfast")

# The largest modules of the standard library, whose sources come with the compiler.
MODULES = "camlinternalFormat format scanf list map set hashtbl array bytes arg buffer".split()


def bench_ocaml(folder: Path, repeats: int) -> None:
    print(f"\nthe flight recorder, on OCaml {run_once(['ocamlopt', '-version']).stdout.strip()}")
    library = Path(run_once(["ocamlopt", "-where"]).stdout.strip())
    sources = [str(shutil.copy(library / f"{name}.ml", folder / f"a{name}.ml")) for name in MODULES]
    plain = ["ocamlopt.opt", "-c", "-w", "-a", *sources]
    recording = f"{folder}/ocaml.hfr"
    recorded = [HOLDFAST, "record", "--roots", "-o", recording, "--", *plain]
    run_once(recorded)
    roots = json.loads(run_once([HOLDFAST, "roots", recording, "--json"]).stdout)
    trials = {"plain": lambda: run_once(plain).seconds}
    trials["--roots"] = lambda: run_once(recorded).seconds
    trials["plain again, to show the noise"] = trials["plain"]
    compare(f"seconds, with {roots['collections'][0]['number']} collections", trials, repeats)


def bench_jvm(folder: Path, jdk: Path) -> None:
    print(f"\nthe flight recorder, on {jdk.name}: the median pause after a collection")
    source = ROOT / "bench/agent/Rooted.java"
    subprocess.run([jdk / "bin/javac", "-g", "-d", folder, source], check=True)
    recording = f"{folder}/jvm.hfr"
    for millions, threads in [(0, 0), (20, 0), (0, 50), (20, 50)]:
        java = [f"{jdk}/bin/java", "-Xmx2g", "-Xlog:safepoint", "-cp", str(folder), "Rooted"]
        command = [HOLDFAST, "record", "--roots", "-o", recording, "--", *java]
        log = run_once([*command, str(millions), str(threads)]).stdout
        pauses = [int(ns) / 1e6 for ns in re.findall(r'"HeapWalkOperation".*Total: (\d+) ns', log)]
        newest = json.loads(run_once([HOLDFAST, "roots", recording, "--json"]).stdout)
        threads_seen = newest["collections"][0]["threads"]
        count = sum(len(frame["slots"]) for thread in threads_seen for frame in thread["frames"])
        print(f"  {millions:3}M objects {count:7,} roots {statistics.median(pauses):9.3f} ms")


def bench_roots(work: Path, repeats: int = 21, jdk: Path | None = None) -> None:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        bench_ocaml(Path(folder), repeats)
        bench_jvm(Path(folder), jdk or Path(shutil.which("javac") or "").resolve().parents[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--jdk", type=Path)
    options = parser.parse_args()
    bench_roots(ROOT / "build", options.repeats, options.jdk)
