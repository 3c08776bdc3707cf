"""A JVM with almost no free heap, which ends at the first allocation that fails, the agent's too.
The `start` fixture checks that each is still well at the end."""

import functools
import os

import pytest

from holdfast import PROGRAM, ask, classes, refusal, run
from running import PRELOADING, SOURCES, ZGC, Attached, sanitizer_environment, wait_until

MIB = 1 << 20
BY_RUNTIME = ["--method", "runtime"]
DEEP = "-Xbatch -XX:-TieredCompilation -Ddeep=20"  # 15 MiB of arrays that are not on the heap


@functools.cache
def compiled(live):
    live.jdk.compile(live.folder, "-g", SOURCES / "Brim.java")
    return live.folder


def brim(live, free, flags="", collector="G1"):
    if live.version < 17:
        pytest.skip("needs JDK 17")
    return [
        *[*sanitizer_environment(), live.jdk.home / "bin/java", "-Xmx64m", "-Xms64m"],
        *["-XX:+ExitOnOutOfMemoryError", "-XX:+EnableDynamicAgentLoading"],
        *[f"-XX:+Use{collector}GC", f"-Dfree={free}", *flags.split()],
        *["-cp", compiled(live), "Brim"],
    ]


def need_virtual_threads(live):
    if live.version < 22:
        pytest.skip("needs JDK 22, whose dumps have virtual threads' stacks")


def count_named(dump, name):
    return [row.get("name") for row in ask("walk", dump)["references"]].count(name)


def assert_plain_snapshot(jvm, dump):
    taken = ask("snapshot", jvm.pid, "-o", dump, *BY_RUNTIME)
    (warning,) = taken["warnings"]
    assert "plain" in warning and "too nearly full" in warning and taken["companion"] is None
    assert "ballast" in str(ask("leaks", dump)["suspects"])
    jvm.do("")


@pytest.mark.parametrize("collector", ["G1", "Serial", "Parallel", "Shenandoah", ZGC])
def test_with_no_room_the_dump_is_plain_and_no_recording_begins(live, start, tmp_path, collector):
    free = {"G1": 2.2, "Serial": 3, "Parallel": 8, "Shenandoah": 7, "Z": 8}[collector]
    jvm = start(brim(live, int(free * MIB), collector=collector))
    assert_plain_snapshot(jvm, tmp_path / "app.hprof")
    assert "too nearly full" in refusal("record", "--refs", "-o", tmp_path / "a.hfr", "-p", jvm.pid)


@pytest.mark.parametrize("collector", ["G1", "Serial", "Parallel"])
def test_a_frozen_copy_needs_no_room_on_the_heap(live, start, tmp_path, collector):
    free = {"G1": 2.2, "Serial": 3, "Parallel": 8}[collector]
    jvm = start(brim(live, int(free * MIB), collector=collector))
    taken = ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")
    assert (taken["method"], taken["warnings"]) == ("fork", []) and taken["locals"]
    jvm.do("")


def test_a_frozen_copy_leaves_what_was_optimised_away_as_it_is(live, start, tmp_path):
    jvm = start(brim(live, 8 * MIB, DEEP))
    assert ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")["method"] == "fork"
    assert classes(tmp_path / "app.hprof")["long[]"]["count"] < 1000
    jvm.do("")


def test_the_unused_ends_of_g1s_regions_are_no_room(live, start, tmp_path):
    """Two arrays fill a region, so all are taken with a quarter of the heap free."""
    jvm = start(brim(live, 0, "-Dpiece=360000 -Dpieces=119"))
    assert_plain_snapshot(jvm, tmp_path / "app.hprof")


def test_virtual_threads_take_no_room(live, start, tmp_path):
    need_virtual_threads(live)
    jvm = start(brim(live, 5 * MIB, "-Dvirtual=5000"))
    assert ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof", *BY_RUNTIME)["warnings"] == []
    assert count_named(tmp_path / "app.hprof", "parked") == 10000


def test_virtual_threads_are_found_in_any_threads_scope(live, start, tmp_path):
    if live.version < 25:
        pytest.skip("needs JDK 25, for its StructuredTaskScope")
    jvm = start(brim(live, 60 * MIB, "-Dscoped=10 -Djdk.virtualThreadScheduler.parallelism=2"))
    run("snapshot", jvm.pid, "-o", tmp_path / "app.hprof", *BY_RUNTIME)
    assert count_named(tmp_path / "app.hprof", "parked") == 3 * 10 + 2


def test_virtual_threads_that_cannot_be_found_are_owned_up_to(live, start, tmp_path):
    need_virtual_threads(live)
    jvm = start(brim(live, 60 * MIB, "-Dvirtual=10 -Djdk.trackAllThreads=false"))
    (warning,) = ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof", *BY_RUNTIME)["warnings"]
    assert "trackAllThreads" in warning and count_named(tmp_path / "app.hprof", "parked") == 10


def test_objects_that_were_optimised_away_need_room_too(live, start, tmp_path):
    assert_plain_snapshot(start(brim(live, 8 * MIB, DEEP)), tmp_path / "app.hprof")
    assert classes(tmp_path / "app.hprof")["long[]"]["count"] < 1000


def test_a_recording_leaves_a_heap_alone_once_it_is_full(live, start, tmp_path):
    path = tmp_path / "app.hfr"
    lead = [PROGRAM, "record", "--roots", "--allocs", "-o", path, "--"]
    jvm = start(brim(live, 8 * MIB, DEEP), lead=lead, env=os.environ | PRELOADING)

    def skips_a_collection():
        """It looks at one only when its pauses are within their budget."""
        jvm.do("")
        return "had no room" in run("roots", path).stdout

    wait_until(skips_a_collection)
    jvm.end()
    assert ask("allocs", path)["live_bytes"] > 30 * MIB


def test_a_snapshot_lists_a_bounded_number_of_samples(one_live, start, tmp_path):
    jvm = start(one_live.command())
    recording = Attached(jvm, tmp_path / "app.hfr", "--allocs", "--interval", "1K")
    jvm.do("backlog:40000")
    assert 4096 < ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")["samples"] <= 8192
    recording.stop()
    suspect = ask("leaks", tmp_path / "app.hprof")["suspects"][0]
    assert sum(site["bytes"] for site in suspect["allocations"]) == pytest.approx(40e6, rel=0.15)
