"""Recordings made by c/recorder.c and c/nonsense.c, read by hfr.py and by the commands."""

import errno
import gzip
import random
import re
import signal
import subprocess

import pytest

import hfr
from holdfast import ask, refusal, run
from installed import C_SOURCES, output_of
from running import wait_until

STACKS = 50


@pytest.fixture(scope="module")
def recorder(installation):
    return installation.compile(C_SOURCES / "recorder.c", "-pthread", package="holdfast-probe")


@pytest.fixture
def record(recorder, tmp_path):
    def record(scenario, count, status=0):
        command = [recorder, scenario, tmp_path / "app.hfr", str(count)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return tmp_path / "app.hfr", done

    return record


def steps_of(recording):
    return [[values[0] for _, _, values in events] for events in recording.events.values()]


def summary_of(path):
    return ask("summary", path)["recording"]


def test_a_recording_is_read_whole_while_it_grows(recorder, tmp_path):
    path, counts = tmp_path / "app.hfr", []
    with subprocess.Popen([recorder, "threads", path, "400000"]) as process:
        wait_until(lambda: path.exists() and path.stat().st_size > 1 << 20)
        while not counts or process.poll() is None:
            counts.append((summary := summary_of(path))["events"])
            assert summary["missing_blocks"] == 0 and not summary["cut"]
    assert counts == sorted(counts) and counts[-1] <= summary_of(path)["events"] == 8 * 400_000


def test_the_checksum_is_crc32c():
    assert hfr.checksum(b"123456789") == 0xE3069283


@pytest.mark.threaded
def test_each_threads_events_are_there_in_order_with_their_stacks(record, recorder):
    path, _ = record("threads", 12000)
    recording = hfr.Recording(path)
    assert (recording.state, recording.runtime) == (hfr.FINISHED, b"Test 1.0")
    assert recording.command[:2] == [bytes(recorder), b"threads"]
    assert steps_of(recording) == [list(range(12000))] * 8
    assert sorted(map(recording.thread_name, recording.events)) == [f"t{i // 2}" for i in range(8)]
    stacks = {number: recording.stack(number) for number in recording.defined[hfr.STACK]}
    assert len(stacks) == STACKS
    for events in recording.events.values():
        for _, _, (number, stack) in events:
            assert stacks[stack][1] == [(("Shop", "sell", "shop.x"), number % STACKS, 7)]

    summary = summary_of(path)
    assert summary["event_kinds"] == [{"name": "step", "count": 96000}]
    assert (summary["state"], summary["stacks"], summary["lost_events"]) == ("finished", STACKS, 0)
    assert path.stat().st_mode & 0o777 == 0o600
    assert "no heap snapshot" in refusal("leaks", path)


def test_an_address_can_be_named_afterwards(record, recorder):
    recording = hfr.Recording(record("replacing", 1)[0])
    path, build_id, address = recording.module_at(recording.stack(1)[0][0])
    assert path == str(recorder)
    assert f"Build ID: {build_id}\n" in output_of("readelf", "-n", path)
    assert output_of("addr2line", "-f", "-e", path, hex(address)).startswith("take_steps\n")


@pytest.mark.parametrize("count", [1, 30000])
def test_a_killed_process_leaves_its_last_event(record, count):
    path, _ = record("killed", count, status=-signal.SIGKILL)
    assert steps_of(hfr.Recording(path)) == [list(range(count))]
    summary = summary_of(path)
    assert (summary["state"], summary["events"], summary["cut"]) == ("unfinished", count, False)


@pytest.mark.threaded
@pytest.mark.parametrize("microseconds", [300, 3000, 20000])
@pytest.mark.parametrize("end, status", [("killed", -signal.SIGKILL), ("stopped", 0)])
def test_an_end_at_any_moment_leaves_no_gap(record, microseconds, end, status):
    path, _ = record(f"{end}-at-work", microseconds, status=status)
    steps = steps_of(hfr.Recording(path))
    assert steps == [list(range(len(of_thread))) for of_thread in steps]
    assert summary_of(path)["events"] == sum(map(len, steps))


def test_each_process_that_records_has_a_file_that_stands_alone(record):
    path, _ = record("family", 100)
    parent = hfr.Recording(path)
    assert steps_of(parent) == [list(range(100)) * 2]
    children = {other.name: hfr.Recording(other) for other in path.parent.glob("app.*.hfr")}
    assert sorted((child.forked, len(steps_of(child)[0])) for child in children.values()) == [
        (0, 3),
        (1, 100),
    ]
    for name, child in children.items():
        assert (name, child.parent) == (f"app.{child.pid}.hfr", parent.pid)
        assert child.stack(child.events[1][2][2][1])[1] == [(("Shop", "sell", "shop.x"), 2, 7)]


def test_an_earlier_file_is_replaced_only_on_request(record):
    path, _ = record("replacing", 1)
    record("daemonised", 2)
    assert steps_of(hfr.Recording(path)) == [[0]]
    record("replacing", 3)
    assert steps_of(hfr.Recording(path)) == [[0, 1, 2]]


@pytest.mark.parametrize(
    "scenario, state, error", [("full", hfr.FAILED, errno.EFBIG), ("limited", hfr.AT_LIMIT, 0)]
)
def test_a_full_disk_stops_the_recording_and_not_the_program(record, scenario, state, error):
    path, done = record(scenario, 100000)
    accepted, recording = int(done.stdout), hfr.Recording(path)
    assert done.stderr.count("\n") == 1 and "the recording stopped" in done.stderr
    assert (recording.state, recording.error) == (state, error)
    assert steps_of(recording) == [list(range(accepted))] and 0 < accepted < 100000
    assert summary_of(path)["lost_events"] == 100000 - accepted
    assert "stopped early" in run("summary", path).stdout


def test_a_program_may_close_every_descriptor(record):
    assert steps_of(hfr.Recording(record("daemonised", 20000)[0])) == [list(range(20000)) * 2]


def test_events_from_signal_handlers_are_recorded_or_counted(record):
    path, done = record("interrupted", 100000)
    summary = summary_of(path)
    assert summary["events"] + summary["lost_events"] == int(done.stdout) > 100000


def test_bad_arguments_and_a_memory_limit_give_errors_and_the_recording_goes_on(record):
    summary = summary_of(record("misused", 10)[0])
    assert (summary["events"], summary["state"]) == (10, "finished")
    assert summary["lost_definitions"] > 0


def test_a_ledger_of_counts_that_is_switched_off_and_on(record):
    path, _ = record("counted", 0)
    answer = ask("refs", path)
    assert [(site["function"], site["outstanding"], site["taken"]) for site in answer["sites"]] == [
        ("make", 1, 2),
        ("keep", 1, 1),
    ]
    assert answer["events"] == 7 and "was off" in answer["warnings"][0]
    (history,) = [row["history"] for row in ask("refs", path, "--object", "0x3")["objects"]]
    assert [(line["change"], line["count"], line["native"]) for line in history] == [
        *[
            ("create", 1, False),
            ("increment", 2, True),
            ("decrement", 1, True),
            ("increment", 2, True),
        ]
    ]


def test_a_cut_packed_or_extended_file_gives_what_it_has(record, tmp_path):
    data = record("replacing", 40000)[0].read_bytes()
    other = tmp_path / "other"
    other.write_bytes(gzip.compress(data + hfr.sealed_chunk(999, b"from a later release")))
    assert [summary_of(other)[key] for key in ("events", "unknown_chunks")] == [40000, 1]
    for size in random.Random(1).sample(range(1000, len(data)), 8):
        other.write_bytes(data[:size])
        summary = summary_of(other)
        assert summary["cut"] and summary["events"] == sum(map(len, steps_of(hfr.Recording(other))))


def test_damage_and_a_later_version_are_named(record):
    path, _ = record("replacing", 40000)
    data = bytearray(path.read_bytes())
    offset = next(at for kind, _, at in hfr.chunks_of(data) if kind == hfr.EVENTS)
    data[offset + 100] ^= 1
    path.write_bytes(data)
    assert re.search(r"app.hfr.* offset \d+.*checksum", refusal("summary", path))
    data[8] = 2
    path.write_bytes(data)
    assert "version 2" in refusal("summary", path)


@pytest.fixture(scope="module")
def nonsense(installation):
    return installation.compile(C_SOURCES / "nonsense.c", package="holdfast-probe")


@pytest.mark.parametrize("seed", range(12))
def test_a_binding_that_reports_nonsense_harms_no_command(nonsense, tmp_path, seed):
    path = tmp_path / "nonsense.hfr"
    output_of(nonsense, path, seed)
    ids = [row["id"] for row in ask("top", path, "--limit", 2)["objects"]]
    for command, *more in [
        *[["summary"], ["classes"], ["threads"], ["waste"], ["walk"], ["diff", path]],
        *[["leaks", "--threshold", "0.1%"], ["top", "--depth", 9]],
        ["sql", "SELECT * FROM refs UNION ALL SELECT * FROM refs"],
        *([command, id] for id in ids for command in ("show", "why")),
    ]:
        assert "\x1b" not in run(command, path, *more).stdout
