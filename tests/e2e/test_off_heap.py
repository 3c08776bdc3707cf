"""The account of memory outside the heap, against the running program's own figures (off_heap/)."""

import functools
import mmap
import zipfile
from pathlib import Path

import pytest

from art_writer import Art
from holdfast import ask, run
from jvm import find_jdks, usual_jdk
from running import sanitizer_environment
from test_collections import jars, shade

MIB = 1 << 20
SOURCES = Path(__file__).parent / "off_heap"

# With these, only what the program asks for makes the process grow.
STEADY = "-Xint -XX:+UseSerialGC -Xms32m -Xmx32m -XX:+AlwaysPreTouch"
ROOM = "-XX:MaxDirectMemorySize=1g"
OPEN_BUFFERS = "--add-opens=java.base/java.nio=ALL-UNNAMED"
NO_CLEANER = (
    f"{OPEN_BUFFERS} --add-opens=java.base/jdk.internal.misc=ALL-UNNAMED"
    " -Dio.netty.tryReflectionSetAccessible=true"
)
JDKS = [jdk for jdk in find_jdks() if jdk.version >= 11]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Runs a program, and gives its dump and the figures that it printed."""

    @functools.cache
    def compiled(program, jdk, libraries, shaded):
        folder = tmp_path_factory.mktemp(program)
        classpath = ":".join(map(str, [folder, *libraries]))
        sources = SOURCES / "Figures.java", SOURCES / f"{program}.java"
        jdk.compile(folder, "-proc:none", *sources, classpath=classpath)
        files = [(path.name, path.read_bytes()) for path in folder.glob("*.class")]
        for library in libraries if shaded else ():
            with zipfile.ZipFile(library) as jar:
                files += [(n, jar.read(n)) for n in jar.namelist() if n.endswith(".class")]
        if shaded:
            shade(files, folder, "io/netty", "my/shade")
        return classpath

    @functools.cache
    def make(program, jdk, *arguments, flags="", libraries=(), shaded=False):
        path = tmp_path_factory.mktemp("dump") / "dump.hprof"
        options = f"{STEADY} {ROOM} {flags}".split()
        options += ["-cp", compiled(program, jdk, libraries, shaded)]
        lines = jdk.run(*options, program, *arguments, path).splitlines()
        return path, {name: int(value) for name, value in map(str.split, lines)}

    return make


def kinds(row):
    return {kind["name"]: kind["bytes"] for kind in row.get("off_heap_kinds", [])}


def account_of(path):
    """A redacted copy must have the same."""
    copy = path.with_name("copy.hprof")
    run("redact", path, "-o", copy)
    account = kinds(ask("summary", path))
    assert kinds(ask("summary", copy)) == account
    return account


def by_holder(answer):
    return {suspect["holder"]: suspect for suspect in answer["suspects"]}


@pytest.mark.parametrize("jdk", JDKS, ids=str)
def test_the_jdks_own_kinds_agree_with_the_process(measured, jdk):
    path, figures = measured("Jdk", jdk, flags=OPEN_BUFFERS)
    before, after = kinds(ask("summary", f"{path}.before.hprof")), account_of(path)
    grown = {name: size - before.get(name, 0) for name, size in after.items()}
    assert after["direct-buffers"] == figures["direct"]
    assert grown["buffers-without-cleaner"] == pytest.approx(figures["wrapped"], abs=64 << 10)
    assert grown["zlib"] == pytest.approx(figures["zlib"], rel=0.05)
    assert grown["thread-stacks"] == pytest.approx(figures["stacks"], rel=0.25)


def test_a_cause_is_that_of_the_kind(measured):
    path, _ = measured("Jdk", usual_jdk(), flags=OPEN_BUFFERS)
    found = by_holder(ask("leaks", path))
    assert found["static Jdk.BUFFERS"]["cause"]["name"] == "direct-buffers"
    assert found["static Jdk.STREAMS"]["cause"]["name"] == "zlib-streams"
    assert "cause" not in found["static Jdk.WRAPPED"] and "static Jdk.HARMLESS" not in found
    assert "zlib streams (estimated)\n" in run("summary", path).stdout


def test_diff_weighs_what_is_off_the_heap(measured):
    path, figures = measured("Jdk", usual_jdk(), flags=OPEN_BUFFERS)
    dumps = f"{path}.before.hprof", path
    answer = ask("diff", *dumps)
    assert by_holder(answer)["static Jdk.BUFFERS"]["growth"] == pytest.approx(20 * MIB, rel=0.01)
    assert answer["off_heap_change"] == pytest.approx(sum(figures.values()), rel=0.1)
    assert "Off the heap it went from " in run("diff", *dumps).stdout
    run("diff", *dumps, "--fail-over", "80M", status=3)
    run("diff", *dumps, "--fail-over", "100M")


@pytest.mark.parametrize("jdk", [jdk for jdk in JDKS if jdk.version >= 22], ids=str)
def test_arenas_agree_with_native_memory_tracking(measured, jdk):
    path, figures = measured("Arenas", jdk, flags="-XX:NativeMemoryTracking=summary")
    assert account_of(path)["arenas"] == pytest.approx(figures["arenas"], rel=0.001)
    [suspect] = ask("leaks", path)["suspects"]
    assert suspect["holder"].startswith("static Arenas.OPEN")
    assert kinds(suspect) == {"arenas": 30 * MIB}


NETTIES = [
    (buffer, buffer.with_name("netty-common.jar"), *jars("jctools-core.jar"))
    for buffer in jars("netty-buffer.jar")
]


@pytest.mark.parametrize("libraries", NETTIES, ids=[n[0].resolve().name for n in NETTIES])
@pytest.mark.parametrize(
    "twin, flags, shaded",
    [("healthy", "", False), ("leaky", "", True), ("leaky", NO_CLEANER, False)],
    ids=["healthy", "shaded", "no-cleaner"],
)
def test_a_pool_is_counted_by_what_is_in_use(measured, libraries, twin, flags, shaded):
    path, figures = measured(
        "Pools", usual_jdk(), twin, flags=flags, libraries=libraries, shaded=shaded
    )
    account = account_of(path)
    assert account["netty-buffers"] == figures["kept"]
    assert account.get("netty-unreleased", 0) == figures["dropped"]
    assert account["netty-spare"] == figures["pooled"] - figures["kept"] - figures["dropped"]
    assert account.get("direct-buffers", 0) + account.get("buffers-without-cleaner", 0) < MIB

    kept, *others = ask("leaks", path)["suspects"]
    assert kept["holder"].startswith("static Pools.KEPT") and "cause" not in kept
    assert kinds(kept) == {"netty-buffers": figures["kept"]}
    assert [(each["cause"]["name"], each["off_heap"]) for each in others] == [
        ("unreleased-buffers", figures["dropped"])
    ] * (twin == "leaky")


@pytest.mark.parametrize("version", [8, 14])
def test_bitmaps_carry_their_pixels(tmp_path, version):
    art = Art(version)
    art.define("com.shop.Gallery", CACHE=art.list([art.bitmap(1024, 1024) for _ in range(10)]))
    art.bitmap(512, 512)  # dead, but not yet freed
    path = art.write(tmp_path / "art.hprof")
    assert account_of(path) == {"native-allocations": 41 * MIB}
    [suspect] = ask("leaks", path)["suspects"]
    assert (suspect["holder"], suspect["off_heap"]) == ("static com.shop.Gallery.CACHE", 40 * MIB)


@pytest.mark.parametrize("size", [MIB, 400 * MIB])
def test_a_snapshot_has_the_size_of_its_process(tmp_path, start, size):
    jdk, path = usual_jdk(), tmp_path / "app.hprof"
    jdk.compile(tmp_path, SOURCES / "Unrecorded.java")
    java = [*sanitizer_environment(), jdk.home / "bin/java", *STEADY.split()]
    jvm = start([*java, "-cp", tmp_path, "Unrecorded", size])
    pages = int(Path(f"/proc/{jvm.pid}/statm").read_text().split()[1])
    run("snapshot", jvm.pid, "-o", path)
    summary = ask("summary", path)
    assert summary["resident_bytes"] == pytest.approx(pages * mmap.PAGESIZE, rel=0.05)
    assert summary["committed_heap_bytes"] == 32 * MIB
    assert "the whole process, with 32.0 MiB committed" in run("summary", path).stdout
    assert ("is not explained" in run("leaks", path).stdout) == (size > MIB)
    if size > MIB:
        assert size < ask("leaks", path)["unexplained_bytes"] < summary["resident_bytes"] - 32 * MIB
