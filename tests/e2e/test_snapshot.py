"""`ps`, `snapshot` and `leaks PID`: the names of locals, and the safety of the JVM."""

import glob
import gzip
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from hfr import chunks_of, sealed_chunk
from holdfast import PROGRAM, ask, classes, refusal, run
from installed import output_of
from running import ZGC, Attached, line_of, wait_until

LINE = line_of("await(NEVER)", "Live.java")
HOLDER = f'local `backlog` in Live.holdBacklog (Live.java:{LINE}), thread "backlog-worker"'
PLAIN_HOLDER = HOLDER.replace("`backlog` ", "")

BY_RUNTIME = ["--method", "runtime"]


@pytest.fixture(params=["fork", "runtime"])
def method(request, live):
    if live.version < 11 and request.param == "fork":
        pytest.skip("needs JDK 11")
    return ["--method", request.param]


def vacated(dump):
    """A dump and its companion are never replaced, so a test that takes another removes them."""
    for path in (dump, Path(f"{dump}.hfr")):
        path.unlink(missing_ok=True)
    return dump


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/app.hprof"


def first_holder(dump):
    return ask("leaks", dump)["suspects"][0]["holder"]


def frames_of(dump, *pattern):
    threads = ask("threads", dump, *pattern, "--limit", 0)["threads"]
    return [frame for thread in threads for frame in thread["frames"]]


def test_a_local_has_the_name_slot_and_bytecode_that_javap_gives(live, start, dump, method):
    jvm = start(live.command("backlog:10000", flags="-Xcheck:jni"))
    taken = ask("snapshot", jvm.pid, "-o", dump, *method)
    assert taken["pause_exact"] and taken["warnings"] == []
    assert {(path.name, path.stat().st_mode & 0o777) for path in dump.parent.iterdir()} == {
        ("app.hprof", 0o600),
        ("app.hprof.hfr", 0o600),
    }
    code = output_of(live.jdk.home / "bin/javap", "-p", "-c", "-l", "-cp", live.folder, "Live")
    code = code[code.index("void holdBacklog") :]
    slot = int(re.search(r"(\d+) +backlog ", code)[1])
    location = int(re.search(r"(\d+): invokestatic .* await:", code)[1])

    suspect = ask("leaks", dump)["suspects"][0]
    assert suspect["holder"] == HOLDER
    step = ask("why", dump, suspect["id"])["paths"][0]["path"][-1]
    (thread,) = ask("threads", dump, "backlog-worker")["threads"]
    (frame,) = [frame for frame in thread["frames"] if frame["method"] == "holdBacklog"]
    (row,) = [row for row in ask("walk", dump)["references"] if row["id"] == suspect["id"]]
    expected = {"slot": slot, "location": location, "line": LINE, "depth": frame["depth"]}
    (local,) = [local for local in frame["locals"] if local.get("variable") == "backlog"]
    for found in (step, row, frame | local):
        assert {key: found[key] for key in expected} == expected
    assert step["variable"] == row["name"] == "backlog" and step["thread_id"] == row["thread_id"]


def test_every_stack_local_has_a_slot_and_every_receiver_its_name(live, start, dump, method):
    """A retransformation once took, and spoilt, a class that the JVM loaded on the way."""
    run("snapshot", start(live.command("backlog:10")).pid, "-o", dump, *method)
    frames = [frame for frame in frames_of(dump) if frame.get("line")]
    held = [(frame, local) for frame in frames for local in frame["locals"]]
    held = [(frame, local) for frame, local in held if local["kind"] == "stack-local"]
    assert len(held) > 30 and all("slot" in local for _, local in held)
    if any("variable" in local for frame, local in held if frame["class"].startswith("java.")):
        assert all("variable" in local for _, local in held if local["slot"] == 0)


def test_a_class_file_is_fetched_again_only_after_a_redefinition(one_live, start, dump, tmp_path):
    """HotSpot leaks a copy for each fetch."""
    log = tmp_path / "redefined.txt"
    jvm = start(one_live.command("backlog:10000", flags=f"-Xlog:redefine+class+load=debug:{log}"))

    def count_fetches():
        before = log.read_text().count("loading name=Live ")
        run("snapshot", jvm.pid, "-o", vacated(dump), *BY_RUNTIME)
        assert first_holder(dump) == HOLDER
        return log.read_text().count("loading name=Live ") - before

    assert [count_fetches(), count_fetches()] == [1, 0]
    Attached(jvm, tmp_path / "app.hfr", "--trace", "Live.leak").stop()
    assert count_fetches() == 1


@pytest.mark.parametrize("flags", ["-Xint", "-Xbatch -XX:-TieredCompilation"])
def test_no_name_is_wrong_in_threads_that_never_rest(live, start, dump, method, flags):
    jvm = start(live.command("jugglers:3", "progress:200000", flags=flags))
    seen = set()
    for step in ("stay:0", "stay:0", "stay:1", "progress:200000"):
        jvm.do(step)
        run("snapshot", jvm.pid, "-o", vacated(dump), *method)
        for frame in frames_of(dump, "juggler"):
            for local in frame["locals"] if frame["class"] == "Live" else []:
                if "variable" in local and not local["variable"].endswith(".(field)"):
                    assert local["class"] == "Live$" + local["variable"].title()
                    seen.add((frame["method"], local["variable"]))
    assert seen >= {("juggle", "apple"), ("dawdle", "pear"), ("dawdle", "plum")}


def test_virtual_threads_have_names_mounted_or_not(live, start, dump, method):
    if live.version < (21 if "fork" in method else 22):
        pytest.skip("needs JDK 22, whose dumps have virtual threads' stacks")
    jvm = start(live.command("virtual:50", "stay:1", flags="-Xcheck:jni"))
    run("snapshot", jvm.pid, "-o", dump, *method)
    names = [row.get("name") for row in ask("walk", dump)["references"] if row.get("slot")]
    assert names.count("backlog") == 50 and "pear" in names


def test_a_class_without_names_gives_only_slots(one_live, start, dump, tmp_path):
    source = Path(__file__).parent / "live/Live.java"
    one_live.jdk.compile(tmp_path, source)
    command = [
        tmp_path if word == one_live.folder else word for word in one_live.command("backlog:10000")
    ]
    run("snapshot", start(command).pid, "-o", dump)
    suspect = ask("leaks", dump)["suspects"][0]
    assert suspect["holder"] == PLAIN_HOLDER and suspect["path"][-1]["slot"] == 4


def test_ps_lists_it_and_leaks_takes_its_pid(one_live, start, dump, cache, tmp_path):
    jvm = start(one_live.command("backlog:10000"))
    (row,) = [row for row in ask("ps")["processes"] if row["pid"] == jvm.pid]
    assert row["command"] == "Live backlog:10000" and str(one_live.version) in row["version"]
    assert re.search(rf"^{jvm.pid} .* Live backlog", run("ps").stdout, re.M)
    assert HOLDER in run(jvm.pid).stdout
    kept = Path(ask("leaks", jvm.pid)["snapshot"]["file"])
    assert cache in kept.parents and first_holder(kept) == HOLDER
    assert ask("leaks", jvm.pid, "-o", dump)["snapshot"]["file"] == str(dump)
    (tmp_path / "scratch").mkdir()
    elsewhere = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    assert "only -o would keep" in run("leaks", jvm.pid, "--no-cache", env=elsewhere).stdout
    assert not list((tmp_path / "scratch").iterdir())
    assert "process id" in refusal("leaks", dump, "--no-gc", status=2)


@pytest.mark.parametrize("collector", ["Serial", "Parallel"])
@pytest.mark.parametrize("sizes", ["-Xms200m -Xmn128m", "-Xms256m -Xmn128m -XX:-UseCompressedOops"])
def test_ps_has_the_heap_before_any_collection(live, start, collector, sizes):
    jvm = start(live.command("backlog:40000", flags=f"-XX:+Use{collector}GC {sizes}"))

    def listed():
        return next(row["heap"] for row in ask("ps")["processes"] if row["pid"] == jvm.pid)

    used = int(jvm.do("used").split()[-1])
    wait_until(lambda: listed() == pytest.approx(used, rel=0.2))  # older JDKs sample it


def test_leaks_of_two_processes_at_once_each_report_their_own(one_live, start):
    jvms = [start(one_live.command(f"backlog:{count}")) for count in (10000, 20000)]
    for _ in range(2):
        commands = [[PROGRAM, "leaks", str(jvm.pid), "--json"] for jvm in jvms]
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands]
        answers = [json.loads(each.communicate(timeout=120)[0]) for each in runs]
        assert [answer["suspects"][0]["retained"] // 10**7 for answer in answers] == [1, 2]
        assert len({answer["snapshot"]["file"] for answer in answers}) == 2


def test_gzip_and_no_gc(live, start, dump):
    # With room to spare, no ordinary collection takes the litter before the dump.
    jvm = start(live.command("backlog:10000", flags="-Xmn128m"))
    if live.version == 8:
        assert "too old to compress" in refusal("snapshot", jvm.pid, "-o", dump, "--gzip")
        return
    jvm.do("litter:100")
    run("snapshot", jvm.pid, "-o", f"{dump}.gz", "--no-gc")
    assert first_holder(f"{dump}.gz") == HOLDER
    dump.write_bytes(gzip.decompress(Path(f"{dump}.gz").read_bytes()))
    assert first_holder(dump) == HOLDER
    assert classes(dump, "--unreachable")["Live$Plum"]["count"] == 100
    run("snapshot", jvm.pid, "-o", vacated(dump))
    assert "Live$Plum" not in classes(dump, "--unreachable")


@pytest.mark.parametrize("collector", ["Serial", "Parallel", ZGC])
def test_other_collectors_with_a_thread_in_a_critical_region(live, start, dump, collector):
    if collector == "Z" and live.version < 17:
        pytest.skip("needs JDK 17")
    jvm = start(live.command("backlog:10000", "deflate", flags=f"-XX:+Use{collector}GC"))
    run("snapshot", jvm.pid, "-o", dump, *BY_RUNTIME)
    assert HOLDER in [suspect["holder"] for suspect in ask("leaks", dump)["suspects"]]
    jvm.do("progress:2")


def test_a_companion_is_used_packed_and_refused_if_wrong_or_damaged(one_live, start, dump):
    jvm, companion = start(one_live.command("backlog:10000")), Path(f"{dump}.hfr")
    run("snapshot", jvm.pid, "-o", vacated(dump))
    earlier = companion.read_bytes()
    run("snapshot", jvm.pid, "-o", vacated(dump))
    own = companion.read_bytes()
    first = next(chunks_of(own))[1]  # damage to the last chunk may pass for a zeroed tail
    for contents, cause in [
        (earlier, "belongs to another dump"),
        (own[:-100], "cut short"),
        (own[:-100] + bytes(100), "cut short"),
        (own.replace(first, first[::-1]), "checksum"),
        (b"notes", "no recording"),
    ]:
        companion.write_bytes(contents)
        answer = ask("leaks", dump)
        assert cause in answer["warnings"][0] and answer["suspects"][0]["holder"] == PLAIN_HOLDER
    companion.write_bytes(own)
    output_of("gzip", dump, companion)
    assert first_holder(f"{dump}.gz") == HOLDER


def test_a_frame_that_the_companion_disputes_is_unnamed_with_a_warning(one_live, start, dump):
    run("snapshot", start(one_live.command("backlog:10000")).pid, "-o", dump)
    assert ask("leaks", dump)["warnings"] == []
    companion = Path(f"{dump}.hfr")
    data = companion.read_bytes()
    for kind, payload, _ in list(chunks_of(data)):
        other = payload.replace(b"holdBacklog", b"holdAnother")
        data = data.replace(sealed_chunk(kind, payload), sealed_chunk(kind, other))
    companion.write_bytes(data)
    answer = ask("leaks", dump)
    assert "disagree about 1 frame," in answer["warnings"][0]
    assert answer["suspects"][0]["holder"] == PLAIN_HOLDER


def test_of_two_snapshots_under_one_name_neither_is_lost(one_live, start, dump):
    jvms = [start(one_live.command(f"backlog:{count}")) for count in (10000, 20000)]
    # The first has judged the name once its folder is there.
    command = [PROGRAM, "snapshot", str(jvms[0].pid), "-o", dump, *BY_RUNTIME]
    first = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not os.listdir(dump.parent):
        assert first.poll() is None
    first.send_signal(signal.SIGSTOP)
    try:
        run("snapshot", jvms[1].pid, "-o", dump, *BY_RUNTIME)
        second = dump.read_bytes()
    finally:
        first.send_signal(signal.SIGCONT)
    left = re.search(r"never replaced.* is left as (.*)", first.communicate()[1])[1]
    assert first.returncode == 1 and dump.read_bytes() == second
    assert first_holder(dump) == first_holder(left) == HOLDER


def test_with_agents_disabled_the_dump_is_plain(live, start, dump):
    if live.version < 11:
        pytest.skip("needs JDK 11")
    run("snapshot", start(live.command()).pid, "-o", vacated(dump))
    jvm = start(live.command("backlog:10000", flags="-XX:-EnableDynamicAgentLoading"))
    (warning,) = ask("snapshot", jvm.pid, "-o", vacated(dump))["warnings"]
    assert "names of locals" in warning and "-XX:+EnableDynamicAgentLoading" in warning
    assert first_holder(dump) == PLAIN_HOLDER and list(dump.parent.iterdir()) == [dump]
    assert "allows no agent" in refusal("record", "--refs", "-o", dump.parent / "a", "-p", jvm.pid)


def test_what_is_no_jvm_is_not_signalled(dump):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert "is not a JVM" in refusal("snapshot", other.pid, "-o", dump)
        assert "is not a JVM" in refusal("record", "--refs", "-p", other.pid, "-o", dump)
    assert other.returncode == 0
    assert "no process" in refusal("leaks", other.pid)
    assert "not a process id" in refusal("snapshot", "app", "-o", dump, status=2)


def test_a_jvm_that_a_signal_would_harm_gets_none(live, start, dump):
    jvm = start(live.command("backlog:10000", flags="-Xrs"))
    run("snapshot", jvm.pid, "-o", vacated(dump))
    assert first_holder(dump) == HOLDER
    Path(f"/tmp/.java_pid{jvm.pid}").unlink()
    assert "-Xrs" in refusal("snapshot", jvm.pid, "-o", vacated(dump))
    for counters in "+-":
        jvm = start(live.command(flags=f"-XX:+DisableAttachMechanism -XX:{counters}UsePerfData"))
        assert "DisableAttachMechanism" in refusal("snapshot", jvm.pid, "-o", vacated(dump))
    thread = os.listdir(f"/proc/{jvm.pid}/task")[1]  # the one that runs main()
    assert "is a thread" in refusal("snapshot", thread, "-o", vacated(dump))


def test_threads_resume_if_holdfast_is_killed_or_stopped(live, start, dump):
    jvm = start(live.command("backlog:60000", "jugglers:1"))
    command = [PROGRAM, "snapshot", str(jvm.pid), "-o", dump, *BY_RUNTIME]
    moments = [lambda: "Holdfast" in jvm.thread_names(), lambda: glob.glob(f"{dump.parent}/.*/*")]
    for has_come in moments:
        for number in (signal.SIGKILL, signal.SIGSTOP):
            vacated(dump)
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as holdfast:
                wait_until(lambda: has_come() or holdfast.poll() is not None)
                holdfast.send_signal(number)
                jvm.do("progress:1000")
                holdfast.kill()
            wait_until(lambda: "Holdfast" not in jvm.thread_names())
            jvm.do("progress:1000")
            wait_until(lambda: not glob.glob(f"{dump.parent}/.holdfast-*"))
    run("snapshot", jvm.pid, "-o", vacated(dump), *BY_RUNTIME)
    assert first_holder(dump) == HOLDER


def test_two_at_once_while_classes_are_unloaded(live, start, dump):
    jvm = start(live.command("backlog:10000", "unloadForEver", flags="-Xcheck:jni"))
    dumps = [dump, dump.with_name("other.hprof")]
    commands = [[PROGRAM, "snapshot", str(jvm.pid), "-o", path] for path in dumps]
    for holdfast in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]:
        assert holdfast.wait(timeout=120) == 0
    assert list(map(first_holder, dumps)) == [HOLDER] * 2
    jvm.do("progress:2")


def test_a_dump_that_cannot_be_written_leaves_the_earlier_one(live, start, dump):
    limit = ["sh", "-c", 'ulimit -f 4000; exec "$@"', "sh"]
    jvm = start(live.command("backlog:10000", "jugglers:1"), lead=limit)
    dump.write_text("earlier")
    assert "could not write the dump" in refusal(
        "snapshot", jvm.pid, "-o", dump, *BY_RUNTIME, "--overwrite"
    )
    assert dump.read_text() == "earlier" and list(dump.parent.iterdir()) == [dump]
    jvm.do("progress:1000")


def start_contained(start, live, size, *steps, flags=""):
    """It can see neither the agent, nor our /tmp, nor the output's folder."""
    unshare = ["unshare", "-rmpf", "--kill-child", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")
    script = f"""set -e; cd {live.folder}; mount -t tmpfs none {Path(PROGRAM).parent}
        mount -t tmpfs -o size={size} none /tmp; mkdir /tmp/app; cp * /tmp/app; cd /; exec "$@" """
    command = live.command("backlog:10000", *steps, flags=flags)
    command = [str(word).replace(str(live.folder), "/tmp/app") for word in command]
    return start(command, lead=[*unshare, "sh", "-c", script, "sh"])


def test_a_jvm_in_its_own_namespaces(live, start, dump, method):
    jvm = start_contained(start, live, "200m")
    assert re.search(r"^NSpid:.*\t1$", Path(f"/proc/{jvm.pid}/status").read_text(), re.M)
    for _ in range(2):
        run("snapshot", jvm.pid, "-o", vacated(dump), *method)
        assert first_holder(dump) == HOLDER
    recording = Attached(jvm, dump.parent / "app.hfr", "--refs")
    jvm.do("leak:5000")
    holders = [suspect["holder"] for suspect in ask("leaks", jvm.pid)["suspects"]]
    assert f"a JNI global reference made in remember (natives.c:{line_of('/* leaks')})" in holders
    recording.stop()
    assert "--symbols" in ask("refs", dump.parent / "app.hfr")["warnings"][0]
    (site,) = ask("refs", dump.parent / "app.hfr", "--symbols", live.folder)["sites"]
    assert (site["function"], site["outstanding"]) == ("remember", 5000)
    assert not list(Path(f"/proc/{jvm.pid}/root/tmp").glob(".holdfast*"))


def test_a_killed_run_leaves_nothing_here_or_in_the_jvms_tmp(one_live, start, tmp_path):
    jvm = start_contained(start, one_live, "200m", "backlog:40000")
    theirs, ours = f"/proc/{jvm.pid}/root/tmp", tmp_path / "ours"
    environment = os.environ | {"HOLDFAST_CACHE": str(ours)}
    for moment in (".attach_pid*", ".holdfast-*/*.so", ".holdfast-*/dump.hprof*"):
        with subprocess.Popen(
            [PROGRAM, "leaks", str(jvm.pid), *BY_RUNTIME],
            **dict(stdout=subprocess.DEVNULL, env=environment, start_new_session=True),
        ) as holdfast:
            while not glob.glob(f"{theirs}/{moment}") and holdfast.poll() is None:
                continue
            if holdfast.poll() is None:
                os.killpg(holdfast.pid, signal.SIGKILL)
        wait_until(lambda: not glob.glob(f"{theirs}/.[ah]*"))
        if holdfast.returncode:
            wait_until(lambda: not os.listdir(ours))
        environment["HOLDFAST_CACHE"] = str(ours := ours.with_name(ours.name + "s"))


def test_free_space_is_checked_against_the_heap_as_it_is_now(live, start, dump):
    """From JDK 25 the counters still have what the last collection left."""
    flags = "-XX:+UseSerialGC -Xms256m -Xmn128m"
    jvm = start_contained(start, live, "45m", "collect", "backlog:50000", flags=flags)
    assert "of free space" in refusal("snapshot", jvm.pid, "-o", dump, *BY_RUNTIME)


def test_free_space_is_checked_first(one_live, start, dump):
    jvm = start_contained(start, one_live, "8m")
    assert "of free space" in refusal("snapshot", jvm.pid, "-o", dump, *BY_RUNTIME)
    assert "No space left" in refusal("snapshot", jvm.pid, "-o", dump, *BY_RUNTIME, "--force")
    assert not list(dump.parent.iterdir())
