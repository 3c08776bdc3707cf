"""The build for AArch64 under qemu-user, which cannot trace or attach."""

import pytest

from holdfast import PROGRAM, ROOT
from pods import ARCH, finish, old_glibc, tools
from shops import check_snapshot, check_verdict

pytestmark = pytest.mark.skipif(ARCH != "x86_64", reason="this machine needs no emulator")

FILE = ROOT / "build/portable-aarch64/holdfast"
EMULATED = ["qemu-aarch64", FILE]
STORED = ROOT / "tests/e2e/stored"


def test_it_is_under_15_mb():
    assert FILE.stat().st_size < 15_000_000


@pytest.mark.parametrize(
    "words",
    [
        ["leaks", "version-1-app.hprof.zst"],
        ["sql", "version-1-app.hprof.zst", "SELECT class, count(*) FROM objects GROUP BY 1"],
        ["refs", "version-1-jvm.hfr.gz"],
        ["top", "version-1-lua.hfr.gz"],
    ],
    ids=lambda words: words[0],
)
def test_its_answers_are_those_of_x86_64(words):
    expected = finish(PROGRAM, *words, "--no-cache", cwd=STORED).stdout
    assert finish(*EMULATED, *words, "--no-cache", cwd=STORED).stdout == expected


@pytest.mark.parametrize("minor", [11, 14])
def test_it_records_a_python_on_glibc_2_17(app, tmp_path, minor):
    python = tools("aarch64") / f"python3.{minor}/bin/python3.{minor}"
    root = old_glibc("aarch64")
    loader = [root / "lib64/ld-2.17.so", "--inhibit-cache", "--library-path", root / "lib64"]
    program = ["qemu-aarch64", *loader, python, app / "shop.py", tmp_path / "heap.hfr"]
    finish(*EMULATED, "record", "-o", tmp_path / "app.hfr", "--", *program, input=b"")
    check_snapshot(tmp_path / "heap.hfr")
    check_verdict(finish(*EMULATED, "leaks", tmp_path / "heap.hfr", "--json").stdout)
