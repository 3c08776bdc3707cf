"""Whatever happens to a JVM's frozen copy costs only the snapshot. The `start` fixture checks that
each JVM is still well at the end."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from frozen import command, copies_of
from holdfast import PROGRAM, ask, classes, refusal
from installed import output_of
from running import SOURCES, wait_until

UNSHARE = ["unshare", "-rmpf", "--kill-child", "--mount-proc"]


@pytest.fixture
def jvm(frozen_classes, start):
    return start(command(frozen_classes, "apples:100000", "dirty:1"))


class Streaming:
    """A snapshot to a pipe that is not read, so that the copy waits in the middle of its work."""

    def __init__(self, jvm):
        self.jvm = jvm
        words = [PROGRAM, "snapshot", str(jvm.pid), "-o", "-"]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert self.process.stdout.read(4) == b"JAVA"
        (self.copy,) = copies_of(jvm)

    def read(self, name):
        return Path(f"/proc/{self.copy}/{name}").read_text()

    def finish(self):
        errors = self.process.communicate(timeout=120)[1].decode()
        wait_until(lambda: not copies_of(self.jvm))
        self.jvm.do("progress:100")
        return self.process.returncode, errors


def test_the_copy_keeps_nothing_of_the_jvms_and_gives_way(jvm):
    snapshot = Streaming(jvm)
    jvm.do("progress:100")
    status = snapshot.read("stat").rpartition(")")[2].split()
    nice, threads, exit_signal = status[16], status[17], status[35]
    assert (nice, threads, exit_signal) == ("10", "1", "0")
    assert snapshot.read("oom_score_adj") == "1000\n"
    assert "SigBlk:\tfffffffffffbfeff" in snapshot.read("status")
    if os.geteuid() == 0:  # it is not dumpable, which hides these

        def open_files(pid):
            return {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}

        assert len(open_files(snapshot.copy)) == 2
        assert not open_files(snapshot.copy) & open_files(jvm.pid)
    assert snapshot.finish()[0] == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_the_copy_ends_when_holdfast_does(jvm, number):
    snapshot = Streaming(jvm)
    os.kill(snapshot.copy, signal.SIGSTOP)  # so that it cannot end by itself
    snapshot.process.send_signal(number)
    assert snapshot.finish()[0] != 0


@pytest.mark.parametrize(
    "number, cause", [(signal.SIGKILL, "crashed"), (signal.SIGSTOP, "stalled")]
)
def test_a_copy_that_dies_or_stalls(jvm, number, cause, tmp_path):
    snapshot = Streaming(jvm)
    os.kill(snapshot.copy, number)
    status, errors = snapshot.finish()
    assert status == 1 and cause in errors and "--method runtime" in errors
    assert ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")["method"] == "fork"


def test_a_fork_that_is_refused(frozen_classes, start, tmp_path):
    output_of("cc", SOURCES / "refuse_fork.c", "-o", tmp_path / "refuse_fork")
    jvm = start(command(frozen_classes), lead=[tmp_path / "refuse_fork"])
    (tmp_path / "out").mkdir()
    options = ["-o", tmp_path / "out/app.hprof", "--method", "fork"]
    assert "would not fork it" in refusal("snapshot", jvm.pid, *options)
    assert not os.listdir(tmp_path / "out")
    jvm.do("apples:1")


def test_a_jvm_that_a_fork_would_kill_gets_its_own_dumper(frozen_classes, start, tmp_path):
    output_of("cc", SOURCES / "refuse_fork.c", "-o", tmp_path / "refuse_fork")
    jvm = start(command(frozen_classes), lead=["env", "KILL=1", tmp_path / "refuse_fork"])
    taken = ask("snapshot", jvm.pid, "-o", tmp_path / "app.hprof")
    assert taken["method"] == "runtime" and "seccomp filter" in taken["warnings"][0]
    jvm.do("apples:1")


@pytest.fixture
def contained(frozen_classes, start):
    """It is process 1, with a /tmp too small for a dump, and a memory limit that is only a file."""
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")
    script = f"""set -e; cd {frozen_classes}; mount -t tmpfs none /sys/fs/cgroup
        mount -t tmpfs -o size=12m none /tmp; cp * /tmp; cd /tmp; exec "$@" """
    jvm = start(command(".", "apples:200000", "dirty:1"), lead=[*UNSHARE, "sh", "-c", script, "sh"])
    jvm.limit = Path(f"/proc/{jvm.pid}/root/sys/fs/cgroup/memory.max")
    return jvm


def test_its_container_needs_no_disk(contained, tmp_path):
    taken = ask("snapshot", contained.pid, "-o", tmp_path / "app.hprof")
    assert taken["method"] == "fork" and taken["file_bytes"] > 20 << 20
    assert classes(tmp_path / "app.hprof")["Frozen$Apple"]["count"] == 200000
    wait_until(lambda: not copies_of(contained))


def test_with_no_room_in_its_container_there_is_no_fork(contained, tmp_path):
    contained.limit.write_text(str(50 << 20))
    options = ["-o", tmp_path / "app.hprof", "--method", "fork"]
    assert "only 50.0 MiB of memory is left" in refusal("snapshot", contained.pid, *options)


def test_the_copy_is_ended_before_the_limit_is_near(contained):
    snapshot = Streaming(contained)
    contained.limit.write_text(str(40 << 20))
    wait_until(lambda: not copies_of(contained))
    status, errors = snapshot.finish()
    assert status == 1 and "only 40.0 MiB of memory was left" in errors


def test_snapshots_leave_no_thread_or_descriptor_behind(jvm, tmp_path):
    def counts():
        names = [name for name in jvm.thread_names() if name == "Attach Listener"]
        return len(names), len(os.listdir(f"/proc/{jvm.pid}/fd"))

    ask("snapshot", jvm.pid, "-o", tmp_path / "first.hprof", "--method", "runtime")
    wait_until(lambda: "Holdfast" not in jvm.thread_names())
    before = counts()
    for i in range(5):
        ask("snapshot", jvm.pid, "-o", tmp_path / f"{i}.hprof")
    wait_until(lambda: counts() <= before and not copies_of(jvm))


def test_a_copy_that_greets_just_before_its_watch_starts_is_known(frozen_classes, start, tmp_path):
    def delaying(call, delay):
        options = ["-e", f"trace={call},recvmsg", "-e", f"inject={call}:delay_enter={delay}"]
        return ["strace", "-f", *options, "-o", tmp_path / call]

    if subprocess.run(["strace", "true"], capture_output=True).returncode:
        pytest.skip("ptrace is not allowed here")
    jvm = start(command(frozen_classes), lead=delaying("sched_setscheduler", "300ms"))
    snapshot = [PROGRAM, "snapshot", jvm.pid, "-o", tmp_path / "app.hprof"]
    output_of("env", "ASAN_OPTIONS=detect_leaks=0", *delaying("setsockopt", "800ms"), *snapshot)
    calls = (tmp_path / "setsockopt").read_text()
    assert re.search(r"SCM_CREDENTIALS, cmsg_data=\{pid=[1-9]", calls)
