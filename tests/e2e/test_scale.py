"""Limits on memory, gzip on several cores, and costs that do not depend on the clock."""

import gzip
import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT, ask, classes, refusal, run
from hprof_writer import small_dump
from running import wait_until
from serving import Served
from snapshot_writer import small_snapshot

MIB = 1 << 20


@pytest.fixture(scope="module")
def service(one_java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    one_java.jdk.compile(folder, ROOT / "bench/workloads/HeapShapes.java")

    def make(millions):
        path = folder / f"{millions}.hprof"
        if not path.exists():
            one_java.jdk.run("-Xmx1g", "-cp", folder, "HeapShapes", "service", str(millions), path)
        return path

    yield make
    shutil.rmtree(folder)


def with_peak(*arguments):
    """The answer, and the most memory that was resident."""
    done = run(*arguments, "--json", "--timings")
    amount, unit = re.findall(r" s +([\d.]+) (.)iB", done.stderr)[-1]
    return json.loads(done.stdout), float(amount) * {"M": MIB, "G": MIB << 10}[unit]


@pytest.mark.threaded
def test_spilling_and_threads_change_no_answer(service, cache):
    dump = service(3)
    expected = ask("leaks", dump, "--no-cache", "--threads", 1)
    assert ask("leaks", dump, "--no-cache", "--memory", "128M", "--threads", 5) == expected
    assert cache.exists() and not list(cache.iterdir()), "it spilled, and left nothing"
    assert "128M" in refusal("leaks", dump, "--memory", "127M", status=2)


def phases_of(*words):
    done = run(*words, "--json", "--timings")
    return json.loads(done.stdout), done.stderr


@pytest.mark.threaded
def test_a_large_heaps_verdict_is_kept_for_just_the_same_question(service):
    dump = service(1.5)
    questions = [[], ["--threshold=40%"], ["--limit=1"], ["--app=java.*"]]
    for options in questions:
        fresh, phases = phases_of("leaks", dump, "--threads=2", *options)
        assert "recalling" not in phases
        assert ("loading the index" in phases) == bool(options)
        again, phases = phases_of("leaks", dump, *options)
        assert "recalling" in phases and again == fresh
    assert run("leaks", dump).stdout == run("leaks", dump, "--no-cache").stdout
    for _ in range(2):
        run("leaks", dump, "--fail-over=1M", status=3)


def test_show_indexes_a_large_heaps_referrers_only_once_that_pays(service):
    dump = service(1.5)
    shown = [phases_of("show", dump, "HeapShapes$Job") for _ in range(6)]
    assert ["indexing referrers" in phases for _, phases in shown] == [False] * 4 + [True, False]
    assert all(answer == shown[-1][0] for answer, _ in shown) and shown[0][0]["referrers"]


@pytest.mark.unsanitized
def test_what_cannot_be_unmapped_stays_within_a_limit_on_memory(service):
    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (128 * MIB,) * 2)}
    for question in (["leaks"], ["holders"], ["why", "HeapShapes$Job"], ["waste"]):
        words = [question[0], service(6), *question[1:], "--no-cache", "--threads=1"]
        assert ask(*words, "--memory=128M", **capped) == ask(*words)
        assert "out of memory" in run(*words, status=1, **capped).stderr


@pytest.mark.unsanitized
def test_spilled_pages_are_unmapped_down_to_the_limit(service):
    """How soon depends on the scheduler, so the peak is the benchmark's to measure."""

    def resident(served):
        status = Path(f"/proc/{served.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) << 10

    with Served(service(6)) as free, Served(service(6), "--memory=128M") as limited:
        assert limited.ask("holders") == free.ask("holders")
        assert resident(free) > 128 * MIB
        wait_until(lambda: resident(limited) <= 128 * MIB)


@pytest.mark.unsanitized
def test_each_further_object_costs_few_bytes(service):
    (small, less), (large, more) = (
        with_peak("leaks", service(n), "--no-cache", "--threads=1") for n in (1.5, 6)
    )
    assert (more - less) / (large["objects"] - small["objects"]) < 26


def with_instructions(folder, *words):
    if not shutil.which("valgrind"):
        pytest.skip("Valgrind is not installed")
    tool = ["--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={folder}/out"]
    command = ["valgrind", *tool, PROGRAM, *words, "--no-cache", "--threads=1", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    count = re.search(r"I +refs: +([\d,]+)", done.stderr)[1]
    return json.loads(done.stdout), int(count.replace(",", ""))


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["leaks", "diff", "report"])
def test_each_further_loader_costs_the_same(one_java, tmp_path, command):
    def dump(loaders):
        return one_java.dump("Causes", "manyLoaders", "leaky", flags=f"-Dloaders={loaders}")

    def cost(loaders):
        before = [dump(1000)] * (command == "diff")
        output = ["-o", tmp_path / f"{loaders}.html"] * (command == "report")
        return with_instructions(tmp_path, command, *before, dump(loaders), *output)[1]

    # Far enough apart that one more search, past some threshold, is not taken for a curve.
    few, more, most = map(cost, (1200, 4800, 8400))
    assert most - more < 1.15 * (more - few)


@pytest.mark.unsanitized
def test_each_further_object_costs_few_instructions(service, tmp_path):
    def cost(dump):
        answer, instructions = with_instructions(tmp_path, "leaks", dump)
        return answer["objects"], instructions

    (few, less), (many, more) = cost(service(0.3)), cost(service(1.5))
    assert (more - less) / (many - few) < 870, "it was 784, with GCC 12"


def members(data, sizes, level=1):
    pieces, at = [], 0
    while at < len(data):
        size = sizes[len(pieces) % len(sizes)]
        pieces.append(gzip.compress(data[at:][:size], level, mtime=0))
        at += size
    return b"".join(pieces)


def ways_of_unpacking(path):
    done = run("summary", path, "--timings", "--no-cache")
    return re.findall(r"unpacking.*", done.stderr)


@pytest.mark.threaded
@pytest.mark.parametrize("sizes", [[MIB], [5 * MIB, 0, 700_001, 1]])
def test_gzip_members_are_inflated_side_by_side(service, tmp_path, sizes):
    plain, packed = service(0.3), tmp_path / "dump.gz"
    packed.write_bytes(members(plain.read_bytes(), sizes))
    assert ways_of_unpacking(packed) == ["unpacking the members"]
    assert ask("leaks", packed) == ask("leaks", plain)
    query = "SELECT sum(length(text(id))) FROM objects WHERE class = 'java.lang.String'"
    assert ask("sql", packed, query) == ask("sql", plain, query), "through the seek points"


def test_a_gzip_file_inside_the_heap_is_not_taken_for_a_member(tmp_path):
    dump = small_dump()
    dump.root(dump.primitives(bytes(4) + gzip.compress(os.urandom(100), 0, mtime=0)))
    plain, packed = dump.write(tmp_path / "plain"), tmp_path / "dump.gz"
    packed.write_bytes(members(plain.read_bytes(), [1000], level=0))
    assert ways_of_unpacking(packed) == ["unpacking the members", "unpacking"]
    assert classes(packed) == classes(plain)


def test_more_shapes_than_two_bytes_can_number(tmp_path):
    heap = small_snapshot()
    sizes = range(8, 8 + 70_000)
    for size in sizes:
        heap.edge(heap.root, "element", size, heap.node("object", "Varied", size))
    path = heap.write(tmp_path / "varied.heapsnapshot")
    assert classes(path)["Varied"]["retained"] == sum(sizes)
    assert ask("top", path, "--class", "Varied", "--from", 69_999)["objects"][0]["shallow"] == 8
