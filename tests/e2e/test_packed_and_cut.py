"""Dumps that are compressed, piped or cut short."""

import gzip
import resource
import subprocess

import pytest

from holdfast import ask, refusal, run
from hprof_writer import small_dump
from snapshot_writer import small_snapshot


def zstd(data, *options):
    return subprocess.run(
        ["zstd", "-c", *options], input=data, capture_output=True, check=True
    ).stdout


def in_pieces(pack, data, size=1 << 20):
    return b"".join(pack(data[at : at + size]) for at in range(0, len(data), size))


PACKINGS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "gzip members": lambda data: in_pieces(lambda piece: gzip.compress(piece, 1), data),
    "gzip, padded": lambda data: gzip.compress(b"") + gzip.compress(data, 1) + bytes(512),
    "zstd": zstd,
    "zstd frames": lambda data: b"\x50\x2a\x4d\x18\1\0\0\0x" + in_pieces(zstd, data),
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert not folder.exists() or list(folder.iterdir()) == []


@pytest.fixture(params=["hprof", "v8"])
def plain(request):
    if request.param == "hprof":
        return request.getfixturevalue("one_java").dump("Leaks", "local")
    return request.getfixturevalue("node_snapshot")("closure")


@pytest.mark.threaded
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_packed_file_gives_the_same_answer_and_is_unpacked_once(plain, tmp_path, packing):
    path = tmp_path / "no-suffix"
    path.write_bytes(PACKINGS[packing](plain.read_bytes()))
    assert "unpacking" in run("summary", path, "--timings").stderr
    assert "unpacking" not in run("top", path, "--timings").stderr
    for command in (["leaks"], ["why", "Item"]):
        assert ask(command[0], path, *command[1:]) == ask(command[0], plain, *command[1:])


@pytest.mark.parametrize("pack", [bytes, PACKINGS["gzip members"], zstd])
def test_standard_input(plain, cache, pack):
    assert ask("leaks", "-", input=pack(plain.read_bytes())) == ask("leaks", plain, "--no-cache")
    assert not cache.exists()


def test_jumping_about_in_a_cached_gzip_file(tmp_path):
    dump = small_dump()
    for number in range(48):  # sizes in another order than the file's, over eight seek points
        dump.root(dump.primitives(bytes(700_000 + 8 * (number * 7 % 48))))
    plain = dump.write(tmp_path / "plain")
    (tmp_path / "packed").write_bytes(gzip.compress(plain.read_bytes(), 1))
    run("summary", tmp_path / "packed")
    assert ask("top", tmp_path / "packed", "--limit", 0) == ask("top", plain, "--limit", 0)


def test_the_jvms_own_gzip(java, tmp_path):
    java.require(17)
    dump = java.dump("Leaks", "outOfMemory", flags="-XX:HeapDumpGzipLevel=1")
    assert dump.read_bytes().count(b"\x1f\x8b\x08") > 10
    assert ask("leaks", dump)["suspects"][0]["holder"] == "static Leaks.first"


def test_with_no_room_for_a_copy_gzip_is_read_in_place(one_java, tmp_path):
    plain = one_java.dump("Leaks", "local")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    (tmp_path / "x.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    assert ask("leaks", tmp_path / "x.gz", "--no-cache", preexec_fn=limit) == ask("leaks", plain)
    done = run("-", input=plain.read_bytes(), preexec_fn=limit, status=1)
    assert "set TMPDIR" in done.stderr


@pytest.mark.parametrize("packing", ["gzip", "zstd"])
def test_damage_to_the_packing_is_named(tmp_path, packing):
    data = bytearray(PACKINGS[packing](small_dump(3000).write(tmp_path / "x").read_bytes()))
    data[-6] ^= 0x55
    (tmp_path / "x").write_bytes(data)
    assert f"corrupt {packing} data before offset" in refusal(tmp_path / "x")


def count_objects(path, summary):
    """V8's backing stores drop out of `summary`'s count as their owners become known."""
    if summary["format"] == "v8":
        return ask("sql", path, "SELECT count(*) AS n FROM objects", "--no-cache")["rows"][0]["n"]
    return summary["objects"] + summary["unreachable_objects"]


def check_cuts(data, path, offsets):
    """Returns how many objects each cut has, leaving out those that were refused."""
    counts = []
    for offset in offsets:
        path.write_bytes(data[:offset])
        done = run("leaks", path, "--no-cache", "--threshold=5%", status=(0, 1))
        if done.returncode:
            assert not counts and done.stderr.count("\n") == 1, (offset, done.stderr)
            continue
        summary = ask("summary", path, "--no-cache")
        assert (
            summary["truncated"] and "cut short" in done.stderr and "missing" in done.stderr
        ), offset
        counts.append(count_objects(path, summary))
    assert counts == sorted(counts)
    return counts


@pytest.mark.parametrize("make", [small_dump, small_snapshot])
def test_cuts_all_through_a_small_file(tmp_path, make):
    data = make(4).write(tmp_path / "whole").read_bytes()
    counts = check_cuts(data, tmp_path / "cut", [*range(1, len(data), 11), len(data) - 1])
    whole = count_objects(tmp_path / "whole", ask("summary", tmp_path / "whole"))
    assert counts[0] == 1 and counts[-1] == whole


@pytest.mark.parametrize("pack", [bytes, PACKINGS["gzip"], zstd])
def test_cuts_in_a_real_dump(plain, tmp_path, pack):
    data = pack(plain.read_bytes())
    counts = check_cuts(data, tmp_path / "cut", [len(data) * part // 7 for part in range(1, 7)])
    assert counts[-1] > 20_000


@pytest.mark.parametrize("tenths", [7, 8, 9])
def test_collections_whose_entries_were_cut_off(one_java, tmp_path, tenths):
    data = one_java.dump("Values").read_bytes()
    path = tmp_path / "cut.hprof"
    path.write_bytes(data[: len(data) * tenths // 10])
    entries = "SELECT e.* FROM objects o, entries(o.id) e WHERE o.class LIKE 'java.util.%'"
    questions = [["sql", entries], ["find", "java"], ["frees", "java.util.HashMap"]]
    questions += [[command] for command in ("summary", "threads", "waste", "loaders", "holders")]
    for command, *more in questions:
        assert "cut short" in run(command, path, *more).stderr


def test_cuts_in_androids_dump(corpus, tmp_path):
    data = (corpus / "android-leak_service_binder.hprof").read_bytes()
    assert len(check_cuts(data, tmp_path / "cut", range(1000, len(data), 300_007))) > 5


def test_a_dump_that_lost_its_roots_still_names_the_field(java, tmp_path):
    data = java.dump("Leaks", "map").read_bytes()
    (tmp_path / "cut.hprof").write_bytes(data[:-30_000])
    done = run(tmp_path / "cut.hprof")
    assert "static Leaks.first" in done.stdout.splitlines()[2]
    assert java.version > 17 or "roots were inferred" in done.stderr
