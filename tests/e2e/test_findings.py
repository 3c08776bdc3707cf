"""What a dump shows by itself: running out of memory, crowds of threads, and garbage."""

import functools
import re

import pytest
from holdfast import ask, run
from jvm import SOURCES

FLAGS = {
    "heap": ["-Xmx8m"],
    "metaspace": ["-Xmx200m", "-XX:MaxMetaspaceSize=16m"],
    "direct": ["-XX:MaxDirectMemorySize=8m"],
}
CROWD = 1100
FINDINGS = {"out_of_memory", "waiting_threads", "garbage"}


@functools.cache
def dump_of(java, trouble):
    path = java.folder / f"trouble-{trouble}.hprof"
    flags = ["-XX:+UseSerialGC", *FLAGS.get(trouble, ["-Xmx200m", "-Xmn150m"])]
    flags += ["-XX:+HeapDumpOnOutOfMemoryError", f"-XX:HeapDumpPath={path}"]
    java.jdk.run(*flags, "-cp", java.folder, "Troubles", trouble, path)
    return path


def line_of(mark):
    lines = (SOURCES / "Troubles.java").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// line: {mark}"))


@pytest.mark.parametrize("kind", ["heap", "array", "metaspace"])
@pytest.mark.parametrize("command", ["leaks", "summary"])
def test_running_out_of_memory_comes_first(java, kind, command):
    dump = dump_of(java, kind)
    found = ask(command, dump)["out_of_memory"]
    assert (found["kind"], found["thread"]) == (kind, 'thread "worker-1"')
    place = f"Troubles.exhaust (Troubles.java:{line_of(kind)})"
    assert found["location"] == place or (kind == "heap" and "Row.<init>" in found["location"])
    first = run(command, dump).stdout.splitlines()[0]
    assert first.startswith('Out of memory: thread "worker-1"') and found["location"] in first


def test_a_small_full_heap_has_its_suspect_and_its_limit(java):
    result = ask("leaks", dump_of(java, "heap"))
    assert "Troubles.KEPT" in result["suspects"][0]["holder"]
    assert 7 << 20 < result["out_of_memory"]["heap_limit"] <= 8 << 20


def test_an_error_that_was_kept_tells_its_kind(java):
    dump = dump_of(java, "direct")
    found = ask("summary", dump)["out_of_memory"]
    assert found["kind"] == "direct"
    assert ask("show", dump, found["id"])["class"] == "java.lang.OutOfMemoryError"


@pytest.mark.parametrize(
    "how, blocker, field",
    [
        ("semaphore", "Semaphore", "permits"),
        ("lock", "ReentrantLock", "lock"),
        ("queue", "LinkedBlockingQueue", "replies"),
        ("monitor", "Object", "monitor"),
    ],
)
def test_a_crowd_is_told_by_its_line_and_what_it_waits_on(java, how, blocker, field):
    (crowd,) = ask("summary", dump_of(java, how))["waiting_threads"]
    assert (crowd["count"], crowd["idle"], crowd["pools"]["count"]) == (CROWD, False, 1)
    assert crowd["location"].startswith("Troubles$Gateway.call")
    assert crowd["blockers"]["count"] == 1 and crowd["blockers"]["class"].endswith("." + blocker)
    assert crowd["blockers"]["field"] == f"Troubles$Gateway.{field}"


def test_a_crowd_is_one_suspect(one_java):
    first, *rest = ask("leaks", dump_of(one_java, "semaphore"))["suspects"]
    assert (first["cause"]["name"], first["count"], rest) == ("waiting-threads", CROWD, [])
    assert f"Troubles.java:{line_of('acquire')}" in first["holder"]
    assert first["retained"] > CROWD * 8000


def test_pools_that_were_never_shut_down(java):
    result = ask("leaks", dump_of(java, "pools"))
    (crowd,) = result["waiting_threads"]
    assert crowd["idle"] and crowd["count"] == crowd["pools"]["count"] == crowd["open_pools"] == 300
    assert result["suspects"][0]["cause"]["name"] == "abandoned-pools"


@pytest.mark.parametrize("twin", ["one-pool", "collected"])
def test_healthy_programs_have_no_findings(java, twin):
    result = ask("leaks", dump_of(java, twin))
    assert not FINDINGS & set(result) and result["suspects"] == []


def test_virtual_threads_are_a_crowd_or_hold_garbage(java):
    if java.version < 21:
        pytest.skip("needs virtual threads")
    dump = dump_of(java, "virtual")
    result = ask("leaks", dump)
    first = result["suspects"][0]
    assert first["retained"] > 2 * CROWD * 8000
    if "garbage" in result:
        assert "virtual threads" in first["holder"] and first["class"] == "byte[]"
        assert "virtual threads" in run("leaks", dump, "--fail-over", "10M", status=3).stderr
    else:
        (crowd,) = result["waiting_threads"]
        assert crowd["virtual"] and crowd["count"] == first["count"] == 2 * CROWD


def test_garbage_is_told_by_class_and_is_no_suspect(java):
    result = ask("leaks", dump_of(java, "litter"))
    counts = {row["class"]: row["count"] for row in result["garbage"]["classes"]}
    assert counts["Troubles$Row"] == 200_000 and result["suspects"] == []


def test_class_values_are_not_taken_for_garbage(java):
    (suspect,) = ask("leaks", dump_of(java, "class-value"))["suspects"]
    assert "ClassValue" in suspect["holder"]
    assert (suspect["class"], suspect["count"]) == ("long[]", 3)
    assert 24 << 20 < suspect["retained"] < 25 << 20


def test_like_stacks_are_printed_once(one_java):
    dump = dump_of(one_java, "semaphore")
    text = run("threads", dump, "--limit", 0).stdout
    assert "1,100 threads with this stack" in text and text.count("Gateway.call") == 1
    rows = ask("threads", dump, "pool-*", "--limit", 0, "--depth", 1)["threads"]
    assert len({row["name"] for row in rows}) == CROWD
    named = run("threads", dump, "pool-1-thread-77").stdout
    assert re.search(r'1 thread, .*thread "pool-1-thread-77"', named, re.S)
