"""Leaks planted in live JVMs (java/Leaks.java), and what each command says about them."""

import re

import pytest

from holdfast import ask, classes, run
from jvm import SOURCES
from running import line_of

ITEM = 16 + 416  # an Item and its payload
ITEMS = 20_000 * ITEM
LEAKS = SOURCES / "Leaks.java"
HOLD = f"local in Leaks.hold (Leaks.java:{line_of('holds the backlog', LEAKS)})"
LISTENERS = "Leaks$Application.registry -> Leaks$Registry.listeners"
LIST = "ArrayList of 20,000 Leaks$Item"

PLANTED = {
    "map": ("static Leaks.first", "HashMap of 20,000 entries, values Leaks$Item"),
    "keys": ("static Leaks.first", "HashMap of 20,000 entries, keys Leaks$Item, values Boolean"),
    "mixed": ("static Leaks.first", "ArrayList of 20,000 entries, including Leaks$Item"),
    "subclass": ("static Leaks.first -> Leaks$AuditedMap.audit", LIST),
    "fieldChain": (f"static Leaks.first -> {LISTENERS}", LIST),
    "oneOfManyBeans": (f'static Leaks.first["bean7"] -> {LISTENERS}', LIST),
    "threadField": ("static Leaks.first -> Leaks$Worker.seen", "LinkedList of 20,000 Leaks$Item"),
    "singlyLinked": ("static Leaks.first", "20,000 linked Leaks$Link"),
    "tree": ("static Leaks.first", "20,000 linked Leaks$Branch"),
    "endOfChain": ("static Leaks.first[0][0]", LIST),
    "weaklyWatched": ("static Leaks.first", LIST),
    "local": (f'{HOLD}, thread "wörker-世-0"', LIST),
    "connections": (
        "static Leaks.first[*] -> Leaks$Connection.backlog",
        "50 ArrayDeque with a total of 20,000 Leaks$Item",
    ),
}


def suspects(dump, *options):
    return ask("leaks", dump, *options)["suspects"]


@pytest.mark.parametrize("leak", PLANTED)
def test_one_holder_is_named(java, leak):
    first = suspects(java.dump("Leaks", leak))[0]
    assert (first["holder"], first["description"]) == PLANTED[leak]
    assert first["accumulates"]["count"] == 20_000
    assert ITEMS < first["retained"] < 1.2 * ITEMS
    assert first["path"][0]["kind"] == "root" and first["path"][-1]["id"] == first["id"]
    assert len(first["path"]) < 16


def test_a_healthy_heap_has_no_suspect(java):
    dump = java.dump("Leaks", "healthy")
    assert suspects(dump) == []
    assert run(dump).stdout.startswith("No suspects in ")


def test_memory_spread_over_many_classes_is_no_suspect(one_java):
    tables = [
        f"static class T{n} {{ static byte[] table = new byte[500_000]; }}" for n in range(50)
    ]
    uses = [f"T{n}.table[0]++;" for n in range(50)]
    source = one_java.folder / "Spread.java"
    source.write_text(f"""public class Spread {{
            {" ".join(tables)}
            public static void main(String[] args) throws Exception {{
                {" ".join(uses)}
                Dumps.dump(args[0], true);
            }}
        }}""")
    one_java.jdk.compile(one_java.folder, source)
    dump = one_java.dump("Spread")
    assert suspects(dump) == []
    assert len(suspects(dump, "--threshold", "400K", "--limit", 0)) == 50


def test_suspects_are_ranked_and_sized_like_top(java):
    dump = java.dump("Leaks", "twoFields")
    found = suspects(dump)
    assert [s["holder"] for s in found] == ["static Leaks.first", "static Leaks.second"]
    statics = ask("top", dump, "Leaks")["objects"][:2]
    assert [(s["id"], s["retained"]) for s in found] == [(o["id"], o["retained"]) for o in statics]
    assert [o["via"] for o in statics] == ["static first", "static second"]
    assert len(suspects(dump, "--threshold", "50%")) == 1


def test_a_gate_sees_suspects_that_are_a_tiny_share_of_the_heap(one_java):
    # The objects of the class archive would pass the limit first.
    dump = one_java.dump("Leaks", "speckInSoftMemory", flags="-Xshare:off")
    assert ask("leaks", dump)["bytes"] > 1000 * 40_000
    assert "static Leaks.second" in run("leaks", dump, "--fail-over=20K", status=3).stderr


@pytest.mark.parametrize("command", ["leaks", "diff"])
def test_a_gate_does_not_pass_a_dump_that_was_cut_short(one_java, tmp_path, command):
    whole, cut = one_java.dump("Leaks", "map"), tmp_path / "cut.hprof"
    cut.write_bytes(whole.read_bytes()[:-3_000_000])
    for dumps in [[cut]] if command == "leaks" else [[whole, cut], [cut, whole]]:
        assert "cut.hprof was cut short" in run(command, *dumps, "--fail-over=1G", status=1).stderr
        run(command, *dumps)


def test_big_arrays_belong_to_their_list(java):
    assert [(s["holder"], s["description"]) for s in suspects(java.dump("Leaks", "bigArrays"))] == [
        ("static Leaks.first", "ArrayList of 6 byte[]"),
        ("static Leaks.second", "long[] of length 1,048,576"),
    ]


def test_each_collection_is_counted_without_showing_its_insides(java):
    found = suspects(java.dump("Leaks", "collections"), "--limit", 0, "--threshold", "3%")
    fields = re.findall(r"static Object (\w+) = .*count\+\+", (SOURCES / "Leaks.java").read_text())
    assert {s["holder"]: s["accumulates"] for s in found if "Zoo" in s["holder"]} == {
        f"static Leaks$Zoo.{field}": {"count": 4000 + index, "class": "Leaks$Item"}
        for index, field in enumerate(fields)
    }


@pytest.mark.parametrize(
    "leak, holder, name",
    [
        ("shared", r"static Leaks\.(first|second)", "Leaks$Item"),
        ("doublyLinked", r"static Leaks\.first -> Leaks\$Chain\.(head|tail)", "Leaks$Link"),
    ],
)
def test_many_small_objects_are_one_suspect(java, leak, holder, name):
    first = suspects(java.dump("Leaks", leak))[0]
    assert re.fullmatch(holder, first["holder"])
    assert (first["class"], first["count"]) == (name, 20_000) and first["retained"] >= ITEMS


@pytest.mark.parametrize("leak, threads", [("fewThreads", 4), ("manyThreads", 100)])
def test_like_locals_in_many_threads_are_one_suspect(java, leak, threads):
    first = suspects(java.dump("Leaks", leak))[0]
    assert first["holder"].startswith(f'{HOLD}, threads such as "wörker-世-')
    assert (first["count"], first["accumulates"]["count"]) == (threads, 20_000)


def test_a_crowd_of_virtual_threads_is_one_suspect_with_its_locals(java):
    java.require(22)
    [crowd] = suspects(java.dump("Leaks", "virtualThreads"))
    place = re.escape(HOLD.removeprefix("local in "))
    assert re.fullmatch(rf'threads such as "wörker-世-\d+", waiting in {place}', crowd["holder"])
    contents = {row["name"]: row["count"] for row in crowd["contents"]}
    assert (crowd["count"], contents["Leaks$Item"]) == (2000, 20_000)


def test_virtual_threads_without_roots_get_a_warning(java):
    java.require(21)
    dump = java.dump("Leaks", "virtualThreads")
    summary = ask("summary", dump)
    warned = any("virtual threads" in warning for warning in summary["warnings"])
    assert warned == (summary["unreachable_bytes"] > ITEMS)


def test_a_dump_on_out_of_memory_names_the_users_field_not_the_jdks_frame(java):
    first = suspects(java.dump("Leaks", "outOfMemory"))[0]
    assert (first["holder"], first["class"]) == ("static Leaks.first", "java.util.ArrayList")
    first = suspects(java.dump("Leaks", "outOfMemoryInLocal"))[0]
    line = line_of('events.add("event")', LEAKS)
    assert (
        first["holder"] == f'local in Leaks.outOfMemoryInLocal (Leaks.java:{line}), thread "main"'
    )


def test_softly_held_memory_is_mentioned_apart_and_passes_the_gate(java):
    dump = java.dump("Leaks", "soft")
    answer = ask("leaks", dump, "--fail-over=1M")
    soft = answer["weakly_held"]
    assert answer["suspects"] == [] and soft["holder"].startswith("static Leaks.first")
    assert ITEMS < soft["bytes"] < 1.2 * ITEMS
    assert ask("why", dump, "Leaks.first.referent")["reachability"] == "soft"
    assert ask("summary", dump)["reachability"]["soft"]["bytes"] > ITEMS
    assert ask("summary", dump, "--references=all")["reachability"]["soft"]["bytes"] == 0


def test_counting_all_references_lets_weak_ones_share(java):
    dump = java.dump("Leaks", "weaklyWatched")
    holder = suspects(dump)[0]["id"]
    assert ask("top", dump, holder)["parent"]["retained"] > ITEMS
    assert ask("top", dump, holder, "--references=all")["parent"]["retained"] < ITEMS / 10


def test_nested_instances_are_counted_once(java):
    row = classes(java.dump("Leaks", "singlyLinked"))["Leaks$Link"]
    assert (row["count"], row["shallow"], row["retained"]) == (20_000, 480_000, 480_000 + ITEMS)


def test_classes_by_package_and_loader(java):
    dump = java.dump("Leaks", "map")
    own = sum(row["count"] for name, row in classes(dump).items() if name.startswith("Leaks"))
    assert classes(dump, "--by", "package")["(no package)"]["count"] == own == 20_000
    loaders = classes(dump, "--by", "loader")
    assert [row["retained"] for name, row in loaders.items() if "AppClassLoader" in name] == [ITEMS]


def last_of_busiest_path(answer):
    row, vias = answer["paths"][0], []
    while True:
        vias.append(row["via"])
        if not row.get("children"):
            return row, vias
        row = row["children"][0]


def test_why_merges_the_paths_to_a_class(java):
    answer = ask("why", java.dump("Leaks", "connections"), "Item")
    row, vias = last_of_busiest_path(answer)
    assert answer["count"] == row["ends_here"] == 20_000
    assert vias[-6:] == ["static first", ".elementData", "[*]", ".backlog", ".elements", "[*]"]


def test_why_prefers_the_field_to_the_frames_that_ran_out_of_memory(java):
    dump = java.dump("Leaks", "outOfMemoryInMap")
    assert suspects(dump)[0]["holder"] == "static Leaks.first"
    assert "static first" in last_of_busiest_path(ask("why", dump, "Leaks$Item"))[1]


def test_why_folds_a_linked_list(java):
    dump = java.dump("Leaks", "singlyLinked")
    row, vias = last_of_busiest_path(ask("why", dump, "Leaks$Item"))
    assert vias[-2:] == ["static first", ".item"] and row["count"] == 20_000

    dump = java.dump("Leaks", "endOfChain")
    steps = ask("why", dump, suspects(dump)[0]["id"])["paths"][0]["path"]
    assert [step["via"] for step in steps[-3:]] == ["static first", "[0]", "[0]"]
    assert steps[-2]["folded"] == 999


def test_holders_is_an_indented_tree_whose_rests_are_labelled(one_java):
    lines = run("holders", one_java.dump("Leaks", "connections"), "--limit", 12).stdout.splitlines()
    start = lines[0].index("Holder")
    rows = [line[start:] for line in lines[1:13]]
    depth = {row.strip().split()[0]: len(row) - len(row.lstrip()) for row in reversed(rows)}
    assert depth[".backlog"] == depth["static"] + 4
    assert rows[-1] == "(the rest)"
