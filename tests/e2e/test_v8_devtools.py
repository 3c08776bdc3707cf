"""V8 snapshots against Chrome DevTools' own engine, node by node."""

import json
import random
import shutil
import subprocess
from collections import Counter

import pytest

from chromium import snapshot_page
from holdfast import ROOT, ask, classes, whole_tree
from snapshot_writer import Snapshot, small_snapshot

DEVTOOLS = ROOT / "build/devtools"
NO_DISTANCE = -5
CORPUS = """chrome-2017 chrome-7field chrome-example series-1 series-2 series-3 v8-weakrefs
    v8-closures v8-primitives v8-globals""".split()


def assert_equals_devtools(path):
    if not (DEVTOOLS / "engine.js").exists():
        pytest.skip("scripts/install-devtools has not been run")
    said = subprocess.run(
        ["node", DEVTOOLS / "analyse.js", path, "nodes"], capture_output=True, check=True
    )
    theirs = json.loads(said.stdout)
    root, *nodes = theirs["nodes"]
    summary = ask("summary", path)
    objects = sum(row["count"] for row in theirs["classes"])
    assert (summary["bytes"], summary["objects"]) == (theirs["total"], objects)

    ours = {
        name: [
            row["shallow"],
            row["retained"],
            row["dominator"] or f"@{root[0]}",
            row.get("distance", NO_DISTANCE),
        ]
        for name, row in whole_tree(path).items()
    }
    expected = {f"@{n}": [size, kept, f"@{over}", far] for n, size, kept, over, far in nodes}
    assert len(ours) == len(expected)
    assert [(n, ours[n], expected[n]) for n in expected if ours[n] != expected[n]][:5] == []

    # DevTools keeps apart classes of one name that are defined in different places.
    rows = classes(path)
    splits = Counter(row["name"] for row in theirs["classes"])
    assert set(rows) == set(splits)
    for key in ("count", "shallow", "retained"):
        totals = Counter()
        for row in theirs["classes"]:
            totals[row["name"]] += row[key]
        comparable = [name for name in rows if key != "retained" or splits[name] == 1]
        assert {n: rows[n][key] for n in comparable} == {n: totals[n] for n in comparable}


@pytest.mark.parametrize("name", CORPUS)
def test_the_corpus(corpus, name):
    assert_equals_devtools(corpus / f"{name}.heapsnapshot")


def test_the_figures_that_devtools_own_tests_state(corpus):
    path = corpus / "chrome-example.heapsnapshot"
    assert ask("summary", path)["bytes"] == 1121496
    rows = classes(path)
    assert sum(row["count"] for row in rows.values()) == 11940
    assert (rows["Function"]["count"], round(rows["Function"]["retained"], -3)) == (3581, 237_000)
    assert ask("why", path, "@27635")["distance"] == 2


@pytest.mark.threaded
def test_a_snapshot_from_node(node_snapshot):
    assert_equals_devtools(node_snapshot("weakMap"))


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_with_every_kind_of_edge(tmp_path, seed):
    chance = random.Random(seed)
    snapshot = Snapshot()
    kinds = ["object", "object", "hidden", "array", "native", "native", "synthetic", "closure"]
    names = [
        "Object",
        "Object",
        "Thing",
        "(map descriptors)",
        "system / ExternalStringData",
        "<p a>",
    ]
    nodes = [
        snapshot.node(
            chance.choice(kinds),
            chance.choice(names),
            chance.randrange(1, 99),
            detachedness=chance.choice([0, 0, 0, 1, 2]),
        )
        for _ in range(150)
    ]
    for node in chance.sample(nodes, 4):
        snapshot.edge(snapshot.root, chance.choice(["shortcut", "element"]), 1, node)
    kinds = ["property"] * 4 + ["internal", "element", "hidden", "weak", "shortcut", "context"]
    for _ in range(chance.choice([170, 260, 400])):
        kind = chance.choice(kinds)
        name = (
            chance.randrange(9)
            if kind in ("internal", "element", "hidden")
            else chance.choice("abc")
        )
        snapshot.edge(chance.choice(nodes), kind, name, chance.choice(nodes))
    for _ in range(8):
        key, table, value = chance.sample(nodes, 3)
        pair = (
            f"part of key (K @{key['id']}) -> value (V @{value['id']}) "
            f"pair in WeakMap (table @{table['id']})"
        )
        if "(map descriptors)" not in (key["name"], table["name"]):
            snapshot.edge(key, "internal", f"1 / {pair}", value)
            snapshot.edge(table, "internal", f"2 / {pair}", value)
    assert_equals_devtools(snapshot.write(tmp_path / "random.heapsnapshot"))


DETACHING_PAGE = """
    window.closedDialogs = [];
    for (let i = 0; i < 300; i++) {
      const dialog = document.body.appendChild(document.createElement('div'));
      dialog.className = 'dialog';
      dialog.innerHTML = '<p><span>Are you sure?</span></p>'.repeat(40);
      dialog.remove();
      closedDialogs.push(dialog);
    }"""


def test_detached_dom_in_real_chromium(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    path = snapshot_page(shutil.which("chromium"), DETACHING_PAGE, tmp_path)
    first = ask("leaks", path)["suspects"][0]
    assert first["holder"] == "globalThis.closedDialogs"
    assert first["accumulates"] == {"count": 300, "class": "Detached <div>"}
    assert classes(path)["Detached <span>"]["count"] == 300 * 40
    assert_equals_devtools(path)


def test_newer_v8s_internals_are_not_taken_for_the_programs(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    page = """
        globalThis.wide = {};
        for (let i = 0; i < 12; i++) wide['p' + i] = i;
        wide.big = Array.from({length: 30000}, (_, i) => ({i, more: [i]}));
        globalThis.pending = new Promise(() => {});
        for (let i = 0; i < 9000; i++) { const own = [i]; pending.then(function wait() { own }) }
        globalThis.keys = [{}, {}, {}];
        globalThis.notes = new WeakMap(keys.map((key) => [key, new Date()]));
        globalThis.odd = {'a.b': new Date()}; 0"""
    path = snapshot_page(shutil.which("chromium"), page, tmp_path)
    found = {row["holder"]: row for row in ask("leaks", path, "--threshold=300K")["suspects"]}
    assert found["globalThis.wide.big"]["other_holders"] == []
    assert found["globalThis.pending"]["description"].startswith("Promise of 9,000 Function")
    assert [row["class"] for row in ask("show", path, "globalThis.notes")["entries"]] == [
        "Date"
    ] * 3
    assert ask("show", path, 'globalThis.odd["a.b"]')["class"] == "Date"
    changed = ask("diff", small_snapshot().write(tmp_path / "small"), path, "--limit=0")["classes"]
    assert changed and not [row for row in changed if "scope @" in row["name"]]
