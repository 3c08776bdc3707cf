"""The scoreboard of tests/verdicts: its quick cases, and that it can tell right from wrong."""

import os
import sys

import pytest

from holdfast import ROOT

sys.path.append(str(ROOT / "tests/verdicts"))
import verdicts  # noqa: E402
from cases import Answer, read_cases  # noqa: E402

# Each takes a few seconds, and is right in every check. `make verdicts` runs them all.
QUICK = [
    "CaffeineWeak",
    "CancelledTimeouts",
    "ClojureAtom",
    "DisruptorSlots",
    "GaugeHoldsBatch",
    "GuavaCache",
    "HeartbeatTasks",
    "JettySessions",
    "JsoupTitles",
    "LineageGraph",
    "LogbackAsync",
    "MapperPerClient",
    "NettySlowClient",
    "NettyUnreleased",
    "OomMetaspace",
    "RacedShutdown",
    "ReloadChain",
    "SpringBean",
    "StatsNoWindow",
    "TomcatRedeploy",
    "TwoIndexes",
    "WeakOwners",
    "abort_listeners",
    "async_store",
    "asyncio_sleep",
    "atexit_workspaces",
    "awaited_forever",
    "buffer_views",
    "click_context_resources",
    "config_chain",
    "default_argument_errors",
    "executor_queue",
    "few_keys",
    "gevent_parked_greenlets",
    "imported_global",
    "lxml_seen_texts",
    "mako_view_classes",
    "many_globals",
    "match_objects_keep_text",
    "nested_objects",
    "networkx_snapshots",
    "numpy_view",
    "promise_race",
    "react_listener",
    "session_store",
    "session_weak_maps",
    "shared_exception_instance",
    "sliced_strings",
    "starlette_contextvar_chain",
    "tabs_two_owners",
    "thread_local_spans",
    "toolz_memoize_texts",
    "tornado_periodic_pings",
    "unread_tee",
    "vm_contexts",
    "weak_key_backreference",
    "werkzeug_wrapped_again",
    "whole_buffers",
    "zlib_streams",
]


def case_named(name):
    (case,) = read_cases(verdicts.HERE, list(verdicts.RUNTIMES), [name])
    if lacking := verdicts.RUNTIMES[case.program.suffix].lacks(case):
        pytest.skip(f"needs {lacking}")
    return case


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", QUICK)
def test_the_verdict_is_right(name, tmp_path):
    result = verdicts.score(case_named(name), tmp_path)
    assert result.right, f"{result.faults}\n{result.verdict}"


@pytest.mark.unsanitized
@pytest.mark.parametrize("node", filter(None, os.environ.get("HOLDFAST_NODES", "").split(":")))
@pytest.mark.parametrize(
    "name", ["async_store", "buffer_views", "promise_race", "session_store", "unread_tee"]
)
def test_the_verdict_is_right_on_other_versions_of_node(name, node, tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDFAST_NODE", node)
    test_the_verdict_is_right(name, tmp_path)


def test_every_program_has_an_answer():
    cases = read_cases(verdicts.HERE, list(verdicts.RUNTIMES))
    programs = [p for suffix in verdicts.RUNTIMES for p in verdicts.HERE.glob(f"*/*{suffix}")]
    assert sorted(case.program for case in cases) == sorted(programs)


ANSWER = Answer(
    "", owners=["Store.byId"], piles_up="Trade", count=[9000, 9000], never=["hook"], no_cause=True
)
VERDICT = """1 suspect in 9.0 MiB of reachable memory

1  8.0 MiB (89%)  static com.acme.Store.byId
   HashMap of 9,000 com.acme.Trade
   most: 1.0 MiB in 9,000 com.acme.Trade
   path: a hook -> com.acme.Store.byId -> com.acme.Trade

2  1.0 MiB (11%)  static com.acme.Store.byId
"""


@pytest.mark.parametrize(
    "right, wrong, fault",
    [
        ("", "", None),
        ("Store.byId", "Store.byIdAndDay", "does not name Store.byId"),
        ("9,000 com.acme.Trade", "9,000 com.acme.Trade$Node", "does not say that Trade piles up"),
        ("9,000", "19,000", "does not count 9,000"),
        ("static", "a Hook ->", "says /hook/"),
        ("   most:", "   why:  A guess.\n   most:", "states a cause that the heap does not show"),
    ],
)
def test_the_judge_reads_only_what_the_first_suspect_tells(right, wrong, fault):
    lines = verdicts.first_lines(VERDICT.replace(right, wrong, 1))
    assert verdicts.judge_text(ANSWER, lines) == ([fault] if fault else [])


@pytest.mark.unsanitized
def test_letting_go_of_joint_owners_frees_the_trades_only_with_the_last(tmp_path):
    case = case_named("TwoIndexes")
    runtime = verdicts.RUNTIMES[case.program.suffix]
    runtime.prepare(case, tmp_path)
    with runtime.start(case, tmp_path, tmp_path / "unused", healthy=False) as program:
        first = program.let_go(["com.acme.TwoIndexes$Store#byId"])
        last = program.let_go(["com.acme.TwoIndexes$Timeline#byTime"])
    # A node and a boxed key for each trade, and the table; then a trade, its bytes and its slot.
    assert first == pytest.approx(100_000 * (32 + 24) + 4 * 2**18, rel=0.02)
    assert last == pytest.approx(100_000 * (24 + 616 + 4), rel=0.02)
