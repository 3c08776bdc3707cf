"""`waste`, against what mending really frees in a JVM, against brute force, and on Node."""

import csv
import io
import json
import operator
import random
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest

from holdfast import ask, classes, run
from hprof_writer import BYTE, CHAR, INT, LONG, OBJECT, Hprof, u4
from jvm import SOURCES, read_histogram
from phd_writer import Phd
from snapshot_writer import Snapshot

ACCOUNTS = 1000
STRINGS, ARRAYS = "duplicate_strings", "duplicate_arrays"
EMPTY, SPARSE, BOXES = "empty_collections", "sparse_collections", "boxed_numbers"


def waste(dump, *options):
    answer = ask("waste", dump, "--limit", 0, *options)
    for kind, total in answer["kinds"].items():
        rows = [row for row in answer["waste"] if row["kind"] == kind]
        assert sum(row["saving"] for row in rows) == (total["saving"] or 0)
        assert sum(row["count"] for row in rows) == (total["count"] or 0)
    assert sum(row["saving"] for row in answer["waste"]) == answer["saving"] <= answer["bytes"]
    return answer


def savings(answer):
    """The count and the bytes for each kind and holder, over all classes."""
    totals = {}
    for row in answer["waste"]:
        count, saving = totals.get((row["kind"], row["holder"]), (0, 0))
        totals[row["kind"], row["holder"]] = (count + row["count"], saving + row["saving"])
    return totals


def hidden(answer):
    return {kind for kind, total in answer["kinds"].items() if total["saving"] is None}


def planted():
    """The kind, class and holder of what each of Waste.java's fixes removes."""
    fixes_by_kind = {
        STRINGS: dict.fromkeys(["city", "alias", "greek", "notes", "home", "TAGS"], "String"),
        ARRAYS: {"mask": "int[]"},
        BOXES: {"scores": "Long"},
        EMPTY: {
            "lazy": "ArrayList",
            "table": "HashMap",
            "set": "LinkedHashSet",
            "wrapped": "Collections$SynchronizedSet",
            "tree": "TreeMap",
            "linked": "LinkedList",
            "copied": "CopyOnWriteArrayList",
        },
        SPARSE: {
            "list": "ArrayList",
            "vector": "Vector",
            "heap": "PriorityQueue",
            "deque": "ArrayDeque",
            "map": "HashMap",
            "dense": "HashMap",
            "concurrent": "ConcurrentHashMap",
            "identity": "IdentityHashMap",
            "members": "HashSet",
            "hashtable": "Hashtable",
        },
    }
    holders = {
        "notes": "Waste$Account.notes[*][*]",
        "home": "Waste$Account.home -> Optional.value",
        "scores": "Waste$Account.scores[*]",
        "TAGS": "static Waste.TAGS[*]",
    }
    return {
        fix: (kind, name, holders.get(fix, f"Waste$Account.{fix}"))
        for kind, fixes in fixes_by_kind.items()
        for fix, name in fixes.items()
    }


def planted_rows(dump):
    return {
        (row["kind"], row["class"].split(".")[-1], row["holder"]): row
        for row in waste(dump)["waste"]
        if "Waste" in row["holder"] and row["count"] > 200
    }


def bytes_freed(*histograms):
    """In the classes that changed with the accounts. The JVM has a life of its own: on a busy
    machine its cleaner frees dozens of objects several collections late."""
    before, after = (read_histogram(path.read_text()) for path in histograms)
    freed = 0
    for name in before.keys() | after.keys():
        count, size = map(operator.sub, before.get(name, (0, 0)), after.get(name, (0, 0)))
        if abs(count) >= ACCOUNTS / 2 or name.endswith("[]") and abs(size) >= ACCOUNTS:
            freed += size
    return freed


def assert_savings_are_real(dump):
    rows = planted_rows(dump)
    (local,) = (rows.pop(key) for key in list(rows) if key[2].startswith("local in Waste.main ("))
    assert (local["kind"], local["count"], local["copies"]) == (ARRAYS, 299, 300)
    assert set(rows) == set(planted().values())

    histograms = sorted(dump.parent.glob(f"{dump.name}.*.*.txt"))
    assert len(histograms) == 1 + len(rows)
    for before, after in zip(histograms, histograms[1:]):
        row = rows[planted()[after.name.split(".")[-2]]]
        # Any of the copies may be the one that is kept.
        assert row["count"] in (ACCOUNTS - 1, ACCOUNTS, 2 * ACCOUNTS)
        assert abs(row["saving"] - bytes_freed(before, after)) < 2 * ACCOUNTS, row
    assert not planted_rows(f"{dump}.mended.hprof")


# This collector leaves no dead objects in a histogram.
EXACT_HISTOGRAMS = "-XX:+UseSerialGC -XX:MarkSweepDeadRatio=0"


def test_each_saving_is_what_mending_frees(java):
    assert_savings_are_real(java.dump("Waste", flags=EXACT_HISTOGRAMS))


def test_savings_follow_the_layout(java):
    java.require(17)
    flags = "-XX:+UseCompactObjectHeaders" if java.version >= 25 else "-XX:-UseCompressedOops"
    assert_savings_are_real(java.dump("Waste", flags=f"{EXACT_HISTOGRAMS} {flags}"))


def test_the_jvms_own_boxes_and_locks_are_no_waste(java):
    for row in waste(java.dump("Waste", flags=EXACT_HISTOGRAMS))["waste"]:
        if row["kind"] == BOXES or row.get("value") == "int[0]":
            assert row["count"] < 100 or "Waste" in row["holder"], row


def test_text_csv_and_limit(one_java):
    dump = one_java.dump("Waste", flags=EXACT_HISTOGRAMS)
    whole, few = waste(dump), ask("waste", dump, "--limit", 3)
    assert few["waste"] == whole["waste"][:3] and few["values"] == whole["values"][:3]
    assert few["omitted"] == {
        "rows": len(whole["waste"]) - 3,
        "saving": sum(row["saving"] for row in whole["waste"][3:]),
    }
    assert (few["values"][0]["value"], few["values"][0]["copies"]) == ('"Kathmandu!"', 2001)

    text = run("waste", dump, "--limit", 40).stdout
    assert "1,000 sparse ArrayList in Waste$Account.list\n" in text
    assert "such as int[10] {1, -2, 3, 4, 5, 6, 7, 8, ...} (1,001 copies)" in text
    assert '"αβγ\\x1b[2J!"' in text and "\x1b" not in text
    run(*text.splitlines()[-1].split()[2:])

    table = list(csv.DictReader(io.StringIO(run("waste", dump, "--csv", "--limit", 3).stdout)))
    assert [(row["holder"], int(row["saving"])) for row in table] == [
        (row["holder"], row["saving"]) for row in few["waste"]
    ]


def array_size(data):
    return -(-(16 + len(data)) // 8) * 8


def hold(dump, **fields):
    objects = dump.add_class("[Ljava/lang/Object;")
    statics = [(name, OBJECT, dump.array(objects, held)) for name, held in fields.items()]
    dump.add_class("app/Main", statics=statics)


@pytest.mark.threaded
def test_duplicates_equal_brute_force(tmp_path):
    rng = random.Random(1)
    dump = Hprof()
    string = dump.add_class("java/lang/String", [("value", OBJECT), ("coder", BYTE)])
    owner = dump.add_class("app/Owner", [("name", OBJECT), ("data", OBJECT)])
    owners, pinned, strings, arrays, freed = [], [], Counter(), Counter(), 0
    for _ in range(12_000):
        text, coder = b"%08d" % rng.randrange(3000) * rng.randint(1, 3), rng.randrange(2)
        characters = dump.primitives(text)
        data, kind = b"%08d" % rng.randrange(3000), rng.choice([BYTE, INT, LONG])
        sharing = range(rng.randint(1, 2))
        sharers = [dump.instance(string, characters, (BYTE, coder)) for _ in sharing]
        array = dump.primitives(data, kind)
        if rng.random() < 0.2:
            continue  # garbage
        owners += [dump.instance(owner, name, array) for name in sharers]
        if rng.random() < 0.1:
            pinned.append(characters)
        elif strings[text, coder]:
            freed += array_size(text)
        strings[text, coder] += len(sharers)
        arrays[data, kind] += 1
    hold(dump, OWNERS=owners, PINNED=pinned)
    path = dump.write(tmp_path / "random.hprof")

    answer = waste(path, "--threads", 4)
    spare_strings = sum(strings.values()) - len(strings)
    spare_arrays = sum(arrays.values()) - len(arrays)
    assert savings(answer) == {
        (STRINGS, "app.Owner.name"): (spare_strings, freed + 24 * spare_strings),
        (ARRAYS, "app.Owner.data"): (spare_arrays, 24 * spare_arrays),
    }
    assert sorted(value["copies"] for value in answer["values"]) == sorted(
        copies for copies in [*strings.values(), *arrays.values()] if copies > 1
    )
    assert answer == waste(path, "--threads", 1, "--no-cache")


def test_big_arrays_are_compared_to_their_last_byte(tmp_path):
    dump = Hprof()
    data = random.Random(2).randbytes(400_003)
    others = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in (0, 1 << 17, 400_002)]
    hold(dump, BLOBS=[dump.primitives(blob) for blob in (data, *others, data)])
    assert savings(waste(dump.write(tmp_path / "big.hprof"))) == {
        (ARRAYS, "static app.Main.BLOBS[*]"): (1, array_size(data))
    }


def test_old_strings_are_slices(tmp_path):
    dump = Hprof()
    fields = [("value", OBJECT), ("offset", INT), ("count", INT)]
    string = dump.add_class("java/lang/String", fields)

    def cut(text, *slices):
        characters = dump.primitives(text.encode("utf-16-be"), CHAR)
        return [dump.instance(string, characters, (INT, at), (INT, n)) for at, n in slices]

    hold(
        dump,
        FIRST=cut("red", (0, 3)) + cut("green", (0, 5)),
        FREED=cut("a red and green flag", (2, 3), (10, 5)),
        STAYS=cut("redder", (0, 3), (0, 6)),
        BROKEN=cut("red", (2, 3), (2, 3)) + [dump.instance(string, 0, (INT, 0), (INT, 0))],
    )
    path = dump.write(tmp_path / "old.hprof")
    header = classes(path)["java.lang.String"]["shallow"] // 9
    assert savings(waste(path)) == {
        (STRINGS, "static app.Main.FREED[*]"): (2, 2 * header + array_size(bytes(40))),
        (STRINGS, "static app.Main.STAYS[*]"): (1, header),
    }


def test_a_long_list_is_looked_through(tmp_path):
    dump = Hprof()
    node = dump.add_class("java/util/LinkedList$Node", [("item", OBJECT), ("next", OBJECT)])
    box = dump.add_class("java/lang/Double", [("value", LONG)])
    first = 0
    for number in range(40_000):
        first = dump.instance(node, dump.instance(box, (LONG, number)), first)
    dump.add_class("app/Main", statics=[("QUEUE", OBJECT, first)])
    assert savings(waste(dump.write(tmp_path / "long.hprof"))) == {
        (BOXES, "static app.Main.QUEUE[*]"): (40_000, 40_000 * (24 - 4))
    }


@pytest.mark.parametrize("size, unknown", [(1, set()), (0, {EMPTY, SPARSE})])
def test_a_zeroed_dump_is_not_all_duplicates(tmp_path, size, unknown):
    dump = Hprof()
    string = dump.add_class("java/lang/String", [("value", OBJECT), ("coder", BYTE)])
    names = [dump.instance(string, dump.primitives(bytes(9)), (BYTE, 0)) for _ in range(50)]
    base = dump.add_class("java/util/AbstractCollection")
    array_list = dump.add_class(
        "java/util/ArrayList", [("elementData", OBJECT), ("size", INT)], super_id=base
    )
    elements = dump.array(dump.add_class("[Ljava/lang/String;"), names[:1])
    hold(dump, NAMES=names, LISTS=[dump.instance(array_list, elements, (INT, size))])
    path = dump.write(tmp_path / "zeroed.hprof")
    answer = waste(path)
    assert hidden(answer) == {STRINGS, ARRAYS} | unknown and not answer["saving"]
    assert "unknown  duplicate strings; the contents were removed" in run("waste", path).stdout


def test_android_counts_one_heap_and_nothing_made_up(tmp_path):
    dump = Hprof(id_size=4, ids=range(0x12C00000, 1 << 31, 0x100), version="1.0.3")
    dump.classes.clear()
    header = [("shadow$_klass_", OBJECT), ("shadow$_monitor_", INT)]
    dump.add_class("java.lang.Object", header, super_id=0, class_id=dump.object, instance_size=8)
    string = dump.add_class("java.lang.String", [("count", INT), ("value", OBJECT)])
    for heap, copies in (("Z", 2), ("A", 4)):
        dump.objects.append(b"\xfe" + u4(ord(heap)) + dump.name(heap))
        for _ in range(copies):
            at = dump.new_id()
            dump.instance(string, (INT, 20), at + 16, string, (INT, 0), object_id=at)
            dump.primitives(b"ten a side", object_id=at + 16)
            dump.root(at)
    for name in ("a.a", "a.b"):
        at = dump.new_id()
        dump.add_class(name, statics=[("$classOverhead", OBJECT, at | 1)], class_id=at)
        dump.primitives(bytes(200), object_id=at | 1)
    path = dump.write(tmp_path / "art.hprof")
    for heap, spare in (("app", 3), ("zygote", 1), ("all", 5)):
        assert savings(waste(path, "--heap", heap)) == {
            (STRINGS, "a root of kind jni-global"): (spare, spare * (16 + 16))
        }


def test_a_phd_shows_only_boxes(tmp_path):
    dump = Phd()
    box = dump.add_class("java/lang/Integer", 16)
    cache = dump.array(box, 3, *(dump.instance(box) for _ in range(3)))
    dump.add_class("java/lang/Integer$IntegerCache", 16, cache)
    item = dump.add_class("app/Item", 24)
    items = [dump.instance(item, dump.instance(box), dump.primitives("int", 9)) for _ in range(7)]
    dump.add_class("app/Main", 16, dump.array(item, 7, *items))
    answer = waste(dump.write(tmp_path / "boxes.phd"))
    assert hidden(answer) == {STRINGS, ARRAYS, EMPTY, SPARSE}
    assert savings(answer) == {(BOXES, "app.Item.<field>"): (7, 7 * 16)}


@pytest.mark.threaded
def test_node(tmp_path):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    path = tmp_path / "waste.heapsnapshot"
    subprocess.run(["node", SOURCES.parent / "js/waste.js", path], check=True)
    document = json.loads(path.read_text())
    stride, sizes = len(document["snapshot"]["meta"]["node_fields"]), defaultdict(Counter)
    for name, size in zip(document["nodes"][1::stride], document["nodes"][3::stride]):
        sizes[document["strings"][name]][size] += 1

    def size_of(name):
        return sizes[name].most_common(1)[0][0]

    answer = waste(path, "--threads", 3)
    rows = {key: row for key, row in savings(answer).items() if row[0] > 1000}
    assert all(count in (2999, 3000) for count, _ in rows.values())
    assert {key: saving / count for key, (count, saving) in rows.items()} == {
        (STRINGS, "Order.status"): size_of("awaiting payment"),
        (STRINGS, "variable labels[*]"): size_of("fragile, this way up"),
        (EMPTY, "Order.lines"): size_of("Array"),
        (BOXES, "Order.prices[*]"): size_of("heap number"),
    }
    assert hidden(answer) == {ARRAYS, SPARSE}
    assert "not compared" in answer["kinds"][STRINGS]["note"]


def test_a_slice_wastes_a_long_string_only_if_nothing_else_needs_that(tmp_path):
    snapshot = Snapshot()
    owner = snapshot.node("object", "Owner", 40)
    snapshot.edge(snapshot.root, "shortcut", "1", owner)
    for name, size, slices in [("alone", 9000, 1), ("shared", 9000, 2), ("short", 200, 1)]:
        whole = snapshot.node("string", name * 20, size)
        for _ in range(slices):
            piece = snapshot.node("sliced string", "(sliced string)", 32)
            snapshot.edge(owner, "property", name, piece)
            snapshot.edge(piece, "internal", "parent", whole)
    path = snapshot.write(tmp_path / "slices.heapsnapshot")
    assert savings(waste(path)) == {("sliced_strings", "Owner.alone"): (1, 9000)}
    assert "1 sliced string in Owner.alone" in run("waste", path).stdout


def test_v8_text_proves_equality_only_when_whole(tmp_path):
    snapshot = Snapshot()
    owner = snapshot.node("object", "Owner", 40)
    snapshot.edge(snapshot.root, "shortcut", "1", owner)
    for name, text, sizes in [
        ("whole", "x" * 1023, (1040, 1040)),
        ("cut", "x" * 1024, (1048, 1048)),
        ("cutInPairs", "\U0001F600" * 512, (2072, 2072)),
        ("cutShorter", "y" * 100, (5000, 5000)),
        ("twoWidths", "z" * 40, (56, 96)),
    ]:
        for size in sizes:
            snapshot.edge(owner, "property", name, snapshot.node("string", text, size))
    answer = waste(snapshot.write(tmp_path / "text.heapsnapshot"))
    assert savings(answer) == {(STRINGS, "Owner.whole"): (1, 1040)}
    assert answer["values"][0]["value"] == f'"{"x" * 60}"...'
    assert "in 6 strings" in answer["kinds"][STRINGS]["note"]


def test_every_public_dump(corpus):
    suffixes = (".hprof", ".gz", ".phd", ".heapsnapshot")
    paths = [path for path in corpus.iterdir() if path.suffix in suffixes]
    assert paths and all(waste(path, "--no-cache")["saving"] for path in paths)
