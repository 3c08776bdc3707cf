"""The ledger of Node-API's references, against the bugs that are planted in js/addon.c."""

import collections
import os
import signal

import pytest

from holdfast import ROOT, ask, run
from nodes import SOURCES, build_addon, each_node, one_node
from running import line_of, sanitizer_environment

PACKAGES = ROOT / "build/npm/node_modules"
SCRIPT = SOURCES / "references.js"


def in_addon(words):
    return line_of(words, SOURCES / "addon.c")


def script_line(row):
    frame = next(frame for frame in row["stack"] if frame["managed"])
    assert frame["file"] == str(SCRIPT)
    return frame["line"]


@pytest.fixture
def record(tmp_path, tmp_path_factory):
    def record(node, scene, *options, status=0):
        path = tmp_path / "app.hfr"
        program = [node, "--expose-gc", SCRIPT, build_addon(tmp_path_factory.getbasetemp()), scene]
        words = ["--refs", *options, "-o", path, "--", *sanitizer_environment(), *program]
        run("record", *words, status=status)
        return path

    return record


def outline(answer):
    return [(s["outstanding"], s["kind"], s["class"], s["line"]) for s in answer["sites"]]


def planted_leaks():
    return [
        (300, "strong", "Session", in_addon("never deleted")),
        (200, "strong", "Socket", in_addon("never unpinned")),
        (100, "weak", "Session", in_addon("only unreferenced")),
    ]


@each_node
def test_leaks_are_ranked_though_shutdown_deletes_some(node, record):
    answer = ask("refs", record(node, "leaks"))
    assert outline(answer) == planted_leaks() and not answer["errors"]
    native, managed = answer["sites"][0]["stack"]
    assert (native["function"], managed["function"]) == ("keep", "login")
    assert script_line(answer["sites"][0]) == line_of("// leaks", SCRIPT)


@each_node
def test_an_innocent_program_has_nothing_outstanding(node, record):
    path = record(node, "innocent")
    answer = ask("refs", path)
    assert (answer["outstanding"], answer["errors"]) == (0, [])
    (counted,) = [row for row in ask("refs", path, "--all")["objects"] if row["class"] == "Session"]
    assert [(line["change"], line["count"]) for line in counted["history"]] == [
        ("create", 2),
        ("increment", 3),
        ("decrement", 2),
        ("decrement", 1),
        ("delete", 0),
    ]


@each_node
def test_errors_are_listed_and_do_no_harm(node, record):
    path = record(node, "errors")
    answer = ask("refs", path)
    double, stale, below, late = answer["errors"]
    assert [(row["kind"], row["count"], row["line"]) for row in answer["errors"]] == [
        ("double-delete", 1, in_addon("the second delete")),
        ("stale-delete", 1, in_addon("the stale delete")),
        ("unref-below-zero", 3, in_addon("below zero")),
        ("use-after-delete", 1, in_addon("after its delete")),
    ]
    assert double["created"][0]["line"] == in_addon("made for two deletes")
    assert double["deleted"][0]["line"] == in_addon("the first delete")
    assert stale["next_owner"][0]["line"] == in_addon("the next owner")
    assert below["released"][0]["line"] == in_addon("down to zero")
    assert late["class"] == "Session" and answer["outstanding"] == 0
    assert "its count had reached zero in unref_twice" in run("refs", path).stdout


@each_node
def test_the_javascript_line_stays_right_as_code_is_compiled_and_moved(node, record):
    answer = ask("refs", record(node, "hot"), "--all", "--limit", 0)
    lines = collections.Counter(
        (row["class"], script_line(line)) for row in answer["objects"] for line in row["history"]
    )
    odd, even = line_of("// odd", SCRIPT), line_of("// even", SCRIPT)
    assert lines == {("Object", odd): 20000, ("Array", even): 20000}


@one_node
def test_full_stacks(node, record):
    stack = ask("refs", record(node, "leaks", "--full-stacks"))["sites"][0]["stack"]
    assert [frame["function"] for frame in stack[:3]] == ["keep", "login", "leaks"]


@each_node
def test_a_worker_that_has_ended_leaves_only_what_it_never_deleted(node, record):
    answer = ask("refs", record(node, "worker"))
    assert outline(answer) == planted_leaks()[::2] and not answer["errors"]


@one_node
def test_the_ledger_outlives_sigkill(node, record):
    answer = ask("refs", record(node, "killed", status=-signal.SIGKILL))
    assert [site for site in outline(answer) if site[1] == "strong"] == planted_leaks()[:2]


@one_node
def test_a_node_without_addons_leaves_no_file_and_keeps_its_options(node, tmp_path):
    program = [*sanitizer_environment(), node, "-p", "process.title"]
    environment = os.environ | {"NODE_OPTIONS": "--title=mine"}
    done = run("record", "--refs", "-o", tmp_path / "app.hfr", "--", *program, env=environment)
    assert done.stdout == "mine\n" and "Node whose addons made a reference" in done.stderr
    assert not list(tmp_path.glob("*.hfr"))


@each_node
def test_iterators_that_are_left_open_in_classic_level(node, tmp_path):
    if not (PACKAGES / "classic-level").is_dir():
        pytest.skip("scripts/install-npm has not installed classic-level")
    program = [*sanitizer_environment(), node, SOURCES / "level.js", tmp_path / "db"]
    words = ["--refs", "--full-stacks", "-o", tmp_path / "app.hfr", "--", *program]
    run("record", *words, env=os.environ | {"NODE_PATH": str(PACKAGES)})
    answer = ask("refs", tmp_path / "app.hfr")
    first = answer["sites"][0]
    assert (first["outstanding"], first["taken"], answer["errors"]) == (50, 100, [])
    assert first["function"].startswith("iterator_init")
    assert "forget" in [frame["function"] for frame in first["stack"]]
