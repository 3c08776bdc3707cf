"""Snapshots of CPython's heap."""

import json
import os
import shutil

import pytest

from holdfast import PROGRAM, ROOT, ask, classes, refusal, run
from installed import output_of

MAIN = "of module __main__ (leaks.py)"
NATIVE = "native code, by a reference that the graph does not explain"
HOLDERS = {
    "global": f"global `SESSIONS` {MAIN}",
    "attribute": "class attribute `__main__.Registry.items`",
    "slot": f"global `WAITING[*].right` {MAIN}",
    "unbounded": "the lru_cache of function unbounded (leaks.py:35)",
    "bounded": "the lru_cache of function bounded (leaks.py:40)",
    "traceback": "local `rows` in __main__.fail (leaks.py:47), in a frame that is kept by the "
    f"traceback of global `ERRORS[*]` {MAIN}",
    "tracebacks": f"global `ERRORS` {MAIN}, whose tracebacks keep local `rows` in __main__.fail "
    "(leaks.py:47)",
    "misleading": f'global `SESSIONS["traceback of yesterday"]` {MAIN}',
    "closure": "closure variable `seen` of function make_counter.<locals>.<lambda> (leaks.py:59) "
    f"that is kept by global `WAITING[*]` {MAIN}",
    "generator": "local `buffered` in __main__.produce (leaks.py:64), in a generator that is kept "
    f"by global `WAITING[*]` {MAIN}",
    "coroutine": "local `backlog` in __main__.serve (leaks.py:69), in a coroutine that is kept by "
    f"global `WAITING[*]` {MAIN}",
    "local": 'local `backlog` in __main__.work (leaks.py:76), thread "worker"',
    "native": NATIVE,
    "bytes": NATIVE,
}
CAUSES = {"unbounded": "lru-cache", "bounded": "lru-cache"}
CAUSES |= {"traceback": "traceback", "tracebacks": "traceback"}


def snapshot(python, leak, folder):
    python.record(folder / "run.hfr", "", "leaks.py", leak, folder / f"{leak}.hfr")
    return folder / f"{leak}.hfr"


@pytest.mark.parametrize("leak", HOLDERS)
def test_a_planted_leak_is_named_in_pythons_words(python, leak, tmp_path):
    (suspect,) = ask("leaks", snapshot(python, leak, tmp_path))["suspects"]
    assert (suspect["holder"], suspect.get("cause", {}).get("name")) == (
        HOLDERS[leak],
        CAUSES.get(leak),
    )
    assert 3_000_000 < suspect["retained"] < 4_200_000


def test_what_native_code_holds_by_design_stays_quiet(python, tmp_path):
    clean, leaky = (snapshot(python, leak, tmp_path) for leak in ("none", "native"))
    assert ask("leaks", clean)["suspects"] == []
    query = "SELECT count(*) AS n FROM roots WHERE kind = 'native-reference'"
    before, after = (ask("sql", path, query)["rows"][0]["n"] for path in (clean, leaky))
    assert before < 100 and 3000 <= after - before < 3005
    (grown,) = ask("diff", clean, leaky)["suspects"]
    assert grown["holder"] == NATIVE


def test_a_baseline_forgives_what_is_held_so_far(one_python, tmp_path):
    program = "import holdfast, planted, sys; a, b = {1}, {2}; planted.increments(a); "
    program += "holdfast.baseline(); planted.increments(b); holdfast.snapshot(sys.argv[1]); "
    program = f"import sys; sys.path.append({str(one_python.folder)!r}); {program}"
    path = tmp_path / "heap.hfr"
    done = one_python.record(
        tmp_path / "r.hfr", "", "-c", program + "print(hex(id(a)), hex(id(b)))", path
    )
    rows = ask("sql", path, "SELECT id FROM roots WHERE kind = 'native-reference'", "--limit", 0)[
        "rows"
    ]
    assert [{"id": each} in rows for each in done.stdout.split()] == [False, True]


def test_numpys_buffers_count_toward_their_owner(python, tmp_path):
    python.require("numpy")
    path = snapshot(python, "numpy", tmp_path)
    (suspect,) = ask("leaks", path)["suspects"]
    assert suspect["holder"] == f'global `SESSIONS["view"].base` {MAIN}'
    assert 8_000_000 < suspect["retained"] < 8_020_000
    assert (
        '`SESSIONS["objects"][*]`'
        in ask("why", path, one_of(path, "__main__.Session"))["paths"][0]["holder"]
    )


def one_of(path, name):
    return ask("sql", path, f"SELECT id FROM objects WHERE class = '{name}'")["rows"][0]["id"]


def test_a_real_heap_agrees_with_python_and_is_left_as_it_was(python, tmp_path):
    path = tmp_path / "heap.hfr"
    said = json.loads(python.record(tmp_path / "r.hfr", "", "oracle.py", path).stdout)
    assert (said["allocated"], said["still_inline"]) == (0, 1)
    assert classes(path)["ast.Name"]["count"] == said["nodes"] > 500
    assert ask("summary", path)["dangling_references"] == 0
    assert ask("classes", path, "Plain", "--unreachable")["classes"][0]["count"] == 3
    assert classes(path)["__main__.Plain"]["count"] == 2
    shallow = ask("sql", path, "SELECT id, shallow FROM objects", "--limit", 0)["rows"]
    assert said["sizes"].items() <= {row["id"]: row["shallow"] for row in shallow}.items()
    for holder, targets in said["referents"].items():
        ours = ask("walk", path, "--from", holder, "--limit", 3000)["references"]
        assert set(targets) <= {row["id"] for row in ours if row["from"] == holder}


def test_every_heap_command_works(one_python, tmp_path):
    path = snapshot(one_python, "local", tmp_path)
    (worker,) = ask("threads", path, "worker")["threads"]
    (frame,) = [frame for frame in worker["frames"] if frame.get("method") == "work"]
    assert {local.get("variable") for local in frame["locals"]} == {"ready", "backlog"}
    fields = ask("show", path, one_of(path, "__main__.Session"))["fields"]
    assert [field["name"] for field in fields[:2]] == ["user", "payload"]
    assert fields[0]["value"].startswith("user-")
    assert ask("show", path, "__main__.COUNT")["fields"][0]["value"] == 3000
    assert ask("why", path, "Session")["count"] == 3000
    assert ask("top", path)["objects"][0]["retained"] > 3_000_000
    assert "duplicate strings" in run("waste", path).stdout


@pytest.fixture
def service(python, start, tmp_path):
    lead = [PROGRAM, "record", "-o", tmp_path / "run.hfr", "--"]
    return start(python.command("service.py"), lead)


def test_a_recorded_process_gives_snapshots_by_its_id(service, tmp_path):
    before, after = tmp_path / "before.hfr", tmp_path / "after.hfr"
    assert ask("snapshot", service.pid, "-o", before)["pause_ns"] > 0
    service.do("grow")
    (suspect,) = ask("leaks", service.pid, "-o", after)["suspects"]
    assert suspect["holder"] == "global `CACHE` of module __main__ (service.py)"
    assert ask("diff", before, after)["suspects"][0]["holder"] == suspect["holder"]
    assert after.stat().st_mode & 0o777 == 0o600
    assert "in /proc: " in refusal("snapshot", service.pid, "-o", "/proc/self.hfr")


def test_a_fork_finds_one_thread_and_both_processes_answer(service, tmp_path):
    child = service.do("fork")
    assert ask("leaks", child)["suspects"][0]["retained"] > 3_000_000
    run("snapshot", service.pid, "-o", tmp_path / "parent.hfr")
    assert ask("leaks", tmp_path / "parent.hfr")["suspects"] == []
    service.do("")


def test_threads_that_fork_at_once_leave_it_answering(service, tmp_path):
    descriptors = os.listdir(f"/proc/{service.pid}/fd")
    service.do("fork_on_threads")
    assert len(os.listdir(f"/proc/{service.pid}/fd")) == len(descriptors)
    assert ask("snapshot", service.pid, "-o", tmp_path / "heap.hfr")["file_bytes"]


def test_the_programs_own_path_and_sitecustomize_are_kept(one_python, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('customised')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    program = ["-c", "import sys; print(sys.path)"]
    plain = output_of(one_python.path, "-B", *program)
    assert one_python.record(tmp_path / "r.hfr", "", *program).stdout == plain


def test_an_unwritable_path_is_an_os_error(one_python, tmp_path):
    program = "import holdfast; holdfast.snapshot('/nowhere/x.hfr')"
    done = one_python.record(tmp_path / "r.hfr", "", "-c", program, status=1)
    assert "FileNotFoundError" in done.stderr and "/nowhere/x.hfr" in done.stderr


@pytest.mark.unsanitized
def test_pip_installs_it_from_the_checkout_with_stubs(one_python, tmp_path):
    one_python.require("setuptools, wheel, pip")
    checkout, site = tmp_path / "checkout", tmp_path / "site"
    unneeded = shutil.ignore_patterns("build", ".git", "tests", "node_modules")
    shutil.copytree(ROOT, checkout, ignore=unneeded)
    options = ["--no-index", "--no-build-isolation", "--target", site, checkout]
    output_of(one_python.path, "-m", "pip", "install", *options)
    assert {"py.typed", "_binding.pyi"} <= set(os.listdir(site / "holdfast"))
    program = f"import holdfast; big = bytearray(5 << 20); holdfast.snapshot('{tmp_path}/x.hfr')"
    output_of("env", f"PYTHONPATH={site}", one_python.path, "-P", "-c", program)
    assert "global `big`" in ask("leaks", tmp_path / "x.hfr")["suspects"][0]["holder"]
