"""The Lua example, built against the installed package, and every heap command on its snapshots."""

import subprocess

import pytest

from holdfast import ROOT, ask, classes, run
from installed import output_of
from tracing import calls_of, counts_of, events_of

EXAMPLE = ROOT / "examples/lua"


@pytest.fixture(scope="module")
def lua(installation):
    return installation.build(EXAMPLE) / "lua-holdfast"


@pytest.fixture(scope="module")
def shop(lua, tmp_path_factory):
    path = tmp_path_factory.mktemp("lua") / "shop.hfr"
    output_of(lua, "leaks.lua", path, cwd=EXAMPLE)
    return path


@pytest.fixture
def script(lua, tmp_path):
    def script(text):
        (tmp_path / "s.lua").write_text(text)
        return output_of(lua, "s.lua", cwd=tmp_path)

    return script


def test_leaks_names_an_upvalue_and_a_coroutines_local(shop):
    first, second = ask("leaks", shop)["suspects"]
    assert first["holder"] == "upvalue `sessions` of function (leaks.lua:10)"
    assert first["accumulates"] == {"count": 20000, "class": "Session"}
    assert second["holder"] == "local `finished` in work (leaks.lua:20), in a coroutine"
    assert second["accumulates"] == {"count": 20000, "class": "Job"}


def test_the_other_commands_speak_lua(shop):
    assert classes(shop)["Job"]["count"] == 20000
    jobs = ask("leaks", shop)["suspects"][1]["id"]
    (job,) = (row["id"] for row in ask("show", shop, jobs, "--from", 2, "--limit", 1)["fields"])
    assert {field["name"]: field.get("value") for field in ask("show", shop, job)["fields"]} == {
        "number": 3,
        "price": 0.75,
        "metatable": None,
    }
    assert "`finished[*]`" in ask("why", shop, job)["paths"][0]["holder"]
    assert "finished = list of 20,000" in run("threads", shop).stdout
    assert "--(upvalue sessions" in run("walk", shop, "--class", "map").stdout
    query = "SELECT count(*) AS n FROM objects WHERE class = 'Session'"
    assert ask("sql", shop, query)["rows"] == [{"n": 20000}]


def test_sizes_and_growth_are_luas_own(script, tmp_path):
    grown = script("""local function measure(path)
             holdfast.snapshot(path) collectgarbage() collectgarbage()
             return collectgarbage("count") * 1024
           end
           kept, weak = {}, setmetatable({}, {__mode = "v"})
           local before = measure("a.hfr")
           for i = 1, 30000 do kept[i] = {i, i + 0.5} end
           weak[1] = kept
           print(measure("b.hfr") - before)""")
    (suspect,) = ask("leaks", tmp_path / "b.hfr")["suspects"]
    assert "kept" in suspect["holder"] and not suspect["other_holders"]
    assert suspect["retained"] == pytest.approx(float(grown), abs=1024)
    assert "kept" in ask("diff", tmp_path / "a.hfr", tmp_path / "b.hfr")["suspects"][0]["holder"]


def test_a_cut_snapshot_gives_what_it_has(shop, tmp_path):
    cut = tmp_path / "cut"
    cut.write_bytes(shop.read_bytes()[: shop.stat().st_size * 2 // 3])
    summary = ask("summary", cut)
    assert summary["truncated"] and 0 < summary["objects"] < ask("summary", shop)["objects"]


def test_a_snapshot_that_cannot_be_written_leaves_nothing(lua, tmp_path):
    limited = f'ulimit -f 2000; exec "{lua}" "{EXAMPLE}/leaks.lua" shop.hfr'
    done = subprocess.run(["sh", "-c", limited], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "shop.hfr: File too large" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_trace_is_balanced_through_errors_tail_calls_and_coroutines(script, tmp_path):
    script("""
        local function fail() error("no") end
        local function half(n) return n / 2 end
        local function tail() return half(3) end
        local function body() coroutine.yield() end
        local early = coroutine.create(function() body() end)
        local function start() holdfast.trace("t.hfr") end
        start()
        half(1)
        pcall(function() fail() end)
        tail()
        coroutine.resume(early)
        holdfast.trace()
        half(1)
        """)
    events = events_of(tmp_path / "t.hfr")
    assert calls_of(event for event in events if event["thread"] == "main") == (
        "+(C)* +(main)* +start* +trace* -trace -start +half -half "
        "+pcall +(line 10) +fail +error !error* !fail* !(line 10)* -pcall "
        "+tail -tail +half -half +resume -resume +trace -trace* -(main)* -(C)*"
    )
    assert calls_of(event for event in events if event["thread"] != "main") == (
        "+(line 6) +body +yield -yield* -body* -(line 6)*"
    )
    halves = [event for event in events if (event["kind"], event["function"]) == ("exit", "s.half")]
    assert [event["value"]["value"] for event in halves] == [0.5, 1.5]


def test_one_function_can_have_its_lines_traced_and_allocations_are_seen(script, tmp_path):
    script("""
        local function quiet() local n = 1 end
        local function make()
          return {}
        end
        holdfast.trace("t.hfr", "calls", true)
        make()
        holdfast.detail(make, true)
        for i = 1, 3 do quiet() make() end
        holdfast.detail(make, false)
        make()
        """)
    answer = ask("trace", tmp_path / "t.hfr")
    assert counts_of(tmp_path / "t.hfr")["s.make"] == (5, 0)
    assert [(row["function"], row["line"], row["count"]) for row in answer["lines"]] == [
        ("s.make", 4, 3)
    ]
    assert [(row["function"], row["class"], row["count"]) for row in answer["allocations"]] == [
        ("s.make", "table", 5)
    ]
