"""Snapshots from a frozen copy of a JVM, against the JVM's own dumper and histogram."""

import gzip
import subprocess

import pytest

from frozen import (
    EACH_JDK,
    JDKS,
    ONLY_C1,
    ONLY_C2,
    assert_same_heap,
    assert_same_stacks,
    assert_whole,
    command,
    named_fruit,
    own_classes,
    own_dump,
)
from holdfast import PROGRAM, ROOT, THOROUGH, ask, classes, refusal, run
from hprof_reader import Dump
from jvm import read_histogram, usual_jdk
from running import ZGC
from test_live_sizes import VISUALVM

COLLECTORS = ["G1", "Parallel", "Serial"]
LAYOUTS = {
    "compressed": "",
    "wide": "-XX:-UseCompressedOops",
    "all-wide": "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Xshare:off "
    "-XX:-PrintWarnings",
    "based": "-XX:ObjectAlignmentInBytes=16 -XX:HeapBaseMinAddress=100g",
    "compact": "-XX:+UseCompactObjectHeaders",
    "compact-wide": "-XX:+UseCompactObjectHeaders -XX:-UseCompressedOops",
}
TIERS = ["-Xint", ONLY_C1, ONLY_C2]


def configurations():
    """Every JDK meets every layout, collector and tier. A thorough run has all combinations."""
    for j, jdk in enumerate(JDKS):
        for i, (name, flags) in enumerate(LAYOUTS.items()):
            for k, collector in enumerate(COLLECTORS):
                if (THOROUGH or k == (i + j) % 3) and (jdk.version >= 25 or "compact" not in name):
                    every = f"{flags} -XX:+Use{collector}GC {TIERS[(i + k * THOROUGH) % 3]}"
                    yield pytest.param(jdk, every, id=f"{jdk}-{name}-{collector}")


def take(jvm, path, *options):
    taken = ask("snapshot", jvm.pid, "-o", path, *options)
    assert (taken["method"], taken["warnings"]) == ("fork", [])
    return path


@pytest.mark.parametrize("jdk, flags", configurations())
def test_it_has_what_the_jvms_own_dump_has(jdk, flags, frozen_classes, start, tmp_path):
    warming = "warm:100" if "-Xint" in flags else "warm:12000"
    jvm = start(command(frozen_classes, "values", warming, "wait", flags=flags, jdk=jdk))
    uncollected = take(jvm, tmp_path / "first.hprof")
    theirs = own_dump(jdk, jvm, tmp_path / "theirs.hprof")
    assert_same_heap(theirs, take(jvm, tmp_path / "ours.hprof"))
    # Only ours has what is in objects that C2 optimised away, and only JDK 11's own has its roots.
    with_threads = ONLY_C2 not in flags and jdk.version > 11
    assert own_classes(uncollected, with_threads) == own_classes(theirs, with_threads)
    assert named_fruit(uncollected) >= {("<clinit>", "pear"), ("main", "input")}


@EACH_JDK
def test_sizes_equal_the_histogram_with_no_collection(jdk, frozen_classes, start, tmp_path):
    """Nothing is packed, so gaps between addresses cannot tell of hidden fields."""
    jvm = start(command(frozen_classes, "values", "wait", jdk=jdk))
    found = classes(take(jvm, tmp_path / "app.hprof"))
    asked = [jdk.home / "bin/jcmd", str(jvm.pid), "GC.class_histogram"]
    histogram = read_histogram(subprocess.run(asked, capture_output=True, text=True).stdout)
    shared = [name for name in found.keys() & histogram.keys() if found[name]["count"]]
    shared = [name for name in shared if not name.endswith("[]") and name != "java.lang.Class"]
    assert len(shared) > 150 and {"Frozen$Worker", "Frozen$Loader"} <= set(shared)
    assert {name: found[name]["shallow"] / found[name]["count"] for name in shared} == {
        name: histogram[name][1] / histogram[name][0] for name in shared
    }


@EACH_JDK
def test_what_only_an_object_that_was_optimised_away_holds(jdk, frozen_classes, start, tmp_path):
    jvm = start(command(frozen_classes, "warmBasket:12000", "basket", flags=ONLY_C2, jdk=jdk))
    path = take(jvm, tmp_path / "app.hprof")
    assert "Frozen$Basket" not in classes(path) and classes(path)["Frozen$Fig"]["count"] == 1
    assert ("optimisedAway", "basket.(field)") in named_fruit(path)


@EACH_JDK
@pytest.mark.parametrize(
    "flags", [*TIERS, f"{ONLY_C2} -XX:-UseCompressedOops"], ids=["int", "c1", "c2", "wide"]
)
def test_virtual_threads(jdk, flags, frozen_classes, start, tmp_path):
    """A collection rewrites their chunks, so they are read before one and after."""
    if jdk.version < 21:
        pytest.skip("needs JDK 21")
    warming = "warm:100" if "-Xint" in flags else "warm:12000"
    jvm = start(command(frozen_classes, warming, "wait", "virtual:30", flags=flags, jdk=jdk))
    before = take(jvm, tmp_path / "before.hprof")
    theirs = own_dump(jdk, jvm, tmp_path / "theirs.hprof")
    after = take(jvm, tmp_path / "after.hprof")
    for path in (before, after):
        stacks = [[frame[1] for frame, _ in frames] for frames in Dump(path).threads().values()]
        assert sum("stay" in stack and "enter" in stack for stack in stacks) == 30
        named_fruit(path)
    assert own_classes(before) == own_classes(after)
    if "-Xint" in flags:
        assert own_classes(after)["Frozen$Apple"][0] == 33
    if jdk.version >= 22:
        assert_same_stacks(Dump(theirs), Dump(after))


@EACH_JDK
def test_virtual_threads_that_a_collection_would_take_hold_nothing(
    jdk, frozen_classes, start, tmp_path
):
    if jdk.version < 21:
        pytest.skip("needs JDK 21")
    jvm = start(command(frozen_classes, "wait", "virtualForgotten:10", flags="-Xint", jdk=jdk))
    ours = own_classes(take(jvm, tmp_path / "ours.hprof"))
    theirs = own_classes(own_dump(jdk, jvm, tmp_path / "theirs.hprof"))
    assert ours["Frozen$Apple"][0] == theirs["Frozen$Apple"][0] == 3


def assert_untorn(path):
    """A link that is still being made is held only by a frame, and has no other link before it."""
    query = """select count(*) as links, sum(
            field(link.id, 'inverse') != ~field(link.id, 'number')
            or field(field(link.id, 'cells'), 'length') is not field(link.id, 'number') % 7) as torn
        from objects as link join objects as owner on owner.id = link.dominator
        where link.class = 'Frozen$Link' and owner.class in ('Frozen$Link', 'java.lang.Object[]')"""
    (row,) = ask("sql", path, query)["rows"]
    assert row["links"] > 1000 and row["torn"] == 0
    assert ask("summary", path)["dangling_references"] == 0


@EACH_JDK
@pytest.mark.parametrize("collector", COLLECTORS)
def test_nothing_dangles_or_is_torn_under_load(jdk, collector, frozen_classes, start, tmp_path):
    """It allocates, loads classes, compiles and deoptimizes all the while."""
    if not THOROUGH and collector != COLLECTORS[JDKS.index(jdk) % 3]:
        pytest.skip("only in a thorough run")
    flags = f"-XX:+Use{collector}GC -Xmx64m -XX:MetaspaceSize=8m -XX:CompileThresholdScaling=0.1"
    steps = ["churn", *["churnVirtual:20"] * (jdk.version >= 21), "progress:1000000"]
    jvm = start(command(frozen_classes, *steps, flags=flags, jdk=jdk))
    for i in range(40 if THOROUGH else 3):
        path = take(jvm, tmp_path / f"{i}.hprof")
        if i % 20 == 0:
            assert_whole(Dump(path))
        assert_untorn(path)
        named_fruit(path)
        path.unlink()


def test_visualvm_opens_it(frozen_classes, start, tmp_path):
    if not VISUALVM.exists():
        pytest.skip("VisualVM is not installed")
    path = take(start(command(frozen_classes, "values", "apples:5000")), tmp_path / "app.hprof")
    jdk = usual_jdk()
    jdk.compile(tmp_path, ROOT / "bench/peers/VisualVm.java", classpath=VISUALVM)
    said = jdk.run("-cp", f"{tmp_path}:{VISUALVM}", "VisualVm", path)
    assert "class Frozen$Apple 5001\n" in said


def test_it_streams_and_compresses(frozen_classes, start, tmp_path):
    jvm = start(command(frozen_classes, "values", "wait"))
    expected = own_classes(take(jvm, tmp_path / "app.hprof"))
    packed = take(jvm, tmp_path / "app2.hprof.gz")
    assert gzip.decompress(packed.read_bytes()).startswith(b"JAVA PROFILE")
    assert own_classes(packed) == expected and ("inner", "plum") in named_fruit(packed)
    with open(tmp_path / "piped", "wb") as out:
        subprocess.run([PROGRAM, "snapshot", str(jvm.pid), "-o", "-"], stdout=out, check=True)
    assert own_classes(tmp_path / "piped") == expected


@pytest.mark.parametrize("collector", ["Shenandoah", ZGC])
def test_another_collector_gets_the_jvms_dumper(collector, frozen_classes, start, tmp_path):
    jvm = start(command(frozen_classes, "apples:100", flags=f"-XX:+Use{collector}GC"))
    named = {"Z": "ZGC"}.get(collector, collector)
    assert named in refusal("snapshot", jvm.pid, "-o", tmp_path / "app.hprof", "--method", "fork")
    taken = ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")
    assert taken["method"] == "runtime" and f"it uses {named}" in taken["warnings"][0]
    assert classes(tmp_path / "app.hprof")["Frozen$Apple"]["count"] == 100


def test_a_heap_in_a_file_is_never_forked(frozen_classes, start, tmp_path):
    jvm = start(command(frozen_classes, flags=f"-Xmx32m -XX:AllocateHeapAt={tmp_path}"))
    taken = ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")
    assert taken["method"] == "runtime" and "in a file" in taken["warnings"][0]


def test_only_the_jvms_dumper_has_garbage(frozen_classes, start, tmp_path):
    jvm = start(command(frozen_classes))
    assert ask("snapshot", jvm.pid, "-o", tmp_path / "a.hprof", "--no-gc")["method"] == "runtime"
    options = ["-o", tmp_path / "b.hprof", "--no-gc", "--method", "fork"]
    assert "--method runtime" in refusal("snapshot", jvm.pid, *options, status=2)


def test_it_causes_no_collection(frozen_classes, start, tmp_path):
    log = tmp_path / "gc.log"
    run("leaks", start(command(frozen_classes, flags=f"-Xlog:gc:{log}")).pid)
    assert "Using" in log.read_text() and "Pause" not in log.read_text()
