"""The ledger of reference counts, by hardware watchpoints and by polling."""

import collections
import functools

import pytest

from holdfast import ask, run
from pythons import planted_line

CORRECT = "returns*9 wraps*9 kept_wraps*9 appends*9 kept_boxes*3 boxes*4 keeps*5 releases*3"
BALANCES = {
    "here drops_attribute*25 careful_twin*25": {"drops_attribute": 25},
    "here kept_returns*25 increments*25 clear": {"increments": 25},
    f"here {CORRECT} hands_back*2": {},
    "here keeps*5 increments*5 releases*5": {"increments": 5},
    "here drops_result*7 kept_returns*7": {"drops_result": 7},
    "here returns*900 increments*900 kept_returns*900 drops_attribute*7": {
        "increments": 900,
        "drops_attribute": 7,
    },
    "old_thread kept_returns*5 increments*5 clear": {"increments": 5},
    "new_thread kept_returns*5 increments*5 clear": {"increments": 5},
    "here increments*2 die": {"increments": 2},
}


@pytest.fixture(params=["hardware", "polling"])
def method(request):
    return request.param


@pytest.fixture
def record(python, method, tmp_path):
    def record(steps, options=""):
        path = tmp_path / "r.hfr"
        lead = ["-E", "confined.py", python.path, "-B"] * (method == "polling")
        done = python.record(path, f"--refs {options}", *lead, "counts.py", *steps.split())
        if method == "hardware" and "no hardware watchpoints" in done.stderr:
            pytest.skip("this machine allows no hardware watchpoints")
        return path, done

    return record


def balance(answer):
    assert not any(site["uncertain"] for site in answer["sites"])
    assert (answer["unexplained"], answer["unattributed"]) == (answer["outstanding"], 0)
    totals = collections.Counter()
    for site in answer["sites"]:
        totals[site["function"]] += site["outstanding"]
    return totals


@pytest.mark.parametrize("steps", BALANCES)
def test_only_what_leaks_is_accused(record, method, steps):
    answer = ask("refs", record(steps)[0])
    assert (balance(answer), answer["errors"]) == (BALANCES[steps], [])
    assert answer["method"] == {"hardware": "watchpoints"}.get(method, method)


def test_a_history_has_pythons_own_counts_and_both_stacks(record, method):
    path, done = record("here drops_attribute*3 increments count forget")
    (watched,) = ask("refs", path, "--all")["objects"]
    counts = [line["count"] for line in watched["history"]]
    assert max(counts) == int(done.stdout) == 6 + (method == "polling")
    site = ask("refs", path)["sites"][0]
    assert {"drops_attribute", "__main__.do"} <= {frame["function"] for frame in site["stack"]}
    assert {line["thread"] for line in watched["history"]} == {"MainThread"}
    if method == "hardware":
        assert site["line"] == planted_line("leaks the attribute")
        assert all(abs(after - before) == 1 for before, after in zip(counts, counts[1:]))
        (native,) = [line for line in watched["history"] if line["native"]]
        assert planted_line("leaks the argument") in [
            frame.get("line") for frame in native["stack"][:2]
        ]
    said = "hardware watchpoints" if method == "hardware" else "around each native call"
    assert said in run("refs", path).stdout


def test_the_deletion_is_recorded(record):
    path, _ = record("here careful_twin forget count")
    last = ask("refs", path, "--all")["objects"][0]["history"][-1]
    assert (last["change"], last["count"], ask("refs", path)["errors"]) == ("delete", 0, [])


@pytest.mark.parametrize(
    "steps, kind, count",
    [("pad*5 over_releases*2", "over-release", 2), ("over_releases", "premature-free", 1)],
)
def test_a_release_too_many_is_an_error(record, steps, kind, count):
    (error,) = ask("refs", record(f"here {steps} die")[0])["errors"]
    assert (error["kind"], error["function"], error["count"]) == (kind, "over_releases", count)


def test_a_forked_child_keeps_a_ledger_of_its_own(record, tmp_path):
    path, _ = record("child increments*3")
    (childs,) = tmp_path.glob("r.*.hfr")
    assert (balance(ask("refs", path)), balance(ask("refs", childs))) == ({}, {"increments": 3})


def test_instances_of_a_class_take_turns_in_the_slots(record):
    steps = "instance*3 clear " * 6 + "lost_instance*2 instance"
    answer = ask("refs", record(f"unwatched {steps}", "--type Payload")[0])
    assert (balance(answer), answer["watched"]) == ({"increments": 2}, 22)


def test_instances_that_have_settled_give_up_their_slots(record):
    answer = ask("refs", record("unwatched instance*20 lost_instance*80", "--type Payload")[0])
    assert balance(answer)["increments"] >= 4


def test_instances_of_an_extensions_type_are_watched_from_their_births(record):
    answer = ask("refs", record("unwatched boxes*20 loses_box*2 kept_boxes", "--type Box")[0])
    assert (balance(answer), answer["instances"]) == ({"loses_box": 2}, 23)
    assert answer["sites"][0]["line"] == planted_line("is never released")


def test_an_increment_inside_numpy_is_seen_and_not_accused(python, record, method):
    python.require("numpy")
    path, _ = record("here numpy")
    assert balance(ask("refs", path)) == {}
    history = ask("refs", path, "--all")["objects"][0]["history"]
    modules = {frame.get("module", "") for line in history for frame in line["stack"][:1]}
    assert any("_multiarray_umath" in module for module in modules) or method == "polling"


@pytest.fixture
def program(one_python, tmp_path):
    def program(text, options="--refs", **more):
        start = f"import sys; sys.path.append({str(one_python.folder)!r}); import holdfast, planted"
        return one_python.record(tmp_path / "r.hfr", options, "-c", f"{start}\n{text}", **more)

    program.refs = functools.partial(ask, "refs", tmp_path / "r.hfr")
    return program


def test_a_fifth_object_is_polled(program):
    text = "items = [{n} for n in range(6)]; watches = list(map(holdfast.watch, items))\n"
    program(text + "for item in items:\n  planted.increments(item)")
    answer = program.refs()
    assert (balance(answer), answer["watched"]) == ({"increments": 6}, 6)
    assert answer["polled"] in (2, 6)


def test_blame_that_the_evidence_cannot_settle_is_marked(program):
    text = "item = set()\nwith holdfast.watch(item):\n"
    program(text + "  [planted.returns(item), planted.increments(item)] and None")
    (site,) = program.refs()["sites"]
    assert (site["outstanding"], site["uncertain"]) == (1, True)


def test_what_cannot_be_watched_says_why(program):
    assert "ValueError: this int is immortal" in program("holdfast.watch(7)", status=1).stderr
    assert "outside holdfast record --refs" in program("holdfast.watch([])", "").stderr
    program("", "--refs --type Missing")
    assert program.refs()["warnings"] == ["no type was called Missing"]


def test_a_trap_that_is_not_ours_still_ends_the_program(program):
    program("import os\nwith holdfast.watch(os):\n  os.kill(os.getpid(), 5)", status=-5)
