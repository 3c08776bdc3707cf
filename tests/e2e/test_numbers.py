"""One number has one definition: every command that gives it gives the same, on every format."""

from pathlib import Path

import pytest

from art_writer import Art
from holdfast import ask
from hprof_writer import OBJECT, Hprof, small_dump
from phd_writer import Phd
from snapshot_writer import small_snapshot

STORED = Path(__file__).parent / "stored"
CLASSES_TO_TRY = 6


def android(path):
    """Arrays of one class lie in the shared heaps and in the app's."""
    art = Art()
    for art.space in ("zygote", "app"):
        arrays = art.array([art.primitives(bytes(1000)) for _ in range(5)])
        art.define(f"shop.In_{art.space}", ARRAYS=arrays)
    return art.write(path)


def v8(path):
    """It has bytes outside any object, and a backing store whose size goes to its owner."""
    heap = small_snapshot()
    for owners in (1, 2):
        store = heap.node("array", "", 4000)
        for _ in range(owners):
            owner = heap.node("object", "Owner", 32)
            heap.edge(heap.nodes[1], "property", f"owner{owner['id']}", owner)
            heap.edge(owner, "internal", "elements", store)
    text = heap.write(path).read_text()
    path.write_text(text.replace('"node_count"', '"extra_native_bytes":500000,"node_count"'))
    return path


def phd(path):
    heap = Phd()
    item = heap.add_class("Item")
    heap.add_class("Holder", 16, heap.array(heap.object, 9, *map(heap.instance, [item] * 5)))
    return heap.write(path)


MADE = {"android": android, "v8": v8, "phd": phd, "hprof": small_dump().write}
PUBLIC = [
    "android-leak_service_binder.hprof",
    "chrome-example.heapsnapshot",
    "heapdump.20100112.141124.11580.0002.phd",
    "sun_jdk6_32bit.hprof",
]


@pytest.fixture(params=[*MADE, "version-1-lua.hfr.gz", "version-1-app.hprof.zst", *PUBLIC])
def dump(request, tmp_path):
    if request.param in MADE:
        return MADE[request.param](tmp_path / "dump")
    folder = request.getfixturevalue("corpus") if request.param in PUBLIC else STORED
    return folder / request.param


def rows(dump, query):
    return ask("sql", dump, query, "--limit", 0)["rows"]


def flat(tree):
    return [found for row in tree for found in (row, *flat(row.get("children", [])))]


def ask_all_loaders(dump):
    return ask("classes", dump, "--by", "loader", "--unreachable", "--limit", 0)["classes"]


def test_totals(dump):
    summary = ask("summary", dump)
    assert summary["language"] in ("java", "javascript", "generic", "lua")
    total = summary["objects"], summary["bytes"]
    inside = total[0], total[1] - summary.get("extra_native_bytes", 0)
    holders = ask("holders", dump)
    assert (holders["objects"], holders["bytes"]) == total
    assert ask("waste", dump)["bytes"] == total[1]
    for grouping in ("class", "package", "loader"):
        listed = ask("classes", dump, "--by", grouping, "--limit", 0)["classes"]
        assert tuple(sum(row[key] for row in listed) for key in ("count", "shallow")) == inside
    assert summary["classes"] in (0, sum(row["classes"] for row in ask_all_loaders(dump)))
    together = ask("classes", dump, "--together")["together"]
    assert (together["objects"], together["retained"]) == inside
    for query in (
        "SELECT count(*) AS n, sum(shallow) AS bytes FROM objects WHERE shallow > 0",
        "SELECT sum(count) AS n, sum(shallow) AS bytes FROM classes",
    ):
        assert [(row["n"], row["bytes"]) for row in rows(dump, query)] == [inside]


def test_a_class(dump):
    """Those with the most nodes, which are the ones that have nodes of no size."""
    query = "SELECT class FROM objects GROUP BY 1 HAVING sum(shallow) ORDER BY count(*) DESC"
    for name in [row["class"] for row in rows(dump, f"{query} LIMIT {CLASSES_TO_TRY}")]:
        listed = ask("classes", dump, name, "--limit", 0)["classes"]
        expected = tuple(sum(row[key] for row in listed) for key in ("count", "shallow"))
        why = ask("why", dump, name)
        assert (why["count"], why["shallow"]) == expected, name
        top = ask("top", dump, "--class", name, "--limit", 1)
        assert len(top["objects"]) + top.get("omitted", {"rows": 0})["rows"] == expected[0], name


def test_an_object(dump):
    whole = ask("summary", dump)["bytes"]
    alone = [row for row in flat(ask("holders", dump)["holders"]) if row["count"] == 1]
    found = flat(ask("top", dump, "--limit", 3)["objects"])[:5]
    found += [row for row in alone if "id" in row and not row.get("rest")][:5]
    assert found
    for row in found:
        shown = ask("show", dump, row["id"], "--limit", 0)
        assert (shown["retained"], shown["share"]) == (row["retained"], row["share"]), row
        assert sum(part["shallow"] for part in shown["contents"]) == shown["retained"]
        if "objects" in row:
            assert sum(part["count"] for part in shown["contents"]) == row["objects"], row
        for listed in rows(dump, f"SELECT retained FROM objects WHERE id = '{row['id']}'"):
            assert listed["retained"] == row["retained"]
    for row in found + ask("leaks", dump, "--threshold", "1%")["suspects"]:
        assert row["share"] == pytest.approx(row["retained"] / whole, rel=1e-3, abs=1e-6), row


def test_a_loader_without_instances_is_listed(tmp_path):
    dump = Hprof()
    loader = dump.instance(dump.add_class("java/lang/ClassLoader"))
    dump.add_class("Plugin", loader=loader)
    dump.add_class("Host", statics=[("LOADER", OBJECT, loader)])
    path = dump.write(tmp_path / "dump")
    boot, leaked = ask("classes", path, "--by", "loader")["classes"]
    assert "loader" not in boot
    assert (leaked["loader"], leaked["count"], leaked["classes"]) == (hex(loader), 0, 1)
    assert leaked["loader_retained"] == ask("show", path, hex(loader))["retained"]
