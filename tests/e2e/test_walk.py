"""The walk command. What the walk itself reports is proved in test_walk_hotspot.py."""

import re
import subprocess

import pytest

from holdfast import PROGRAM, ask, classes, refusal, run


@pytest.fixture(scope="module")
def dump(one_java):
    return one_java.dump("Leaks", "oneOfManyBeans")


def test_it_reaches_the_objects_that_summary_counts(dump):
    references = ask("walk", dump)["references"]
    sizes = {row["id"]: row["shallow"] for row in references}
    summary = ask("summary", dump)
    assert (len(sizes), sum(sizes.values())) == (summary["objects"], summary["bytes"])
    assert len(run("walk", dump).stdout.splitlines()) == len(references)


def test_a_local_has_its_thread_and_frame_and_no_invented_slot(dump):
    pattern = r"root --\(stack-local thread=main depth=\d+ method=Leaks.main slot=\?\)--> 0x\w+ "
    assert re.search(pattern + r"java.lang.String\[\]\n", run("walk", dump).stdout)


def test_a_class_limits_what_is_printed_and_a_start_what_is_followed(dump):
    strings = ask("walk", dump, "--class", "String")["references"]
    assert {row["class"] for row in strings} == {"java.lang.String"}
    assert len({row["id"] for row in strings}) == classes(dump)["java.lang.String"]["count"]
    start = strings[0]["id"]
    rows = ask("walk", dump, "--from", start, "--limit", 2)["references"]
    assert {(row["from"], row["kind"]) for row in rows} == {(start, "class"), (start, "field")}
    assert "java.lang.String" in refusal("walk", dump, "--class", "Strng")


def test_it_follows_v8s_edges_by_name(node_snapshot):
    path = node_snapshot("closure")
    suspect = ask("leaks", path)["suspects"][0]
    last = suspect["path"][-1]
    rows = ask("walk", path, "--class", suspect["class"])["references"]
    assert last["name"] in [row.get("name") for row in rows if row["id"] == last["id"]]


def test_a_closed_pipe_ends_it_quietly(dump):
    done = subprocess.run(f'"{PROGRAM}" walk "{dump}" | head -1', shell=True, capture_output=True)
    assert (done.stdout.count(b"\n"), done.stderr) == (1, b"")
