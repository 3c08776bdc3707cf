"""The flight recorder, as c/flight.c and LLVM's stack maps feed it, and on the JVM."""

import json
import os
import platform
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from holdfast import PROGRAM, ask, refusal, run
from installed import C_SOURCES, output_of
from running import PRELOADING, Attached, line_of, wait_until

STATEPOINTS = Path(__file__).parent / "statepoints"


@pytest.fixture(scope="module")
def flight(installation):
    flags = ["-pthread", "-D_GNU_SOURCE"]
    return installation.compile(C_SOURCES / "flight.c", *flags, package="holdfast-probe")


@pytest.fixture
def record(flight, tmp_path):
    def record(scenario, status=0):
        done = subprocess.run([flight, scenario, tmp_path / "app.hfr"], timeout=120)
        assert done.returncode == status
        return tmp_path / "app.hfr"

    return record


def address_of(collection, depth):
    return hex(collection << 32 | (depth + 1) << 4)


def numbers_of(roots):
    return [collection["number"] for collection in roots["collections"]]


def frames_of(collection):
    return [frame for thread in collection["threads"] for frame in thread["frames"]]


@pytest.mark.threaded
def test_each_threads_ring_has_the_last_ten_collections(record):
    path = record("threads")
    roots = ask("roots", path)
    assert (numbers_of(roots), roots["invalid"]) == (list(range(1000, 990, -1)), [])
    for collection in roots["collections"]:
        number = collection["number"]
        assert [thread["thread_id"] for thread in collection["threads"]] == [0, 1, 2, 3]
        for frame in frames_of(collection):
            before, after = (address_of(n, frame["depth"]) for n in (number, number + 1))
            assert frame["slots"] == [{"offset": -8, "value": before, "new_value": after}]
            assert (frame["function"], frame["line"]) == ("Shop.sell", 7)
            assert [frame[key] for key in ("start", "pc", "return_address")] == [
                "0x100",
                "0x110",
                "0x220",
            ]
            assert collection["time_ns"] <= frame["time_ns"] <= frame["fixing_time_ns"]
    narrowed = ask("roots", path, "--thread", 2, "--function", "sell")["collections"][0]
    assert [thread["thread_id"] for thread in narrowed["threads"]] == [2]
    assert ask("roots", path, "--function", "Shop.buy*")["collections"][0]["threads"] == []


def test_the_first_invalid_root_outlasts_the_ring_and_needs_no_system_call(record):
    path = record("confined")
    roots = ask("roots", path)
    assert numbers_of(roots) == list(range(100, 90, -1))
    (invalid,) = roots["invalid"]
    assert (invalid["collection"], invalid["register"], invalid["depth"]) == (20, "rax", 2)
    assert (invalid["function"], invalid["reason"]) == ("Shop.sell", "it is stale")
    story = ask("roots", path, "--follow", invalid["value"])["story"]
    assert [(row["collection"], row["event"]) for row in story] == [(19, "moved"), (20, "stale")]
    text = run("roots", path).stdout
    assert "invalid root in collection 20: register rax of Shop.sell (shop.x:7)" in text
    assert text.index("invalid root") < text.index("Collection 100") < text.index("Collection 99")


def test_an_object_is_followed_both_ways_from_any_of_its_addresses(record):
    path = record("confined")
    story = ask("roots", path, "--follow", address_of(95, 1))["story"]
    assert [(row["collection"], row["value"]) for row in story] == [
        (number, address_of(number, 1)) for number in range(91, 101)
    ]
    assert "no root in the recording had" in refusal("roots", path, "--follow", "0x8")


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
def test_a_death_inside_a_collection_loses_nothing(record, death):
    path = record(str(int(death)), status=-death)
    roots = ask("roots", path)
    assert [(row["number"], row["finished"]) for row in roots["collections"]] == [
        (6, False),
        (5, True),
        (4, True),
    ]
    (frame,) = frames_of(roots["collections"][0])
    assert frame["slots"] == [{"offset": -8, "value": address_of(6, 0)}]
    assert "which did not finish" in run("roots", path).stdout


def test_what_has_no_room_is_counted_and_an_invalid_root_is_still_kept(record):
    roots = ask("roots", record("overflow"))
    (collection,) = roots["collections"]
    frames = [frame for frame in frames_of(collection) if frame["depth"] < 999]
    slots = [slot for frame in frames for slot in frame["slots"]]
    fixing = sum("fixing_time_ns" in frame for frame in frames)
    fixed = sum("new_value" in slot for slot in slots)
    assert fixed > 10
    assert len(frames) + len(slots) + fixing + fixed + collection["dropped"] == 4 * 1000 + 1
    assert ([root["depth"] for root in roots["invalid"]], roots["unfixed"]) == ([999], [])


def test_a_forked_child_leaves_its_parents_ring_alone(record):
    path = record("fork")
    (childs,) = path.parent.glob("app.*.hfr")
    assert (numbers_of(ask("roots", path)), numbers_of(ask("roots", childs))) == ([1], [3])


@pytest.mark.parametrize("registers, storage", [(0, "slots"), (4, "registers")])
def test_pairs_from_statepoints(installation, tmp_path, registers, storage):
    if not shutil.which("clang") or platform.machine() != "x86_64":
        pytest.skip("needs clang, on x86-64")
    compiled, path = tmp_path / "compiled.o", tmp_path / "app.hfr"
    output_of(
        *["clang", "-O1", "-c", "-fno-pic", STATEPOINTS / "compiled.ll", "-o", compiled],
        *["-mllvm", f"-max-registers-for-gc-values={registers}"],
        *["-mllvm", "-fixup-allow-gcptr-in-csr"],
    )
    mover = installation.compile(
        STATEPOINTS / "mover.c", "-no-pie", compiled, package="holdfast-probe"
    )
    read, *spaces = output_of(mover, path).split()
    old, new = (int(space, 16) for space in spaces)
    roots = ask("roots", path)
    (frame,) = frames_of(roots["collections"][0])
    assert (read, frame["function"], roots["unfixed"]) == ("abAB", "read_after_collecting", [])
    keys = ("value", "new_value", "base", "new_base")
    assert {tuple(int(root.get(key, "0"), 16) for key in keys) for root in frame[storage]} == {
        *[(old + at, new + at, 0, 0) for at in (0, 32)],
        *[(old + at + 5, new + at + 5, old + at, new + at) for at in (0, 32)],
    }

    path = tmp_path / "careless.hfr"
    assert output_of(mover, path, "careless").split()[0] == "ab??"
    assert {(root["value"], root["object_moved_to"]) for root in ask("roots", path)["unfixed"]} == {
        (hex(old + at + 5), hex(new + at)) for at in (0, 32)
    }
    story = ask("roots", path, "--follow", hex(old))["story"]
    assert sorted(row["event"] for row in story) == ["moved", "unfixed"]
    assert "marked but never fixed" in run("roots", path).stdout


def check_backlog(path, count):
    """Returns the collections. Live.holdBacklog has waited through them all."""
    collections = ask("roots", path, "--thread", "backlog-*", "--function", "holdBacklog")[
        "collections"
    ]
    assert [row["afterwards"] for row in collections] == [True] * count
    ids = set()
    for collection in collections:
        (frame,) = frames_of(collection)
        assert (frame["file"], frame["line"]) == (
            "Live.java",
            line_of("ready.countDown();", "Live.java") + 1,
        )
        assert [(root["slot"], root["variable"], root["class"]) for root in frame["slots"]] == [
            (1, "ready", "java.util.concurrent.CountDownLatch"),
            (4, "backlog", "java.util.ArrayList"),
        ]
        ids.add(frame["slots"][1]["value"])
    (backlog,) = ids
    story = ask("roots", path, "--follow", backlog)["story"]
    assert [(row["event"], row["variable"]) for row in story] == [("held", "backlog")] * count
    return collections


def recorded_numbers(path):
    """It is refused until it has a collection."""
    done = run("roots", path, "--json", status=(0, 1))
    return [] if done.returncode else numbers_of(json.loads(done.stdout))


def collect_until(jvm, condition):
    """The agent skips a collection that comes too soon after another."""
    wait_until(lambda: jvm.do("collect:1") == "" and condition())


def test_a_jvms_roots_after_each_collection(live, start, tmp_path):
    path, log = tmp_path / "app.hfr", tmp_path / "gc.log"
    logging = "-Xloggc:" if live.version == 8 else "-Xlog:gc:"
    command = live.command("backlog:10", flags=f"-Xcheck:jni -XX:+UseSerialGC {logging}{log}")
    lead = [PROGRAM, "record", "--roots=3", "-o", path, "--"]
    jvm = start(command, lead=lead, env=os.environ | PRELOADING)
    seen = set()

    def ring_has_turned():
        seen.update(recorded_numbers(path))
        pauses = sum("Pause" in line or "GC (" in line for line in log.read_text().splitlines())
        return len(seen) > 3 and max(seen) == pauses

    collect_until(jvm, ring_has_turned)
    jvm.end()
    assert check_backlog(path, 3)[0]["number"] == max(seen)
    assert "Just after collection" in run("roots", path).stdout


def test_a_running_jvms_roots(live, start, tmp_path):
    jvm = start(live.command("backlog:10"))
    for attempt in range(2):
        path = tmp_path / f"{attempt}.hfr"
        attached = Attached(jvm, path, "--roots=2")
        collect_until(jvm, lambda: len(recorded_numbers(path)) == 2)
        attached.stop()
        check_backlog(path, 2)
    wait_until(lambda: "Holdfast roots" not in jvm.thread_names())


def test_a_recording_without_roots_says_how_to_get_them():
    assert "record --roots" in refusal(
        "roots", Path(__file__).parent / "stored/version-1-lua.hfr.gz"
    )
