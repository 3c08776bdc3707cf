"""The routes of docs/containers.md, into a pod with a read-only root and a user of no name."""

import json
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT, run
from installed import output_of
from pods import ARCH, EMPTY_DIR, HOLDFAST, SYSTEM, USER, Tmpfs
from shops import SUFFIXES, check_snapshot, check_verdict, shop_on_debian

each_runtime = pytest.mark.parametrize("runtime", ["jvm", "node"] + ["python"] * (ARCH == "x86_64"))


@pytest.fixture
def shop(start_pod, app):
    def shop(runtime, more):
        image, command = shop_on_debian(runtime, app)
        return start_pod(image | more, *command)

    return shop


@each_runtime
def test_copied_in(shop, runtime):
    pod = shop(runtime, {"/tmp": EMPTY_DIR})
    pod.cp(Path(PROGRAM), "/tmp")
    (row,) = json.loads(pod.exec("/tmp/holdfast", "ps", "--json").stdout)["processes"]
    assert (row["pid"], row["runtime"]) == (1, runtime)
    for _ in range(2):
        answer = json.loads(pod.exec("/tmp/holdfast", "leaks", 1, "--json").stdout)
        check_verdict(answer)
        assert answer["snapshot"]["method"] == "fork"
    assert not pod.leftovers() and not list(pod.root.glob("tmp/holdfast-*"))


@each_runtime
def test_streamed_out(shop, runtime, tmp_path):
    pod = shop(runtime, HOLDFAST | {"/tmp": EMPTY_DIR})
    path = tmp_path / f"app.{SUFFIXES[runtime]}"
    packing = ["--gzip"] * (runtime != "python")
    path.write_bytes(pod.exec("/holdfast", "snapshot", 1, *packing, "-o", "-").stdout)
    check_snapshot(path)
    assert not pod.leftovers()


@each_runtime
def test_streamed_out_of_a_pod_with_no_tmp(shop, runtime, tmp_path):
    pod = shop(runtime, HOLDFAST)
    method = ["--method", "core"] * (runtime == "jvm")
    path = tmp_path / f"app.{SUFFIXES[runtime]}"
    path.write_bytes(pod.exec("/holdfast", "snapshot", 1, *method, "-o", "-").stdout)
    check_snapshot(path)


@each_runtime
@pytest.mark.parametrize("user", [0, USER], ids=["general", "restricted"])
def test_from_a_debug_container(shop, runtime, user):
    pod = shop(runtime, {"/tmp": EMPTY_DIR})
    image = SYSTEM | HOLDFAST | {"/tmp": Tmpfs("")}
    answer = json.loads(pod.debug(image, user, "/holdfast", "leaks", 1, "--json").stdout)
    check_verdict(answer)
    assert answer["snapshot"]["method"] == "fork" and not pod.leftovers()


@each_runtime
def test_from_the_node(shop, runtime, tmp_path):
    pod = shop(runtime, {"/tmp": EMPTY_DIR})
    run("snapshot", pod.pid, "-o", tmp_path / f"app.{SUFFIXES[runtime]}")
    check_snapshot(tmp_path / f"app.{SUFFIXES[runtime]}")


@pytest.mark.parametrize("tmp", [EMPTY_DIR, Tmpfs("noexec")], ids=["unguarded", "noexec"])
def test_the_agent_stays_in_memory_if_tmp_is_no_place_for_it(shop, tmp):
    pod = shop("jvm", HOLDFAST | {"/tmp": tmp})
    for _ in range(2):
        answer = json.loads(pod.exec("/holdfast", "leaks", 1, "--json").stdout)
        assert answer["snapshot"]["method"] == "fork"
    maps = Path(f"/proc/{pod.pid}/maps").read_text().splitlines()
    (code,) = [line for line in maps if " r-xp " in line and "libholdfast" in line]
    assert "/memfd:" in code


@pytest.mark.parametrize("tmp", [EMPTY_DIR, Tmpfs("")], ids=["in-memory", "copied"])
def test_a_node_that_may_not_be_traced(shop, tmp, tmp_path):
    output_of("cc", ROOT / "tests/e2e/c/refusing.c", "-o", tmp_path / "refusing")
    pod = shop("node", HOLDFAST | {"/tmp": tmp, "/refusing": tmp_path / "refusing"})
    for _ in range(2):
        done = pod.exec("/refusing", "ptrace", "/holdfast", "leaks", 1, "--json")
        check_verdict(done.stdout)
        assert "the inspector was open" in done.stderr
    assert not pod.leftovers()


def test_a_jvm_with_no_tmp_is_told_the_way(shop):
    said = shop("jvm", HOLDFAST).exec("/holdfast", "leaks", 1, status=1).stderr
    assert "No such file" in said and "--method core" in said


def test_a_jvm_under_record_keeps_its_one_agent(start_pod, app):
    image, command = shop_on_debian("jvm", app)
    record = ["/holdfast", "record", "--allocs", "--interval=16K", "-o", "/tmp/app.hfr", "--"]
    pod = start_pod(image | HOLDFAST | {"/tmp": Tmpfs("")}, *record, *command)
    (row,) = json.loads(pod.exec("/holdfast", "ps", "--json").stdout)["processes"]
    assert b"in Shop.main" in pod.exec("/holdfast", "leaks", row["pid"]).stdout
