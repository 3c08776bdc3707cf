"""The cached index may only ever change how fast the answer comes."""

import os
import resource
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from holdfast import ask, classes, run
from hprof_writer import small_dump
from surface import LEDGER, TRACE

COMMANDS = [
    ["leaks"],
    ["summary"],
    ["classes"],
    ["classes", "--by=loader"],
    ["top"],
    ["why", "Item"],
]


@pytest.fixture
def dump(tmp_path):
    return small_dump(500).write(tmp_path / "shop.hprof")


def read_the_dump(*arguments):
    return "reading references" in run(*arguments, "--timings").stderr


@pytest.mark.threaded
def test_cached_answers_equal_fresh_ones(one_java):
    path = one_java.dump("Leaks", "local")
    assert read_the_dump("summary", path)
    for name, *rest in COMMANDS:
        assert not read_the_dump(name, path, *rest)
        assert ask(name, path, *rest) == ask(name, path, *rest, "--no-cache")


def test_the_cache_is_private_and_no_cache_leaves_it_alone(dump, cache):
    run(dump, "--no-cache")
    assert not cache.exists()
    run(dump)
    (index,) = cache.iterdir()
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert stat.S_IMODE(index.stat().st_mode) == 0o600
    assert read_the_dump(dump, "--no-cache")


def test_the_default_folder_follows_xdg(dump, tmp_path, monkeypatch):
    monkeypatch.delenv("HOLDFAST_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    run(dump)
    assert len(list((tmp_path / "xdg/holdfast").iterdir())) == 1


def test_a_file_rewritten_with_its_old_size_and_time_is_read_again(dump):
    assert "shop.Item" in classes(dump)
    before = dump.stat()
    dump.write_bytes(dump.read_bytes().replace(b"shop/Item", b"shop/Unit"))
    os.utime(dump, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "shop.Unit" in classes(dump)


def test_a_damaged_index_is_rebuilt(dump, cache):
    expected = ask("why", dump, "Item")
    (index,) = cache.iterdir()
    sound = index.read_bytes()
    damaged = [b"", sound[: len(sound) // 2], bytes(len(sound))]
    for page in range(0, len(sound), 4096):
        damaged.append(sound[:page] + bytes([sound[page] ^ 0x55]) + sound[page + 1 :])
    for content in damaged:
        index.write_bytes(content)
        assert ask("why", dump, "Item") == expected
        assert index.read_bytes() != content


def test_a_cache_that_cannot_be_written_costs_only_speed(dump, cache):
    expected = run("classes", dump, "--no-cache").stdout
    cache.write_text("a file is in the way")
    done = run("classes", dump)
    assert done.stdout == expected and "the index was not cached" in done.stderr

    cache.unlink()
    done = run(
        "classes", dump, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert done.stdout == expected and "the index was not cached" in done.stderr
    assert list(cache.iterdir()) == []


def test_the_least_recently_used_index_makes_room(tmp_path, cache, monkeypatch):
    dumps = [small_dump(500).write(tmp_path / f"{n}.hprof") for n in range(3)]
    run(dumps[0])
    (first,) = cache.iterdir()
    monkeypatch.setenv("HOLDFAST_CACHE_LIMIT", str(first.stat().st_size * 5 // 2))
    (cache / "notes.txt").write_text("not ours")
    run(dumps[1])
    for index in cache.glob("*.hfindex"):
        os.utime(index, (1000, 1000))
    run(dumps[0])
    run(dumps[2])
    assert len(list(cache.iterdir())) == 3 and (cache / "notes.txt").exists()
    assert not read_the_dump(dumps[0]) and read_the_dump(dumps[1])


@pytest.mark.parametrize("hours, stays", [(23, True), (25, False)])
def test_copies_and_indexes_expire_after_a_day_however_often_used(dump, cache, hours, stays):
    subprocess.run(["zstd", "-q", dump], check=True)
    subprocess.run(["gzip", "-k", dump], check=True)
    expected = ask("why", f"{dump}.zst", "Item")
    assert ask("why", f"{dump}.gz", "Item") == expected
    written = int(time.time() - hours * 3600)
    entries = list(cache.iterdir())
    assert {entry.suffix for entry in entries} == {".hfcopy", ".hfindex"}
    for entry in entries:
        os.utime(entry, (time.time(), written))
    run(dump)
    assert [entry.exists() for entry in entries] == [stays] * len(entries)
    assert read_the_dump(f"{dump}.gz") != stays and ask("why", f"{dump}.zst", "Item") == expected
    assert not stays or {int(entry.stat().st_mtime) for entry in entries} == {written}


def test_a_view_of_events_builds_no_index(cache):
    assert ask("trace", TRACE)["methods"] and ask("refs", LEDGER)
    assert not list(cache.glob("*"))


def test_many_commands_can_share_one_cache(dump, cache):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: ask("top", dump), range(16)))
    assert all(answer == answers[0] for answer in answers)
    assert len(list(cache.iterdir())) == 1
