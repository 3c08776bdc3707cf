"""A JVM's core files, from the kernel and from gcore, and `snapshot --method core`."""

import os
import random
import resource
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from frozen import EACH_JDK, ONLY_C2, assert_same_heap, command, named_fruit, own_classes, own_dump
from holdfast import DAMAGE_ROUNDS, PROGRAM, ask, classes, lines_and_peak, refusal, run
from installed import output_of
from jvm import usual_jdk
from running import Running, sanitizer_environment, wait_until

# A core has all that is reserved, if gcore writes it.
SMALL = (
    "-Xmx64m -XX:ReservedCodeCacheSize=16m -XX:CompressedClassSpaceSize=16m -Xss256k "
    "-XX:CICompilerCount=2 -XX:ErrorFile=/dev/null"
)
ANONYMOUS_AND_HEADERS = "0x33"  # the kernel's default, which leaves out what files have
LOAD = 1


def unsanitized(folder, *steps, flags="", jdk=None):
    """No agent is loaded, and a sanitizer would reserve terabytes."""
    words = command(folder, *steps, flags=f"{SMALL} {flags}", jdk=jdk)
    return ["env", "MALLOC_ARENA_MAX=1", *words[len(sanitizer_environment()) :]]


def gcore(pid, folder, keeps=None):
    if not shutil.which("gcore"):
        pytest.skip("gdb is not installed")
    if keeps:
        Path(f"/proc/{pid}/coredump_filter").write_text(keeps)
    quick = ["--readnever", "-nx", "-batch", "-iex", "set auto-solib-add off"]
    output_of("gdb", *quick, "-p", pid, "-ex", f"gcore {folder}/core")
    return folder / "core"


def start_for_kernel_core(words, folder):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    if "/" in pattern or most != resource.RLIM_INFINITY:
        pytest.skip("this kernel writes no cores to the working folder")
    folder.mkdir(exist_ok=True)
    return Running(words, ["sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh"], cwd=folder)


def crash(jvm, folder, step="crash"):
    jvm.process.communicate(f"{step}\n", timeout=120)
    (core,) = [path for path in folder.iterdir() if path.stat().st_size > 1 << 20]
    return core


@pytest.fixture(scope="module")
def core(frozen_classes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")
    words = unsanitized(frozen_classes, "values", "apples:20000", "wait", flags="-XX:+UseSerialGC")
    yield crash(start_for_kernel_core(words, folder), folder)
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def remove_cores(tmp_path):
    yield
    shutil.rmtree(tmp_path)


@pytest.mark.unsanitized
def test_a_core_is_read_within_a_limit_on_memory(frozen_classes, tmp_path):
    flags = "-XX:+UseSerialGC -Xmx256m -Xms256m"
    words = unsanitized(frozen_classes, "apples:200000", "dirty:140", "wait", flags=flags)
    core = crash(start_for_kernel_core(words, tmp_path / "in"), tmp_path / "in")
    export = ["export", core, "--format=hprof", "--no-cache", "-o"]
    assert lines_and_peak(*export, tmp_path / "free")[1] > 128 << 20
    assert lines_and_peak(*export, tmp_path / "limited", "--memory=128M")[1] <= 128 << 20
    assert ask("top", tmp_path / "limited") == ask("top", tmp_path / "free")


@EACH_JDK
def test_gcore_has_what_the_jvms_own_dump_has(jdk, frozen_classes, start, tmp_path):
    jvm = start(unsanitized(frozen_classes, "values", "warm:12000", "wait", flags=ONLY_C2, jdk=jdk))
    theirs = own_dump(jdk, jvm, tmp_path / "theirs.hprof")
    core = gcore(jvm.pid, tmp_path)
    run("export", core, "--format", "hprof", "-o", tmp_path / "ours.hprof")
    assert_same_heap(theirs, tmp_path / "ours.hprof")
    assert ask("leaks", core)["warnings"] == [] and own_classes(core, False) == own_classes(
        theirs, False
    )
    assert named_fruit(core) == named_fruit(tmp_path / "ours.hprof") >= {("<clinit>", "pear")}


@EACH_JDK
@pytest.mark.parametrize("flags", ["-Xint", ""])
def test_a_crash_and_a_thread_that_was_running(jdk, flags, frozen_classes, tmp_path):
    steps = ["wait", "spin:1" if flags else "spin:200", *["virtual:5"] * (jdk.version >= 21)]
    words = unsanitized(frozen_classes, *steps, flags=flags, jdk=jdk)
    core = crash(start_for_kernel_core(words, tmp_path / "in"), tmp_path / "in")
    answer = ask("leaks", core)
    assert answer["suspects"][0]["retained"] >= 8 << 20
    assert answer["suspects"][0]["holder"].startswith("local `")
    assert 'thread "spinner"' in answer["suspects"][0]["holder"]
    is_guess = "(guessed)" in answer["suspects"][0]["holder"]
    assert not is_guess or "guessed from what looks like a reference" in answer["warnings"][0]
    assert not answer["truncated"] and named_fruit(core) >= {("step", "plum"), ("outer", "apple")}
    (spinner,) = ask("threads", core, "spinner")["threads"]
    assert {"spin", "run"} <= {frame["method"] for frame in spinner["frames"]}


@EACH_JDK
def test_a_jvm_that_ran_out_of_memory(jdk, frozen_classes, tmp_path):
    words = unsanitized(frozen_classes, flags="-XX:+CrashOnOutOfMemoryError -Xmx32m", jdk=jdk)
    jvm = start_for_kernel_core(words, tmp_path / "in")
    core = crash(jvm, tmp_path / "in", "apples:100000000")
    answer = ask("leaks", core)
    assert answer["suspects"][0]["holder"] == "static Frozen.KEPT" and not answer["truncated"]
    assert 'thread "main"' in run("leaks", core).stdout.splitlines()[0]


def test_a_core_as_users_have_it(core, tmp_path):
    expected = own_classes(core)
    assert expected["Frozen$Apple"][0] == 20003 and "a core file" in run("summary", core).stdout
    output_of("zstd", "-1", core, "-o", tmp_path / "core.java.zst")
    output_of("sh", "-c", f"tar -C {core.parent} -cS {core.name} | gzip -1 >{tmp_path}/ticket.tgz")
    output_of("sh", "-c", f"gzip -1 <{core} >{tmp_path}/core.gz")
    for name in ("core.java.zst", "ticket.tgz", "core.gz"):
        assert own_classes(tmp_path / name) == own_classes(tmp_path / name) == expected
    assert ("inner", "plum") in named_fruit(tmp_path / "ticket.tgz")
    with open(core, "rb") as piped:
        assert ask("leaks", "-", stdin=piped)["suspects"] == ask("leaks", core)["suspects"]


def test_a_core_is_never_replaced_and_can_be_redacted(core, tmp_path):
    run("redact", core, "-o", tmp_path / "shared.hprof")
    assert "never replaced" in refusal(
        "report", tmp_path / "shared.hprof", "-o", core, "--overwrite"
    )
    assert own_classes(tmp_path / "shared.hprof") == own_classes(core)


def test_the_jdk_is_found_by_its_build(frozen_classes, start, tmp_path):
    """The core has only the first page of libjvm.so, and names a JDK that has gone."""
    jdk = usual_jdk()
    jvm = start(unsanitized(frozen_classes, "apples:100"))
    core = gcore(jvm.pid, tmp_path, ANONYMOUS_AND_HEADERS)
    assert classes(core, "--no-cache")["Frozen$Apple"]["count"] == 100

    mapped = Path(f"/proc/{jvm.pid}/maps").read_text().split()
    library = Path(next(word for word in mapped if word.endswith("/libjvm.so")))
    first_page = library.read_bytes()[:4096]
    other_page = first_page[:-1] + bytes([first_page[-1] ^ 1])
    data = core.read_bytes()
    assert data.count(first_page) == 1
    folder = str(library.parent).encode()
    core.write_bytes(
        data.replace(first_page, other_page).replace(folder, b"/" + b"x" * (len(folder) - 1))
    )
    assert "none of the same build" in refusal("leaks", core, "--symbols", jdk.home)

    copied = tmp_path / "from the [server]/jdk/lib/server"
    shutil.copytree(library.parent, copied)
    (copied / "libjvm.so").write_bytes(other_page + library.read_bytes()[4096:])
    assert (
        classes(core, "--symbols", tmp_path / "from the [server]")["Frozen$Apple"]["count"] == 100
    )


def segments_of(core):
    """Each loaded one's offset in the file, address and size."""
    with open(core, "rb") as file:
        header = file.read(64)
        file.seek(struct.unpack_from("<Q", header, 32)[0])
        table = file.read(56 * struct.unpack_from("<H", header, 56)[0])
    rows = struct.iter_unpack("<IIQQQQQQ", table)
    return [(row[2], row[3], row[5]) for row in rows if row[0] == LOAD and row[5]]


def sparse_copy(core, path):
    output_of("cp", "--sparse=always", core, path)
    return path


def test_a_cut_core_is_partial_or_says_so(core, tmp_path):
    cut = sparse_copy(core, tmp_path / "cut")
    os.truncate(cut, segments_of(core)[-1][0])
    answer = ask("leaks", cut)
    assert answer["truncated"] and "partial: the core is cut short" in answer["warnings"][0]
    assert answer["suspects"][0]["holder"].startswith("static Frozen.KEPT")
    assert "cannot tell" in run("leaks", cut, "--fail-over", "1G", status=1).stderr
    for size in (core.stat().st_size // 2, 1 << 20, 5000, 100, 20):
        os.truncate(cut, size)
        assert "cut short" in refusal("leaks", cut)


def test_a_core_of_another_program(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        core = gcore(other.pid, tmp_path)
    assert "a core of cat, which is not a HotSpot JVM" in refusal("leaks", core)
    assert "a program or a library" in refusal("leaks", shutil.which("cat"))


def test_random_damage_to_a_core(core, tmp_path):
    """Most of a core is never read, so the damage goes to the pages that are."""
    damaged = sparse_copy(core, tmp_path / "damaged")
    trace = tmp_path / "reads"
    words = [
        "strace",
        "-P",
        damaged,
        "-e",
        "pread64",
        "-s0",
        "-o",
        trace,
        PROGRAM,
        "summary",
        damaged,
        "--no-cache",
    ]
    subprocess.run(words, capture_output=True, env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
    reads = [
        line.rpartition(")")[0].split(", ")[-2:]
        for line in trace.read_text().splitlines()
        if "pread" in line
    ]
    assert len(reads) > 100
    rng = random.Random(21)
    outcomes = set()
    with open(damaged, "r+b", buffering=0) as file:
        for _ in range(DAMAGE_ROUNDS):
            changed = []
            for _ in range(rng.choice([10, 300, 3000])):
                size, offset = map(int, rng.choice(reads))
                at, other = (offset + rng.randrange(size) // 8 * 8 for _ in range(2))
                changed.append((at, os.pread(file.fileno(), 8, at)))
                values = [
                    os.pread(file.fileno(), 8, other),
                    rng.randbytes(1),
                    bytes(8),
                    b"\xff" * 4,
                ]
                os.pwrite(file.fileno(), rng.choice(values), at)
            done = run("leaks", damaged, "--no-cache", status=(0, 1))
            outcomes.add(done.returncode)
            assert not done.returncode or str(damaged) in done.stderr
            for at, before in reversed(changed):
                os.pwrite(file.fileno(), before, at)
    assert outcomes == {0, 1}


@pytest.mark.parametrize("collector", ["G1", "Serial"])
def test_a_core_from_the_middle_of_a_collection(collector, frozen_classes, start, tmp_path):
    log = tmp_path / "gc.log"
    flags = f"-XX:+Use{collector}GC -Xlog:gc+start,gc:{log}"
    jvm = start(unsanitized(frozen_classes, "apples:200000", "collectForEver", flags=flags))

    def stopped_in_one():
        os.kill(jvm.pid, signal.SIGCONT)
        time.sleep(0.02)
        os.kill(jvm.pid, signal.SIGSTOP)
        wait_until(lambda: "\tT" in Path(f"/proc/{jvm.pid}/status").read_text())
        return "->" not in log.read_text().splitlines()[-1]

    try:
        wait_until(stopped_in_one)
        core = gcore(jvm.pid, tmp_path)
    finally:
        os.kill(jvm.pid, signal.SIGCONT)
    assert "in the middle of a collection" in run("leaks", core, status=(0, 1)).stderr
    run("leaks", core, "--fail-over", "1G", status=1)


@EACH_JDK
def test_a_jvm_that_answers_nothing_is_read_from_its_memory(jdk, frozen_classes, start, tmp_path):
    steps = ["values", "wait", "spin:1"]
    jvm = start(unsanitized(frozen_classes, *steps, flags="-XX:+DisableAttachMechanism", jdk=jdk))
    assert "--method core" in refusal("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")
    taken = ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof", "--method", "core")
    assert taken["method"] == "core" and ("inner", "plum") in named_fruit(tmp_path / "app.hprof")
    jvm.do("progress:100000")


def test_a_stopped_jvm_stays_so(frozen_classes, start):
    jvm = start(unsanitized(frozen_classes, "apples:50000"))
    os.kill(jvm.pid, signal.SIGSTOP)
    try:
        wait_until(lambda: "\tT" in Path(f"/proc/{jvm.pid}/status").read_text())
        assert "--method core" in refusal("leaks", jvm.pid)
        assert "Frozen.KEPT" in run("leaks", jvm.pid, "--method", "core").stdout
        wait_until(lambda: "\tT" in Path(f"/proc/{jvm.pid}/status").read_text())
    finally:
        os.kill(jvm.pid, signal.SIGCONT)


def test_a_jvm_goes_on_if_holdfast_is_killed_while_it_holds_it(frozen_classes, start, tmp_path):
    jvm = start(unsanitized(frozen_classes, "apples:200000", "dirty:1"))
    words = [PROGRAM, "snapshot", str(jvm.pid), "-o", tmp_path / "app.hprof", "--method", "core"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as holdfast:
        while "\tt" not in Path(f"/proc/{jvm.pid}/status").read_text():
            assert holdfast.poll() is None
        holdfast.kill()
    jvm.do("progress:100")
