"""Tracing CPython through its own hooks."""

import pytest

from holdfast import ask
from tracing import calls_of, counts_of, events_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.hfr"


def test_calls_are_those_that_cprofile_counts(python, path):
    rows = python.record(path, "", "tour.py", "profile").stdout.splitlines()
    expected = {f"__main__.{name}": int(count) for name, count in map(str.split, rows)}
    python.record(path, "--trace tour.[a-z]*", "tour.py", "once")
    counts = counts_of(path)
    assert {name: calls for name, (calls, _) in counts.items()} == expected
    assert (counts["__main__.leaf"], counts["__main__.fail"]) == ((200, 0), (1, 1))


def test_exceptions_lines_and_results(python, path):
    python.record(path, "--trace __main__.* --events lines,exceptions", "tour.py", "once")
    answer = ask("trace", path)
    (row,) = answer["exceptions"]
    assert (row["class"], row["count"]) == ("KeyError", 1)
    assert (row["thrown"]["line"], row["caught"]["line"]) == (16, 26)
    lines = {row["line"]: row["count"] for row in answer["lines"]}
    assert (lines[8], lines[36], lines[37]) == (200, 75, 25)
    events = events_of(path)
    assert "+rescue +pass_through +fail !fail !pass_through -rescue" in calls_of(events)
    results = [event["value"].get("value") for event in events if event["kind"] == "exit"]
    assert results[:3] == [1, 1, 2] and 1.5 in results


def test_branches_and_callees(python, path):
    done = python.record(path, "--trace tour.choose --events branches,invokes", "tour.py", "once")
    answer = ask("trace", path)
    if python.minor < 12:
        assert "no events for branches" in done.stderr and answer["caveats"]
        return
    assert [(row["taken"], row["not_taken"]) for row in answer["branches"]] == [(25, 75)]
    assert [(row["callee"], row["count"]) for row in answer["callees"]] == [("builtins.len", 75)]


def test_threads_are_traced_even_as_the_interpreter_ends(python, path):
    python.record(path, "--trace tour.main,tour.choose,tour.leaf", "tour.py", "threads")
    assert counts_of(path)["__main__.choose"] == (300, 0)
    names = {event["thread"] for event in events_of(path, "--method", "*.main")}
    assert names == {"worker-0", "worker-1", "worker-2"}


def test_a_pattern_that_matches_nothing_gets_near_matches(one_python, path):
    done = one_python.record(path, "--trace __main__.lief", "tour.py", "once")
    assert "matches __main__.lief; near matches: __main__.leaf" in done.stderr


def test_a_deep_recursion_does_not_overflow_the_c_stack(python, path):
    program = "import sys; sys.setrecursionlimit(10**6)\ndef down(n): return n and down(n - 1)\n"
    done = python.record(path, "--trace __main__.down", "-c", program + "print(down(100_000))")
    assert done.stdout == "0\n"
    calls = counts_of(path)["__main__.down"][0]
    assert calls == 100_001 or (python.minor < 12 and "calls are missing" in done.stderr)


SUBINTERPRETER = """
try:
    import _interpreters as interpreters
    other = interpreters.create("legacy")
except ImportError:
    import _xxsubinterpreters as interpreters
    other = interpreters.create(isolated=False)
interpreters.destroy(other)
"""
SECOND_IMPORT = """
import os, sys, holdfast
sys.path.append(os.path.dirname(holdfast.__path__[0]))
for _ in range(4):
    del sys.modules["holdfast"]
    import holdfast
"""


@pytest.mark.parametrize("between", [SUBINTERPRETER, SECOND_IMPORT], ids=["other", "same"])
def test_importing_the_binding_again_starts_and_ends_nothing(python, path, between):
    done = python.record(path, "--trace __main__.f", "-c", f"def f(): pass\nf(){between}f()")
    assert counts_of(path) == {"__main__.f": (2, 0)}
    assert [file.name for file in path.parent.glob("*.hfr")] == [path.name]
    assert ("recorded in a subinterpreter" in done.stderr) == (between == SUBINTERPRETER)


def test_lines_are_all_counted_or_the_loss_is_told(python, path):
    program = "import sys\ndef f():\n  return 1\nf(); sys.settrace(sys.gettrace()); f(); f()"
    done = python.record(path, "--trace __main__.f --events lines", "-c", program)
    (line,) = ask("trace", path)["lines"]
    assert (line["count"], "hooks" in done.stderr) == (
        (1, True) if python.minor < 12 else (3, False)
    )
