"""`record`, `refs` and `allocs`, on bugs planted in live/natives.c and live/Live.java."""

import gzip
import json
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import hfr
from holdfast import PROGRAM, ask, refusal, run
from installed import output_of
from running import ZGC, Attached, Program, line_of, wait_until
from tracing import record

LEAK = ("remember", line_of("/* leaks"))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/app.hfr"


def place(frame):
    return frame["function"], frame["line"]


def outstanding(path):
    return {
        (site["function"], site["kind"]): site["outstanding"] for site in ask("refs", path)["sites"]
    }


def need_sampling(live):
    if live.version < 11:
        pytest.skip("needs JDK 11")


@pytest.mark.parametrize("flags", ["", "-Xcheck:jni"])
def test_planted_leaks_are_counted_exactly_and_careful_code_is_not(live, path, flags):
    steps = "leak:500 leakAtTail:30 leakFromCpp:7 pin:3 share carefulOnThreads:2000".split()
    done = record(path, live.command(*steps, flags=flags), "--refs")
    answer = ask("refs", path)
    assert [
        (*place(site), site["kind"], site["outstanding"], site["class"]) for site in answer["sites"]
    ] == [
        (*LEAK, "global", 500, "Live$Job"),
        (
            "Java_Natives_keep_1last",
            line_of("NewWeakGlobalRef(jni, object);"),
            "weak-global",
            30,
            "Live$Apple",
        ),
        (
            "shop::Cache::put(JNIEnv_*, _jobject*)",
            line_of("NewGlobalRef", "natives.cpp"),
            "global",
            7,
            "Live$Pear",
        ),
        ("Java_Natives_pin", line_of("only commits"), "array-elements", 3, "int[]"),
        ("Java_Natives_pin", line_of("drops the text"), "string-chars", 3, "java.lang.String"),
    ]
    assert answer["errors"] == answer["warnings"] == [] and answer["events"] >= 4 * 2000 * 14
    frames = [frame["function"] for frame in answer["sites"][0]["stack"]]
    assert frames == ["remember", "Java_Natives_keep", "Natives.keep"]
    assert done.stdout == run_alone(live.command(*steps, flags=flags))


def run_alone(command):
    return subprocess.run(list(map(str, command)), input="", capture_output=True, text=True).stdout


def test_double_and_stale_deletes_are_reported_and_do_no_harm(live, path):
    steps = ["careful:3000", "deleteTwice:2", "deleteStale"]
    assert "survived" in record(path, live.command(*steps), "--refs").stdout
    answer = ask("refs", path)
    double, stale = answer["errors"]
    assert (double["kind"], double["count"], double["class"]) == ("double-delete", 2, "Live$Apple")
    assert double["stack"][0]["line"] == line_of("the second delete")
    assert double["deleted"][0]["line"] == line_of("the first delete")
    assert (stale["kind"], stale["stack"][0]["line"]) == (
        "stale-delete",
        line_of("the stale delete"),
    )
    assert stale["next_owner"][0]["line"] == line_of("the victim")
    assert answer["sites"] == [] and "stale-delete" in run("refs", path).stdout


def test_an_objects_history_has_its_counts_thread_and_full_stack(one_live, path):
    record(path, one_live.command("share", "leak:2"), "--refs", "--full-stacks")
    objects = ask("refs", path, "--all")["objects"]
    (plum,) = [row for row in objects if row["class"] == "Live$Plum"]
    assert [row["count"] for row in objects if row["class"] == "Live$Job"] == [1, 1]
    assert ask("refs", path, "--object", plum["id"])["objects"] == [plum]
    history = plum["history"]
    assert [(line["change"], line["count"]) for line in history] == [
        *[("create", 1), ("increment", 2), ("decrement", 1), ("delete", 0)]
    ]
    assert sorted(history, key=lambda line: line["time_ns"]) == history
    for line in history:
        assert (line["thread"], line["native"]) == ("main", True)
        assert line["stack"][-1]["function"] == "Live.main"
    assert "at Live.share (Live.java:" in run("refs", path, "--object", plum["id"]).stdout
    assert "no object" in refusal("refs", path, "--object", "0x55555")
    assert "record --allocs" in refusal("allocs", path)
    packed = path.with_name("packed")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert ask("refs", packed) == ask("refs", path)


def test_objects_with_one_identity_hash_have_histories_of_their_own(live, path):
    one_hash = "-XX:+UnlockExperimentalVMOptions -XX:hashCode=2"
    record(path, live.command("leak:50", "share", "share", flags=one_hash), "--refs")
    objects = ask("refs", path, "--all", "--limit", 0)["objects"]
    lengths = Counter((row["class"], len(row["history"])) for row in objects)
    assert (lengths["Live$Job", 1], lengths["Live$Plum", 4]) == (50, 2)


def test_a_library_from_clang_has_lines_and_inlined_frames(one_live, path, tmp_path):
    record(path, Program(one_live.jdk, tmp_path, compiler="clang").command("leak:1"), "--refs")
    assert place(ask("refs", path)["sites"][0]) == LEAK


def test_the_jdks_own_references_are_folded(one_live, path):
    record(path, one_live.command("unload:1", "backlog:1"), "--refs")
    answer, unfolded = ask("refs", path), ask("refs", path, "--unfold")
    assert answer["sites"] == [] and answer["folded"] == unfolded["outstanding"] > 0


def test_the_stream_comes_as_things_happen_and_has_everything(one_live, start, path):
    jvm = start(one_live.command("hooked"))
    recording = Attached(jvm, path, "--refs", "--stream", "--json")
    jvm.do("leak:1")
    first = json.loads(recording.process.stdout.readline())
    assert (first["class"], first["change"], place(first["stack"][0])) == (
        "Live$Job",
        "create",
        LEAK,
    )
    jvm.do("carefulOnThreads:300", "share")
    output, _ = recording.stop()
    *lines, last = map(json.loads, output.splitlines())
    assert len(lines) == 4 * 300 * 14 + 4 and last["recordings"][0]["file"] == str(path)
    assert not any("error" in line for line in lines)


def test_attaching_again_and_again_leaves_the_jvm_as_it_was(live, start, path):
    jvm = start(live.command("leak:9", "carefulForEver:2", flags="-Xcheck:jni"))
    options = ["--refs", *["--allocs"] * (live.version >= 11)]
    threads = jvm.do("threads")
    for count in (1, 2, 3):
        recording = Attached(jvm, path, *options)
        assert (jvm.do("hooked"), jvm.do("threads")) == ("hooked", threads)
        other = path.with_name("other")
        assert "already" in refusal("record", "--refs", "-o", other, "-p", jvm.pid)
        assert "still recording" in refusal("record", "--refs", "-o", path, "-p", jvm.pid)
        jvm.do(f"leak:{count}", "progress:20", "unload:10")
        recording.stop()
        assert jvm.do("hooked") == "plain" and list(path.parent.iterdir()) == [path]
        assert outstanding(path)["remember", "global"] == count and not ask("refs", path)["errors"]
    run("record", *options, "-o", path, "-p", jvm.pid, "--for", "100ms")
    wait_until(lambda: not any("Holdfast" in name for name in jvm.thread_names()))


def test_the_agent_breaks_no_rule_that_the_jvm_checks(live, start, path):
    """It attaches while a thread is in a critical region, which allows no other call of JNI."""
    jvm = start(live.command("pinner", "depth:1", "leak:1", flags="-Xcheck:jni"))
    recording = Attached(jvm, path, "--refs", "--full-stacks", "--trace", "Live.*")
    assert [jvm.do(step) for step in ("depth:2", "depth:0", "depth:1")] == [""] * 3
    assert jvm.do("throwAndRelease") == "caught"
    recording.stop()
    assert jvm.do("depth:0") == ""
    assert outstanding(path) == {("Java_Natives_followDepth", "critical"): 1}


def test_if_holdfast_is_killed_the_agent_finishes_by_itself(one_live, start, path):
    jvm = start(one_live.command())
    recording = Attached(jvm, path, "--refs")
    jvm.do("leak:4")
    recording.process.kill()
    recording.process.communicate()
    wait_until(lambda: "Holdfast" not in jvm.thread_names())
    assert jvm.do("hooked") == "plain" and hfr.Recording(path).state == hfr.FINISHED
    assert outstanding(path) == {("remember", "global"): 4}


def test_if_the_jvm_is_killed_its_ledger_is_whole(one_live, start, path):
    jvm = start(one_live.command())
    recording = Attached(jvm, path, "--refs")
    jvm.do("leak:4")
    jvm.process.kill()
    jvm.process.communicate()
    assert "the JVM ended" in recording.process.communicate()[1]
    assert outstanding(path) == {("remember", "global"): 4}


def test_a_full_disk_stops_the_recording_and_not_the_jvm(live, path):
    limited = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh"]
    command = live.command("leak:5", "careful:20000", "deleteStale")
    done = record(path, [*limited, *command], "--refs")
    assert done.stdout == "survived\nok\n" and "stopped early: File too large" in done.stderr
    assert "stopped early" in ask("refs", path)["warnings"][0]
    assert outstanding(path)["remember", "global"] == 5


def record_on_small_disk(path, command, *options):
    """On 4 MiB of its own, where the program then writes one more. The recording is copied out."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")
    script = """mount -t tmpfs -o size=4m none $0 && "$@" && cp $0/app.hfr $0/.. &&
        head -c 1500000 /dev/zero > $0/data"""
    words = [PROGRAM, "record", *options, "-o", path, "--", *command]
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, path.parent, *words],
        **dict(input="", capture_output=True, text=True),
    )
    assert done.returncode == 0 and "half of the free space" in done.stderr, done.stderr
    copy = path.parents[1] / path.name
    assert 1 << 20 < copy.stat().st_size <= 2 << 20
    return copy


def test_a_jvms_recording_stops_well_before_the_disk_is_full(one_live, path):
    copy = record_on_small_disk(path, one_live.command("leak:5", "careful:50000"), "--refs")
    assert "stopped early" in ask("refs", copy)["warnings"][0]
    assert outstanding(copy)["remember", "global"] == 5


def test_a_pythons_recording_stops_well_before_the_disk_is_full(one_python, path):
    command = one_python.command("-c", "def f(): pass\nfor _ in range(1000000): f()")
    copy = record_on_small_disk(path, command, "--trace", "__main__.*")
    assert "stopped early" in ask("trace", copy)["warnings"][0]


def test_the_programs_status_passes_through_and_each_jvm_has_a_file(one_live, path):
    twice = ["sh", "-c", '"$@" leak:1; "$@" leak:2 exit:7', "sh", *one_live.command()]
    for _ in range(2):
        done = record(path, twice, "--refs", "--json", status=7)
        files = [row["file"] for row in json.loads(done.stdout.removeprefix("ok\n"))["recordings"]]
        assert [outstanding(file)["remember", "global"] for file in files] == [1, 2]
    earlier = path.read_bytes()
    done = record(path, ["sh", "-c", "kill -9 $$"], "--refs", status=-signal.SIGKILL)
    assert "nothing was recorded" in done.stderr and path.read_bytes() == earlier
    assert "cannot run" in refusal("record", "-o", path, "--", "./no-such-program")
    for words in ([], ["--for", "1s", "--", "true"], ["--stream", "--", "true"], ["-p", "x"]):
        refusal("record", "-o", path, *words, status=2)


def test_the_agent_is_a_modest_guest():
    """The libraries that are loaded late share about a kilobyte of thread-local space."""
    agent = Path(PROGRAM).with_name("libholdfast-jvm.so")
    assert output_of("nm", "-Dj", "--defined-only", agent).split() == [
        "Agent_OnAttach",
        "Agent_OnLoad",
    ]
    headers = output_of("readelf", "-dlW", agent)
    assert set(re.findall(r"NEEDED.*\[(?:lib)?([a-z]+)", headers)) - {"asan", "ubsan", "ld"} == {
        "c"
    }
    assert int(re.search(r"TLS(?: +\S+){4} +(\S+)", headers)[1], 16) <= 192


def test_each_caller_has_its_own_full_stack(live, path):
    record(path, live.command("alternate:2000"), "--refs", "--full-stacks")
    objects = ask("refs", path, "--all")["objects"]
    callers = Counter(
        line["stack"][2]["function"]
        for row in objects
        for line in row["history"]
        if row["class"] == "Live$Plum"
    )
    assert callers == {"Live.left": 8000, "Live.right": 8000}


def test_the_installed_program_finds_its_agent(one_live, installation, path):
    program = installation.prefix / "bin/holdfast"
    command = [program, "record", "--refs", "-o", path, "--", *one_live.command("leak:3")]
    done = subprocess.run(list(map(str, command)), input="", capture_output=True, text=True)
    assert str(installation.prefix) in done.stderr and outstanding(path) == {
        ("remember", "global"): 3
    }


@pytest.mark.parametrize("collector", ["G1", "Serial", ZGC])
def test_a_slow_leak_is_found_beside_heavy_churn(live, path, collector):
    need_sampling(live)
    if collector == "Z" and live.version < 17:
        pytest.skip("needs JDK 17")
    # The check of a weak reference keeps its object alive through a concurrent collection.
    flags = f"-XX:+Use{collector}GC" + " -Xcheck:jni" * (collector != "Z")
    command = live.command("unload:20", "drip:4000", flags=flags)
    assert record(path, command, "--allocs", "--interval", "32K").stdout == "ok\n"
    first, *others = ask("allocs", path, "--limit", 0)["sites"]
    assert place(first) == ("Live.remember", line_of("DRIP.put", "Live.java"))
    assert first["live_bytes"] == pytest.approx(4000 * 4112, rel=0.4) and first["class"] == "byte[]"
    (churn,) = [site for site in others if site["function"] == "Live.churn"]
    assert churn["allocated_bytes"] == pytest.approx(4000 * 50 * 8208, rel=0.25)
    assert churn["live_bytes"] < first["live_bytes"] / 10
    assert "Live$Guest.run" in [site["function"] for site in others]


def test_jdk_8_is_told_that_it_cannot_sample(live, path):
    if live.version >= 11:
        pytest.skip("needs JDK 8")
    done = record(path, live.command(), "--allocs")
    assert done.stdout == "ok\n" and "needs JDK 11" in done.stderr


def test_a_snapshot_of_a_recorded_jvm_says_where_things_were_made(live, start, path):
    need_sampling(live)
    lead = [PROGRAM, "record", "--refs", "--allocs", "--interval", "32K", "-o", path, "--"]
    jvm = start(live.command("careful:100", "leak:5000", "drip:2000"), lead=lead)
    dump = path.with_name("app.hprof")
    assert ask("snapshot", jvm.pid, "-o", dump)["globals"] >= 5000
    jvm.end()
    drip, pinned = ask("leaks", dump)["suspects"]
    assert (drip["holder"], drip["allocations"][0]["function"]) == (
        "static Live.DRIP",
        "Live.remember",
    )
    assert drip["allocations"][0]["bytes"] == pytest.approx(drip["retained"], rel=0.4)
    assert pinned["holder"] == f"a JNI global reference made in remember (natives.c:{LEAK[1]})"
    root = ask("why", dump, pinned["id"])["paths"][0]["path"][0]
    (line,) = ask("refs", path, "--object", root["ledger_id"])["objects"][0]["history"]
    assert root["stack"] == line["stack"] and place(root["stack"][0]) == LEAK
    assert "at Java_Natives_keep (natives.c:" in run("why", dump, pinned["id"]).stdout
    assert "not a recording" in refusal("refs", dump)


@pytest.mark.parametrize("options", [[], ["--full-stacks"]])
def test_nested_pins_beside_virtual_threads_do_not_deadlock(traced, tmp_path, options):
    if traced.version < 21:
        pytest.skip("needs virtual threads")
    command = traced.command("-Xmx32m", "-XX:+UseG1GC", "Deflating")
    done = run("record", "--refs", *options, "-o", tmp_path / "r.hfr", "--", *command)
    assert done.stdout == "done\n" and ask("refs", tmp_path / "r.hfr")["errors"] == []
