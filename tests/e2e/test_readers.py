"""A recording's snapshot is read on several cores, and no cut of that work changes an answer."""

import gzip
import itertools
import struct

import pytest

import hfr
from holdfast import ROOT, ask, refusal, run

LUA = ROOT / "tests/e2e/stored/version-1-lua.hfr.gz"


def records_of(part):
    body = hfr.Body(part[8:])
    while body:
        start = body.at
        body.number(), body.string()
        yield body.data[start : body.at]


def cut_again(data, sizes, change=lambda records: records):
    """The same recording, with so many of its snapshot's records in each part, in turn."""
    chunks = list(hfr.chunks_of(data))
    parts = [(payload, at) for kind, payload, at in chunks if kind == hfr.HEAP_PART]
    ((ending, end),) = [(payload, at) for kind, payload, at in chunks if kind == hfr.HEAP_END]
    records = iter(change([record for payload, _ in parts for record in records_of(payload)]))
    number, sequence = ending[:4], itertools.count(1)
    made = [data[: parts[0][1]]]
    for size in itertools.cycle(sizes):
        taken = b"".join(itertools.islice(records, size))
        kind, payload = (hfr.HEAP_PART, taken) if taken else (hfr.HEAP_END, ending[8:])
        made.append(hfr.sealed_chunk(kind, number + struct.pack("<I", next(sequence)) + payload))
        if not taken:
            return b"".join(made) + data[end + len(made[-1]) :]


def everything_in(path, threads):
    tables = path.with_name(f"{path.stem}-{threads}")
    options = ["--no-cache", "--threads", threads]
    run("export", path, "--format=csv", "--name=it", "-o", tables, *options)
    return (
        [table.read_bytes() for table in sorted(tables.iterdir())],
        run("export", path, "--format=heapsnapshot", *options).stdout,
        ask("threads", path, "--limit=0", *options)["threads"],
        ask("find", path, "e", "--limit=0", *options) | {"file": None},
    )


def assert_cuts_change_nothing(whole, sizes):
    cut = whole.with_name("cut.hfr")
    cut.write_bytes(cut_again(whole.read_bytes(), sizes))
    assert everything_in(cut, 5) == everything_in(whole, 1)


@pytest.mark.threaded
def test_a_recording_reads_the_same_with_one_record_in_each_part(tmp_path):
    (whole := tmp_path / "whole.hfr").write_bytes(gzip.decompress(LUA.read_bytes()))
    assert_cuts_change_nothing(whole, [1])


def test_pythons_heap_reads_the_same_wherever_its_parts_end(one_python, tmp_path):
    one_python.record(tmp_path / "run.hfr", "", "leaks.py", "coroutine", tmp_path / "whole.hfr")
    assert_cuts_change_nothing(tmp_path / "whole.hfr", [1, 2, 1, 1, 40])


@pytest.mark.threaded
@pytest.mark.parametrize("kind", [2, 3, 6, 7])
def test_the_first_damaged_record_is_the_one_reported(tmp_path, kind):
    damaged = bytes([kind, 3, 0xF1, 0xF2, 0xF3])

    def spoil(records):
        middle = len(records) // 2
        return [*records[:middle], damaged, *records[middle:], damaged]

    data = cut_again(gzip.decompress(LUA.read_bytes()), [9], spoil)
    (path := tmp_path / "damaged.hfr").write_bytes(data)
    for threads in (1, 5):
        message = refusal("leaks", path, "--threads", threads)
        assert f"offset {data.index(damaged)}" in message and "the end of its record" in message
