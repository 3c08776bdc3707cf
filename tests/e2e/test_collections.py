"""Java's collections, against what the running program says that they hold (containers/)."""

import functools
import os
import zipfile
from pathlib import Path

import pytest

from holdfast import ask, run
from jvm import usual_jdk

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
    lines = Path(f"{dump}.txt").read_text(encoding="utf-8").splitlines()
    redacted = dump.with_name("redacted.hprof")
    run("redact", dump, "-o", redacted)
    assert len(lines) > 10
    wrong = []
    for line, case, copy in zip(lines, cases(dump), cases(redacted), strict=True):
        name, told, *expected = line.split("|")
        shown = ask("show", dump, case["id"], "--limit", 0)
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
            stretch = ask("show", dump, case["id"], "--from", first, "--limit", 2)["entries"]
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
