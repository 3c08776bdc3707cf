"""Files that are missing, foreign or damaged."""

import random

import pytest

from holdfast import DAMAGE_ROUNDS, refusal, run
from hprof_writer import OBJECT, Hprof, record, small_dump, u4


def test_missing_and_empty_files_and_folders(tmp_path):
    assert "No such file" in refusal("leaks", tmp_path / "gone.hprof")
    assert "is a folder" in refusal("leaks", tmp_path)
    (tmp_path / "empty.hprof").touch()
    assert "empty.hprof: the file is empty" in refusal(tmp_path / "empty.hprof")


@pytest.mark.parametrize(
    "content, advice",
    [
        (b"hello\n", "not a heap dump"),
        (b"FLR\0\0\2\0\1", "JFR recording"),
        (b"Rar!\x1a\7\1\0", "RAR archive"),
        (b"\x14\0\0\0!FastSerialization.1\4\4\1", ".NET heap dump"),
        (b"Nettrace\x14\0\0\0!FastSerialization.1", ".NET event trace"),
        (b"MDMP\x93\xa7\0\0", "dotnet-dump"),
        (b"dartheap\0\4main", "Dart heap snapshot"),
        (b'{"version":2,"type":"Inspector","nodes":[0,0,0,0' + b",1" * 9000, "JavaScriptCore"),
        (b'{"version":3,"type":"GCDebugging","nodes":[0,0,0,0,0,"0x0"', "JavaScriptCore"),
        (b"4242:\n2026-01-01\nFull thread dump OpenJDK 64-Bit Server VM", "thread dump"),
        (b"\x7fELF\2\1" + bytes(10) + b"\4\0", "the core is cut short"),
        (b'{"nodes":[{"id":1,"callFrame":{}}],"startTime":0}', "CPU profile"),
        (b'{"name": "shop"}', "JSON, but not a heap snapshot"),
        (b"1.0.0\0\0\0" + bytes(30), "rawheap_translator"),
        (b"JAVA PROFILE 1.0.1, created Mon Jan 1", "format=b"),
        (b"JAVA PROFILE 7.0.0\0" + bytes(40), "version '7.0.0'"),
        (b"JAVA PROFILE 1.0.2\0" + u4(3) + bytes(40), "offset 19: ids must have 4 or 8 bytes"),
        (b"JAVA PROF", "inside the HPROF header"),
        (Hprof().header(), "no heap dump in it"),
    ],
)
def test_another_kind_of_file_is_named(tmp_path, content, advice):
    (tmp_path / "x.hprof").write_bytes(content)
    assert advice in refusal("summary", tmp_path / "x.hprof")


@pytest.mark.threaded
@pytest.mark.parametrize(
    "damage, at, cause",
    [
        (lambda d: b"\x47" + bytes(30), 0, "0x47 is not a kind of heap record"),
        (lambda d: d.array_head(0x7700, 3, 1) + b"x", 17, "3 is not a type of value"),
        (lambda d: d.array_head(0x7700, 8, 0xFFFFFFF0), 18, "needs 4294967280 more bytes"),
        (lambda d: b"\x21" + d.id(0x7700) + u4(0) + d.id(d.object) + u4(2) + b"xx", 21, "2 bytes"),
    ],
)
def test_a_corrupt_record_is_named_with_its_offset(tmp_path, damage, at, cause):
    dump = small_dump(40_000)
    bad = damage(dump)
    dump.objects.insert(50_000, bad)
    path = dump.write(tmp_path / "bad.hprof")
    message = refusal("leaks", path, "--threads", 4)
    assert f"bad.hprof: corrupt at offset {path.read_bytes().index(bad) + at}:" in message
    assert cause in message


def test_garbage_between_records_is_not_taken_for_a_short_file(tmp_path):
    dump = small_dump()
    start = dump.header() + b"".join(dump.names)
    (tmp_path / "x.hprof").write_bytes(start + record(0xEE, b"", 1 << 30) + dump.heap())
    assert f"corrupt at offset {len(start)}" in refusal(tmp_path / "x.hprof")


def test_a_class_that_extends_itself(tmp_path):
    dump = small_dump()
    dump.add_class("Ouroboros", [("tail", OBJECT)], super_id=0x9900, class_id=0x9900)
    assert "Ouroboros extends itself" in refusal(dump.write(tmp_path / "x.hprof"))


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_gives_an_answer_or_one_line(tmp_path, seed):
    chance = random.Random(seed)
    clean = small_dump(8).write(tmp_path / "clean.hprof").read_bytes()
    commands = [["leaks", "--threshold=1%"], ["top"], ["why", "*"], ["classes"], ["summary"]]
    for attempt in range(DAMAGE_ROUNDS):
        data = bytearray(clean)
        for _ in range(chance.choice([1, 1, 2, 6])):
            data[chance.randrange(len(data))] = chance.choice(
                [0, 1, 0x40, 0xFF, chance.randrange(256)]
            )
        (tmp_path / "x.hprof").write_bytes(data)
        command = commands[attempt % len(commands)]
        done = run(command[0], tmp_path / "x.hprof", *command[1:], "--no-cache", status=(0, 1))
        assert done.returncode == 0 or done.stderr.count("\n") == 1
