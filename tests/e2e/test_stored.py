"""Recordings as releases wrote them. Never make these files again: add others beside them."""

from pathlib import Path

import pytest

from holdfast import ask, classes

STORED = Path(__file__).parent / "stored"


def test_version_1_snapshot():
    path = STORED / "version-1-lua.hfr.gz"
    assert (ask("summary", path)["objects"], classes(path)["Session"]["count"]) == (233, 50)
    assert "upvalue `sessions`" in str(ask("leaks", path, "--threshold", "10%")["suspects"])


def test_version_1_ledger_and_allocations():
    path = STORED / "version-1-jvm.hfr.gz"
    refs, allocs = ask("refs", path), ask("allocs", path)
    assert [(site["outstanding"], site["class"]) for site in refs["sites"]] == [(5, "Live$Job")]
    assert ([error["kind"] for error in refs["errors"]], refs["events"]) == (["double-delete"], 62)
    assert (allocs["samples"], allocs["live_bytes"]) == (384, 2631735)
    assert allocs["sites"][0]["function"] == "Live.remember"


def test_version_1_trace():
    path = STORED / "version-1-trace.hfr.gz"
    trace = ask("trace", path)
    counts = {row["name"]: (row["calls"], row["unwinds"]) for row in trace["methods"]}
    assert (counts["Service$Work.leaf"], counts["Service$Listing.<init>"]) == ((100, 0), (3, 1))
    assert (trace["events"], trace["methods"][0]["self_ns"]) == (511, 100421611)
    assert "first" in [row["last"]["value"].get("value") for row in trace["watched"]]
    assert [(row["taken"], row["not_taken"]) for row in trace["branches"]] == [(1, 3), (3, 0)]


def test_version_1_python():
    refs = ask("refs", STORED / "version-1-python.hfr.gz")
    assert [site["outstanding"] for site in refs["sites"]] == [3]
    assert (refs["unexplained"], refs["method"], refs["watched"]) == (3, "watchpoints", 1)


def test_version_1_roots():
    roots = ask("roots", STORED / "version-1-roots.hfr.gz")
    assert [row["number"] for row in roots["collections"]] == [33, 32]
    (invalid,) = roots["invalid"]
    assert [invalid[key] for key in ("collection", "function", "line")] == [2, "Main.use", 16]
    (moved,) = roots["collections"][0]["threads"][0]["frames"][-4]["registers"]
    assert moved["register"] == "rbx" and moved["value"] != moved["new_value"]


def test_a_filter_hides_no_invalid_root_in_silence():
    path = STORED / "version-1-roots.hfr.gz"
    hidden = ask("roots", path, "--function", "nothing")
    assert (hidden["invalid"], hidden["omitted_invalid"]) == ([], {"rows": 1})
    assert "no recorded frame matches" in hidden["warnings"][0]


def test_version_1_companion():
    path = STORED / "version-1-app.hprof.zst"
    worker = str(ask("threads", path, "--limit", 0)["threads"])
    assert "'variable': 'backlog'" in worker
    holders = {
        ask("why", path, row["id"])["paths"][0]["holder"]
        for row in ask("sql", path, "SELECT id FROM objects WHERE class = 'Live$Job'")["rows"]
    }
    assert "a JNI global reference made in remember (natives.c:13)" in holders


# Release 1.1 writes version 1 too, with more in it.


def test_release_1_1_companion():
    path = STORED / "1.1-app.hprof.zst"
    summary = ask("summary", path)
    assert summary["command_line"] == "/usr/bin/java -Xmx64m -XX:+UseSerialGC Adding"
    assert (summary["committed_heap_bytes"], summary["resident_bytes"]) == (64 << 20, 49549312)
    assert "'variable': 'adding'" in str(ask("threads", path, "--limit", 0)["threads"])


def test_release_1_1_adds():
    watched = ask("trace", STORED / "1.1-adds.hfr.zst")["watched"]
    assert [(row["function"], row["use"], row["count"]) for row in watched] == [
        ("Adding.put", "add", 3),
        ("Adding.compute", "add", 1),
        ("Adding.getCache", "possible add", 1),
    ]


def test_release_1_1_python_samples():
    path = STORED / "1.1-python.hfr.zst"
    summary = ask("summary", path)
    assert (summary["objects"], summary["resident_bytes"]) == (21815, 30924800)
    (made,) = ask("leaks", path)["suspects"][0]["allocations"]
    assert (made["function"], made["line"], made["bytes"]) == ("__main__.load", 8, 20 << 20)
    site = ask("allocs", STORED / "1.1-allocs.hfr.gz")["sites"][0]
    assert (site["class"], site["line"], site["live_bytes"]) == ("bytes", 8, 20 << 20)


@pytest.mark.parametrize("name", ["node", "redacted"])
def test_release_1_1_node_ledger(name):
    path = STORED / f"1.1-{name}.hfr.zst"
    sites = ask("refs", path)["sites"]
    assert [(site["outstanding"], site["kind"], site["class"]) for site in sites] == [
        (300, "strong", "Session"),
        (200, "strong", "Socket"),
        (100, "weak", "Session"),
    ]
    assert ("redacted" in ask("summary", path)) == (name == "redacted")
