"""`export` as pprof, folded, heapsnapshot and csv, read by the tools that each is for."""

import csv
import functools
import gzip
import json
import os
import random
import re
import resource
import shutil
import stat
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT, ask, classes, refusal, run
from hprof_writer import CHAR, OBJECT, Hprof, small_dump
from installed import output_of
from snapshot_writer import small_snapshot

STORED = Path(__file__).parent / "stored"
JVM = STORED / "version-1-app.hprof.zst"
LUA = STORED / "version-1-lua.hfr.gz"
ALLOCATIONS = STORED / "version-1-jvm.hfr.gz"
TRACE = STORED / "version-1-trace.hfr.gz"
DEVTOOLS = ROOT / "build/devtools"
FLAME_GRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
HOSTILE = ['a;b 12\nc"d,e', "=cmd|x", "\x1b[2J\u202e", "ends 42"]


def export(source, kind, output, *options):
    run("export", source, "--format", kind, "-o", output, *options)
    return output


def folded(source, *options):
    stacks = Counter()
    for line in run("export", source, "--format", "folded", *options).stdout.splitlines():
        stack, value = line.rsplit(" ", 1)
        stacks[stack] += int(value)
    return stacks


def under(stacks, *labels):
    return sum(value for stack, value in stacks.items() if ";".join(labels) in stack)


def pprof(*arguments):
    if not shutil.which("go"):
        pytest.skip("Go, and so go tool pprof, is not installed")
    done = subprocess.run(["go", "tool", "pprof", *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def pprof_top(path, sample_type, unit):
    """Each function's flat and cumulative value."""
    options = ["-top", "-nodefraction=0", f"-sample_index={sample_type}", f"-unit={unit}"]
    rows = re.findall(r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", pprof(*options, path))
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def flat_total(top):
    return sum(flat for flat, _ in top.values())


def duckdb(query, folder):
    program = os.environ.get("HOLDFAST_DUCKDB") or shutil.which("duckdb")
    if not program:
        pytest.skip("DuckDB is neither on the PATH nor named by HOLDFAST_DUCKDB")
    said = subprocess.run([program, "-json", "-c", query], cwd=folder, capture_output=True)
    assert said.returncode == 0, said.stderr
    return json.loads(said.stdout)


def table(folder, name):
    with open(folder / f"{name}.csv", newline="") as file:
        return list(csv.DictReader(file))


def sql(source, query, *options):
    return [
        tuple(row.values()) for row in ask("sql", source, query, "--limit", 0, *options)["rows"]
    ]


@pytest.fixture(scope="module")
def python_heap(one_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("heap")
    one_python.record(folder / "run.hfr", "", "leaks.py", "local", folder / "heap.hfr")
    return folder / "heap.hfr"


@pytest.fixture
def hostile(tmp_path):
    """Its names come after more rows than a reader samples to learn a file's dialect."""
    dump = small_dump(11000)
    for name in HOSTILE:
        held = dump.instance(dump.add_class(name))
        dump.root(dump.instance(dump.add_class("Holder", [(name, OBJECT)]), held))
    return dump.write(tmp_path / "hostile.hprof")


def tangle(seed, path):
    """A random graph with soft and weak references, repeated roots, and garbage."""
    chance = random.Random(seed)
    dump = Hprof()
    base = dump.add_class("java/lang/ref/Reference", [("referent", OBJECT), ("next", OBJECT)])
    kinds = [dump.add_class(f"java/lang/ref/{n}Reference", super_id=base) for n in ("Soft", "Weak")]
    kinds += [dump.add_class(name, [("a", OBJECT), ("b", OBJECT)]) for name in "XYZ"]
    ids = [dump.new_id() for _ in range(400)]
    targets = ids + kinds + [0] * 100
    for object_id in ids:
        dump.instance(chance.choice(kinds), *chance.choices(targets, k=2), object_id=object_id)
    for object_id in chance.sample(ids, 5) * 2:
        dump.root(object_id)
    return dump.write(path)


# Holder paths


def test_fields_of_one_class_are_told_apart_even_when_others_are_null(tmp_path):
    dump = Hprof()
    pair = dump.add_class("Pair", [("left", OBJECT), ("right", OBJECT)])
    shared = dump.primitives(bytes(8000 - 16))
    pairs = [dump.instance(pair, dump.primitives(bytes(104 - 16)), 0) for _ in range(30)]
    pairs += [dump.instance(pair, 0, dump.primitives(bytes(1000 - 16))) for _ in range(20)]
    pairs += [dump.instance(pair, shared, 0) for _ in range(2)]
    array = dump.array(dump.add_class("[LPair;"), pairs)
    dump.add_class("Stock", statics=[("PAIRS", OBJECT, array)])
    path = dump.write(tmp_path / "pairs.hprof")
    sizes = {name: row["shallow"] for name, row in classes(path).items()}
    header = (sizes["byte[]"] - 7984 - 30 * 88 - 20 * 984) // 51
    top = "class Stock;static PAIRS: Pair[]"
    assert {stack: value for stack, value in folded(path).items() if top in stack} == {
        top: sizes["Pair[]"],
        f"{top};[*]: Pair": sizes["Pair"],
        f"{top};[*]: Pair;.left: byte[]": 30 * (88 + header),
        f"{top};[*]: Pair;.right: byte[]": 20 * (984 + header),
        f"{top};(shared) static Stock.PAIRS[50] -> Pair.left: byte[]": 7984 + header,
    }


@pytest.mark.parametrize("period, most_lines", [(1, 2), (3, 8), (100, 128)])
def test_a_long_chain_is_folded(tmp_path, period, most_lines):
    dump = Hprof()
    kinds = [
        dump.add_class(f"Link{n}", [("next", OBJECT), ("load", OBJECT)]) for n in range(period)
    ]
    head = 0
    for number in range(20000):
        head = dump.instance(kinds[number % period], head, dump.primitives(b"x"))
    dump.root(head)
    path = dump.write(tmp_path / "chain.hprof")
    stacks = folded(path, "--limit", 0)
    chain = [stack for stack in stacks if stack.startswith("jni-global root: Link")]
    assert len(chain) <= most_lines and max(stack.count(";") for stack in chain) < 64
    assert under(stacks, "jni-global root") == ask("top", path)["objects"][0]["retained"]


def test_a_limit_pools_the_rest_and_keeps_the_totals():
    whole = folded(JVM, "--limit", 0)
    assert not under(whole, "(the rest)")
    for limit in (1, 7, 100):
        stacks = folded(JVM, "--limit", limit)
        assert limit // 2 <= len(stacks) <= limit
        assert sum(stacks.values()) == sum(whole.values())
        for stack in stacks:
            if not stack.endswith("(the rest)"):
                below = [
                    sum(v for s, v in each.items() if f"{s};".startswith(f"{stack};"))
                    for each in (stacks, whole)
                ]
                assert below[0] == below[1], stack


def test_a_jvms_local_is_under_its_thread_and_frame():
    query = "SELECT retained FROM objects JOIN roots USING (id) WHERE class LIKE '%.ArrayList'"
    (retained,) = max(sql(JVM, query + " AND frame IS NOT NULL"))
    frame = 'thread "backlog-worker";Live.holdBacklog (Live.java:85)'
    stacks = folded(JVM, "--limit", 0)
    assert under(stacks, frame, "local backlog: java.util.ArrayList") == retained
    assert under(stacks, frame, "local backlog: java.util.ArrayList", "[*]: Live$Job") > 5000
    assert not under(stacks, "java.util.HashMap;[*]: java.util.HashMap$Node")


def test_pythons_holders(python_heap):
    (suspect,) = ask("leaks", python_heap)["suspects"]
    frame = 'thread "worker": __main__.work (leaks.py:76)'
    assert under(folded(python_heap), frame, "local backlog: list") == suspect["retained"]


@pytest.mark.threaded
def test_threads_change_nothing(tmp_path):
    path = small_dump(40000).write(tmp_path / "large.hprof")
    assert folded(path, "--threads", 1) == folded(path, "--threads", 4)
    one, four = (export(path, "csv", tmp_path / f"{n}", "--threads", n) for n in (1, 4))
    for name in ("classes.csv", "objects.csv", "refs.csv"):
        assert (one / name).read_bytes() == (four / name).read_bytes()
    one, four = (export(path, "heapsnapshot", tmp_path / f"{n}.js", "--threads", n) for n in (1, 4))
    assert one.read_bytes() == four.read_bytes()


@pytest.mark.threaded
@pytest.mark.parametrize("threads", [1, 4])
def test_a_file_of_many_blocks_is_whole_or_is_not_left(tmp_path, threads):
    path = small_dump(10000).write(tmp_path / "large.hprof")
    name = "n" * 2000
    short = export(path, "csv", tmp_path / "short", "--name=n")
    words = [path, "--no-cache", "--format=csv", f"--name={name}", f"--threads={threads}", "-o"]
    run("export", *words, tmp_path / "long")
    for table in ("objects.csv", "refs.csv"):
        expected = (short / table).read_text().replace('\n"n",', f'\n"{name}",')
        assert len(expected) > 17 << 20 and (tmp_path / "long" / table).read_text() == expected
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (9_000_001,) * 2)
    done = run("export", *words, tmp_path / "x", status=1, preexec_fn=limit)
    assert "File too large" in done.stderr and not (tmp_path / "x").exists()


# pprof and folded


def assert_pprof_has_the_heap(source, folder):
    summary = ask("summary", source)
    path = export(source, "pprof", folder / "heap.pb.gz")
    assert flat_total(pprof_top(path, "inuse_objects", "count")) == summary["objects"]
    top = pprof_top(path, "inuse_space", "B")
    assert flat_total(top) == summary["bytes"]
    leaves = Counter()
    for stack, value in folded(source).items():
        leaves[stack.split(";")[-1].replace(r"\x3b", ";").replace(r"\x20", " ")] += value
    assert {name: flat for name, (flat, _) in top.items() if flat} == leaves
    return top


def test_pprof_reads_a_heap(tmp_path):
    top = assert_pprof_has_the_heap(JVM, tmp_path)
    assert top['thread "backlog-worker"'][1] == under(folded(JVM), 'thread "backlog-worker"')


@pytest.mark.parametrize(
    "name",
    [
        "chrome-7field.heapsnapshot",
        "android-leak_service_binder.hprof",
        "heapdump.20100112.141124.11580.0002.phd",
    ],
)
def test_pprof_reads_the_corpus(corpus, tmp_path, name):
    assert_pprof_has_the_heap(corpus / name, tmp_path)


def test_allocations_agree_with_allocs(tmp_path):
    allocs = ask("allocs", ALLOCATIONS, "--limit", 0)
    path = export(ALLOCATIONS, "pprof", tmp_path / "allocs.pb.gz")
    for sample_type, unit, key in [
        ("inuse_space", "B", "live_bytes"),
        ("inuse_objects", "count", "live_objects"),
        ("alloc_space", "B", "allocated_bytes"),
    ]:
        top = pprof_top(path, sample_type, unit)
        assert {name: flat for name, (flat, _) in top.items() if flat} == {
            site["function"]: site[key] for site in allocs["sites"] if site[key]
        }
    # Live.remember makes arrays of 4,096 bytes, each with a header of 16.
    made = pprof_top(path, "alloc_objects", "count")["Live.remember"][0]
    assert made == round(top["Live.remember"][0] / 4112)
    assert "Live.remember Live.java:173" in pprof("-top", "-lines", path)
    assert "byte[]" in pprof("-tags", path)

    ((stack, live),) = folded(ALLOCATIONS).items()
    assert re.fullmatch(r"Live\.main;.*;Live\.remember;byte\[\]", stack)
    assert live == allocs["live_bytes"]
    assert sum(folded(ALLOCATIONS, "--measure", "allocated").values()) == allocs["allocated_bytes"]


def test_time_agrees_with_trace(tmp_path):
    methods = ask("trace", TRACE, "--limit", 0)["methods"]
    path = export(TRACE, "pprof", tmp_path / "time.pb.gz")
    assert pprof_top(path, "wall", "ns") == {
        row["name"]: (row["self_ns"], row["total_ns"]) for row in methods
    }
    calls = pprof_top(path, "calls", "count")
    assert all(calls[row["name"]][0] == row["calls"] for row in methods)
    assert folded(TRACE)["Service$Work.slowly;Service$Work.doze"] == methods[0]["self_ns"]


def test_a_recording_with_two_measures_says_so(one_python, tmp_path):
    path = tmp_path / "both.hfr"
    program = "def make(): return [bytes(999) for _ in range(999)]\nkept = make()"
    one_python.record(path, "--allocs --interval 16K --trace *make", "-c", program)
    assert "--measure time" in run("export", path, "--format", "folded").stderr
    assert list(folded(path, "--measure", "time", "--strings")) == ["__main__.make"]
    assert under(folded(path, "--measure", "allocated", "--strings"), "__main__.make") > 500_000


def test_heap_text_cannot_break_a_flame_graph(hostile, tmp_path):
    path = export(hostile, "folded", tmp_path / "stacks.txt")
    text = path.read_text()
    assert all(line.isprintable() for line in text.split("\n"))
    assert r";.a\x3bb 12\x0ac" in text
    assert "\x1b" not in pprof("-raw", export(hostile, "pprof", tmp_path / "heap.pb.gz"))
    if not FLAME_GRAPH.exists():
        pytest.skip("flamegraph.pl, of libdevel-nytprof-perl, is not installed")
    drawn = subprocess.run(
        ["perl", FLAME_GRAPH, "--minwidth=0", path], capture_output=True, text=True, check=True
    )
    assert drawn.stderr == ""
    assert f"all ({ask('summary', hostile)['bytes']:,} samples" in drawn.stdout


# heapsnapshot


def assert_devtools_agrees(source, folder, *options):
    """With the dump itself, node by node. The tables say which node has which id."""
    if not (DEVTOOLS / "engine.js").exists():
        pytest.skip("scripts/install-devtools has not been run")
    path = export(source, "heapsnapshot", folder / "out.heapsnapshot", *options)
    theirs = json.loads(output_of("node", DEVTOOLS / "analyse.js", path, "nodes"))
    rows = table(export(source, "csv", folder / "tables", *options), "objects")
    ids = {int(row["node"]): row["id"] for row in rows}
    found = {ids[node]: (size, kept, ids[over]) for node, size, kept, over, _ in theirs["nodes"]}
    query = f"SELECT id, shallow, retained, coalesce(dominator, '{ids[0]}') FROM objects"
    expected = sql(source, query, *options)
    assert [row for row in expected if found[row[0]] != row[1:]] == []
    total = ask("summary", source, *options)["bytes"]
    assert theirs["total"] == ask("summary", path)["bytes"] == total
    return path


def test_devtools_reads_a_jvms_heap(tmp_path):
    path = assert_devtools_agrees(JVM, tmp_path)
    query = "SELECT count, shallow, retained FROM classes WHERE name = 'Live$Job'"
    assert sql(path, query) == sql(JVM, query) != []
    query = "SELECT count(*) FROM refs WHERE kind = 'variable' AND field = 'backlog'"
    assert sql(path, query) == [(1,)]
    assert '<thread "backlog-worker">' in json.loads(path.read_text())["strings"]


def test_devtools_reads_pythons_heap(python_heap, tmp_path):
    path = assert_devtools_agrees(python_heap, tmp_path)
    assert "user-2999" in json.loads(path.read_text())["strings"]


@pytest.mark.parametrize("seed, references", [(1, "strong"), (2, "strong"), (1, "all")])
def test_devtools_agrees_on_what_only_weak_references_reach(tmp_path, seed, references):
    source = tangle(seed, tmp_path / "tangle.hprof")
    options = ("--references", references)
    strengths = sql(source, "SELECT DISTINCT reachability FROM objects")
    assert {("soft",), ("weak",)} <= set(strengths)
    assert_devtools_agrees(source, tmp_path, *options)


def test_strings_have_their_text(tmp_path):
    dump = Hprof()
    string = dump.add_class("java/lang/String", [("value", OBJECT)])
    texts = [*HOSTILE, "back\\slash é 😀", "", "x" * 5000]
    for text in texts:
        dump.root(dump.instance(string, dump.primitives(text.encode("utf-16-be"), CHAR)))
    path = export(dump.write(tmp_path / "s.hprof"), "heapsnapshot", tmp_path / "s.heapsnapshot")
    document = json.loads(path.read_text(encoding="ascii"))
    kinds = document["snapshot"]["meta"]["node_types"][0]
    nodes = zip(document["nodes"][0::6], document["nodes"][1::6])
    found = [document["strings"][name] for kind, name in nodes if kinds[kind] == "string"]
    assert found == [text[:1024] for text in texts]


def test_v8s_own_is_copied_unless_it_is_cut(tmp_path):
    whole = small_snapshot(200).write(tmp_path / "whole.heapsnapshot").read_bytes()
    (tmp_path / "packed.gz").write_bytes(gzip.compress(whole))
    assert export(tmp_path / "packed.gz", "heapsnapshot", tmp_path / "out").read_bytes() == whole
    (tmp_path / "cut").write_bytes(whole[: whole.index(b'"strings"') - 300])
    assert_devtools_agrees(tmp_path / "cut", tmp_path)


def test_an_object_too_large_for_devtools_is_refused(tmp_path):
    dump = Hprof(id_size=4, version="1.0.3")
    huge = dump.new_id()
    # Android's record of an array without its contents.
    dump.objects.append(b"\xc3" + dump.array_head(huge, 11, 1 << 29)[1:])
    dump.root(huge)
    path, output = dump.write(tmp_path / "huge.hprof"), tmp_path / "out"
    done = run("export", path, "--format", "heapsnapshot", "-o", output, status=1)
    assert "cannot hold an object of 4 GiB" in done.stderr and not output.exists()


# csv


@pytest.mark.parametrize(
    "source, variable", [(JVM, "backlog"), (LUA, "sessions")], ids=["jvm", "lua"]
)
def test_the_tables_agree_with_sql(source, variable, tmp_path):
    folder = export(source, "csv", tmp_path / "tables")
    objects = table(folder, "objects")
    assert {row["snapshot"] for row in objects} == {str(source)}
    ids = {row["node"]: row["id"] for row in objects} | {"0": None}
    assert sorted(
        (r["id"], r["class"], int(r["retained"]), ids[r["dominator"]], r["reachability"])
        for r in objects
        if r["id"].startswith("0x")
    ) == sorted(sql(source, "SELECT id, class, retained, dominator, reachability FROM objects"))

    refs = [row for row in table(folder, "refs") if row["source"] != "0"]
    columns = "source, target, kind, coalesce(field, ''), coalesce(element, -1), strength"
    assert Counter(
        (
            ids[r["source"]],
            ids[r["target"]],
            r["kind"],
            r["field"],
            int(r["element"]),
            r["strength"],
        )
        for r in refs
        if r["kind"] != "root"
    ) == Counter(sql(source, f"SELECT {columns} FROM refs WHERE kind != 'root'"))
    held = [row for row in refs if row["kind"] == "root"]
    assert sorted((ids[row["source"]], ids[row["target"]]) for row in held) == sorted(
        sql(source, "SELECT frame, id FROM roots WHERE frame IS NOT NULL")
    )
    assert variable in [row["field"] for row in held]

    rows = table(folder, "classes")
    summary = ask("summary", source)
    columns = ["count", "shallow", "unreachable_count", "unreachable_shallow"]
    assert [sum(int(row[column]) for row in rows) for column in columns] == [
        summary[key] for key in ("objects", "bytes", "unreachable_objects", "unreachable_bytes")
    ]
    retained = {row["name"]: int(row["retained"]) for row in rows if row["count"] != "0"}
    assert retained == {name: row["retained"] for name, row in classes(source).items()}


def test_duckdb_infers_the_types_and_heap_text_stays_text(hostile, tmp_path):
    folder = export(hostile, "csv", tmp_path / "tables")
    for name, numbers in {
        "classes": "count shallow retained unreachable_count unreachable_shallow",
        "objects": "node shallow retained dominator",
        "refs": "source target element",
    }.items():
        for column in duckdb(f"FROM (DESCRIBE FROM '{name}.csv')", folder):
            is_number = column["column_name"] in numbers.split()
            assert column["column_type"] == ("BIGINT" if is_number else "VARCHAR")
    rows = duckdb(
        """SELECT field, held.class FROM 'refs.csv'
           JOIN 'objects.csv' holder ON holder.node = source
           JOIN 'objects.csv' held ON held.node = target
           WHERE holder.class = 'Holder' ORDER BY source""",
        folder,
    )
    safe = [r'a;b 12\x0ac"d,e', "'=cmd|x", r"\x1b[2J\u202e", "ends 42"]
    assert rows == [{"field": text, "class": text} for text in safe]


def test_the_documented_query_finds_the_outlier_of_a_fleet(tmp_path):
    (query,) = re.findall(r"(?s)```sql\n(.*?)```", (ROOT / "docs/sharing.md").read_text())
    for name, items in {"pod-1": 100, "pod-2": 5000, "pod-3": 120}.items():
        dump = small_dump(items).write(tmp_path / f"{name}.hprof")
        export(dump, "csv", tmp_path / "fleet" / name, "--name", name)
    usual, most = (classes(tmp_path / f"pod-{n}.hprof")["shop.Item"]["retained"] for n in (3, 2))
    assert {"name": "shop.Item", "worst": "pod-2", "most": most, "usual": usual} in duckdb(
        query, tmp_path
    )


# Files


def test_outputs_are_private_and_replace_earlier_ones(tmp_path):
    folder = export(LUA, "csv", tmp_path / "new/tables", "--name", "first")
    answer = ask("export", LUA, "--format", "csv", "-o", folder, "--name", "second")
    assert table(folder, "refs")[0]["snapshot"] == "second"
    assert answer["file_bytes"] == sum(path.stat().st_size for path in folder.iterdir())
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())]
    assert modes == [0o700, 0o600, 0o600, 0o600]


@pytest.mark.parametrize("kind", ["pprof", "folded", "heapsnapshot", "csv"])
def test_a_failure_to_write_leaves_nothing(tmp_path, kind):
    folder = tmp_path / "out"
    folder.mkdir()
    source = small_dump(5000).write(tmp_path / "shop.hprof")
    most = 1000 if kind == "csv" else 50
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most, most))
    command = [PROGRAM, "export", source, "--no-cache", "--format", kind, "-o", folder / "x"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert (done.returncode, list(folder.iterdir())) == (1, [])
    assert "File too large" in done.stderr


def test_a_full_standard_output_is_reported():
    with open("/dev/full", "w") as full:
        command = [PROGRAM, "export", JVM, "--format", "heapsnapshot"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_what_cannot_be_exported_is_refused(tmp_path):
    source = small_dump().write(tmp_path / "objects.csv")
    before, output = source.read_bytes(), tmp_path / "out"
    for status, words, arguments in [
        (1, "is the input", (source, "csv", "-o", tmp_path)),
        (1, "is the input", (source, "csv", "-o", source)),
        (2, "needs -o and the folder", (source, "csv")),
        (2, "does not take --limit", (source, "heapsnapshot", "--limit", 5)),
        (2, "does not take --name", (source, "pprof", "--name", "a")),
        (2, "does not take --measure", (source, "csv", "--measure", "live")),
        (2, "--limit is for a heap", (TRACE, "folded", "--limit", 5)),
        (1, "not a recording", (source, "pprof", "--measure", "live")),
        (1, "has no allocations", (TRACE, "pprof", "--measure", "allocated")),
        (1, "has no trace", (ALLOCATIONS, "folded", "--measure", "time")),
        (1, "no heap snapshot", (TRACE, "folded", "--measure", "retained")),
        (1, "no heap snapshot", (TRACE, "heapsnapshot")),
        (1, "no heap snapshot", (TRACE, "csv", "-o", output)),
        (1, "no snapshot, allocations or trace", (STORED / "version-1-python.hfr.gz", "pprof")),
    ]:
        assert words in refusal("export", arguments[0], "--format", *arguments[1:], status=status)
    assert source.read_bytes() == before and not output.exists()
