"""The library's status comes from an error's code, and its answer is whole or is not given."""

import os
import subprocess

import pytest

from hprof_writer import small_dump
from installed import C_SOURCES, output_of


@pytest.fixture(scope="module")
def answer(installation):
    program = installation.compile(C_SOURCES / "answer_only.c")

    def run(*words, **variables):
        environment = os.environ | variables
        return subprocess.run([program, *words], env=environment, capture_output=True, text=True)

    return run


def test_the_status_goes_by_the_cause_and_not_the_wording(answer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dump = small_dump(4).write(tmp_path / "shop.hprof")
    (tmp_path / "out of memory.txt").write_text("no dump")
    assert answer("out of memory.txt", "top").stdout == "failed"
    assert answer("out of memory.hprof", "top").stdout == "a file could not be read or written"
    assert answer(dump, "top", "--depth=0").stdout == "bad argument"
    assert answer(dump, "show", "0x8").stdout == "no such object"


@pytest.mark.unsanitized
@pytest.mark.parametrize("words", ["top --depth=2 --limit=2", "show shop.Stock.ITEMS --limit=1"])
def test_no_key_is_dropped_when_an_allocation_fails(answer, words, tmp_path):
    allocator = tmp_path / "libfailing.so"
    source = C_SOURCES / "failing_allocator.c"
    output_of("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", source, "-o", allocator)
    dump = small_dump(4).write(tmp_path / "shop.hprof")

    def failing(number):
        return answer(dump, *words.split(), LD_PRELOAD=str(allocator), FAIL_ALLOCATION=str(number))

    right = failing(0)
    outcomes = {failing(number).stdout for number in range(1, int(right.stderr) + 1)}
    assert outcomes == {right.stdout, "out of memory"}
