"""A process id in place of a file, and masters with their workers."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from holdfast import PROGRAM, ask, refusal, run
from running import sanitizer_environment
from serving import Served
from shops import Shop

QUESTIONS = {
    **dict.fromkeys("leaks summary classes top holders threads waste loaders".split(), []),
    "why": ["Shop$Visit"],
    "show": ["Shop.visits"],
    "frees": ["Shop.visits"],
    "find": ["/leak"],
    "sql": ["SELECT count(*) FROM objects"],
    "walk": ["--limit=3"],
    "redact": ["-o", "redacted.hprof"],
    "export": ["--format=folded"],
    "report": ["-o", "report.html"],
}

# A master with a child of each kind. Only the last is no worker.
FAMILY = """
import multiprocessing, subprocess, sys, time
if __name__ == "__main__":
    children = [multiprocessing.get_context(how).Process(target=time.sleep, args=[600], daemon=True)
                for how in ("fork", "spawn")]
    for child in children:
        child.start()
    other = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    print(*[child.pid for child in children], other.pid, flush=True)
    sys.stdin.read()
    other.kill()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shops")


@pytest.fixture(scope="module")
def shop(folder):
    with Shop("jvm", folder) as shop:
        subprocess.run(shop.load("leak", 50), shell=True, check=True)
        yield shop


def listed():
    return {row["pid"]: row for row in ask("ps")["processes"]}


@pytest.mark.parametrize("command", QUESTIONS)
def test_it_takes_a_process_id_and_what_it_suggests_works(command, shop, tmp_path):
    assert "|PID" in run(command, "--help").stdout
    text = run(command, shop.pid, *QUESTIONS[command], cwd=tmp_path).stdout
    assert text and ("was paused" in text) == (command not in ("walk", "export"))
    for suggestion in re.findall(r"^Next: holdfast (.*)", text, re.M):
        words = shlex.split(suggestion)
        assert words[1] != str(shop.pid) and run(*words, cwd=tmp_path).stdout


def test_the_answer_is_that_of_the_file_that_it_keeps(shop):
    result = ask("why", shop.pid, "Shop$Visit")
    assert result["count"] == 50
    assert ask("why", result.pop("snapshot")["file"], "Shop$Visit")["paths"] == result["paths"]


def test_an_id_is_not_looked_up_in_another_snapshot(shop):
    found = ask("show", shop.pid, "Shop.visits")["id"]
    assert "earlier snapshot" in refusal("show", shop.pid, found, status=2)


def test_a_file_that_is_gone_is_not_suggested(shop):
    text = run("classes", shop.pid, "--no-cache").stdout
    assert "only holdfast snapshot would keep" in text
    assert re.search(r"Next: holdfast \w+ FILE", text)


def test_the_explorer_takes_a_process_id(shop):
    with Served(str(shop.pid)) as served:
        assert served.ask("why", arg="Shop$Visit")["count"] == 50


def test_an_old_file_can_be_compared_with_the_process(shop, tmp_path):
    run("snapshot", shop.pid, "-o", tmp_path / "old.hprof")
    subprocess.run(shop.load("cache", 600), shell=True, check=True)
    assert "Shop.recent" in ask("diff", tmp_path / "old.hprof", shop.pid)["suspects"][0]["holder"]


def test_a_snapshot_can_go_to_standard_output(shop):
    done = subprocess.run([PROGRAM, "snapshot", str(shop.pid), "-o", "-"], capture_output=True)
    assert done.returncode == 0 and b"was paused" in done.stderr
    assert ask("why", "-", "Shop$Visit", input=done.stdout)["count"] == 50
    assert "only snapshot" in refusal("leaks", shop.pid, "-o", "-", status=2)


def test_ps_tells_workers_from_other_children():
    command = [*sanitizer_environment(), sys.executable, "-c", FAMILY]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as master:
        children = map(int, master.stdout.readline().split())
        rows = listed()
        assert [rows[pid]["worker_of"] for pid in children] == [master.pid, master.pid, None]
        assert rows[master.pid]["runtime"] == "python"


@pytest.mark.parametrize("runtime", ["python", "node"])
def test_a_master_is_reported_with_its_workers(runtime, folder, tmp_path):
    with Shop(runtime, folder, workers=2) as shop:
        family = [shop.pid, *shop.workers()]
        rows = listed()
        place = list(rows).index(shop.pid)
        assert list(rows)[place:][:3] == family
        assert [rows[pid]["worker_of"] for pid in family[1:]] == [shop.pid] * 2

        subprocess.run(shop.load("cache", 2000), shell=True, check=True)
        result = ask("leaks", shop.pid, "--threshold=100K", "--limit=0")
        assert [heap["pid"] for heap in result["heaps"]] == family
        has_cache = [any("recent" in s["holder"] for s in h["suspects"]) for h in result["heaps"]]
        assert not has_cache[0] and any(has_cache[1:])
        (shown,) = [heap for heap in result["heaps"] if heap["shown"]]
        assert shown["suspects"] == result["suspects"]

        options = ["--between", shop.load("leak", 200), "--count=3", "--warm-up=1"]
        text = run("diff", shop.pid, *options, "--fail-over=2K", status=3).stdout
        assert re.search(rf"^{shop.pid} .* none$", text, re.M)
        assert int(re.search(r"^In process (\d+):", text, re.M)[1]) in family[1:]
        assert "Visit" in run(*shlex.split(re.search("Next: holdfast (.*)", text)[1])).stdout


def test_a_snapshot_of_a_master_has_a_file_for_each_worker(folder, tmp_path):
    with Shop("python", folder, workers=2) as shop:
        result = ask("snapshot", shop.pid, "-o", tmp_path / "app.hfr")
        files = [Path(row["file"]).name for row in result["workers"]]
        assert files == [f"app.pid-{pid}.hfr" for pid in shop.workers()]
        assert {path.name for path in tmp_path.iterdir()} == {"app.hfr", *files}

        # A worker's earlier snapshot is no more to be replaced than the master's.
        (tmp_path / "app.hfr").unlink()
        again = ask("snapshot", shop.pid, "-o", tmp_path / "app.hfr", status=1)
        assert again["workers"] == [] and "never replaced" in again["warnings"][0]

        assert "heaps" not in ask("leaks", shop.pid, "--no-workers")
        assert "its 2 workers" in ask("summary", shop.pid)["warnings"][0]


def test_the_gate_does_not_pass_a_worker_that_it_lost(folder, cache):
    with Shop("python", folder, workers=1) as shop:
        (worker,) = shop.workers()
        end = f"[ ! -e /proc/{worker} ] || kill -{signal.SIGKILL:d} {worker}; {shop.load('a', 1)}"
        options = ["--between", end, "--count=3", "--warm-up=0", "--fail-over=1M"]
        result = ask("diff", shop.pid, *options, status=1)
        assert f"worker {worker} did not last" in result["warnings"][0]
        assert [heap["pid"] for heap in result["heaps"]] == [shop.pid, *shop.workers()]
        assert len(list(cache.rglob("*.hfr"))) == 2 and os.path.exists(result["heaps"][1]["file"])
