"""Running live/Frozen.java on each JDK whose memory Holdfast can read, and judging its dumps."""

import os
import subprocess
from pathlib import Path

import pytest

from holdfast import ask
from hprof_reader import JNI_GLOBAL, SYSTEM_CLASS, Dump
from jvm import find_jdks, usual_jdk
from running import sanitizer_environment

RELEASES = (11, 17, 21, 25)
JDKS = [
    jdk for jdk in find_jdks(os.environ.get("HOLDFAST_MORE_JDKS", "")) if jdk.version in RELEASES
]
EACH_JDK = pytest.mark.parametrize("jdk", JDKS, ids=str)
STAYING_COMPILED = "-Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Frozen::stay"
ONLY_C2 = f"{STAYING_COMPILED} -XX:-TieredCompilation"
ONLY_C1 = f"{STAYING_COMPILED} -XX:TieredStopAtLevel=1"


def command(folder, *steps, flags="", jdk=None):
    return [
        *[*sanitizer_environment(), (jdk or usual_jdk()).home / "bin/java", "-Xmx256m"],
        *["-XX:+EnableDynamicAgentLoading", *flags.split(), "-cp", folder, "Frozen", *steps],
    ]


def own_dump(jdk, jvm, path):
    """By the JVM's dumper, with nothing of Holdfast's."""
    words = [jdk.home / "bin/jcmd", "-J-XX:TieredStopAtLevel=1", jvm.pid, "GC.heap_dump", path]
    subprocess.run(list(map(str, words)), check=True, capture_output=True)
    return path


def reached(dump, roots):
    found, pending = set(roots), list(roots)
    while pending:
        for target in dump.references(pending.pop()):
            if target not in found and dump.has(target):
                found.add(target)
                pending.append(target)
    return found


def assert_whole(dump):
    """No reference and no root dangles."""
    objects = [*dump.classes, *dump.instances, *dump.arrays]
    targets = {target for number in objects for target in dump.references(number)}
    targets |= {root[0] for roots in dump.roots.values() for root in roots}
    assert [hex(target) for target in targets if not dump.has(target)] == []


def assert_same_heap(theirs_path, ours_path):
    """Nothing has moved between the two. The JDK's own threads are still clearing references, and
    the JVM's dump refers to objects that it leaves out."""
    theirs, ours = Dump(theirs_path), Dump(ours_path)
    assert_whole(ours)
    assert {root[0] for root in ours.roots[SYSTEM_CLASS]} >= {
        root[0] for root in theirs.roots[SYSTEM_CLASS]
    }
    assert {root[0] for root in ours.roots[JNI_GLOBAL]} <= {
        root[0] for root in theirs.roots[JNI_GLOBAL]
    }

    def own_objects(dump):
        every = [*dump.classes, *dump.instances, *dump.arrays]
        return {number for number in every if "Frozen" in dump.class_name(number)}

    roots = [root[0] for roots in theirs.roots.values() for root in roots if theirs.has(root[0])]
    wanted = own_objects(theirs) & reached(theirs, roots)
    assert len(wanted) > 20 and wanted <= own_objects(ours)
    compared = 0
    for number in reached(theirs, wanted):
        if number in wanted or (
            ours.has(number) and "ref/" not in theirs.class_name(number).lower()
        ):
            expected, found = theirs.contents(number), ours.contents(number)
            differing = {key for key in expected | found if expected.get(key) != found.get(key)}
            differing -= {
                key for key in differing if key not in found and not theirs.has(expected[key][1])
            }
            assert not [
                key for key in differing if "java/lang/ref/" not in str(key)
            ], theirs.class_name(number)
            compared += 1
    assert compared > 3000
    assert_same_stacks(theirs, ours)


def assert_same_stacks(theirs, ours):
    """Ours also have what is in the fields of objects that were optimised away."""
    expected, found = theirs.threads(), ours.threads()
    names = {number: ours.text(ours.field(number, "name")) for number in found}
    assert {names[number] for number in expected} >= {"main", "waiter-0", "initializer"}
    for number, frames in expected.items():
        if names[number] in ("Attach Listener", "Reference Handler", "Common-Cleaner"):
            continue
        assert [frame for frame, _ in found[number]] == [frame for frame, _ in frames]
        for (frame, held), (_, our_held) in zip(frames, found[number]):
            more = [root for root in our_held if root not in held]
            assert [root for root in our_held if root in held] == held, frame
            assert not more or frame[1] in ("outer", "inner", "optimisedAway"), frame


def own_classes(path, with_threads=True):
    """Those that are strongly held. A dump that had no collection has weakly held ones too."""
    query = """select class, count(*), sum(shallow), sum(retained) from objects
        where class like 'Frozen%' and reachability = 'strong' group by 1"""
    rows = {row.pop("class"): tuple(row.values()) for row in ask("sql", path, query)["rows"]}
    assert rows
    return rows if with_threads else rows | {"Frozen$Worker": rows["Frozen$Worker"][:2]}


def named_fruit(path):
    """The methods and variables that hold one, each of which must be of the class that it names."""
    answer = ask("threads", path, "--limit", 0)
    assert not [warning for warning in answer["warnings"] if "disagree" in warning]
    found = set()
    for frame in (frame for thread in answer["threads"] for frame in thread["frames"]):
        for local in frame.get("locals", []) if frame.get("class", "").startswith("Frozen") else []:
            if local.get("variable") in ("apple", "pear", "plum", "fig"):
                assert local["class"] == "Frozen$" + local["variable"].title()
            if "variable" in local:
                found.add((frame["method"], local["variable"]))
    return found


def copies_of(jvm):
    tasks = Path(f"/proc/{jvm.pid}/task").glob("*/children")
    try:
        return [int(child) for task in tasks for child in task.read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return copies_of(jvm)
