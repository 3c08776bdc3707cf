"""The build without live support, which `make test` names in HOLDFAST, against the whole one."""

import json
import subprocess
import urllib.request

import pytest

from holdfast import PROGRAM, ROOT, commands, refusal, run
from hprof_writer import small_dump

WHOLE = ROOT / "build/holdfast"
STORED = ROOT / "tests/e2e/stored"
DUMP = STORED / "version-1-app.hprof.zst"


@pytest.fixture(autouse=True)
def only_that_build():
    if "record" in commands():
        pytest.skip("this build has live support")


def of_whole_build(*arguments):
    words = [WHOLE, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, check=True, text=True).stdout


def test_it_has_no_live_commands_and_no_libdw():
    assert not {"ps", "snapshot", "record"} & set(commands())
    assert "cannot dump a process" in refusal("4242")
    libraries = subprocess.check_output(["ldd", PROGRAM], text=True)
    assert "libzstd" in libraries and "libdw" not in libraries and "libstdc++" not in libraries


@pytest.mark.parametrize(
    "words",
    [
        "leaks --threshold=1%",
        "summary",
        "classes",
        "top --depth=3",
        "holders",
        "why java.lang.Thread",
        "frees java.lang.Thread",
        "loaders",
        "threads",
        "waste",
        "walk",
        "sql VALUES((SELECT(count(*))FROM[objects]))",
    ],
)
def test_the_answers_are_the_same(words):
    command, *rest = words.split()
    expected = of_whole_build(command, DUMP, *rest, "--no-cache")
    for _ in range(2):
        assert run(command, DUMP, *rest).stdout == expected


def test_the_files_that_it_writes_are_the_same(tmp_path):
    for command, *rest in (["redact"], ["export", "--format=heapsnapshot"], ["report"]):
        theirs, ours = (tmp_path / name / command for name in ("whole", "posix"))
        theirs.parent.mkdir(exist_ok=True)
        ours.parent.mkdir(exist_ok=True)
        of_whole_build(command, DUMP, *rest, "-o", theirs)
        run(command, DUMP, *rest, "-o", ours)
        assert ours.stat().st_size == theirs.stat().st_size
    assert not list(tmp_path.glob("*/.*"))


def test_arrays_that_grow_and_spill_keep_their_contents(tmp_path, cache):
    dump = small_dump(400_000).write(tmp_path / "large.hprof")
    expected = of_whole_build("why", dump, "Item", "--no-cache")
    for limit in ([], ["--memory=128M"]):
        assert run("why", dump, "Item", "--no-cache", *limit).stdout == expected
    assert not list(cache.glob("*")) + list(cache.glob(".*"))


def test_the_explorer_serves_and_stops():
    with subprocess.Popen([PROGRAM, "serve", DUMP, "--json"], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<html" in direct.open(url).read()
        finally:
            server.terminate()
        assert server.wait(30) == 0
