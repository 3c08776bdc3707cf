"""What a V8 snapshot says only indirectly: blocks' variables, workers, and allocation stacks."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from holdfast import ask, refusal, run

SCRIPT = Path(__file__).resolve().parent / "js/scopes.js"
pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def take(folder, *mode):
    subprocess.run(["node", SCRIPT, folder / "a.heapsnapshot", *mode], check=True)
    return folder / "a.heapsnapshot"


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return take(tmp_path_factory.mktemp("scopes"))


@pytest.fixture(scope="module")
def timeline(tmp_path_factory):
    return take(tmp_path_factory.mktemp("timeline"), "timeline")


def test_variables_of_blocks_have_names_also_in_a_redacted_copy(snapshot, tmp_path):
    run("redact", snapshot, "-o", tmp_path / "copy")
    for dump in (snapshot, tmp_path / "copy"):
        for class_name, variable in [
            ("InBlock", "inBlock"),
            ("InLoop", "inLoop"),
            ("InCatch", "inCatch"),
            ("AfterNumber", "count|afterNumber"),
        ]:
            assert f"variable {variable}" in run("why", dump, class_name).stdout


def test_a_missing_worker_is_mentioned(snapshot, timeline):
    assert "the heap of 1 worker thread is not in this" in run("summary", snapshot).stderr
    assert "worker" not in run("summary", timeline).stderr


def made_by(path, function):
    """The bytes of the live objects that it and its built-ins made, by the file's own figures."""
    data = json.loads(path.read_text())
    fields, infos = data["snapshot"]["meta"]["node_fields"], data["trace_function_infos"]
    own, pending = set(), [(data["trace_tree"], False)]
    for calls, is_inside in pending:
        for call, info, callees in zip(calls[::5], calls[1::5], calls[4::5]):
            if is_own := is_inside or data["strings"][infos[info * 6 + 1]] == function:
                own.add(call)
            pending.append((callees, is_own))
    sizes, calls = (
        data["nodes"][fields.index(name)::len(fields)] for name in ("self_size", "trace_node_id")
    )
    return sum(size for size, call in zip(sizes, calls) if call in own)


def test_a_timeline_says_where_a_suspect_was_made(timeline):
    place = ask("leaks", timeline)["suspects"][0]["allocations"][0]
    assert (place["function"], place["file"], place["line"]) == ("Marked", str(SCRIPT), 3)
    assert place["stack"][1]["function"] == "makeOrders"
    assert place["bytes"] == pytest.approx(made_by(timeline, "Marked"), rel=0.02)
    assert "in Marked (scopes.js:3:27)" in run("leaks", timeline).stdout


def test_allocs_reads_a_timeline(timeline, snapshot):
    site = ask("allocs", timeline)["sites"][0]
    assert (site["function"], site["line"], site["class"]) == ("Marked", 3, "Array")
    assert site["live_bytes"] == pytest.approx(made_by(timeline, "Marked"), rel=0.02)
    assert "Marked (scopes.js:3:27)" in run("allocs", timeline).stdout
    assert "heap dump" in refusal("allocs", snapshot)


def test_a_redacted_timeline_has_no_stacks(timeline, tmp_path):
    run("redact", timeline, "-o", tmp_path / "copy")
    assert "allocations" not in ask("leaks", tmp_path / "copy")["suspects"][0]
