"""What a command's -o may replace: its own kind of file, others with --overwrite, and no dump."""

import gzip
import os
import re
import tarfile

import pytest

from holdfast import commands, options_of, refusal, run
from hprof_writer import small_dump
from snapshot_writer import small_snapshot
from surface import LEDGER, PYTHON, STORED, TRACE
from test_phd import DUMP, Shop

NO_PROCESS = "999999999"
WRITERS = {
    "report": ["report", "in.hprof"],
    "redact": ["redact", "in.hprof"],
    "pprof": ["export", "in.hprof", "--format=pprof"],
    "folded": ["export", "in.hprof", "--format=folded"],
    "heapsnapshot": ["export", "in.hprof", "--format=heapsnapshot"],
    "chrome": ["export", TRACE, "--format=chrome", "--limit=5"],
    "record": ["record", "--refs", "true"],
    "attach": ["record", "--refs", "-p", NO_PROCESS],
    "snapshot": ["snapshot", NO_PROCESS],
    "leaks": ["leaks", NO_PROCESS],
    "raw": ["show", "in.hprof", "Stock.ITEMS[1].payload", "--raw"],
}
# A later run of each may replace what it wrote. The others write dumps.
REPEATABLE = ["report", "pprof", "folded", "chrome"]


def unpacked(path):
    return gzip.decompress(path.read_bytes())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    small_dump(4).write(folder / "in.hprof")
    return folder


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")
    hprof = small_dump(3).write(folder / "a.hprof").read_bytes()
    Shop().write(folder / DUMP)
    with tarfile.open(folder / "a.tgz", "w:gz") as archive:
        archive.add(folder / "a.hprof", "a.hprof")
        archive.add(folder / "a.hprof", "b.hprof")
    companion = STORED / "version-1-app.hprof.hfr.gz"
    return {
        "hprof": hprof,
        "cut": hprof[:40],
        "gzip": gzip.compress(hprof),
        "after a line": b'Defaulted container "app" out of: app\n' + hprof,
        "archive": (folder / "a.tgz").read_bytes(),
        "v8": small_snapshot(3).write(folder / "a.json").read_bytes(),
        "phd": (folder / DUMP).read_bytes(),
        "javacore": b"0SECTION       TITLE subcomponent dump routine\n" + Shop().javacore(),
        "core": b"\x7fELF\2\1\1" + bytes(9) + b"\4\0" + bytes(50),
        "dart": b"dartheap" + bytes(20),
        "snapshot": unpacked(STORED / "version-1-lua.hfr.gz"),
        "companion": unpacked(companion),
        "packed companion": companion.read_bytes(),
    }


def test_every_command_that_writes_is_here():
    writing = {command for command in commands() if "--output" in options_of(command)}
    assert writing == {words[0] for words in WRITERS.values()}


@pytest.mark.parametrize("writer", WRITERS)
def test_no_dump_or_companion_is_replaced(writer, dumps, folder):
    for kind, content in dumps.items():
        (folder / "out").write_bytes(content)
        assert "never replaced" in refusal(*WRITERS[writer], "-o", "out", "--overwrite"), kind
        assert (folder / "out").read_bytes() == content


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    "content",
    ["print(1)\n", "<!doctype html>\n<title>Mine</title>", '{"name": "app"}', "total 5\n"],
)
def test_another_file_is_replaced_only_on_request(writer, content, folder):
    (folder / "out").write_text(content)
    assert "--overwrite" in refusal(*WRITERS[writer], "-o", "out")
    assert (folder / "out").read_text() == content
    done = run(*WRITERS[writer], "-o", "out", "--overwrite", status=(0, 1))
    if NO_PROCESS in WRITERS[writer]:
        assert "no process" in done.stderr
    elif writer != "record":  # `true` has no runtime, and so writes nothing
        assert (folder / "out").read_bytes() != content.encode()


@pytest.mark.parametrize("first", REPEATABLE)
def test_a_command_replaces_its_own_kind_alone(first, folder):
    (folder / "out").touch()  # as mktemp leaves it
    for writer in (first, first):
        run(*WRITERS[writer], "-o", "out")
    for other in WRITERS.keys() - {first}:
        assert "--overwrite" in refusal(*WRITERS[other], "-o", "out")


@pytest.mark.parametrize("recording", [LEDGER, PYTHON, TRACE], ids=lambda path: path.name)
def test_only_record_replaces_a_recording(recording, folder):
    (folder / "out").write_bytes(unpacked(recording))
    assert "--overwrite" in refusal(*WRITERS["report"], "-o", "out")
    run(*WRITERS["record"], "-o", "out")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_a_dump_stays(writer, link, dumps, folder):
    (folder / "other.hprof").write_bytes(dumps["hprof"])
    link("other.hprof", "out")
    assert re.search("never|link|regular", refusal(*WRITERS[writer], "-o", "out", "--overwrite"))
    assert os.path.samefile("out", "other.hprof")


@pytest.mark.parametrize("writer", ["snapshot", "leaks"])
def test_a_snapshot_does_not_replace_the_companion_of_a_moved_dump(
    writer, dumps, folder, one_live, start
):
    (folder / "out.hfr").write_bytes(dumps["companion"])
    jvm = start(one_live.command())
    assert "out.hfr: is a heap dump or" in refusal(writer, jvm.pid, "-o", "out", "--overwrite")


def test_each_table_in_a_folder_is_judged(dumps, folder):
    export = ["export", "in.hprof", "--format=csv", "-o", "tables"]
    for _ in range(2):
        run(*export)
    (folder / "tables/classes.csv").unlink()
    (folder / "tables/refs.csv").write_text("mine\n")
    assert "refs.csv: is not what export writes" in refusal(*export)
    assert not (folder / "tables/classes.csv").exists()
    run(*export, "--overwrite")
    (folder / "tables/refs.csv").write_bytes(dumps["v8"])
    assert "never replaced" in refusal(*export, "--overwrite")


def test_a_glob_after_the_option_loses_no_dump(dumps, folder):
    (folder / "a.hprof").write_bytes(dumps["hprof"])
    assert "never replaced" in refusal("report", "-o", "a.hprof", "in.hprof")
