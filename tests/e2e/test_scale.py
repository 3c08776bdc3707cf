"""Limits on memory, gzip on several cores, and costs that do not depend on the clock."""

import gzip
import json
import os
import random
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT, ask, classes, lines_and_peak, refusal, run
from hprof_writer import small_dump
from jvm import find_jdks
from serving import Served
from snapshot_writer import Snapshot, small_snapshot

MIB = 1 << 20


@pytest.fixture(scope="module")
def service(one_java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    one_java.jdk.compile(folder, *ROOT.glob("bench/workloads/*Shapes.java"))

    def make(size, shape="service", program="HeapShapes"):
        path = folder / f"{shape}-{size}.hprof"
        if not path.exists():
            one_java.jdk.run("-Xmx1g", "-cp", folder, program, shape, str(size), path)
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
def test_no_command_passes_a_limit_on_memory(service, tmp_path):
    dump, sessions = service(6), "HeapShapes.SESSIONS"
    assert lines_and_peak("holders", dump, "--no-cache")[1] > 128 * MIB
    for command, *more in [
        ["leaks", "--threads=32"],
        ["show", sessions, "--limit=100000", "--json"],
        ["why", sessions],
        ["find", "session-1", "--limit=0"],
        ["frees", "Session.counters"],
        ["top", "--class=java.lang.Long", "--limit=0", "--csv"],
        ["sql", "SELECT * FROM objects LIMIT 200000", "--csv"],
        ["diff", dump],
        ["walk", "--class=java.lang.Thread"],
        ["report", "-o", tmp_path / "report.html"],
        ["redact", "-o", tmp_path / "copy.hprof"],
        ["export", "--format=csv", "-o", tmp_path / "tables"],
    ]:
        assert lines_and_peak(command, dump, *more, "--memory=128M")[1] <= 128 * MIB, command
    shutil.rmtree(tmp_path)


@pytest.mark.unsanitized
def test_one_long_value_does_not_pass_it_either(service):
    dump = service(60_000_000, "strings", "OddShapes")
    words = ["show", dump, "OddShapes.KEPT[0]", "--limit=0", "--list=fields", "--memory=128M"]
    assert lines_and_peak(*words)[1] <= 128 * MIB
    assert ask(*words)["value"] == "\u00e9\u4e16" * 15_000_000


@pytest.mark.unsanitized
def test_the_explorer_keeps_to_a_limit_on_memory(service):
    def peak(served):
        status = Path(f"/proc/{served.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) << 10

    with Served(service(6)) as free, Served(service(6), "--memory=128M") as limited:
        assert limited.ask("holders") == free.ask("holders")
        assert peak(free) > 128 * MIB >= peak(limited)


def in_container(mebibytes):
    """Words before a command. The limit is only a file, for each version of cgroups. What a kernel
    could not page out is held to it by another."""
    unshare = ["unshare", "-rm"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")
    script = f"""set -e; mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory
        echo {mebibytes * MIB} | tee /sys/fs/cgroup/memory.max \
            >/sys/fs/cgroup/memory/memory.limit_in_bytes
        ulimit -d {mebibytes << 10}; exec "$@" """
    return [*unshare, "sh", "-c", script, "sh"]


@pytest.mark.unsanitized
def test_a_containers_limit_needs_no_flag(service):
    for command, *more in [["why", "HeapShapes.SESSIONS"], ["top", "--class=*.Long", "--limit=0"]]:
        words = [command, service(6), *more, "--threads=1"]
        assert lines_and_peak(*words, lead=in_container(128))[0] == lines_and_peak(*words)[0]


@pytest.mark.unsanitized
def test_a_heap_with_no_locality_says_how_much_it_needs(service):
    mesh = service(3.5, "mesh")
    said = refusal("leaks", mesh, "--memory=128M")
    contained = subprocess.run([*in_container(128), PROGRAM, mesh], capture_output=True, text=True)
    assert (contained.returncode, contained.stderr) == (1, said)
    needed = int(re.search(r"it needs --memory (\d+)M", said)[1])
    assert 128 < needed < 256
    assert lines_and_peak("leaks", mesh, f"--memory={needed}M")[1] <= needed * MIB


@pytest.mark.unsanitized
def test_each_further_object_costs_few_bytes(service):
    (small, less), (large, more) = (
        with_peak("leaks", service(n), "--no-cache", "--threads=1") for n in (1.5, 6)
    )
    assert (more - less) / (large["objects"] - small["objects"]) < 23.5


def test_each_further_object_adds_few_bytes_to_the_index(service, cache):
    def size(millions):
        objects = ask("leaks", service(millions))["objects"]
        return objects, max(path.stat().st_size for path in cache.rglob("*"))

    (few, less), (many, more) = size(0.3), size(1.5)
    assert (more - less) / (many - few) < 20, "it was 19.0"


def with_instructions(folder, *words, counted="I +refs"):
    if not shutil.which("valgrind"):
        pytest.skip("Valgrind is not installed")
    tool = ["--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={folder}/out"]
    tool += ["--branch-sim=yes"] * (counted == "Mispredicts")
    command = ["valgrind", *tool, PROGRAM, *words, "--no-cache", "--threads=1", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    count = re.search(rf"{counted}: +([\d,]+)", done.stderr)[1]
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
    assert is_linear(map(cost, (1200, 4800, 8400)))


def is_linear(costs):
    """Of three sizes that are as far apart."""
    few, more, most = costs
    return most - more < 1.15 * (more - few)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "shape, step, words",
    [
        ("texts", 3000, ["find", "piece", "--limit=0"]),
        ("loaders", 1500, ["loaders", "*$Loader", "--limit=0"]),
    ],
)
def test_each_further_row_costs_the_same(service, tmp_path, shape, step, words):
    dumps = [service(1500 + step * i, shape, "OddShapes") for i in range(3)]
    assert is_linear(with_instructions(tmp_path, words[0], d, *words[1:])[1] for d in dumps)


@pytest.mark.unsanitized
def test_each_further_virtual_thread_costs_the_same_and_little(tmp_path):
    jdk = next((jdk for jdk in find_jdks() if jdk.version >= 21), None)
    if not jdk:
        pytest.skip("no JDK has virtual threads")
    jdk.compile(tmp_path, ROOT / "bench/workloads/OddShapes.java")

    def cost(count):
        jdk.run("-Xint", "-cp", tmp_path, "OddShapes", "virtual", str(count), tmp_path / "v.hprof")
        return with_instructions(tmp_path, "leaks", tmp_path / "v.hprof")[1]

    costs = [cost(count) for count in (1000, 2500, 4000)]
    assert is_linear(costs)
    assert (costs[2] - costs[0]) / 3000 < 190_000, "it was 163,000, with GCC 12"


@pytest.mark.unsanitized
def test_each_further_object_costs_few_instructions(service, tmp_path):
    def cost(dump):
        answer, instructions = with_instructions(tmp_path, "leaks", dump)
        return answer["objects"], instructions

    (few, less), (many, more) = cost(service(0.3)), cost(service(1.5))
    assert (more - less) / (many - few) < 870, "it was 784, with GCC 12"


def cost_of_a_further_object(folder, dumps, **options):
    (few, less), (many, more) = (with_instructions(folder, "leaks", d, **options) for d in dumps)
    return (more - less) / (many["objects"] - few["objects"])


@pytest.mark.unsanitized
def test_each_further_python_object_costs_little(one_python, tmp_path):
    def snapshot(events):
        program = f"""import holdfast
EVENTS = [{{"id": i, "tags": [str(i), i + 0.5]}} for i in range({events})]
holdfast.snapshot({str(tmp_path / f"{events}.hfr")!r})"""
        one_python.record(tmp_path / "run.hfr", "", "-c", program)
        return tmp_path / f"{events}.hfr"

    few, more, most = map(snapshot, (10_000, 100_000, 500_000))
    assert cost_of_a_further_object(tmp_path, (few, more)) < 1650, "it was 1,420, with GCC 12"
    (small, lower), (large, higher) = (
        with_peak("leaks", dump, "--no-cache", "--threads=1") for dump in (more, most)
    )
    assert (higher - lower) / (large["objects"] - small["objects"]) < 40


@pytest.mark.unsanitized
def test_each_further_v8_object_costs_few_mispredicted_branches(tmp_path):
    """By Valgrind's model of a predictor, which is the same on every machine."""

    def tangle(count):
        heap, chance = Snapshot(), random.Random(1)
        nodes = [heap.node("object", "global", 16)]
        heap.edge(heap.root, "shortcut", "global", nodes[0])
        for _ in range(count):
            node = heap.node(chance.choice(["object", "object", "array"]), "Part", 16)
            heap.edge(chance.choice(nodes), "property", "child", node)
            for index in range(chance.randrange(8)):
                kind, name = chance.choice([("element", index), ("internal", "map")])
                heap.edge(node, kind, name, chance.choice(nodes[:100]))
            nodes.append(node)
        return heap.write(tmp_path / f"{count}.heapsnapshot")

    dumps = [tangle(10_000), tangle(50_000)]
    cost = cost_of_a_further_object(tmp_path, dumps, counted="Mispredicts")
    assert cost < 20, "it was 16.9, with GCC 12"


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind, measured", [("csv", 2370), ("heapsnapshot", 2880)])
def test_each_further_exported_object_costs_few_instructions(service, tmp_path, kind, measured):
    def cost(dump):
        options = ["-o", tmp_path / f"{dump.stem}.{kind}", *["--name=it"] * (kind == "csv")]
        return with_instructions(tmp_path, "export", dump, f"--format={kind}", *options)[1]

    few, many = (ask("summary", service(n), "--no-cache")["objects"] for n in (0.1, 0.3))
    assert (cost(service(0.3)) - cost(service(0.1))) / (many - few) < 1.15 * measured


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
