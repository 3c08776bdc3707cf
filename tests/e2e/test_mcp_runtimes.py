"""On each runtime, `holdfast mcp` leads to the guilty field, and gives away no planted secret."""

import json
import shutil
import subprocess

import pytest

from arkts_writer import WRITERS, ArkTs
from art_writer import Art
from assistant import REVISIONS, Client, Server
from holdfast import ROOT, run
from hprof_writer import OBJECT
from installed import output_of
from running import sanitizer_environment
from test_secrets import SOURCES, STEM, found_in, secrets  # noqa: F401

QUERIES = [
    "SELECT DISTINCT label(id) FROM objects",
    "SELECT DISTINCT name FROM classes",
    "SELECT DISTINCT field FROM refs",
    "SELECT DISTINCT element FROM refs",
    "SELECT DISTINCT thread_name || ' ' || class || method || file FROM frames",
    "SELECT DISTINCT thread_name FROM frames",
    "SELECT DISTINCT text(id, 80) FROM objects",
    "SELECT DISTINCT field(id, 'value') FROM objects",
    "SELECT DISTINCT field(id, 0) FROM objects",
    "SELECT DISTINCT e.key FROM objects o, entries(o.id) e",
    "SELECT DISTINCT e.value FROM objects o, entries(o.id) e",
    "SELECT DISTINCT e.key_text FROM objects o, entries(o.id) e",
]


def everything_said(server, file, suspects):
    for tool in "summary leaks classes top holders loaders threads waste".split():
        yield server.call(tool, file=file)
    yield server.call("diff", file=file, earlier=[file])
    yield server.call("find", file=file, text=STEM[:-1])
    # A reply could not hold every row, so the query picks out any secrets.
    for query in QUERIES:
        has_secret = f"v LIKE '%{STEM[:-1]}%' OR typeof(v) = 'integer' AND v > 1e9"
        sql = f"WITH q(v) AS ({query}) SELECT v FROM q WHERE {has_secret}"
        yield (result := server.call("sql", file=file, query=sql, limit=200))
        assert not result["isError"] or "hidden here" in result["structuredContent"]["error"]
    for id in suspects:
        yield from (server.call(tool, file=file, object=id) for tool in ("show", "why", "top"))
        yield server.call("frees", file=file, what=[id])
        yield server.call("show", file=file, object=f"{id}.{STEM[:-1]}X")


def check(path, *guilty):
    with Client(REVISIONS[1], path.parent) as client:
        content = client.content("leaks", file=path.name)
        suspects = content["answer"]["suspects"]
        assert [g for g in guilty if not any(g in s["holder"] for s in suspects)] == []
        for _ in range(2):
            content = client.content(content["next"]["name"], **content["next"]["arguments"])
        assert content["answer"]
    # The objects that hold secrets, and what holds those.
    with Server(path.parent, "--strings") as server:
        query = f"""WITH s AS MATERIALIZED (SELECT id FROM objects
            WHERE text(id, 80) || '' LIKE '%{STEM}%' OR label(id) LIKE '%{STEM}%' LIMIT 12)
            SELECT id FROM s UNION SELECT dominator FROM objects WHERE id IN s
            UNION SELECT * FROM
            (SELECT DISTINCT source FROM refs WHERE field LIKE '%{STEM}%' LIMIT 12)"""
        rows = server.content("sql", file=path.name, query=query, limit=40)["answer"]["rows"]
    ids = [row["id"] for row in rows + suspects if row["id"]]
    for options in [], ["--strings"]:
        with Server(path.parent, *options) as server:
            said = path.with_name("said.json")
            said.write_text("\n".join(map(json.dumps, everything_said(server, path.name, ids))))
        assert bool(found := found_in(said)) == bool(options), found


def test_jvm(one_java, tmp_path):
    one_java.jdk.compile(tmp_path, "-g", SOURCES / "Hidden.java")
    program = [*sanitizer_environment(), one_java.jdk.home / "bin/java", "-Xmx96m", "-cp", tmp_path]
    program += ["Hidden", STEM + "argument"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as jvm:
        assert jvm.stdout.readline() == b"ready\n"
        run("snapshot", jvm.pid, "-o", tmp_path / "jvm.hprof")
    check(tmp_path / "jvm.hprof", "Hidden.CACHE")


def test_node(tmp_path):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    path = tmp_path / "node.heapsnapshot"
    subprocess.run(["node", "--expose-gc", SOURCES / "planted.js", path], check=True)
    check(path, "globalThis.server.sessions")


def test_python(one_python, tmp_path):
    heap = tmp_path / "heap.hfr"
    program = SOURCES / "planted.py", heap, STEM + "argument"
    one_python.record(tmp_path / "events.hfr", "--trace __main__.echo", *program)
    check(heap, "global `STORE.sessions`")
    for options in [], ["--strings"]:
        with Server(tmp_path, *options) as server:
            answers = [server.content(tool, file="events.hfr") for tool in ("summary", "trace")]
        (said := tmp_path / "said.json").write_text(json.dumps(answers))
        assert bool(found_in(said)) == bool(options)


def test_lua(installation, tmp_path):
    lua = installation.build(ROOT / "examples/lua") / "lua-holdfast"
    output_of(lua, "planted.lua", tmp_path / "lua.hfr", cwd=SOURCES)
    check(tmp_path / "lua.hfr", "upvalue `sessions`")


def test_ruby(tmp_path):
    if not shutil.which("ruby"):
        pytest.skip("Ruby is not installed")
    subprocess.run(["ruby", SOURCES / "planted.rb", tmp_path / "ruby.json"], check=True)
    check(tmp_path / "ruby.json", "Hash")


def test_art(tmp_path):
    heap = Art(12)
    heap.define("com.shop.Cart", {"items": OBJECT})
    items = heap.list([heap.string(STEM + "string"), heap.primitives(b"x" * (3 << 20))])
    heap.thread(STEM + "thread", [heap.new("com.shop.Cart", items=items)])
    check(heap.write(tmp_path / "art.hprof"), "items")


def test_arkts(tmp_path):
    heap = ArkTs(list(WRITERS)[0])
    sessions = heap.map((f"{STEM}key{i}", heap.object("Session", 200_000)) for i in range(40))
    heap.module("entry/Shop", [("sessions", ["sessions"], sessions)])
    check(heap.write(tmp_path / "ark.heapsnapshot"), "sessions")
