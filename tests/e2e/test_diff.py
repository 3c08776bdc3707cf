"""`diff` on series of dumps with planted growth, and against DevTools' figures."""

import csv
import gzip
import json
import shutil
import subprocess

import pytest

from holdfast import ask, classes, refusal, run
from jvm import SOURCES

DRIPS = 2000


def series(java, name):
    last = java.dump("Growth", name)
    return [f"{last}.1.hprof", f"{last}.2.hprof", last]


@pytest.fixture(scope="session")
def node_series(tmp_path_factory):
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    folder = tmp_path_factory.mktemp("growth")

    def make(name):
        last = folder / name
        if not last.exists():
            subprocess.run(["node", SOURCES.parent / "js/growth.js", name, last], check=True)
        return [f"{last}.1", f"{last}.2", last]

    return make


def changes(*arguments):
    return {row["name"]: row for row in ask("diff", *arguments, "--limit", 0)["classes"]}


def test_a_drip_is_found_beside_a_big_cache(java):
    dumps = series(java, "drip")
    assert [s["holder"] for s in ask("leaks", dumps[-1])["suspects"]] == ["static Growth.CACHE"]
    retained = [ask("show", dump, "Growth.SEEN")["retained"] for dump in dumps]
    for chosen in ([0, 2], [0, 1, 2]):
        [drip] = ask("diff", *(dumps[i] for i in chosen))["suspects"]
        assert drip["holder"] == "static Growth.SEEN"
        assert drip["description"] == "HashSet of 6,000 Growth$Drip"
        assert drip["sizes"] == pytest.approx([retained[i] for i in chosen], abs=16)  # the wrapper
        assert drip["growth"] == retained[2] - retained[0] and 380_000 < drip["growth"] < 420_000
        assert drip.get("steady") == (True if len(chosen) == 3 else None)
        assert drip["path"][-1]["id"] == drip["id"]


GROWN = {
    "moreSessions": ("static Growth.SESSIONS", "ConcurrentHashMap of 9,000 entries"),
    "longerSessions": ("static Growth.SESSIONS[*] -> Growth$Session.history", "3,000 ArrayList"),
    "chain": ("static Growth.head", "9,000 linked Growth$Link"),
    "branches": ("static Growth.tree", "16,383 linked Growth$Branch"),
    "lateService": ("static Growth.service -> Growth$Service.log", "LinkedList of 4,000"),
    "text": ("static Growth.TEXT", "StringBuilder"),
    "threadLocal": ('static Growth.CONTEXT, a ThreadLocal of thread "main"', "ArrayList of 6,000"),
    "reloaded": ("static Growth.ALSO", "ArrayList of 3"),
    "local": ("local in Growth.local", "ArrayList of 6,000"),
}


@pytest.mark.parametrize("name", GROWN)
def test_growth_is_charged_to_one_holder(java, name):
    answer = ask("diff", *series(java, name))
    [grown] = answer["suspects"]
    assert grown["holder"].split(" (")[0] == GROWN[name][0]
    assert grown["description"].startswith(GROWN[name][1])
    assert grown["steady"] and grown["growth"] == pytest.approx(answer["bytes_change"], abs=40_000)
    cause = {"threadLocal": "thread-local", "reloaded": "class-loader"}.get(name)
    assert grown.get("cause", {}).get("name") == cause


@pytest.mark.parametrize("name", ["moreSessions", "chain", "branches", "shared"])
def test_diff_counts_as_leaks_does(one_java, name):
    dumps = series(one_java, name)
    [grown] = ask("diff", *dumps)["suspects"]
    suspects = ask("leaks", dumps[-1], "--threshold=0.1%", "--limit=0")["suspects"]
    [held] = [suspect for suspect in suspects if suspect["holder"] == grown["holder"]]
    for key in ("description", "accumulates", "retained", "contents"):
        assert grown[key] == held[key]


@pytest.mark.parametrize("name", ["healthy", "generated", "moved"])
def test_what_is_only_renewed_or_moved_has_not_grown(java, name):
    assert ask("diff", *series(java, name))["suspects"] == []


def test_what_two_holders_share_is_counted_once(one_java):
    answer = ask("diff", *series(one_java, "shared"))
    (grown,) = answer["suspects"]
    assert {reference["field"] for reference in grown["references"]} == {"ALSO", "SEEN"}
    assert grown["growth"] == pytest.approx(answer["bytes_change"], abs=10_000)


def test_steady_growth_comes_first(one_java):
    first, _, last = dumps = series(one_java, "burst")
    ranked = [(s["holder"], s["steady"]) for s in ask("diff", *dumps)["suspects"]]
    assert ranked == [("static Growth.SEEN", True), ("static Growth.BURST", False)]
    assert ask("diff", first, last)["suspects"][0]["holder"] == "static Growth.BURST"
    trends = [row["steady"] for row in changes(*dumps).values()]
    assert trends == sorted(trends, reverse=True) and len(set(trends)) == 2


def test_class_changes_are_the_differences_of_the_class_lists(one_java):
    first, _, last = series(one_java, "moreSessions")
    before, after, found = classes(first), classes(last), changes(first, last)
    assert found["Growth$Session"]["count_change"] == 6000
    for name in (name for name in before.keys() | after.keys() if "/" not in name):
        for key in ("count", "shallow"):
            expected = after.get(name, {}).get(key, 0) - before.get(name, {}).get(key, 0)
            assert found.get(name, {}).get(f"{key}_change", 0) == expected, name


def test_generated_classes_are_matched(java):
    first, _, last = series(java, "generated")

    def proxies(dump):
        return {name for name, row in classes(dump).items() if row["count"] == 5000}

    assert proxies(first) and not proxies(first) & proxies(last)
    assert max(abs(row["count_change"]) for row in changes(first, last).values()) < 1000


def test_two_runs_of_a_program_are_compared(one_java):
    """Nothing has the same address, and no lambda the same name."""
    first = series(one_java, "healthy")[0]
    other = one_java.dump("Growth", "healthy", flags="-XX:+UseSerialGC")
    assert ask("diff", first, other)["suspects"] == []


def test_fail_over(one_java):
    dumps = series(one_java, "burst")
    largest = max(suspect["growth"] for suspect in ask("diff", *dumps)["suspects"])
    run("diff", *dumps, "--fail-over", largest)
    failed = run("diff", *dumps, "--fail-over", largest - 1, "--limit", 1, status=3)
    assert "static Growth.BURST grew by" in failed.stderr
    assert "BURST" not in failed.stdout and "(1 more; raise --limit" in failed.stdout


def test_threshold(one_java):
    dumps = series(one_java, "burst")
    assert [s["holder"] for s in ask("diff", *dumps, "--threshold=1M")["suspects"]] == [
        "static Growth.BURST"
    ]


@pytest.mark.threaded
def test_the_answer_depends_on_nothing_else(one_java, tmp_path):
    first, middle, last = series(one_java, "longerSessions")
    packed = tmp_path / "packed"
    with open(first, "rb") as plain:
        packed.write_bytes(gzip.compress(plain.read(), 1))
    answers = [
        ask("diff", first, middle, last, "--threads", 1),
        ask("diff", first, middle, last, "--threads", 4),
        ask("diff", packed, middle, last, "--no-cache", "--threads", 2),
    ]
    for answer in answers:
        del answer["dumps"][0]["file"]
    assert answers[0] == answers[1] == answers[2]


def test_text_and_csv(one_java):
    dumps = series(one_java, "chain")
    text = run("diff", *dumps).stdout
    assert "+844 KiB  static Growth.head\n" in text
    assert "422 KiB -> 844 KiB -> 1.2 MiB, growing steadily\n" in text
    assert text.splitlines()[-1].startswith(f"Next: holdfast show {dumps[-1]} 0x")
    rows = csv.DictReader(run("diff", *reversed(dumps), "--csv", "--limit=0").stdout.splitlines())
    assert {row["name"]: row["count_change"] for row in rows}["Growth$Link"] == "-6000"


def test_warnings(one_java, tmp_path):
    first, _, last = series(one_java, "chain")
    cut = tmp_path / "cut.hprof"
    with open(first, "rb") as whole:
        cut.write_bytes(whole.read()[:-100_000])
    done = run("diff", cut, last, "--json")
    assert f"warning: {cut}: " in done.stderr
    assert [dump["truncated"] for dump in json.loads(done.stdout)["dumps"]] == [True, False]

    earlier = bytearray(last.read_bytes())
    earlier[23:31] = (10**12).to_bytes(8, "big")
    cut.write_bytes(earlier)
    assert "give the oldest first" in run("diff", first, cut).stderr
    assert run("diff", cut, first).stderr == ""


def test_refusals(one_java, node_series, tmp_path):
    dump = series(one_java, "chain")[0]
    assert "two" in refusal("diff", dump, status=2)
    assert "cannot be compared" in refusal("diff", dump, node_series("chain")[0])
    assert "missing" in refusal("diff", dump, tmp_path / "missing", dump)


def test_every_public_dump_equals_itself(corpus):
    for dump in sorted(corpus.iterdir()):
        if run("summary", dump, status=(0, 1)).returncode == 0:
            answer = ask("diff", dump, dump, "--threshold", 1)
            assert (answer["suspects"], answer["classes"]) == ([], []), dump


def test_ids_as_in_devtools(corpus):
    one, two, three = (corpus / f"series-{n}.heapsnapshot" for n in (1, 2, 3))

    def turnover(found, name):
        return found[name]["added"], found[name]["removed"]

    found = changes(one, two)
    assert found["NewObject"]["new_ids"] == ["@35179", "@35181"]
    names = ["NewObject", "Array", "InitialObject", "(concatenated string)"]
    assert [turnover(found, name) for name in names] == [(2, 0), (2, 0), (0, 2), (45, 43)]
    found = changes(two, three)
    names = ["NewObject", "Array", "(string)", "(concatenated string)"]
    assert [turnover(found, name)[0] for name in names] == [5, 5, 10, 105]


IN_NODE = {
    "drip": ("variable seen,", "Set of 6,000 Drip"),
    "listeners": ("variable bus._events.tick,", "Array of 6,000 Function"),
    "dictionary": ("variable byId,", "Object of 6,000 entries, values Drip"),
    "chain": ("variable state.queue,", "6,000 linked"),
}


@pytest.mark.parametrize("name", IN_NODE)
def test_growth_in_node(node_series, name):
    dumps = node_series(name)
    [grown] = ask("diff", *dumps)["suspects"]
    assert grown["holder"].startswith(IN_NODE[name][0]) and grown["steady"]
    assert grown["description"].startswith(IN_NODE[name][1])
    drips = changes(*dumps)["Drip"]
    assert drips["added"] - drips["removed"] == drips["count_change"] == 2 * DRIPS


def test_a_renewed_cache_shows_only_in_its_ids(node_series):
    dumps = node_series("healthy")
    assert ask("diff", *dumps)["suspects"] == []
    entries = changes(*dumps)["Entry"]
    assert entries["count_change"] == 0 and entries["added"] == entries["removed"] > 19_000


def test_the_ids_of_two_processes_are_not_compared(node_series):
    answer = ask("diff", node_series("chain")[0], node_series("listeners")[2])
    assert "different processes" in answer["warnings"][0]
    assert "added" not in answer["classes"][0]
