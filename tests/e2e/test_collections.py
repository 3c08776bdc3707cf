"""Java's collections, against what the running program says that they hold (containers/)."""

import functools
import os
import re
import zipfile
from pathlib import Path

import pytest

from holdfast import ask, run
from hprof_writer import OBJECT, Hprof
from jvm import usual_jdk
from serving import Served

SOURCES = Path(__file__).parent / "containers"
DEBIAN = Path("/usr/share/java")


def jars(name):
    """Debian's, and those in HOLDFAST_JARS: a list of files, as in PATH."""
    others = [Path(jar) for jar in os.environ.get("HOLDFAST_JARS", "").split(":")]
    return [jar for jar in (DEBIAN / name, *others) if jar.name == name and jar.exists()]


LIBRARIES = [
    (program, jar)
    for program, name in [
        ("Guava", "guava.jar"),
        ("Caffeines", "caffeine.jar"),
        ("Clojure", "clojure.jar"),
        ("Fastutil", "fastutil.jar"),
        ("Kotlin", "kotlin-stdlib.jar"),
        ("Scala", "scala-library.jar"),
    ]
    for jar in jars(name) or [DEBIAN / name]
]

# Of the same length, so that a class file stays valid.
SHADES = {
    "Guava": ("com/google/common", "org/acme/shadowed"),
    "Caffeines": ("com/github/benmanes/caffeine", "org/acme/thirdparty/shadowed"),
}


def shade(files, folder, old, new):
    for name, data in files:
        for separator in "/.":
            data = data.replace(*(text.replace("/", separator).encode() for text in (old, new)))
        path = folder / name.replace(old, new)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


@pytest.fixture(scope="module")
def dump_of(tmp_path_factory):
    @functools.cache
    def make(program, jar=None, jdk=usual_jdk(), shaded=False):
        if jar and not jar.exists():
            pytest.skip(f"{jar.name} is not installed")
        folder = tmp_path_factory.mktemp(program)
        classpath = f"{folder}:{jar}" if jar else folder
        sources = SOURCES / "Cases.java", SOURCES / f"{program}.java"
        jdk.compile(folder, "-proc:none", *sources, classpath=classpath)
        if shaded:
            with zipfile.ZipFile(jar) as archive:
                files = [(n, archive.read(n)) for n in archive.namelist() if n.endswith(".class")]
            files += [(path.name, path.read_bytes()) for path in folder.glob("*.class")]
            shade(files, folder, *SHADES[program])
            classpath = f"{folder}:{jar}"
        jdk.run("-XX:TieredStopAtLevel=1", "-cp", classpath, program, folder / "dump.hprof")
        return folder / "dump.hprof"

    return make


def spell(row):
    value = row.get("value", row.get("class"))
    keys = ",".join(spell(row[key]) for key in ("key", "column") if key in row)
    return keys + "=" * bool(keys) + ("null" if value is None else str(value))


def cases(dump):
    return ask("show", dump, "Cases.all", "--limit", 0)["entries"]


def check(dump):
    """One server answers for all the cases, since a process for each takes minutes under ASan."""
    with Served(dump) as served:
        check_cases(dump, served)


def check_cases(dump, served):
    lines = Path(f"{dump}.txt").read_text(encoding="utf-8").splitlines()
    redacted = dump.with_name("redacted.hprof")
    run("redact", dump, "-o", redacted)
    assert len(lines) > 10
    wrong = []
    for line, case, copy in zip(lines, cases(dump), cases(redacted), strict=True):
        name, told, *expected = line.split("|")
        shown = served.ask("show", arg=case["id"], limit=10_000)
        if told == "NOTHING":
            assert "entries" not in shown and "entry_count" not in shown | case | copy, name
            continue
        found = [spell(row) for row in shown.get("entries", [])]
        order = list if told == "IN_ORDER" else sorted
        # The first count is the collection's own, and the second that of the walk.
        counts = case.get("entry_count"), shown.get("entry_count")
        if order(found) != order(expected) or counts != (len(expected),) * 2:
            wrong.append((name, case["class"], counts, len(expected), found[:3], expected[:3]))
        elif copy.get("entry_count", len(expected)) != len(expected):
            wrong.append((name, "redacted", copy["entry_count"], len(expected)))
        elif len(found) > 3:
            first = len(found) * 2 // 3
            stretch = served.ask("show", arg=case["id"], limit=2, **{"from": first})["entries"]
            assert [spell(row) for row in stretch] == found[first:][:2], name
    assert not wrong, "\n".join(map(str, wrong))


def test_views_have_their_own_entries(dump_of, java):
    check(dump_of("Jdk", jdk=java.jdk))


@pytest.mark.parametrize("program, jar", LIBRARIES, ids=[program for program, _ in LIBRARIES])
def test_libraries(dump_of, program, jar):
    check(dump_of(program, jar))


@pytest.mark.parametrize("program, jar", [("Guava", "guava.jar"), ("Caffeines", "caffeine.jar")])
def test_shaded_libraries(dump_of, program, jar):
    dump = dump_of(program, DEBIAN / jar, shaded=True)
    assert cases(dump)[0]["class"].startswith("org.acme.")
    check(dump)


@pytest.mark.parametrize("program, jar", LIBRARIES, ids=[program for program, _ in LIBRARIES])
def test_holders_shows_no_insides(dump_of, program, jar):
    """Below a collection come its elements, however many segments and nodes lie between."""
    dump = dump_of(program, jar)
    pending = ask("holders", dump, "--limit", 0)["holders"]
    below_cases = []
    while pending:
        row = pending.pop()
        (below_cases if row.get("via") == "static all" else pending).extend(row.get("children", []))
    assert below_cases
    held = [row for case in below_cases for row in case.get("children", []) if row["count"]]
    insides = r"Segment|Node|HashMap1|HashTrie|AtomicReferenceArray|ValueReference|cache\.[PF][SWD]"
    elements = {row["class"] for row in held if row.get("via") == "[*]"}
    assert not [name for name in elements if re.search(insides, name)]


def test_arrays_of_numbers_have_spare_capacity(dump_of):
    dump = dump_of("Fastutil", DEBIAN / "fastutil.jar")
    saved = {row["holder"]: row["saving"] for row in ask("waste", dump, "--limit", 0)["waste"]}
    names = "roomy.a", "roomyMap.key"
    lengths = {name: ask("show", dump, f"Fastutil.{name}")["length"] for name in names}
    # With one entry, a list needs one slot, and a map two and that for the key 0.
    assert saved["static Fastutil.roomy"] == pytest.approx(4 * (lengths["roomy.a"] - 1), abs=8)
    assert saved["static Fastutil.roomyMap"] == pytest.approx(
        (8 + 4) * (lengths["roomyMap.key"] - 3), abs=16
    )


@pytest.mark.parametrize(
    "name",
    [
        "android-leak_service_binder.hprof",
        "sun_jdk5_64bit.hprof",
        "sun_jdk6_32bit.hprof",
        "oracle_jdk7_21_hprofagent.hprof",
        "oracle_jdk8_05_x64.hprof",
    ],
)
def test_older_collections_have_as_many_entries_as_they_count(corpus, name):
    options = ["--heap", "all"] * name.startswith("android")
    query = """SELECT id, class FROM objects WHERE class NOT GLOB '*]' AND
        (class GLOB 'java.util.*' OR class GLOB 'android.util.*')
        GROUP BY class HAVING max(retained)"""
    counted = set()
    with Served(corpus / name, *options) as served:
        for row in served.ask("sql", arg=query, limit=10_000)["rows"]:
            own = served.ask("show", arg=row["id"], list="fields").get("entry_count")
            walked = served.ask("show", arg=row["id"], limit=10_000).get("entries")
            if walked is not None:
                assert own == len(walked), row
                counted.add(row["class"].removeprefix("java.util."))
    assert {"ArrayList", "HashMap", "HashSet", "Properties"} <= counted
    assert not options or {"android.util.ArrayMap", "android.util.SparseArray"} <= counted


def queue_of(length, ring=False):
    dump = Hprof()
    name = "java/util/concurrent/ConcurrentLinkedQueue"
    link = dump.add_class(f"{name}$Node", [("item", OBJECT), ("next", OBJECT)])
    item = dump.instance(dump.add_class("Task"))
    ids = [dump.new_id() for _ in range(length)]
    for own, following in zip(ids, [*ids[1:], ids[0] * ring]):
        dump.instance(link, item, following, object_id=own)
    queue = dump.instance(dump.add_class(name, [("head", OBJECT)]), ids[0])
    dump.add_class("Shop", statics=[("TASKS", OBJECT, queue)])
    return dump


def test_a_long_queue_is_counted_and_a_ring_is_not(tmp_path):
    """It has more links than would be read from the file to count them."""
    long, ring = queue_of(300_000).write(tmp_path / "a"), queue_of(9, True).write(tmp_path / "b")
    assert ask("show", long, "Shop")["fields"][-1]["entry_count"] == 300_000
    assert "entry_count" not in ask("show", ring, "Shop.TASKS")


def test_an_applications_class_may_have_a_librarys_name(tmp_path):
    dump = Hprof()
    items = dump.array(dump.add_class("[Ljava/lang/Object;"), [])
    cache = dump.instance(dump.add_class("shop/cache/LocalCache", [("segments", OBJECT)]), items)
    dump.add_class("Shop", statics=[("CACHE", OBJECT, cache)])
    assert "entry_count" not in ask("show", dump.write(tmp_path / "dump"), "Shop.CACHE")
