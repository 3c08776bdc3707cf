"""Maps by key, values, a JVM's settings, class loaders and who adds, on programs that are known."""

import re
import shlex
import struct

import pytest

from holdfast import ask, refusal, run
from hprof_writer import BYTE, OBJECT, Hprof
from running import Attached, line_of
from tracing import SOURCES, record


def rows_of(path, query):
    return [tuple(row.values()) for row in ask("sql", path, query)["rows"]]


def test_a_map_is_followed_by_any_key(java):
    dump = java.dump("Incident")
    values = {"42": "string", "7": "long", "DAYS": "constant", "null": "null"}
    for key, value in (values | {"a.b [c]": "punctuation"}).items():
        assert ask("show", dump, f'Incident.mixed["{key}"]')["value"] == f"by {value}"
    assert ask("show", dump, 'Incident.mixed["size"]')["value"] == "not the field"
    assert ask("show", dump, "Incident.mixed.size")["value"] == 7
    number = ask("show", dump, "Incident.mixed")["entries"][0]["key"]["id"]
    assert ask("show", dump, f"Incident.mixed[{number}]")["value"] == "by number"
    assert ask("show", dump, 'Incident.views["fixed"]["k2"]')["length"] == 14_000
    assert ask("show", dump, 'Incident.online["user1999"].history[0]')["value"] == "/page/1999"
    assert 'has no key "user"' in refusal("show", dump, 'Incident.online["user"]')


def test_entries_by_size_and_in_sql(one_java):
    dump = one_java.dump("Incident")
    by_size = sorted((f"k{n}" for n in range(30)), key=lambda key: -(int(key[1:]) * 7 % 30))
    shown = ask("show", dump, "Incident.sized", "--sort=retained", "--from=2", "--limit=5")
    assert [row["key"]["value"] for row in shown["entries"]] == by_size[2:7]
    query = "SELECT key_text FROM entries(field('Incident', 'sized')) ORDER BY value_retained DESC"
    assert rows_of(dump, query) == [(key,) for key in by_size]
    query = "SELECT position, text(value) FROM entries(field('Incident', 'many'))"
    assert rows_of(dump, query) == [(n, f"qz-row-{n}") for n in range(5000)]
    query = "SELECT value, size(collection) FROM entries(field('Incident', 'numbers'))"
    assert rows_of(dump, query) == [(1, 3), (-2, 3), (0x01020304, 3)]
    query = """SELECT v.key_text, size(v.value), (SELECT count(*) FROM entries(v.value))
               FROM entries(field('Incident', 'views')) v"""
    sizes = dict(sublist=3, keys=7, values=30, head=3, fixed=30)
    assert sorted(rows_of(dump, query)) == sorted((name, n, n) for name, n in sizes.items())
    query = "SELECT size(field('Incident', 'direct')), (SELECT count(*) FROM entries(NULL))"
    assert rows_of(dump, query) == [(None, 0)]
    assert "needs a collection" in refusal("sql", dump, "SELECT * FROM entries")


def test_keys_in_node_and_python(node_snapshot, one_python, tmp_path):
    path = node_snapshot("investigation")
    assert ask("show", path, 'online["user7"]')["id"] == ask("show", path, "members[7]")["id"]
    online = ask("show", path, "online")["id"]
    assert rows_of(path, f"SELECT size('{online}'), count(key_text) FROM entries('{online}')") == [
        (1000, 1000)
    ]
    path = tmp_path / "incident.hfr"
    one_python.record(tmp_path / "run.hfr", "", "incident.py", path)
    assert ask("show", path, 'by_number["9"]')["value"] == "3" * 9
    largest = ask("show", path, "members", "--sort=retained", "--limit=1")["entries"]
    assert [row["id"] for row in largest] == [ask("show", path, 'online["user499"]')["id"]]
    numbers = ask("show", path, "by_number")["id"]
    assert rows_of(path, f"SELECT key_text, text(value) FROM entries('{numbers}')") == [
        (str(3 * n), str(n) * 9) for n in range(10)
    ]


def test_an_ndarray_has_its_shape(one_python, tmp_path):
    one_python.require("numpy")
    path = tmp_path / "incident.hfr"
    one_python.record(tmp_path / "run.hfr", "", "incident.py", path, "numpy")
    assert [row["shape"] for row in ask("show", path, "arrays")["fields"]] == [[30, 4, 2], [2, 6]]
    assert "of shape 30 x 4 x 2" in run("show", path, 'arrays["grid"]').stdout


def test_bytes_are_text_or_a_hex_dump(one_java):
    dump = one_java.dump("Incident")
    binary = bytes(n * 37 % 256 for n in range(70))
    data = ask("show", dump, 'Incident.texts["binary"]', "--from=3")["data"]
    assert data["hex"] == binary[3:].hex()
    assert ask("show", dump, 'Incident.texts["utf8"]')["data"]["text"] == "naïve\nZQ-needle"
    assert ask("show", dump, 'Incident.texts["utf8"]', "--limit=3")["data"]["text"] == "na"
    data = ask("show", dump, 'Incident.texts["stream"].buf')["data"]
    assert (data["text"], data["zeros"]) == ("GET /ZQ-needle", 18)


def raw(path, what, folder):
    run("show", path, what, "--raw", "-o", folder / "raw", "--overwrite")
    assert (folder / "raw").stat().st_mode & 0o077 == 0
    return (folder / "raw").read_bytes()


def test_a_string_or_an_array_is_written_whole(one_java, tmp_path):
    dump = one_java.dump("Incident")
    assert raw(dump, "Incident.numbers", tmp_path) == struct.pack(">3i", 1, -2, 0x01020304)
    assert raw(dump, 'Incident.texts["builder"]', tmp_path) == b"built ZQ-needle"
    buffer = (bytes(131_070) + b"ZQ-needle").ljust(300_000, b"\0")
    assert raw(dump, 'Incident.texts["buffer"].hb', tmp_path) == buffer
    complaint = refusal("show", dump, "Incident.many", "--raw", "-o", tmp_path / "x")
    assert "no string or array" in complaint and not (tmp_path / "x").exists()


@pytest.mark.parametrize("text", ["", "\0é\0\0", "a\0" * 9 + "b" + "😀" * 300_000], ids=len)
def test_a_written_string_keeps_its_nuls_and_pairs(text, tmp_path):
    dump, wide = Hprof(), "😀" in text
    string = dump.add_class("java/lang/String", [("value", OBJECT), ("coder", BYTE)])
    array = dump.primitives(text.encode("utf-16-le" if wide else "latin-1"))
    dump.root(made := dump.instance(string, array, (BYTE, wide)))
    assert raw(dump.write(tmp_path / "a.hprof"), hex(made), tmp_path) == text.encode()


FLAGS = "-XX:MaxMetaspaceSize=200m -XX:MaxDirectMemorySize=40m -Dpassword=ZQsesame"


def test_summary_has_the_jvms_settings_and_a_report_has_none(java, tmp_path):
    dump = java.dump("Incident", flags=FLAGS)
    settings = ask("summary", dump)["settings"]
    assert settings["arguments"][0] == "-Xmx96m" and settings["arguments"][-3:] == FLAGS.split()
    limits = [settings[f"{kind}_limit"] >> 20 for kind in ("heap", "direct", "metaspace")]
    assert limits == [96, 40, 200] and settings["command"] == f"Incident {dump}"
    assert "OpenJDK" in settings["vm"] and settings["processors"] >= 1
    run("report", dump, "-o", tmp_path / "report.html")
    assert "ZQ" + "sesame" not in (tmp_path / "report.html").read_text()
    run("redact", dump, "-o", tmp_path / "clean.hprof")
    assert "sesame" not in run("summary", tmp_path / "clean.hprof", "--json").stdout


def test_a_snapshot_has_the_command_line_and_what_is_shared_has_not(one_traced, start, tmp_path):
    jvm = start(one_traced.command("-Dpassword=ZQsesame", "Adding"))
    run("snapshot", jvm.pid, "-o", dump := tmp_path / "app.hprof")
    assert re.search("^Command .* -Dpassword=ZQsesame", run("summary", dump).stdout, re.M)
    run("report", dump, "-o", tmp_path / "report.html")
    run("redact", dump, "-o", tmp_path / "clean.hprof")
    for name in ("report.html", "clean.hprof", "clean.hprof.hfr"):
        assert b"sesame" not in (tmp_path / name).read_bytes()


def test_a_javacore_has_the_command_line_and_its_copy_has_not(corpus, tmp_path):
    dump = corpus / "heapdump.20100112.141124.11580.0002.phd"
    summary = ask("summary", dump)
    assert "-Xmx16m" in summary["command_line"] and summary["runtime"].startswith("J2RE 6.0")
    run("redact", dump, "-o", tmp_path / "clean.phd")
    assert ask("summary", tmp_path / "clean.phd")["runtime"] == summary["runtime"]
    assert not any(b"Xmx16m" in path.read_bytes() for path in tmp_path.glob("clean*"))
    assert ask("why", dump, "java.lang.Math")["class_objects"][0]["boot"]


def test_loaders_with_their_duplicates_parents_and_pins(java):
    dump = java.dump("Incident")
    answer = ask("loaders", dump)
    group = answer["loaders"][0]  # for its duplicates, though the boot loader has more classes
    assert group["class"] == "java.net.URLClassLoader"
    assert (group["count"], group["stopped"], group["instances"]) == (3, 2, 3)
    assert group["classes"] == group["duplicates"] == 3 * len(answer["duplicates"])
    assert {"name": "Incident$Plugin", "count": 3} in answer["duplicates"]
    assert group["parents"] == [{"class": "(boot loader)", "count": 3}]
    (pin,) = group["pins"]
    assert (pin["holder"], pin["count"], pin["class"]) == (
        "static Incident.plugins[*]",
        3,
        "Incident$Plugin",
    )
    members = ask("loaders", dump, "java.net.URLClassLoader")["members"]
    assert sum(row["retained"] for row in members) == group["retained"] > 300_000
    defined = "SELECT count(*) FROM classes WHERE id NOT NULL AND name NOT LIKE '%]'"
    assert rows_of(dump, defined) == [(answer["classes"],)]
    assert sum(row["instances"] for row in answer["loaders"]) == ask("summary", dump)["objects"]


def test_why_a_class_with_no_instances_lives(one_java):
    dump = one_java.dump("Incident")
    (own,) = ask("why", dump, "Incident$Settings")["class_objects"]
    assert own["loader"]["class"].endswith("AppClassLoader") and own["pin"]["strong"]
    assert ask("why", dump, "java.lang.Math")["class_objects"][0]["boot"]


def uses_of(answer):
    return {(row["function"], row.get("use")): row["count"] for row in answer["watched"]}


ADDS = {
    ("Adding.put", "add"): 3,
    ("Adding.compute", "add"): 1,
    ("Adding.getCache", "possible add"): 1,
}


def test_the_verdict_suggests_one_command_that_names_who_adds(traced, start, tmp_path):
    jvm = start(traced.command("Adding"))
    verdict = run("leaks", jvm.pid).stdout
    words = shlex.split(re.search("^Who adds to it: holdfast (.*)$", verdict, re.M)[1])
    assert words == f"record --watch Adding.CACHE -p {jvm.pid} --for 30s -o adds.hfr".split()
    recorder = Attached(jvm, tmp_path / "adds.hfr", *words[1:3])
    jvm.do("round")
    text, _ = recorder.stop()
    line = line_of("CACHE.put(", SOURCES / "Adding.java")
    assert f"3 adds by Adding.put (Adding.java:{line})" in text and "putThroughGetter" in text
    assert uses_of(ask("trace", tmp_path / "adds.hfr")) == ADDS


def test_a_watch_tells_adding_from_looking(one_traced, tmp_path):
    path = tmp_path / "adds.hfr"
    command = ["sh", "-c", "echo | " + shlex.join(map(str, one_traced.command("Adding")))]
    record(path, command, "--watch", "Adding.log,Adding.total")
    written = {("Adding.<init>", None): 1, ("Adding.<clinit>", None): 1}
    assert uses_of(ask("trace", path)) == written | {("Adding.logSize", "add"): 1}
