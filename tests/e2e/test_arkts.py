"""ArkTS's snapshots, from the runtime and from the translator of raw heaps."""

import json

import pytest

from arkts_writer import WRITERS, ArkTs, Weak
from holdfast import ask, run, whole_tree

ITEM = "com.shop/entry@1.0.0/src/main/ets/Shop.ts#Item(line:3)[entry]"


@pytest.fixture(params=WRITERS)
def heap(request):
    return ArkTs(request.param)


def items(heap, count=20):
    return [heap.object("Item", 100_000) for _ in range(count)]


def verdicts(heap, tmp_path):
    suspects = ask("leaks", heap.write(tmp_path / "app.heapsnapshot"))["suspects"]
    return [(each["holder"], each["description"].replace(ITEM, "Item")) for each in suspects]


COLLECTIONS = {
    "JSArray of 20 Item": lambda heap: heap.array(items(heap)),
    "Set of 20 Item": lambda heap: heap.set(items(heap)),
    "Map of 20 entries, values Item": lambda heap: heap.map(
        (f"key{n}", item) for n, item in enumerate(items(heap))
    ),
}


@pytest.mark.parametrize("description", COLLECTIONS)
def test_a_collection_in_a_global(heap, tmp_path, description):
    heap.set_global("shop", heap.object("Shop", stock=COLLECTIONS[description](heap)))
    assert verdicts(heap, tmp_path) == [("globalThis.shop.stock", description)]
    text = run("why", tmp_path / "app.heapsnapshot", ITEM).stdout
    assert ".stock" in text and f"{ITEM} (20)" in text and "key1" not in text


def test_an_export_has_its_name(heap, tmp_path):
    exports = [("a", ["a", "alias"], "text"), ("stock", ["default"], heap.array(items(heap)))]
    heap.module("&entry/src/main/ets/Shop&", exports)
    holder = "module &entry/src/main/ets/Shop&: export stock"
    assert verdicts(heap, tmp_path) == [(holder, "JSArray of 20 Item")]


def test_a_closure_has_numbered_variables(heap, tmp_path):
    heap.set_global("undo", heap.function("undo", "text", heap.array(items(heap))))
    holder = "closure variable #1, captured by entry/src/main/ets/Shop.ts#undo(line:7)[entry]"
    assert verdicts(heap, tmp_path) == [(holder, "JSArray of 20 Item")]


@pytest.mark.parametrize(
    "group, holder",
    [
        ("GlobalHandleRoot", "a global handle"),
        ("LocalHandleRoot", "a local handle"),
        ("FrameRoot", "a local variable"),
    ],
)
def test_a_handle_is_the_holder_only_if_no_variable_is(heap, tmp_path, group, holder):
    stock = heap.array(items(heap))
    heap.hold(stock, group=group)
    assert verdicts(heap, tmp_path) == [(holder, "JSArray of 20 Item")]
    heap.set_global("stock", stock)
    assert verdicts(heap, tmp_path) == [("globalThis.stock", "JSArray of 20 Item")]


def spell(row):
    own = row.get("value") or row.get("label") or row.get("class", "?").replace(ITEM, "Item")
    return f"{spell(row['key'])}={own}" if "key" in row else own


@pytest.mark.parametrize("size", [0, 1, 4, 5, 17])
def test_entries(heap, tmp_path, size):
    (item,) = items(heap, 1)
    pairs = [(f"k{n}", f"v{n}") for n in range(size)]
    odd = [("hclass", True), (item, None), ("__proto__", item)]
    expected = [
        (heap.map(pairs), [f"{key}={value}" for key, value in pairs]),
        (heap.map(odd), ["hclass=true", "Item=undefined", "__proto__=Item"]),
        (heap.map([(Weak(item), "note")], "WeakMap"), ["Item=note"]),
        (heap.set(key for key, _ in pairs), [key for key, _ in pairs]),
        (heap.array([item, "two", False]), ["Item", "two", "false"]),
    ]
    heap.hold(*(node for node, _ in expected))
    path = heap.write(tmp_path / "app.heapsnapshot")
    for node, entries in expected:
        shown = ask("show", path, f"@{node['id']}")
        assert [spell(row) for row in shown["entries"]] == entries
        assert shown.get("entry_count", 0) == len(entries)


def test_a_property_may_have_the_name_of_an_engines_field(heap, tmp_path):
    page = heap.object("Page", hclass="mine", Method="GET", Length="long")
    heap.hold(page)
    fields = ask("show", heap.write(tmp_path / "app"), f"@{page['id']}")["fields"]
    assert [(row["name"], row["value"]) for row in fields if "value" in row] == [
        ("hclass", "mine"),
        ("Method", "GET"),
        ("Length", "long"),
    ]


@pytest.mark.parametrize("index", [3, 5000])
def test_a_weak_slot_has_its_index(heap, tmp_path, index):
    (item,) = items(heap, 1)
    table = heap.slots("ArkInternalArray", [None] * index + [Weak(item)])
    heap.hold(table, item)
    referrers = ask("show", heap.write(tmp_path / "app"), f"@{item['id']}")["referrers"]
    assert [row["via"] for row in referrers if row["id"] == f"@{table['id']}"] == [
        f"[{index}] (weak)"
    ]


def test_every_node_has_an_id_of_its_own_and_native_bytes_are_totalled(heap, tmp_path):
    heap.set_global("flags", heap.array([True, False, None]))
    heap.hold(heap.make("native", "JSNativePointer", 48, native_size=4096))
    path = heap.write(tmp_path / "app.heapsnapshot")
    assert len(whole_tree(path)) == len(heap.nodes) - 1
    summary = ask("summary", path)
    assert (summary["format"], summary["native_bytes"]) == ("arkts", 4096)
    assert summary["bytes"] == sum(node["self_size"] for node in heap.nodes)
    assert "unretained" not in summary["roots"]


def test_a_hash_map_is_counted_by_its_keys(tmp_path):
    heap = ArkTs()
    stock = heap.make("native", "HashMap", 48)
    heap.refer(stock, "hashmap", heap.slots("ArkInternalArray", []))
    for number, item in enumerate(items(heap)):
        heap.refer(stock, "Key", f"key{number}")
        heap.refer(stock, f"key{number}", item)
    heap.set_global("stock", heap.object_part(stock, {}))
    assert verdicts(heap, tmp_path) == [("globalThis.stock", "HashMap of 20 entries, values Item")]


def test_a_redacted_copy_reads_the_same_and_has_no_keys(heap, tmp_path):
    keys = [f"hush{n}" for n in range(19)] + [17]
    stock = heap.map(zip(keys, items(heap)))
    heap.module("Shop", [("stock", ["stock"], stock)])
    # These indexes are also the numbers of all the strings.
    heap.hold(heap.slots("ArkInternalArray", [Weak(stock)] * 300))
    path, copy = heap.write(tmp_path / "app"), tmp_path / "copy.heapsnapshot"
    run("redact", path, "-o", copy)
    assert "hush" not in copy.read_text()
    for command in ("leaks", "classes"):
        assert run(command, copy).stdout.replace(str(copy), str(path)) == run(command, path).stdout

    written = json.loads(copy.read_text())
    first = 3 * sum(written["nodes"][4 : 8 * stock["index"] : 8])
    edges = written["edges"][first : first + 3 * len(stock["edges"])]
    assert "17" not in [written["strings"][name] for name in edges[1::3]]
