"""The probe's tracer, driven by c/tracer.c."""

import pytest

import hfr
from holdfast import ask
from installed import C_SOURCES, output_of
from tracing import calls_of, events_of, paths_of

THREADS, WALKS, EVENTS_IN_WALK = 3, 6000, 26


@pytest.fixture(scope="module")
def tracer(installation):
    return installation.compile(C_SOURCES / "tracer.c", "-pthread", package="holdfast-probe")


@pytest.fixture
def trace(tracer, tmp_path):
    def trace(scenario):
        output_of(tracer, scenario, tmp_path / "t.hfr")
        return tmp_path / "t.hfr"

    return trace


@pytest.mark.threaded
def test_counts_are_exact_while_other_listeners_come_and_go(trace):
    walks = THREADS * WALKS
    assert paths_of(ask("trace", trace("exact"))["tree"]) == {
        "root": walks,
        "root branch": 3 * walks,
        "root branch leaf": 9 * walks,
    }


@pytest.mark.threaded
def test_a_bounded_trace_counts_what_it_drops(trace):
    answer = ask("trace", trace("bounded"))
    assert answer["events"] + answer["dropped"] == THREADS * WALKS * EVENTS_IN_WALK
    assert list(paths_of(answer["tree"])) == ["root", "root branch", "root branch leaf"]


def test_after_a_gap_the_stack_is_told_again(trace):
    answer = ask("trace", trace("overflow"))
    assert answer["dropped"] > answer["events"]
    assert answer["events"] + answer["dropped"] == (WALKS + 1) * EVENTS_IN_WALK + 4
    paths = paths_of(answer["tree"])
    assert [paths[name] for name in ("first", "second", "second root branch leaf")] == [1, 0, 9]


def test_values_of_every_length_are_stored_as_the_format_says(trace):
    path = trace("values")
    values = [((1 << bit) - less + 2**63) % 2**64 - 2**63 for bit in range(64) for less in (0, 1)]
    assert [event["value"]["value"] for event in events_of(path) if "value" in event] == values
    (events,) = hfr.Recording(path).events.values()
    stored = [(columns + [0])[2] for _, _, columns in events if columns[1:2] == [ord("J")]]
    assert stored == [(value << 1 ^ value >> 63) % 2**64 for value in values]


def test_a_childs_trace_begins_with_the_frames_it_inherited(trace, tmp_path):
    trace("fork")
    (child,) = tmp_path.glob("t.*.hfr")
    calls = calls_of(events_of(child))
    assert calls.startswith("+leaf* +root +branch") and calls.endswith("-root -leaf")
