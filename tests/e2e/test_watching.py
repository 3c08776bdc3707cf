"""`diff PID` on real servers, whose requests leak, fill a cache or do neither."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from holdfast import PROGRAM, THOROUGH, ask, refusal, run
from running import wait_until
from shops import COMMANDS, Shop

CACHE_LIMIT = 1400


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shops")


@pytest.fixture
def shop(folder):
    with Shop("jvm", folder) as shop:
        yield shop


def watch(shop, command, *options, status=0):
    return ask("diff", shop.pid, "--between", command, *options, status=status)


def suspect(result, name):
    (row,) = [row for row in result["suspects"] if name in row["holder"]]
    return row


def started(shop, *options):
    """`diff`, once it has two snapshots."""
    process = subprocess.Popen(
        [PROGRAM, "diff", str(shop.pid), *options],
        **dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True),
    )
    while "snapshot 2 " not in (line := process.stderr.readline()):
        assert line
    return process


def files_in(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize("runtime", COMMANDS)
def test_a_filling_cache_passes_and_one_small_object_a_request_fails(runtime, folder):
    with Shop(runtime, folder) as shop:
        options = ["--fail-over=0", "--warm-up=1"]
        result = watch(shop, shop.load("cache-weak", 400), *options, "--count=6")
        recent = suspect(result, "recent")
        assert recent["sizes"][0] < recent["sizes"][1] < recent["sizes"][2] and not recent["steady"]
        assert result["finished"] and result["steady_holders"] == 0

        result = watch(shop, shop.load("leak-cache", 100), *options, "--count=4", status=3)
        assert [row for row in result["suspects"] if row["steady"]] == [suspect(result, "visits")]
        (visit,) = [row for row in result["classes"] if row["name"].endswith("Visit")]
        assert [count - visit["counts"][0] for count in visit["counts"]] == [0, 100, 200, 300]
        each = visit["shallow_change"] / 300
        assert 100 * each <= suspect(result, "visits")["growth_per_round"] <= 300 * each


def test_an_object_that_gains_attributes_is_their_holder(folder):
    with Shop("python", folder) as shop:
        options = ["--fail-over=0", "--warm-up=1", "--count=4"]
        assert suspect(watch(shop, shop.load("names", 5), *options, status=3), "names")["steady"]


def test_dead_keys_in_a_weak_map_are_no_growth_before_they_are_collected(shop):
    result = watch(shop, shop.load("weak-leak", 100), "--count=3", "--no-gc")
    assert result["snapshot"]["method"] == "fork"
    assert suspect(result, "notes")["steady"]  # whose keys the leak keeps alive
    result = watch(shop, shop.load("weak", 100), "--count=3", "--no-gc", "--threshold=12K")
    assert not [row for row in result["suspects"] if "notes" in row["holder"]]


def test_it_goes_on_until_the_cache_is_full(shop):
    result = watch(shop, shop.load("cache", 150), "--fail-over=10K")
    assert CACHE_LIMIT / 150 - 2 < len(result["dumps"]) - 1 < 20
    assert suspect(result, "recent")["trend"] == "levelled"


def test_its_sizes_are_those_of_files_that_were_all_kept(shop, tmp_path):
    keep = f"{PROGRAM} snapshot {shop.pid} -o {tmp_path}/$(date +%s%N).hprof"
    command = f"{shop.load('leak-cache', 100)} && {keep}"
    watched = watch(shop, command, "--warm-up=1", "--count=4", "--threshold=4K")
    compared = ask("diff", *sorted(tmp_path.glob("*.hprof")), "--threshold=4K")
    for name in ("visits", "recent"):
        assert suspect(watched, name)["sizes"] == suspect(compared, name)["sizes"]


def test_the_limit_is_on_what_grew_and_the_text_gives_the_rate(shop):
    options = ["diff", shop.pid, "--between", shop.load("leak", 100), "--count=4"]
    assert "a round" in run(*options, "--fail-over=20K").stdout
    said = run(*options, "--fail-over=5K", status=3).stderr
    assert "Shop.visits grew steadily by 7.0 KiB" in said  # 300 objects of 24 bytes
    assert "warming up, round 2 of 2" in said and "snapshot 4 of 4" in said


def test_rounds_keep_to_the_clock_and_the_rate_is_given_for_an_hour(shop):
    result = watch(shop, shop.load("leak", 100), "--every=1s", "--count=3", "--warm-up=0")
    elapsed = result["dumps"][-1]["elapsed_ns"] / 1e9
    visits = suspect(result, "visits")
    assert elapsed >= 2
    assert visits["growth_per_hour"] == pytest.approx(visits["growth"] / elapsed * 3600, rel=0.01)


def test_few_private_dumps_are_kept_at_a_time_and_one_at_the_end(shop, cache, tmp_path):
    listing = tmp_path / "listing"
    command = f"find {cache} -name '*.hprof' | wc -l >>{listing}"
    result = watch(shop, command, "--count=5", "--warm-up=0")
    assert listing.read_text().split() == ["1", "2", "2", "2"]
    (last,) = cache.rglob("*.hprof")
    assert result["dumps"][-1]["file"] == str(last) and last.parent.stat().st_mode & 0o077 == 0


def test_nothing_is_left_when_it_is_killed(shop, cache):
    with started(shop, "--every=100ms", "--count=1000") as process:
        assert files_in(cache)
        process.kill()
    wait_until(lambda: not files_in(cache))


@pytest.mark.parametrize("gate, status", [([], 0), (["--fail-over=1M"], 1)])
def test_ctrl_c_ends_the_command_and_reports_what_there_is(shop, tmp_path, gate, status):
    # The third round never ends, in a process that is not the shell.
    count, sleeper = tmp_path / "count", tmp_path / "sleeper"
    command = f"""{shop.load('leak', 100)}; echo >>{count}
        [ $(wc -l <{count}) -lt 3 ] || {{ sleep 600 & echo $! >{sleeper}; wait; }}"""
    with started(shop, "--between", command, "--warm-up=0", "--json", *gate) as process:
        wait_until(lambda: sleeper.exists() and sleeper.read_text())
        process.send_signal(signal.SIGINT)
        result = json.load(process.stdout)
        assert process.stderr.read().count("interrupted") == 1 + len(gate)
    assert process.returncode == status
    assert not result["finished"] and len(result["dumps"]) == 3
    assert suspect(result, "visits")["steady"]
    wait_until(lambda: not Path(f"/proc/{sleeper.read_text().strip()}/cwd").exists())


def test_what_was_seen_is_reported_if_the_process_dies(shop):
    with started(shop, "--every=200ms", "--count=1000", "--json") as process:
        os.kill(shop.pid, signal.SIGKILL)
        result = json.load(process.stdout)
    assert process.returncode == 1 and not result["finished"] and len(result["dumps"]) >= 2


def test_a_command_that_fails_fails_the_run_and_its_output_is_kept_apart(shop, tmp_path):
    done = run("diff", shop.pid, "--between", "echo noise; exit 7", status=1)
    assert done.stdout == "" and "noise" in done.stderr and "status 7" in done.stderr
    once = f"echo noise; mkdir {tmp_path}/once"
    result = watch(shop, once, "--warm-up=0", "--fail-over=1M", status=1)
    assert len(result["dumps"]) == 2 and "status 1" in result["warnings"][0]


def test_what_makes_no_sense_is_refused(shop):
    for options, complaint in [
        ([shop.pid, "--count=2", "--fail-over=1M"], "--count of 3"),
        ([shop.pid, "--count=1"], "will not do"),
        ([shop.pid, "--warm-up=-1"], "will not do"),
        (["a", "b", "--every=1s"], "go with a process id"),
        (["a", shop.pid, "--count=3"], "go with a process id"),
        (["a"], "or a process id"),
    ]:
        assert complaint in refusal("diff", *options, status=2)


@pytest.mark.skipif(not THOROUGH, reason="only in a thorough run")
@pytest.mark.parametrize("trial", range(3))
@pytest.mark.parametrize("path", "plain weak cache memo leak leak-cache numbers runtime".split())
@pytest.mark.parametrize("runtime", COMMANDS)
def test_the_strictest_gate_on_a_fresh_server(runtime, path, trial, folder):
    leaks = path.startswith(("leak", "numbers", "runtime"))
    with Shop(runtime, folder) as shop:
        watch(shop, shop.load(path), "--fail-over=0", status=3 if leaks else 0)


@pytest.mark.skipif(not THOROUGH, reason="only in a thorough run")
@pytest.mark.parametrize("path, status", [("plain", 0), ("leak", 3)])
@pytest.mark.parametrize("runtime", COMMANDS)
def test_one_request_a_round_is_enough(runtime, path, status, folder):
    with Shop(runtime, folder) as shop:
        watch(shop, shop.load(path, 1), "--fail-over=0", status=status)
