"""Secrets made at run time, in every place that each runtime has, are never passed on.

Each secret is a random stem and the name of its place, so one search finds any, and says which. The
programs are in secrets/. Each test first shows that its secrets are in the input."""

import base64
import gzip
import json
import os
import random
import re
import shutil
import string
import struct
import subprocess
from pathlib import Path

import pytest

from arkts_writer import WRITERS, ArkTs
from art_writer import Art
from chromium import snapshot_page
from hfr import Recording
from holdfast import ROOT, ask, run
from hprof_writer import LONG, OBJECT, small_dump
from installed import output_of
from phd_writer import javacore
from running import sanitizer_environment
from test_phd import Shop

SOURCES = Path(__file__).parent / "secrets"
STORED = Path(__file__).parent / "stored"
SEED = int(os.environ.get("HOLDFAST_SEED", 1))
STEM = "".join(random.Random(SEED).choices(string.ascii_lowercase, k=9))
NUMBER = random.Random(SEED).randrange(10**6, 10**7) * 4 * 10**9 + 3_141_592_650
INDEX = NUMBER % (4 * 10**9)
NUMBERS = [*range(NUMBER, NUMBER + 4), INDEX]
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be"]

# What --strings adds to a report's answers. Any other key must be listed in src/web/pruning.c.
WITHHELD_KEYS = {"value", "boxed", "partial", "command", "command_line", "arguments"}
WITHHELD_KEYS |= {"vm", "system", "as_text", "shape"}
# These are listed, but an answer may have no occasion for them once names are hidden.
KEYS_THAT_NEED_NAMES = {"label", "shortened", "references", "field", "static", "repeats"}


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("STEM", STEM)
    monkeypatch.setenv("NUMBER", str(NUMBER))


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def spellings(number):
    packed = [struct.pack(order + kind, number) for order in "<>" for kind in "qd"]
    texts = [form.format(number).encode() for form in ("{}", "{:,}", "{:x}")]
    return [*packed, *texts, varint(number), varint(number + 1), varint(2 * number)]


def layers(path):
    data = path.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    yield data
    for encoded in re.findall(rb"base64,([A-Za-z0-9+/]{16,}=*)", data):
        yield base64.b64decode(encoded)


def found_in(*paths):
    """The places whose secrets are in the files, and the secret numbers."""
    found = set()
    for data in (data for path in paths for data in layers(path)):
        for encoding in ENCODINGS:
            for stem in re.finditer(re.escape(STEM.encode(encoding)), data):
                rest = data[stem.end() : stem.end() + 40].decode(encoding, "replace")
                found.add(re.match("[a-z]*", rest)[0])
        found |= {number for number in NUMBERS if any(form in data for form in spellings(number))}
    return found


def assert_planted(places, numbers, *paths):
    found = found_in(*paths)
    texts = [text for text in found if isinstance(text, str)]
    assert [place for place in places.split() if not any(t.startswith(place) for t in texts)] == []
    assert set(numbers) <= found


def sections_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])["sections"]


def keys_of(answer):
    if isinstance(answer, list):
        return set().union(*map(keys_of, answer))
    if not isinstance(answer, dict):
        return set()
    return set(answer).union(*(keys_of(v) for key, v in answer.items() if key not in WITHHELD_KEYS))


def verdict_of(answer):
    return [(suspect["retained"], len(suspect["path"])) for suspect in answer["suspects"]]


def pass_on(folder, path, formats=("pprof", "folded"), earlier=()):
    """Checks all that can be made of the file. Returns the report's answers, and the copy."""
    out = folder / f"out-{path.name}"
    out.mkdir()
    run("report", *earlier, path, "-o", out / "report.html")
    run("redact", path, "-o", out / "copy")
    for name in formats:
        run("export", path, "--format", *name.split(), "-o", out / name)
    assert {file.name: found for file in out.iterdir() if (found := found_in(file))} == {}

    run("report", *earlier, path, "--strings", "-o", out / "open.html")
    private, whole = sections_of(out / "report.html"), sections_of(out / "open.html")
    assert found_in(out / "open.html")
    assert not any("error" in section for section in private.values())
    assert keys_of(whole) - keys_of(private) - WITHHELD_KEYS - KEYS_THAT_NEED_NAMES == set()
    if "leaks" in private:
        copied = ask("leaks", out / "copy", "--limit", 20)
        assert verdict_of(private["leaks"]) == verdict_of(whole["leaks"]) == verdict_of(copied)
        for key in ("objects", "bytes", "unreachable_bytes", "threads"):
            assert ask("summary", out / "copy")[key] == whole["summary"][key]
    return private, out / "copy"


def assert_named(report, copy, *holders):
    """In the report, in the copy, and in a report of the copy."""
    run("report", copy, "-o", copy.with_name("again.html"))
    again = sections_of(copy.with_name("again.html"))
    for leaks in report["leaks"], ask("leaks", copy), again["leaks"]:
        said = "\n".join(suspect["holder"] for suspect in leaks["suspects"])
        assert [holder for holder in holders if holder not in said] == [], said


IN_V8 = """string left right error key bare instance json shape mail table map weak symbol getter
    pattern group arrow method class tag variable function spelt hot global"""
LEAKS_IN_V8 = "globalThis.cache", "globalThis.server.sessions", "variable pending"
NODES = list(filter(shutil.which, ["node", *os.environ.get("HOLDFAST_NODES", "").split(":")]))


@pytest.mark.parametrize("node", NODES)
def test_node(node, tmp_path):
    path, earlier = tmp_path / "node.heapsnapshot", tmp_path / "earlier.heapsnapshot"
    command = node, "--expose-gc", SOURCES / "planted.js"
    subprocess.run([*command, path], check=True)
    # Classes that only an earlier dump has are in a report too.
    other = os.environ | {"STEM": STEM + "earlier"}
    subprocess.run([*command, earlier], check=True, env=other)
    in_node = " password host path query fragment page inline filename event"
    assert_planted(IN_V8 + in_node, [NUMBER, INDEX], path)
    report, copy = pass_on(tmp_path, path, earlier=[earlier])
    assert_named(report, copy, *LEAKS_IN_V8)
    names = {row["name"] for row in report["classes"]["classes"]}
    assert {"Server", "Store", "{*, spelt}", "(string)", "system / Context"} <= names
    assert "https://*/app.js" in json.loads(copy.read_text())["strings"]


def test_chromium(tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    source = json.dumps((SOURCES / "planted.js").read_text())
    page = f"""globalThis.STEM = String.fromCharCode(...{list(STEM.encode())});
        globalThis.NUMBER = {NUMBER // 7} * 7 + {NUMBER % 7};
        new Promise((onload) => document.head.append(Object.assign(
            document.createElement('script'),
            {{onload, src: URL.createObjectURL(new Blob([{source}]))}})))"""
    path = snapshot_page(shutil.which("chromium"), page, tmp_path)
    assert_planted(IN_V8 + " id link element", [NUMBER, INDEX], path)
    report, copy = pass_on(tmp_path, path)
    assert_named(report, copy, *LEAKS_IN_V8)
    assert {"Detached <a>", "Server"} <= {row["name"] for row in report["classes"]["classes"]}


TIMELINES = "chrome", "pprof --measure time", "folded --measure time"


def test_python(python, tmp_path):
    heap, events = tmp_path / "heap.hfr", tmp_path / "events.hfr"
    options = "--trace __main__.echo --trace __main__.fail --trace __main__.wait"
    options += " --events all"
    python.record(events, options, SOURCES / "planted.py", heap, STEM + "argument")
    places = """attribute static global class slot module function variable constant string bytes
        key tuple column keyword thread local argument"""
    assert_planted(places, [NUMBER, NUMBER + 1, NUMBER + 3], heap)
    assert_planted("argument thread", [NUMBER + 2], events)
    report, copy = pass_on(tmp_path, heap)
    assert_named(report, copy, "global `CACHE` of module __main__", "global `STORE.sessions`")
    names = {row["name"] for row in report["classes"]["classes"]}
    assert {"__main__.Store", "__main__.*", "threading.Thread", "dict", "_thread.lock"} <= names
    assert "this dump is redacted" in run("show", copy, "STORE").stderr
    report, copy = pass_on(tmp_path, events, TIMELINES)
    assert ask("trace", copy)["methods"] == ask("trace", events)["methods"] != []


def test_lua(installation, tmp_path):
    lua = installation.build(ROOT / "examples/lua") / "lua-holdfast"
    path = tmp_path / "lua.hfr"
    output_of(lua, "planted.lua", path, cwd=SOURCES)
    assert_planted("global string field key chunk", [NUMBER], path)
    report, copy = pass_on(tmp_path, path)
    assert_named(report, copy, "upvalue `sessions` of function (planted.lua:")
    sessions = ask("show", copy, report["leaks"]["suspects"][0]["id"], "--limit", 3)
    assert [field["index"] for field in sessions["fields"]] == [1, 2, 3]


def test_ruby(tmp_path):
    if not shutil.which("ruby"):
        pytest.skip("Ruby is not installed")
    path = tmp_path / "ruby.json"
    subprocess.run(["ruby", SOURCES / "planted.rb", path], check=True)
    places = "string key symbol constant global file error pattern member thread"
    assert_planted(places, [NUMBER], path)
    report, copy = pass_on(tmp_path, path)
    assert_named(report, copy, "Hash")


def test_jvm(java, tmp_path):
    dump, events = tmp_path / "jvm.hprof", tmp_path / "events.hfr"
    java.jdk.compile(tmp_path, "-g", SOURCES / "Hidden.java")
    program = [*sanitizer_environment(), java.jdk.home / "bin/java", "-Xmx96m", "-cp", tmp_path]
    program += ["Hidden", STEM + "argument"]
    options = "--trace Hidden.* --events all --watch Hidden.token --watch Hidden.card".split()
    run("record", *options, "-o", events, "--", *program, input=b"")
    assert_planted("argument thread watched", [NUMBER + 2], events)
    report, copy = pass_on(tmp_path, events, TIMELINES)
    assert {"Hidden.token", "Hidden.card"} <= {row["field"] for row in report["trace"]["watched"]}
    assert ask("trace", copy)["methods"] == ask("trace", events)["methods"] != []

    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as jvm:
        assert jvm.stdout.readline() == b"ready\n"
        run("snapshot", jvm.pid, "-o", dump)
    assert_planted("local watched copied key thread argument", NUMBERS[:3], dump)
    report, copy = pass_on(tmp_path, dump)
    assert_named(report, copy, "Hidden.CACHE", "`held`")
    assert ask("redact", dump, "-o", tmp_path / "copy")["companion"] == f"{tmp_path}/copy.hfr"
    assert "Finalizer" in run("threads", copy, "--limit", 0).stdout


@pytest.mark.parametrize("version", [5, 7, 12])
def test_art(tmp_path, version):
    heap = Art(version)
    heap.define("com.shop.Card", {"number": LONG, "holder": OBJECT})
    card = heap.new("com.shop.Card", number=NUMBER, holder=heap.string(STEM + "string"))
    held = heap.list([card, heap.primitives(f"{STEM}bytes".encode() * 200_000)])
    heap.thread(STEM + "thread", [held, heap.string(STEM + "local")])
    path = heap.write(tmp_path / "art.hprof")
    assert_planted("string bytes thread local", [NUMBER], path)
    report, _ = pass_on(tmp_path, path)
    assert report["leaks"]["suspects"]


@pytest.mark.parametrize("writer", WRITERS)
def test_arkts(tmp_path, writer):
    heap = ArkTs(writer)

    def load(size=2 << 20):
        return heap.object("Session", size)

    keys = [*(f"{STEM}key{i}" for i in range(40)), INDEX, str(NUMBER)]
    sessions = heap.map((key, load(200_000)) for key in keys)
    heap.module("entry/Shop", [("sessions", ["sessions"], sessions)])
    heap.set_global(STEM + "global", load())
    places = {STEM + "property": load(), "members": heap.set([STEM + "member"])}
    heap.set_global("places", heap.object("Places", **places))
    path = heap.write(tmp_path / "ark.heapsnapshot")
    assert_planted("key global property member", [NUMBER], path)
    report, copy = pass_on(tmp_path, path)
    assert_named(report, copy, "sessions")
    assert any("Session" in row["name"] for row in report["classes"]["classes"])


def test_phd(tmp_path):
    shop = Shop()
    path = shop.write(tmp_path / "heapdump.20240101.120000.42.0001.phd")
    path.write_bytes(path.read_bytes() + f"{STEM}tail".encode())
    core = tmp_path / "javacore.20240101.120000.42.0002.txt"
    more = f"1CICMDLINE java -Dkey={STEM}argument Shop {NUMBER}\n2CIENVVAR KEY={STEM}variable\n"
    parked = javacore([], [], unmounted=[(f'"{STEM}parked', 0, ["at a/B.c(B.java:1)"], "Virtual")])
    core.write_bytes(more.encode() + shop.javacore(STEM + "thread") + parked)
    assert_planted("tail argument variable thread parked", [NUMBER], path, core)
    report, copy = pass_on(tmp_path, path)
    assert "shop.Shop.serve (Shop.java:12)" in run("threads", copy).stdout


@pytest.mark.parametrize("name", ["csv", "heapsnapshot"])
def test_full_copies_say_so(tmp_path, name):
    path = small_dump().write(tmp_path / "small.hprof")
    done = run("export", path, "--format", name, "-o", tmp_path / "out")
    assert "is a full copy, with the program's data" in done.stderr


@pytest.mark.parametrize("name", ["jvm", "lua", "python", "roots", "trace"])
def test_a_redacted_recording_has_the_same_events(tmp_path, name):
    path, copy = STORED / f"version-1-{name}.hfr.gz", tmp_path / "copy.hfr"
    run("redact", path, "-o", copy)
    run("report", path, "-o", tmp_path / "before.html")
    run("report", copy, "-o", tmp_path / "after.html")
    before, after = (sections_of(tmp_path / f"{page}.html") for page in ("before", "after"))
    for sections in before, after:
        sections["summary"] = sections["summary"]["recording"]
    events = ["summary", "refs", "counts", "allocs", "trace", "roots"]
    assert list(map(after.get, events)) == list(map(before.get, events))
    assert Recording(copy).command == []
