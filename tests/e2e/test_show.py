"""`show`, on values planted in live JVMs (java/Values.java) and in Node (js/values.js)."""

import gzip
import math
import shutil
import subprocess
from pathlib import Path

import pytest

from holdfast import ask, refusal, run
from hprof_writer import INT, OBJECT, Hprof, small_dump
from jvm import SOURCES

# Their iterators do not go from the first slot to the last.
UNORDERED = {"hashtable", "weakMap", "setOfMany", "mapOfMany"}


def spell(row):
    if "key" in row:
        return spell(row["key"]) + "=" + spell({k: v for k, v in row.items() if k != "key"})
    value = row.get("value", row.get("class"))
    return "null" if value is None else str(value)


def entries(dump, subject, *options):
    return [spell(row) for row in ask("show", dump, subject, *options)["entries"]]


def test_collections_have_the_entries_that_their_iterators_give(java):
    dump = java.dump("Values")
    lines = Path(f"{dump}.txt").read_text().splitlines()
    assert len(lines) > 40
    for name, *expected in (line.split("|") for line in lines):
        shown = ask("show", dump, f"Collected.{name}", "--limit", 0)
        found = [spell(row) for row in shown["entries"]]
        order = sorted if name in UNORDERED else list
        assert order(found) == order(expected), name
        assert shown["entry_count"] == len(expected) and "omitted_entries" not in shown, name


@pytest.mark.parametrize("name", ["arrayList", "arrayDeque", "treeMap", "concurrentMap", "hashSet"])
def test_a_slice_of_a_collection(one_java, name):
    dump, subject = one_java.dump("Values"), f"Collected.{name}"
    whole = entries(dump, subject, "--limit", 0)
    assert entries(dump, subject, "--from", 30, "--limit", 5) == whole[30:35]
    assert ask("show", dump, subject, "--from", 30, "--limit", 5)["omitted_entries"] == {"rows": 9}
    assert entries(dump, subject, "--from", 1000) == []
    assert "go on with --from 20" in run("show", dump, subject).stdout


def test_fields_have_their_values(java):
    shown = ask("show", java.dump("Values"), "Values.sample")
    fields = {row["name"]: row for row in shown["fields"] if "declared_in" not in row}
    values = {name: row["value"] for name, row in fields.items() if "value" in row}
    assert values == {
        "shadowed": 2,
        "flag": True,
        "small": -128,
        "medium": -300,
        "letter": "世",
        "nul": "\0",
        "large": -(2**63),
        "ratio": 0.1,
        "pi": math.pi,
        "notANumber": "NaN",
        "latin": "café",
        "wide": "世界 😀",
        "hostile": '\x1b[2J"quoted"\n\u202e',
        "builder": "so far",
        "boxed": 123456,
        "counter": 7,
        "colour": "GREEN",
        "nothing": None,
    }
    assert fields["names"]["entry_count"] == 2
    (inherited,) = [row for row in shown["fields"] if "declared_in" in row]
    assert (inherited["declared_in"], inherited["value"]) == ("Values$Base", 1)
    assert sum(row["shallow"] for row in shown["contents"]) <= shown["retained"]


def test_heap_text_cannot_control_the_terminal(one_java):
    for subject in ("Values.sample", "Values.sample.hostile"):
        text = run("show", one_java.dump("Values"), subject).stdout
        assert r'"\x1b[2J\"quoted\"\n\u202e"' in text and "\x1b" not in text


def test_referrers_are_named_by_field(java):
    referrers = ask("show", java.dump("Values"), "Values.sample")["referrers"]
    assert sorted((row["via"], row.get("label", row["class"])) for row in referrers) == [
        (".referent (weak)", "java.lang.ref.WeakReference"),
        ("static alias", "class Values"),
        ("static sample", "class Values"),
    ]


def test_arrays_strings_and_primitives(one_java):
    dump = one_java.dump("Values")
    assert entries(dump, "Values.squares", "--from", 998) == [str(-(998**2)), str(-(999**2))]
    assert entries(dump, "Values.sparse") == ["null", "one", "null"]
    assert ask("show", dump, "Values.squares[12]")["value"] == -144
    assert ask("show", dump, "Values.sample.names[1]")["value"] == "b"
    assert ask("show", dump, "Values.longText")["partial"]
    assert ask("show", dump, "Values.longText", "--limit", 0)["value"] == "0123456789" * 1000
    assert run("show", dump, "Values.answer").stdout == "Values.answer = 42\n"
    assert ask("show", dump, "Values.missing")["id"] is None
    statics = {row["name"]: row for row in ask("show", dump, "Values")["fields"]}
    assert statics["squares"]["length"] == 1000 and statics["squares"]["retained"] == 8016


def test_what_an_object_retains_adds_up(one_java):
    shown = ask("show", one_java.dump("Leaks", "map"), "Leaks.first", "--limit", 30)
    contents = {row["name"]: row for row in shown["contents"]}
    assert contents["Leaks$Item"]["count"] == contents["byte[]"]["count"] == 20_000
    assert sum(row["shallow"] for row in contents.values()) == shown["retained"]


def test_unknown_names_get_near_matches(one_java):
    dump = one_java.dump("Values")
    sample = ask("show", dump, "Values.sample")["id"]
    for command, name, expected in [
        ("why", "Smaple", "near matches: Values$Sample"),
        ("why", "java.util.hashmap", "near matches: java.util.HashMap"),
        ("show", "Valeus.sample", "Values"),
        ("show", "Values.sampel", "no static field sampel; near matches: sample"),
        ("show", "Values.sample.ratoi", "no field ratoi; near matches: ratio"),
        ("show", hex(int(sample, 16) + 4), f"near matches: {sample} (Values$Sample)"),
        ("top", sample[2:], f"did you mean the object {sample}?"),
        ("show", "0x10", "may be from another dump"),
        ("show", "Values.squares[1000]", "no element [1000]"),
        ("show", "Values.missing.x", "is null"),
        ("why", "Values.answer", "is not an object"),
    ]:
        assert expected in refusal(command, dump, name), name


def test_garbage_can_be_shown(tmp_path):
    dump = small_dump(3)
    orphan = dump.primitives(bytes(5))
    shown = ask("show", dump.write(tmp_path / "a.hprof"), hex(orphan))
    assert (shown["reachability"], shown["retained"], shown["length"]) == ("unreachable", 0, 5)


def test_every_format_in_the_corpus_can_be_shown(corpus):
    for name in (
        "sun_jdk5_64bit.hprof",
        "android-leak_service_binder.hprof",
        "heapdump.20160404.083909.9480.0002.phd",
        "chrome-2017.heapsnapshot",
    ):
        for row in ask("top", corpus / name, "--limit", 3)["objects"]:
            shown = ask("show", corpus / name, row["id"])
            assert all(shown[key] == row[key] for key in ("id", "class", "shallow", "retained"))
            assert shown["referrers"] and run("show", corpus / name, row["id"]).stdout


def test_old_jdks_maps_have_as_many_entries_as_they_count(corpus):
    for name in ("sun_jdk5_64bit.hprof", "sun_jdk6_32bit.hprof", "oracle_jdk8_05_x64.hprof"):
        shown = ask("show", corpus / name, "java.lang.System.props", "--limit", 0)
        count = next(row["value"] for row in shown["fields"] if row["name"] == "count")
        assert len(shown["entries"]) == count
        assert any(spell(row).startswith("sun.desktop=") for row in shown["entries"])


def test_an_entry_that_the_dump_lacks_is_not_null(tmp_path):
    dump = Hprof()
    array = dump.array(dump.add_class("[Ljava/lang/Object;"), [0, dump.new_id()])
    fields = [("elementData", OBJECT), ("size", INT)]
    items = dump.instance(dump.add_class("java/util/ArrayList", fields), array, (INT, 2))
    dump.add_class("Shop", statics=[("ITEMS", OBJECT, items)])
    null, lacking = ask("show", dump.write(tmp_path / "dump"), "Shop.ITEMS")["entries"]
    assert null["value"] is None and lacking["type"] == "unrecorded" and "value" not in lacking


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    path = tmp_path_factory.mktemp("values") / "values.heapsnapshot"
    subprocess.run(["node", SOURCES.parent / "js/values.js", path], check=True)
    return path


def test_javascript_strings_are_read_from_the_file(snapshot, tmp_path):
    packed = tmp_path / "packed.gz"
    packed.write_bytes(gzip.compress(snapshot.read_bytes(), 1))
    for path in (snapshot, packed, packed):
        fields = {row["name"]: row for row in ask("show", path, "globalThis.values")["fields"]}
        assert fields["latin"]["value"] == "café"
        assert fields["hostile"]["value"] == '\x1b[2J"quoted"\n'
        assert fields["joined"]["value"] == "the first of two halves, and the second of them"
    long = ask("show", snapshot, "globalThis.values.long")
    assert long["partial"] and long["value"] == ("0123456789" * 500)[:1024]


def test_javascript_collections(snapshot):
    def listed(name):
        return entries(snapshot, f"globalThis.values.{name}", "--limit", 0)

    array = ask("show", snapshot, "globalThis.values.array")["entries"]
    assert [(row["index"], spell(row)) for row in array] == [(0, "Item"), (2, "third")]
    assert listed("set") == ["a", "Item", "c"]
    assert listed("registry") == ["key=value"]
    assert listed("weak") == ["Item=kept by its key"]
    for size in (0, 1, 2, 4, 5, 9, 17, 39):
        assert listed(f"maps[{size}]") == [f"k{i}=v{i}" for i in range(size)]
        assert listed(f"byNumber[{size}]") == [f"null=v{i}" for i in range(size)]
        assert listed(f"toNumber[{size}]") == [f"k{i}=null" for i in range(size)]
    assert "near matches: @" in refusal("show", snapshot, "@999999999")
