"""Leaks planted in Node (js/leaks.js), and snapshots as people's tools leave them."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from holdfast import DAMAGE_ROUNDS, ask, classes, refusal, run
from snapshot_writer import Snapshot, small_snapshot

SCRIPT = Path(__file__).resolve().parent / "js/leaks.js"


def function(name):
    lines = SCRIPT.read_text().splitlines()
    line = next(n for n, text in enumerate(lines, 1) if f"{name} is defined here" in text)
    return f"{name} ({SCRIPT}:{line})"


ARRAY = "Array of 20,000 Item"
PLANTED = {
    "closure": (f"closure variable history, captured by {function('undo')}", ARRAY),
    "moduleMap": (
        f"variable moduleCache, declared at {SCRIPT}:17",
        "Map of 20,000 entries, values Item",
    ),
    "exported": (f"module {SCRIPT}: exports.registry.byName", "Set of 20,000 Item"),
    "dictionary": ("globalThis.users", "Object of 20,000 entries, values Item"),
    "listeners": (
        'globalThis.bus._events.tick, listening for "tick"',
        f"Array of 20,000 Function, such as function {function('onTick')}, holding 20,000 Item",
    ),
    "timer": (
        f"closure variable pending, captured by {function('poll')}",
        ARRAY,
    ),
    "timers": (
        f"a pending timer for {function('expire')}",
        "20,000 Timeout, holding 20,000 Item",
    ),
    "promise": (
        "globalThis.ready",
        f"Promise of 20,000 Function, such as function {function('onReady')}, holding 20,000 Item",
    ),
    "numbers": ("globalThis.times", "Set"),
    "esModule": (
        f"module {SCRIPT.with_name('store.mjs').as_uri()}: export cache",
        "Map of 20,000 Item",
    ),
    "linked": ("globalThis.head", "20,000 linked Link, through .next"),
    "weakMap": ("globalThis.keys", "Array of 20,000 Object, holding 20,000 Item"),
}


@pytest.mark.parametrize("leak", PLANTED)
def test_leaks_speaks_javascript(node_snapshot, leak):
    first = ask("leaks", node_snapshot(leak))["suspects"][0]
    assert (first["holder"], first["description"]) == PLANTED[leak]
    assert first["retained"] > 20_000 * 40 * 4


def test_a_healthy_process_has_no_suspect(node_snapshot):
    assert ask("leaks", node_snapshot("healthy"))["suspects"] == []


def test_why_merges_the_keys_of_a_dictionary(node_snapshot):
    text = run("why", node_snapshot("dictionary"), "Item").stdout
    assert ".users Object" in text and "[*] Item (20,000)" in text


def answers(path):
    return [
        ask(*command, "--limit", 0)
        for command in (["classes", path], ["leaks", path, "--threshold=1%"])
    ]


def reverse_keys(value):
    return (
        {k: reverse_keys(value[k]) for k in reversed(value)} if isinstance(value, dict) else value
    )


REFORMATS = {
    "pretty": lambda document: json.dumps(document, indent=2),
    "tabs and CRLF": lambda document: json.dumps(document, indent="\t").replace("\n", "\r\n"),
    "byte-order mark": lambda document: "\ufeff" + json.dumps(document),
    "sorted keys": lambda document: json.dumps(document, sort_keys=True),
    "reversed keys": lambda document: json.dumps(reverse_keys(document)),
}


@pytest.mark.parametrize("form", REFORMATS)
def test_a_reformatted_file_gives_the_same_result(node_snapshot, tmp_path, form):
    original = node_snapshot("closure")
    path = tmp_path / "renamed.json"
    path.write_bytes(REFORMATS[form](json.loads(original.read_text())).encode())
    assert answers(path) == answers(original)


def test_escapes_in_names_and_sizes_past_32_bits(tmp_path):
    snapshot = small_snapshot()
    name = 'Caf\u00e9 "\U0001f600"\\\t'
    snapshot.edge(snapshot.nodes[1], "property", "big", snapshot.node("native", name, 5 << 32))
    document = snapshot.document()
    document["snapshot"] |= {"node_count": 1 << 60, "edge_count": -1}
    for ascii_only in (True, False):
        (tmp_path / "x").write_text(json.dumps(document, ensure_ascii=ascii_only), "utf-8")
        assert classes(tmp_path / "x")[name]["shallow"] == 5 << 32


@pytest.mark.unsanitized
def test_a_snapshot_past_4_gib(tmp_path):
    document = small_snapshot().document()
    path = tmp_path / "huge.heapsnapshot"
    with open(path, "wb") as file:
        file.write(b'{"snapshot":%s,"padding":"' % json.dumps(document.pop("snapshot")).encode())
        file.seek(1 << 32)
        file.write(b'",' + json.dumps(document).encode()[1:])
    assert ask("leaks", path)["suspects"][0]["holder"] == "globalThis.stock"


def held_by_groups(path, holders, items=20, orders=0):
    """As in Chrome, whose page is itself reached only through the engine's roots."""
    heap = Snapshot()
    roots = heap.node("synthetic", "(GC roots)", 0)
    heap.edge(heap.root, "element", 1, roots)
    stock = heap.node("object", "Array", 16)
    for number, name in enumerate(["(Handle scope)", "(Stack roots)", "(Global handles)"]):
        group = heap.node("synthetic", name, 0)
        heap.edge(roots, "element", number, group)
        if name in holders:
            heap.edge(group, "element", 1, stock)
    top, shop = heap.node("object", "global", 40), heap.node("object", "Shop", 16)
    heap.edge(group, "element", 1, top)
    heap.edge(top, "property", "shop", shop)
    if "shop" in holders:
        heap.edge(shop, "property", "stock", stock)
    for number in range(items):
        heap.edge(stock, "element", number, heap.node("object", "Item", 100_000))
    backlog = heap.node("object", "Array", 16)
    heap.edge(top, "property", "backlog", backlog)
    for number in range(orders):
        heap.edge(backlog, "element", number, heap.node("object", "Order", 100_000))
    return heap.write(path)


@pytest.mark.parametrize(
    "holders, expected",
    [
        (["(Handle scope)", "(Stack roots)", "shop"], "globalThis.shop.stock"),
        (["(Handle scope)", "(Stack roots)"], "a local variable"),
        (["(Handle scope)"], "(Handle scope)"),
    ],
)
def test_the_engines_passing_handles_are_the_last_resort(tmp_path, holders, expected):
    path = held_by_groups(tmp_path / "held", holders)
    assert ask("leaks", path)["suspects"][0]["holder"] == expected
    (grown,) = ask("diff", held_by_groups(tmp_path / "before", holders, 10), path)["suspects"]
    assert (grown["holder"], grown["growth"]) == (expected, 1_000_000)


def test_a_passing_handle_is_no_growth(tmp_path):
    before = held_by_groups(tmp_path / "before", ["shop"])
    after = held_by_groups(tmp_path / "after", ["shop", "(Handle scope)"], orders=5)
    (grown,) = ask("diff", before, after)["suspects"]
    assert (grown["holder"], grown["growth"]) == ("globalThis.backlog", 500_000)


def julia_snapshot(count):
    """As gc-heap-snapshot.cpp writes: a node type for each of Julia's, and no shortcuts."""
    heap = Snapshot()
    heap.node_types = ["synthetic", "jl_task_t", "jl_module_t", "String", "jl_datatype_t"]
    heap.node_types += [f"Main.Type{'_' * 100}{n}" for n in range(count)]
    main = heap.node("jl_module_t", "Main", 16)
    heap.edge(heap.root, "internal", "main_module", main)
    heap.edge(main, "property", "text", heap.node("String", heap.node_types[-1], 8))
    for name in heap.node_types[5:]:
        heap.edge(main, "property", "value", heap.node(name, name, 24))
    heap.edge(main, "property", "type", heap.node("jl_datatype_t", heap.node_types[5], 56))
    return heap


@pytest.mark.parametrize("count, kept_bits", [(130, 64), (12_000, 64), (12_000, 8)])
def test_julias_objects_have_their_own_types(tmp_path, count, kept_bits):
    heap = julia_snapshot(count)
    document = heap.document()
    document["nodes"][::7] = [number % (1 << kept_bits) for number in document["nodes"][::7]]
    (tmp_path / "julia").write_text(json.dumps(document))
    assert {name: row["shallow"] for name, row in classes(tmp_path / "julia").items()} == {
        "Module": 16,
        "(string)": 8,
        "DataType": 56,
    } | dict.fromkeys(heap.node_types[5:], 24)


def test_any_writer_may_have_many_node_types(tmp_path):
    heap = small_snapshot()
    heap.node_types += [f"T{n}" for n in range(70_000)]
    heap.edge(heap.nodes[1], "property", "last", heap.node("T69999", "x", 16))
    assert classes(heap.write(tmp_path / "types"))["(T69999)"]["shallow"] == 16


@pytest.mark.parametrize("shape", ["Structure", "system / Map"])
def test_buns_missing_references_are_warned_of(tmp_path, shape):
    """BunV8HeapSnapshotBuilder has no edges from a Map's storage to what is in it."""
    heap = Snapshot()
    heap.node_types.append("object shape")
    top, sessions = heap.node("object", "GlobalObject", 40), heap.node("object", "Map", 32)
    heap.edge(heap.root, "shortcut", "", top)
    heap.edge(top, "property", "sessions", sessions)
    heap.edge(sessions, "internal", "", heap.node("object shape", shape, 128))
    heap.edge(sessions, "internal", "", heap.node("hidden", "Cell Butterfly", 4000))
    for _ in range(30):
        heap.node("object", "Session", 100_000)
    path = heap.write(tmp_path / "bun")
    warnings = ask("summary", path)["warnings"]
    assert ["30 objects have no known holder" in each for each in warnings] == (
        [True] if shape == "Structure" else []
    )
    assert ask("leaks", path)["suspects"][0]["holder"] == "no known holder: Session"


@pytest.fixture(scope="module")
def odd_values(tmp_path_factory):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    path = tmp_path_factory.mktemp("odd") / "odd.heapsnapshot"
    subprocess.run(["node", SCRIPT.with_name("odd_values.js"), path], check=True)
    return path


def test_constants_read_as_what_they_are(odd_values):
    entries = ask("show", odd_values, "globalThis.constants")["entries"]
    assert [row["label"] for row in entries] == ["true", "false", "null", "undefined"]


@pytest.mark.parametrize("kind, count", [("cut", 7), ("whole", 6)])
def test_a_string_is_partial_if_v8_cut_it(odd_values, kind, count):
    shown = [ask("show", odd_values, f"globalThis.{kind}[{n}]") for n in range(count)]
    assert [row.get("partial", False) for row in shown] == [kind == "cut"] * count


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ('"edges":[5,', '"edges":[x,', "a whole number should be here"),
        ('"edges":[5,', '"edges":[', "not whole rows of 3"),
        ('"edges":[5,', '"edges":[77,', "an edge's type is not in `meta`"),
        (",7,2,", ",8,2,", "not at the start of one"),
        (',"stock"', "", "there are 6 strings"),
        ('"node_fields"', '"fields"', "does not list the fields"),
        pytest.param('"strings":', '"deep":' + "[" * 200_000, "nested more than", id="deep"),
    ],
)
def test_a_corrupt_snapshot_is_named_with_its_offset(tmp_path, old, new, cause):
    path = small_snapshot().write(tmp_path / "bad.heapsnapshot")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    message = refusal(path)
    assert "corrupt at offset" in message and cause in message


@pytest.mark.parametrize("seed", range(3))
def test_random_damage_gives_an_answer_or_one_line(tmp_path, seed):
    chance = random.Random(seed)
    clean = small_snapshot().write(tmp_path / "clean").read_bytes()
    for attempt in range(DAMAGE_ROUNDS):
        data = bytearray(clean)
        for _ in range(chance.choice([1, 2])):
            data[chance.randrange(len(data) // 4, len(data))] = chance.choice(
                b'0123456789701,[]"\\-'
            )
        (tmp_path / "x").write_bytes(data)
        command = [["leaks"], ["top"], ["why", "*"]][attempt % 3]
        done = run(command[0], tmp_path / "x", *command[1:], "--no-cache", status=(0, 1))
        assert done.returncode == 0 or done.stderr.count("\n") == 1
