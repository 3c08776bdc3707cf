"""Lists that are too long to hold as JSON values: they are whole, in order, and take no memory."""

import csv
import json
import re
import subprocess

import pytest

from holdfast import PROGRAM, ask, lines_and_peak, run
from hprof_writer import OBJECT, Hprof
from snapshot_writer import small_snapshot

MIB = 1 << 20
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
FANOUT = 40
COUNT = FANOUT * FANOUT


@pytest.fixture(scope="module")
def grove(tmp_path_factory):
    """An array of arrays of leaves. Each leaf has bytes of its own, and all share one object."""
    dump = Hprof()
    leaf = dump.add_class("Leaf", [("own", OBJECT), ("shared", OBJECT)])
    arrays = dump.add_class("[Ljava/lang/Object;")
    shared = dump.primitives(b"shared")
    texts = [dump.primitives(f'néedle "{i}"'.encode() + b"." * i) for i in range(COUNT)]
    leaves = [dump.instance(leaf, text, shared) for text in texts]
    top = dump.array(arrays, [dump.array(arrays, leaves[i::FANOUT]) for i in range(FANOUT)])
    dump.root(top)
    path = dump.write(tmp_path_factory.mktemp("grove") / "dump")
    return path, *map(hex, (top, shared)), list(map(hex, leaves)), list(map(hex, texts))


def in_stretches(key, *words):
    """Each is too short to be put aside."""
    return [
        row
        for first in range(0, COUNT, 400)
        for row in ask(*words, "--from", first, "--limit", 400)[key]
    ]


def test_a_long_list_is_its_stretches_together(grove):
    path, _, shared, leaves, texts = grove
    for key, words, ids in [
        ("objects", ["top", path, "--class", "Leaf"], leaves),
        ("matches", ["find", path, "edle"], texts),
        ("referrers", ["show", path, shared, "--list=referrers"], leaves),
    ]:
        whole = ask(*words, "--limit=0")
        assert whole[key] == in_stretches(key, *words)
        assert sorted(row["id"] for row in whole[key]) == sorted(ids)
        shown = re.findall("0x[0-9a-f]+", run(*words, "--limit=0").stdout)
        assert [id for id in shown if id != shared][:COUNT] == [row["id"] for row in whole[key]]


def test_a_long_tree_has_every_row_in_each_form(grove):
    path, top, _, leaves, texts = grove
    words = ["top", path, top, "--depth=3", "--limit=0"]

    def flat(rows, depth=1):
        for row in rows:
            yield depth, row["id"]
            yield from flat(row.get("children", []), depth + 1)

    rows = list(flat(ask(*words)["objects"]))
    assert {id for depth, id in rows if depth > 1} == {*leaves, *texts}
    table = csv.DictReader(run(*words, "--csv").stdout.splitlines())
    assert [(int(row["depth"]), row["id"]) for row in table] == rows
    lines = [line for line in run(*words).stdout.splitlines() if "%  " in line]
    assert [re.search("0x[0-9a-f]+", line)[0] for line in lines] == [id for _, id in rows]
    assert len({line.index("0x") for line in lines}) == 1, "one width for all"


def test_a_long_list_is_laid_out_as_pythons_json_is(grove):
    text = run("show", grove[0], grove[4][-1], "--limit=0", "--list=entries", "--json").stdout
    rows = json.dumps(json.loads(text), indent=2).partition('"entries"')[2]
    assert text.endswith(rows + "\n") and rows.count('"index"') > COUNT


def test_every_path_to_an_object(grove):
    path, _, shared, leaves, _ = grove
    paths = ask("why", path, shared, "--limit=0")["paths"]
    assert sorted(row["path"][-2]["id"] for row in paths) == sorted(leaves)
    assert f"\n{COUNT}  " in run("why", path, shared, "--limit=0").stdout


def steps_before_last(path, shared):
    paths = ask("why", path, shared, "--limit=0")["paths"]
    return {row["path"][-2]["id"]: row["path"][-2]["via"] for row in paths}


def test_each_path_through_a_wide_array_has_its_first_index(tmp_path):
    dump = Hprof()
    leaf = dump.add_class("Leaf", [("shared", OBJECT)])
    shared = dump.primitives(b"shared")
    leaves = [dump.instance(leaf, shared) for _ in range(400)][::-1]
    dump.root(dump.array(dump.add_class("[Ljava/lang/Object;"), [0, *leaves, *leaves]))
    steps = steps_before_last(dump.write(tmp_path / "dump"), hex(shared))
    assert steps == {hex(leaf): f"[{i + 1}]" for i, leaf in enumerate(leaves)}


def test_each_path_through_a_wide_object_has_its_strong_name(tmp_path):
    heap = small_snapshot()
    table, shared = heap.node("object", "Table", 16), heap.node("object", "Shared", 16)
    heap.edge(heap.root, "shortcut", "2", table)
    leaves = [heap.node("object", "Leaf", 16) for _ in range(400)][::-1]
    for kind, name in [("weak", "w"), ("property", "p"), ("property", "q")]:
        for i, leaf in enumerate(leaves):
            heap.edge(table, kind, f"{name}{i}", leaf)
    for leaf in leaves:
        heap.edge(leaf, "property", "shared", shared)
    steps = steps_before_last(heap.write(tmp_path / "heap"), f"@{shared['id']}")
    assert steps == {f"@{leaf['id']}": f".p{i}" for i, leaf in enumerate(leaves)}


@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"]])
def test_a_query_with_no_end_is_written_as_it_goes(grove, form):
    words = [PROGRAM, "sql", grove[0], NUMBERS.format("i"), "--limit=0", *form]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        assert any(line.split()[-1] == "100000" for line in process.stdout)
        process.kill()


def test_what_follows_a_querys_late_rows(grove):
    words = ["sql", grove[0], NUMBERS.format("i, 'row ' || i AS name"), "--limit=30000"]
    answer = ask(*words)
    assert answer["rows"] == [{"i": i, "name": f"row {i}"} for i in range(30000)]
    assert answer["more_rows"] is True
    *lines, note = run(*words).stdout.splitlines()
    assert lines[-1] == "29999  row 29999" and "these 30,000" in note and len(lines) == 30001


def test_a_late_error_fails_and_leaves_no_whole_document(grove):
    query = NUMBERS.format("CASE i WHEN 50000 THEN json('{') ELSE i END")
    done = run("sql", grove[0], query, "--json", status=1)
    assert "malformed JSON" in done.stderr and done.stderr.count("\n") == 1
    with pytest.raises(json.JSONDecodeError):
        json.loads(done.stdout)


def test_a_query_with_no_end_stops_at_a_full_disk(grove):
    with open("/dev/full", "w") as full:
        words = [PROGRAM, "sql", grove[0], NUMBERS.format("i"), "--csv"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, timeout=300)
    assert done.returncode == 1 and "cannot write" in done.stderr


@pytest.mark.unsanitized
def test_more_than_two_million_rows_in_little_memory(tmp_path):
    dump = Hprof()
    array = dump.primitives(bytes(2_000_001))
    dump.root(array)
    path = dump.write(tmp_path / "dump")
    query = NUMBERS.format("i") + " LIMIT 2000001"
    lines, peak = lines_and_peak("sql", path, query, "--csv")
    assert lines == 2_000_002 and peak < 40 * MIB
    lines, peak = lines_and_peak("show", path, hex(array), "--limit=0", "--json")
    assert lines > 5 * 2_000_001 and peak < 64 * MIB
