"""`frees` against brute force on seeded graphs, and on real programs."""

import random
from collections import Counter

import pytest

from holdfast import THOROUGH, ask, refusal
from hprof_writer import OBJECT, Hprof
from snapshot_writer import Snapshot

STRONG, SOFT, WEAK = range(3)


class Graph:
    """A dump, and its edges as (source, label, target, strength), with 0 for the root."""

    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        dump = self.dump = Hprof()
        fields = [("a", OBJECT), ("b", OBJECT)]
        kinds = {name: dump.add_class(f"t/{name}", fields) for name in ("Node", "Other")}
        kinds["Sub"] = dump.add_class("t/Sub", super_id=kinds["Node"])
        kinds["Array"] = dump.add_class("[Ljava/lang/Object;")
        base = dump.add_class("java/lang/ref/Reference", [("referent", OBJECT)])
        for name in ("Soft", "Weak"):
            kinds[name] = dump.add_class(f"java/lang/ref/{name}Reference", super_id=base)
        count = pick.randint(8, 70)
        self.kind = {dump.new_id(): pick.choice([*kinds, "Node"]) for _ in range(count)}
        ids = list(self.kind)
        self.edges = []
        for place, (node, kind) in enumerate(self.kind.items()):
            near = ids[place : place + 5] if pick.random() < 0.8 else ids
            labels = {"Array": range(4), "Soft": ["referent"], "Weak": ["referent"]}.get(kind, "ab")
            targets = [pick.choice([*near, 0]) for _ in labels]
            strength = {"Soft": SOFT, "Weak": WEAK}.get(kind, STRONG)
            self.edges += [(node, *pair, strength) for pair in zip(labels, targets) if pair[1]]
            if kind == "Array":
                dump.array(kinds[kind], targets, object_id=node)
            else:
                dump.instance(kinds[kind], *targets, object_id=node)
        statics = {f"S{n}": pick.choice(ids[: 3 + 8 * n]) for n in range(4)}
        dump.add_class("t/App", statics=[(name, OBJECT, held) for name, held in statics.items()])
        self.edges += [(0, name, held, STRONG) for name, held in statics.items()]

    def reach(self, cuts=(), gone=(), weakest=STRONG, barred=()):
        """A weak edge, or a weakly held source, does not lead to a barred node."""
        found, strong = {0}, self.reach(cuts, gone) if weakest != STRONG else None
        while more := {
            to
            for source, label, to, strength in self.edges
            if source in found and to not in found and to not in gone
            if (source, label) not in cuts and strength <= weakest
            if to not in barred or to in strong
        }:
            found |= more
        return found

    def choose(self):
        """An argument, with the references that it cuts and the objects that it lets go."""
        pick, reachable = self.random, self.reach(weakest=WEAK)
        source, label, to, _ = pick.choice([edge for edge in self.edges if edge[0] in reachable])
        way = pick.randrange(10)
        if way == 0:
            return "Other", set(), {node for node, kind in self.kind.items() if kind == "Other"}
        if way == 1:
            cuts = {(node, "a") for node, kind in self.kind.items() if kind in ("Node", "Sub")}
            if any(node in reachable for node, _ in cuts):
                return "t.Node.a", cuts, set()
        if way == 2:
            return hex(to), set(), {to}
        if way == 3 and source:
            cuts = {edge[:2] for edge in self.edges if (edge[0], edge[2]) == (source, to)}
            return f"{source:#x}->{to:#x}", cuts, set()
        member = f"[{label}]" if isinstance(label, int) else f".{label}"
        return (hex(source) if source else "App") + member, {(source, label)}, set()


@pytest.mark.parametrize("seed", range(400 if THOROUGH else 25))
def test_what_is_freed_is_what_a_search_no_longer_reaches(seed, tmp_path):
    graph = Graph(seed)
    path = graph.dump.write(tmp_path / "graph.hprof")
    rows = ask("sql", path, "SELECT id, class, shallow FROM objects")["rows"]
    known = {int(row["id"], 16): row for row in rows}
    strong, reachable = graph.reach(), graph.reach(weakest=WEAK)
    for _ in range(6):
        chosen = [graph.choose() for _ in range(graph.random.randint(1, 5))]
        cuts, gone = (set().union(*(each[part] for each in chosen)) for part in (1, 2))
        stays = graph.reach(cuts, gone, WEAK, barred=strong)
        freed = reachable - stays
        sizes = Counter()
        for node in freed:
            sizes[known[node]["class"]] += known[node]["shallow"]
        answer = ask("frees", path, *(what for what, _, _ in chosen), "--limit=0")
        assert (answer["objects"], answer["bytes"]) == (len(freed), sum(sizes.values()))
        assert {row["name"]: row["shallow"] for row in answer["classes"]} == sizes
        assert answer["weakly_held"] == sum(known[node]["shallow"] for node in freed - strong)
        softly = freed & graph.reach(cuts, gone, SOFT)
        assert answer["softly_kept"] == sum(known[node]["shallow"] for node in softly)
        for row in answer["still_held"]:
            assert int(row["id"], 16) in stays
            steps = row.get("path", [])
            for before, step in zip(steps, steps[1:]):
                source = 0 if step["kind"] == "static" else int(before["id"], 16)
                assert "folded" in step or (source, step.get("name", step.get("index"))) not in cuts


def test_one_object_frees_what_it_retains(corpus):
    for name in ("oracle_jdk8_05_x64.hprof", "android-leak_service_binder.hprof"):
        for row in ask("top", corpus / name, "--limit=4", "--depth=1")["objects"]:
            assert ask("frees", corpus / name, row["id"])["bytes"] == row["retained"]


def test_joint_owners_of_a_real_program(one_java):
    dump = one_java.dump("Incident")
    suspect = ask("leaks", dump)["suspects"][0]
    alone = ask("frees", dump, "Incident.online")
    (kept,) = alone["still_held"]
    assert (kept["class"], kept["count"]) == ("Incident$Visitor", 2000)
    assert kept["holder"] == "static Incident.members[*]"
    assert alone["bytes"] == suspect["freed_by_one"]
    holders = [suspect["holder"], suspect["other_holders"][0]["holder"]]
    both = ask("frees", dump, *holders)
    assert both["bytes"] == suspect["retained"] and both["still_held"] == []
    assert ask("frees", dump, "Visitor")["bytes"] == kept["retained"]
    emptied = ask("frees", dump, "Incident.online[*]", "Incident.members[*]")
    assert kept["retained"] < emptied["bytes"] < both["bytes"]


def test_one_entry_soft_references_and_memory_off_the_heap(one_java):
    dump = one_java.dump("Incident")
    assert ask("frees", dump, 'Incident.sized["k1"]')["bytes"] == 7016
    for second, size in (("Incident.twice[1]", 5016), ("Incident.twice[00]", 0)):
        assert ask("frees", dump, "Incident.twice[0]", second)["bytes"] == size
    chain = 'static Incident.online["user7"] -> Incident$Visitor.avatar'
    assert ask("frees", dump, chain)["bytes"] == 1016
    assert ask("frees", dump, chain.replace('"user7"', "*"))["bytes"] == 2000 * 1016
    picture = ask("frees", dump, "Incident.picture")
    assert picture["softly_kept"] == picture["bytes"] == 200_016
    assert ask("frees", dump, "Incident.direct")["off_heap"] == 3 << 20
    assert "kept elsewhere" in refusal("frees", dump, 'Incident.views["sublist"][0]')
    assert "not a reference" in refusal("frees", dump, "Incident.numbers[0]")


def test_a_property_goes_with_its_copy_in_the_hidden_store(tmp_path):
    snapshot = Snapshot()
    top = snapshot.node("object", "global", 40)
    store = snapshot.node("array", "(object properties)", 8)
    shared, own = snapshot.node("object", "Shared", 1000), snapshot.node("object", "Own", 70)
    snapshot.edge(snapshot.root, "shortcut", "1", top)
    snapshot.edge(top, "internal", "properties", store)
    for place, (name, value) in enumerate([("a", shared), ("b", shared), ("c", own)]):
        snapshot.edge(top, "property", name, value)
        snapshot.edge(store, "internal", place, value)
    path = snapshot.write(tmp_path / "a.heapsnapshot")
    sizes = [ask("frees", path, *(f"@3.{n}" for n in names))["bytes"] for names in ("c", "a", "ab")]
    assert sizes == [70, 0, 1000]


def counts_freed(*arguments):
    return {row["name"]: row["count"] for row in ask("frees", *arguments, "--limit=0")["classes"]}


def test_variables_and_weak_maps_in_node(node_snapshot):
    path = node_snapshot("investigation")
    assert "Item" not in counts_freed(path, "online")
    assert ask("frees", path, "online")["still_held"][0]["holder"] == "globalThis.members[*]"
    assert counts_freed(path, "online", "globalThis.members")["Item"] == 1000
    assert counts_freed(path, 'online["user7"]', "members[7]")["Item"] == 1
    assert "no instance of Item has a field nothing" in refusal("frees", path, "Item.nothing")
    # The graph gives each value to its key, which stays.
    assert counts_freed(path, "notes")["Array"] == 1000


def test_globals_and_attributes_in_python(one_python, tmp_path):
    path = tmp_path / "incident.hfr"
    one_python.record(tmp_path / "run.hfr", "", "incident.py", path)
    assert "__main__.Visitor" not in counts_freed(path, "online")
    assert counts_freed(path, "online", "members")["__main__.Visitor"] == 500
    avatars = sum(len(bytes(1000 + n)) + bytes().__sizeof__() for n in range(500))
    assert ask("frees", path, "Visitor.avatar")["bytes"] == avatars
