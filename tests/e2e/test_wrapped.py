"""Dumps as tickets and kubectl deliver them: in archives, and with text or zeros around them."""

import bz2
import gzip
import io
import lzma
import random
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from holdfast import ROOT, ask, refusal, run
from hprof_writer import small_dump
from snapshot_writer import small_snapshot
from test_packed_and_cut import zstd
from test_phd import DUMP, JAVACORE, Shop

STORED = ROOT / "tests/e2e/stored"
BEFORE = b'Defaulted container "app" out of: app, proxy\r\nPress enter for a prompt.\n'
AFTER = b'pod "dbg" deleted\n'
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X" + bytes(200)
CLUTTER = {
    "logs/gc.log": b"[0.004s][info][gc] Using G1\n" * 9000,
    "logs/old.log.gz": gzip.compress(b"started\n"),
    "logs/app.json": b'{"level":"error","snapshot":"taken"}\n',
    "logs/empty": b"",
    "J": b"J",
}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def ticket(dump):
    return {"__MACOSX/é/._heap.hprof": APPLE_DOUBLE, "é/heap.hprof": dump, **CLUTTER}


def xz(data):
    return lzma.compress(data, preset=0)


COMPRESSIONS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "zstd": zstd,
    "xz": xz,
    "bzip2": lambda data: bz2.compress(data, 1),
    "zip": lambda data: zipped({"heap": data}),
}
ARCHIVES = {
    "zip": lambda data: zipped(ticket(data)),
    "zip, stored": lambda data: zipped(ticket(data), zipfile.ZIP_STORED),
    "tar": lambda data: tarred(ticket(data)),
    "tar.gz": lambda data: gzip.compress(tarred(ticket(data))),
    "tar.xz": lambda data: xz(tarred(ticket(data))),
    "gzip in zip": lambda data: zipped({"heap.hprof.gz": gzip.compress(data), **CLUTTER}),
    "tar.zst in zip": lambda data: zipped({"all.tar.zst": zstd(tarred(ticket(data)))}),
    "gzip twice": lambda data: gzip.compress(gzip.compress(data)),
    "xz": xz,
    "bzip2": bz2.compress,
}


@pytest.fixture(scope="module")
def ruby_dump():
    if not shutil.which("ruby"):
        pytest.skip("Ruby is not installed")
    dump = "ObjectSpace.dump_all(output: :stdout)"
    return subprocess.check_output(["ruby", "--disable-gems", "-robjspace", "-e", dump])


@pytest.fixture(params=["hprof", "v8", "phd", "hfr"])
def clean(request, tmp_path):
    if request.param == "hfr":
        return gzip.decompress((STORED / "version-1-lua.hfr.gz").read_bytes())
    writer = {"hprof": lambda: small_dump(300), "v8": lambda: small_snapshot(300), "phd": Shop}
    return writer[request.param]().write(tmp_path / "clean").read_bytes()


def written(folder, data, name="renamed"):
    (folder / name).write_bytes(data)
    return folder / name


def summary(folder, data, piped=False):
    answer = ask("summary", "-", input=data) if piped else ask("summary", written(folder, data))
    return {key: value for key, value in answer.items() if key != "file"}


@pytest.mark.parametrize("archive", ARCHIVES)
def test_a_dump_in_an_archive_is_found_and_unpacked_once(tmp_path, archive):
    plain = small_dump(300).write(tmp_path / "plain")
    data = ARCHIVES[archive](plain.read_bytes())
    path = written(tmp_path, data)
    assert "unpacking" in run("summary", path, "--timings").stderr
    assert "unpacking" not in run("top", path, "--timings").stderr
    expected = ask("why", plain, "Item")
    assert ask("why", path, "Item") == expected == ask("why", "-", "Item", input=data)
    assert ask("why", path, "Item", "--no-cache") == expected


def test_a_7zip_archive(tmp_path):
    plain = small_dump(300).write(tmp_path / "plain")
    subprocess.run(["bsdtar", "-acf", "x.7z", "plain"], cwd=tmp_path, check=True)
    assert ask("top", tmp_path / "x.7z") == ask("top", plain)
    assert "save or extract it" in run("-", input=(tmp_path / "x.7z").read_bytes(), status=1).stderr


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_text_and_zeros_around_a_dump_change_nothing(clean, tmp_path, compression):
    pack = COMPRESSIONS[compression]
    expected = summary(tmp_path, clean)
    assert not expected["truncated"]
    for number, (before, after) in enumerate(
        [(BEFORE, b""), (b"", AFTER), (b"", bytes(700_000)), (BEFORE, bytes(99) + AFTER)]
    ):
        if after.endswith(AFTER) and compression == "plain" and clean.startswith(b"{"):
            expected_here = expected | {"file_bytes": len(clean + after)}
        else:
            expected_here = expected
        outside = before + pack(clean) + after
        assert summary(tmp_path, outside, piped=number % 2) == expected_here, (before, len(after))
    assert summary(tmp_path, pack(BEFORE + clean + bytes(512))) == expected
    assert summary(tmp_path, pack(BEFORE + clean + bytes(512)), piped=True) == expected


def test_a_cached_index_remembers_what_was_around_the_dump(tmp_path):
    plain = small_dump(300).write(tmp_path / "plain")
    for pack in (bytes, gzip.compress, zstd, xz):
        path = written(tmp_path, pack(BEFORE + plain.read_bytes() + AFTER))
        for _ in range(2):
            assert ask("why", path, "Item") == ask("why", plain, "Item")
    run("redact", path, "-o", tmp_path / "from-wrapped")
    assert (tmp_path / "from-wrapped").stat().st_size == plain.stat().st_size


def test_a_dump_whose_tail_was_zeroed_is_a_cut_dump(clean, tmp_path):
    for kept in (len(clean) * 9 // 10, len(clean) - 100, len(clean.rstrip(b"\0\n")) - 1):
        zeroed = summary(tmp_path, clean[:kept].ljust(len(clean), b"\0"))
        assert any("cut short" in warning for warning in zeroed["warnings"]), kept
        cut = summary(tmp_path, clean[:kept])
        assert zeroed["truncated"] == cut["truncated"]
        lost = sum(cut[key] - zeroed[key] for key in ("objects", "unreachable_objects"))
        assert abs(lost) <= 1


@pytest.mark.parametrize("make", [lambda: small_dump(300), Shop])
def test_a_line_after_a_cut_dump_is_not_read_as_objects(tmp_path, make):
    data = make().write(tmp_path / "whole").read_bytes()
    cut, followed = (summary(tmp_path, data[:-100] + after) for after in (b"", AFTER))
    assert followed["truncated"]
    assert 0 <= sum(cut[key] - followed[key] for key in ("objects", "unreachable_objects")) <= 1


@pytest.mark.parametrize("line", [AFTER, b"command terminated with exit code 137\n", BEFORE])
@pytest.mark.parametrize("array", [b'"nodes"', b'"edges"', b'"strings"'])
def test_a_line_after_a_cut_v8_snapshot(node_snapshot, tmp_path, array, line):
    small = small_snapshot(300).write(tmp_path / "whole").read_bytes()
    for data, depth in (small, 40), (node_snapshot("moduleMap").read_bytes(), 5003):
        data = data[: data.rindex(array + b":") + depth + (200 if array == b'"nodes"' else 0)]
        cut, followed = (summary(tmp_path, data + after) for after in (b"", line))
        assert followed["truncated"] and "cut short" in followed["warnings"][0]
        lost = sum(cut[key] - followed[key] for key in ("objects", "unreachable_objects"))
        assert 0 <= lost <= 1


@pytest.mark.parametrize("after", [b"\n", b"ok\r\n", b"exit 0", bytes(1), bytes(11)])
def test_a_few_stray_bytes_get_no_warning(clean, tmp_path, after):
    followed, expected = (summary(tmp_path, clean + end) for end in (after, b""))
    assert followed | {"file_bytes": 0} == expected | {"file_bytes": 0}


def test_a_ruby_dump_in_an_archive_or_among_text(ruby_dump, tmp_path):
    expected = summary(tmp_path, ruby_dump)
    assert expected["language"] == "ruby" and not expected["truncated"]
    for wrap in ARCHIVES["zip"], ARCHIVES["tar.zst in zip"], lambda data: BEFORE + data + AFTER:
        assert summary(tmp_path, wrap(ruby_dump)) == expected


def test_a_line_after_a_cut_ruby_dump(ruby_dump, tmp_path):
    data = ruby_dump[: ruby_dump.index(b'"type"', len(ruby_dump) // 2)]
    cut = summary(tmp_path, data)
    for after in AFTER, BEFORE:
        followed = summary(tmp_path, data + after)
        assert followed["truncated"] and followed["objects"] == cut["objects"]


def test_a_cut_dump_keeps_an_array_of_zeros_at_its_end(tmp_path):
    dump = small_dump()
    dump.root(dump.primitives(b"x" + bytes(4999)))
    data = dump.write(tmp_path / "whole").read_bytes()
    cut = data[: data.index(b"x" + bytes(4999)) + 5000]
    for after in (b"", bytes(100)):
        assert ask("top", written(tmp_path, cut + after))["objects"][0]["retained"] > 5000


def test_zeros_in_a_recordings_last_ring_are_a_cut_only_among_its_records(tmp_path):
    data = gzip.decompress((STORED / "version-1-python.hfr.gz").read_bytes())
    assert data.endswith(bytes(60_000))
    whole = summary(tmp_path, data)
    assert not whole["warnings"] and summary(tmp_path, data + bytes(512)) == whole
    zeroed = summary(tmp_path, data.rstrip(b"\0")[:-200].ljust(len(data), b"\0"))
    assert "the recording is cut short" in zeroed["warnings"][0]


@pytest.fixture
def large(tmp_path):
    """Hard to compress, so that it spans many blocks of each compression."""
    dump = small_dump(50)
    noise = random.Random(1)
    for _ in range(600):
        dump.root(dump.primitives(noise.randbytes(1000).hex().encode()))
    return dump.write(tmp_path / "large").read_bytes()


@pytest.mark.parametrize("pack", [*list(COMPRESSIONS.values())[1:], ARCHIVES["tar.gz"]])
def test_a_cut_or_zeroed_archive_gives_a_cut_dump(large, tmp_path, pack):
    data = pack(large)
    kept = data[: len(data) * 2 // 3].rstrip(b"\0")
    cut = summary(tmp_path, kept)
    assert cut["truncated"] and 400 < cut["objects"] + cut["unreachable_objects"] < 550
    assert summary(tmp_path, kept.ljust(len(data), b"\0")) == cut
    assert summary(tmp_path, kept.ljust(len(data), b"\0"), piped=True) == cut


def test_an_archive_that_is_cut_elsewhere(large, tmp_path):
    after = summary(tmp_path, tarred({"heap": large, **CLUTTER})[: len(large) + 9000])
    assert not after["truncated"] and "the tar data is cut short" in after["warnings"][-1]
    before = written(tmp_path, tarred({**CLUTTER, "heap": large})[:100_000])
    assert "the tar data is cut short at offset" in refusal(before)


@pytest.mark.parametrize("pack", [xz, bz2.compress, ARCHIVES["zip, stored"], ARCHIVES["tar.gz"]])
def test_damage_to_an_archive_is_not_taken_for_a_cut(large, tmp_path, pack):
    data = bytearray(pack(large))
    data[len(data) // 2] ^= 0x55
    assert "data before offset" in refusal(written(tmp_path, data))


def test_an_encrypted_archive(tmp_path):
    small_dump().write(tmp_path / "heap.hprof")
    subprocess.run(["zip", "-qP", "secret", "x.zip", "heap.hprof"], cwd=tmp_path, check=True)
    assert "zip archive is encrypted" in refusal(tmp_path / "x.zip")


def test_an_archive_without_a_dump_says_what_it_has(tmp_path):
    files = {"__MACOSX/._a": APPLE_DOUBLE, "gc.log": b"gc", "a\033[2J.jfr": b"FLR\0"}
    said = refusal(written(tmp_path, zipped(files)))
    assert said.endswith("the archive holds no heap dump; it has gc.log, a?[2J.jfr\n")
    assert "it is empty" in refusal(written(tmp_path, zipped({})))
    assert "JFR recording" in refusal(written(tmp_path, xz(b"FLR\0\0\2\0\1")))
    data = b"x"
    for _ in range(12):
        data = zipped({"again": data})
    assert "packed more than" in refusal(written(tmp_path, data))


def test_several_dumps_are_listed_and_each_can_be_named(tmp_path):
    dumps = {f"é/{n}.hprof": small_dump(n).write(tmp_path / str(n)).read_bytes() for n in (30, 90)}
    path = written(tmp_path, zipped(dumps | CLUTTER), "x.zip")
    assert f"2 dumps: é/30.hprof, é/90.hprof. Name one, as in {path}/é/30.hprof" in refusal(path)
    for count in (30, 90):
        assert ask("top", path / f"é/{count}.hprof") == ask("top", tmp_path / str(count))
    assert "no such file; it has é/30.hprof" in refusal("top", path / "other")
    assert "Not a directory" in refusal("top", tmp_path / "30/other")


@pytest.mark.parametrize("pack", [zipped, lambda files: gzip.compress(tarred(files), 1)])
def test_a_companion_in_the_archive_is_used(tmp_path, pack):
    dump, companion = STORED / "version-1-app.hprof.zst", STORED / "version-1-app.hprof.hfr.gz"
    files = {f"out/{path.name}": path.read_bytes() for path in (companion, dump)}
    path = written(tmp_path, pack(files))
    expected = ask("threads", dump)
    assert ask("threads", path) == expected == ask("threads", "-", input=path.read_bytes())
    assert ask("threads", "-", input=dump.read_bytes()) != expected


def test_a_javacore_in_the_archive_is_used(tmp_path):
    shop = Shop()
    dump = shop.write(tmp_path / "phd").read_bytes()
    far = JAVACORE.replace("0002", "0009")
    files = {far: shop.javacore("far"), DUMP: dump, f"cores/{JAVACORE}": shop.javacore("near")}
    path = written(tmp_path, zipped(files))
    for _ in range(2):
        assert ask("why", path, hex(shop.thread))["label"] == 'thread "near"'


def test_a_plain_dump_does_not_load_libarchive(tmp_path, monkeypatch):
    plain = small_dump().write(tmp_path / "plain")
    monkeypatch.setenv("LD_DEBUG", "files")
    assert "libarchive" not in run(plain).stderr
    assert "libarchive" in run(written(tmp_path, xz(plain.read_bytes()))).stderr
