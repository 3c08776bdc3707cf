"""The flags, JSON keys and exported symbols of this build. Running this prints them."""

import json
import re
import sys
import tempfile
from pathlib import Path

from holdfast import ROOT, ask, commands, options_of, run
from jvm import usual_jdk
from running import Attached, Program, Running
from snapshot_writer import small_snapshot

STORED = Path(__file__).parent / "stored"
JVM = STORED / "version-1-app.hprof.zst"
LUA, LEDGER, PYTHON, TRACE, ROOTS = (
    STORED / f"version-1-{name}.hfr.gz" for name in "lua jvm python trace roots".split()
)


def questions(folder):
    v8, later = (small_snapshot(count).write(folder / f"{count}.json") for count in (20, 40))
    for dump, name in ((JVM, "Live$Job"), (LUA, "Session"), (v8, "Item")):
        yield from ((command, dump) for command in ("summary", "threads", "waste"))
        yield from ((command, dump, "--limit=9") for command in ("top", "holders", "classes"))
        yield "leaks", dump, "--threshold=1%", "--limit=9"
        yield "leaks", dump, "--threshold=0.1%", "--limit=0"
        yield "walk", dump, "--limit=3000"
        yield "why", dump, name
        suspect = ask("leaks", dump, "--threshold=1%")["suspects"][0]["id"]
        yield from ((command, dump, suspect, "--limit=2") for command in ("why", "show", "top"))
        yield "show", dump, suspect
        yield "frees", dump, suspect
    yield "find", JVM, "java"
    yield "loaders", JVM
    yield "show", JVM, "java.lang.System.props", "--limit=1"
    yield "classes", JVM, "--by=loader", "--together", "--unreachable"
    yield "diff", v8, v8, later
    yield "sql", JVM, "SELECT id FROM objects WHERE class = 'Job'"
    yield from (("redact", dump, "-o", folder / f"{dump.name}.copy") for dump in (JVM, v8))
    yield "report", v8, "-o", folder / "page"
    yield "export", TRACE, "--format=chrome", "--limit=9", "-o", folder / "timeline"
    for ledger in (LEDGER, PYTHON):
        yield from (("refs", ledger, option) for option in ("--unfold", "--all", "--counts"))
    yield from ((command, LEDGER) for command in ("summary", "allocs"))
    yield from (("trace", TRACE, option) for option in ("--limit=0", "--limit=1", "--events"))
    yield from (("roots", ROOTS, option) for option in ("--limit=0", "--limit=1"))
    yield "roots", ROOTS, "--follow", ask("roots", ROOTS)["invalid"][0]["value"]


def live_answers(folder):
    jvm = Running(Program(usual_jdk(), folder).command("backlog:10"))
    try:
        recording = Attached(jvm, folder / "live.hfr", "--refs", "--allocs", "--stream", "--json")
        jvm.do("leak:1")
        snapshot = ask("snapshot", jvm.pid, "-o", folder / "live.hprof")
        entry, *_, result = map(json.loads, recording.stop()[0].splitlines())
        # Its frames are like those of `refs`, and their keys depend on the JDK's debug information.
        entry["stack"] = []
        return {"ps": ask("ps"), "snapshot": snapshot, "record": result, "record-stream": entry}
    finally:
        jvm.end()


def answers(folder):
    yield from ((command, ask(command, *words)) for command, *words in questions(folder))
    yield from live_answers(folder).items()
    launched = run("record", "--refs", "--json", "-o", folder / "out", "--", "true")
    yield "record", json.loads(launched.stdout)


def keys_of(value, path=""):
    """Each key's path and type. A tree's levels count as one."""
    if isinstance(value, list):
        for item in value:
            yield from keys_of(item, path)
    elif isinstance(value, dict):
        for key, member in value.items():
            inner = path if key == "children" else f"{path}.{key}"
            if member is not None:
                yield f"{path}.{key}", type(member).__name__
            yield from keys_of(member, inner)


def json_keys():
    with tempfile.TemporaryDirectory() as folder:
        for command, answer in answers(Path(folder)):
            yield from ((command + path, kind) for path, kind in keys_of(answer))


def flags():
    return {f"{command} {option}" for command in commands() for option in options_of(command)}


def symbols():
    """By the linker's scripts, which test_library holds the libraries to."""
    for script in (ROOT / "cmake").glob("*.map"):
        for version, names in re.findall(r"(\w+\.\d+) \{(.*?)\}", script.read_text(), re.S):
            yield from (f"{name}@@{version}" for name in re.findall(r"hf_\w+", names))


def surface():
    return {*flags(), *map(" ".join, json_keys()), *symbols()}


if __name__ == "__main__":
    sys.stdout.write("".join(f"{line}\n" for line in sorted(surface())))
