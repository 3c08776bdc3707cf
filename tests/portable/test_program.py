"""The program alone in an empty, read-only root, against the usual build's answers."""

import gzip
import io
import json
import lzma
import os
import re
import signal
import subprocess
import urllib.request
import zipfile
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT
from installed import output_of
from pods import HOLDFAST, PROC, Tmpfs, finish, in_container

USUAL = ROOT / "build/holdfast"
STORED = ROOT / "tests/e2e/stored"
DUMP = "version-1-app.hprof.zst"
IMAGE = HOLDFAST | {"/data": STORED}


@pytest.fixture
def alone(containers):
    def alone(*words, image=IMAGE, **options):
        return finish(*in_container(image), "/holdfast", *words, **options)

    return alone


@pytest.fixture(scope="module")
def plain():
    return finish("zstd", "-dc", STORED / DUMP).stdout


def usual(*words, **options):
    return finish(USUAL, *words, env={"HOLDFAST_CACHE": os.environ["HOLDFAST_CACHE"]}, **options)


def test_it_is_one_static_file_under_15_mb():
    assert Path(PROGRAM).stat().st_size < 15_000_000
    assert not re.search("INTERP|NEEDED", output_of("readelf", "-ld", PROGRAM))


def test_it_has_every_command(alone):
    assert alone("--help").stdout == usual("--help").stdout


@pytest.mark.parametrize(
    "words",
    [
        ["classes", DUMP],
        ["top", DUMP],
        ["waste", DUMP],
        ["sql", DUMP, "SELECT class, sum(shallow) FROM objects GROUP BY 1 ORDER BY 2, 1", "--csv"],
        ["refs", "version-1-jvm.hfr.gz"],
        ["classes", "version-1-lua.hfr.gz"],
    ],
    ids=lambda words: words[0],
)
def test_answers_with_no_proc_no_home_and_nowhere_to_write(alone, words):
    command, file, *more = words
    data = (STORED / file).read_bytes()
    words = [command, "-", *more]
    assert alone(*words, input=data).stdout == usual(*words, input=data).stdout


def test_an_index_that_cannot_be_cached_is_only_a_note(alone):
    done = alone("summary", f"/data/{DUMP}", "--json")
    assert json.loads(done.stdout)["objects"] and done.stderr.count("\n") == 1
    assert "not cached" in done.stderr


@pytest.mark.parametrize("format", ["7zip", "pax", "zip"])
def test_names_in_archives_need_no_locale(alone, plain, tmp_path, format):
    names = ["größe-世界.hprof", "other.hprof"]
    for name in names:
        (tmp_path / name).write_bytes(plain)
    archive = tmp_path / "ticket"
    utf8 = os.environ | {"LC_ALL": "C.UTF-8"}
    output_of("bsdtar", "-cf", archive, f"--format={format}", *names, cwd=tmp_path, env=utf8)
    archive.chmod(0o644)
    image = HOLDFAST | {"/ticket": archive}
    assert names[0] in alone("summary", "/ticket", image=image, status=1).stderr
    ours = alone("classes", f"/ticket/{names[0]}", "--csv", image=image)
    assert ours.stdout == usual("classes", STORED / DUMP, "--csv").stdout


def test_layers_of_compression(alone, plain):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("app.hprof.gz", gzip.compress(plain, 1))
    ours = alone("classes", "-", "--csv", input=lzma.compress(data.getvalue(), preset=0))
    assert ours.stdout == usual("classes", STORED / DUMP, "--csv").stdout


def test_wide_and_combining_characters_line_up(alone):
    query = "SELECT '世界' AS a, 1 AS b UNION SELECT 'e\u0301', 2 UNION SELECT 'abcde', 3"
    words = ["sql", "-", query]
    data = (STORED / DUMP).read_bytes()
    ours = alone(*words, input=data).stdout
    assert ours == usual(*words, input=data).stdout and "世界   1" in ours.decode()


def test_a_copy_in_memory_leaves_room_for_the_service(alone, plain, tmp_path):
    """The machine's memory is a mock: a /proc with the one file that gives it."""
    (tmp_path / "meminfo").write_text("MemAvailable: 20000 kB\n")
    image = HOLDFAST | {"/proc/meminfo": tmp_path / "meminfo"}
    done = alone("summary", "-", image=image, input=plain + b"x" * 50_000_000, status=1)
    assert "No space left on device; set TMPDIR" in done.stderr


def test_it_writes_where_it_is_told(alone):
    image = IMAGE | {"/proc": PROC, "/out": Tmpfs("mode=0777")}
    done = alone("report", f"/data/{DUMP}", "-o", "/out/report.html", "--json", image=image)
    assert json.loads(done.stdout)["file_bytes"] > 50_000


def test_it_serves(containers):
    command = [*in_container(IMAGE), "/holdfast", "serve", f"/data/{DUMP}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<title>Holdfast</title>" in direct.open(server.stdout.readline()).read()
        finally:
            # Its change of user has undone unshare's --kill-child.
            with open(f"/proc/{server.pid}/task/{server.pid}/children") as children:
                os.kill(int(children.read()), signal.SIGKILL)


def test_it_serves_assistants(alone):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    call = {"name": "summary", "arguments": {"file": DUMP}, "_meta": meta}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    command = [*in_container(IMAGE), "/holdfast", "mcp", "/data"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(json.dumps(request).encode() + b"\n")
        server.stdin.flush()
        reply = json.loads(server.stdout.readline())
    assert not reply["result"]["isError"], reply
