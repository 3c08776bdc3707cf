"""`record -- PROGRAM` as a transparent parent. The reference is the same program run by itself."""

import gzip
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from holdfast import PROGRAM
from running import wait_until
from surface import TRACE

CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
LAST = signal.SIGRTMAX

# Prints each signal that it gets, without ever running a handler.
LISTENER = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
exec(sys.argv[1])
print(os.getpid(), flush=True)
while (number := signal.sigwaitinfo(signal.valid_signals()).si_signo) != signal.SIGRTMAX:
    print(number, flush=True)
"""


def listener(first="pass"):
    return [sys.executable, "-IS", "-c", LISTENER, first]


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


@pytest.fixture
def lead(tmp_path):
    return [PROGRAM, "record", "-o", str(tmp_path / "app.hfr"), "--"]


@pytest.fixture
def launch(lead):
    """Each is a job of its own, as a shell would make it."""
    started = []

    def launch(command, **options):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        options = dict(text=True, process_group=0) | pipes | options
        started.append(subprocess.Popen([*lead, *command], **options))
        return started[-1]

    yield launch
    for parent in started:
        parent.kill()
        parent.wait()


def settle(parent):
    """Returns the listener's pid, once a signal has been through the parent."""
    pid = int(parent.stdout.readline())
    parent.send_signal(signal.SIGURG)
    assert int(parent.stdout.readline()) == signal.SIGURG
    return pid


def heard_until_end(parent):
    parent.send_signal(LAST)
    heard = list(map(int, parent.stdout.read().split()))
    assert parent.wait(timeout=60) == 0
    return heard


def test_every_signal_is_passed_on_once(launch):
    parent = launch(listener())
    settle(parent)
    for number in CATCHABLE[:-1]:
        parent.send_signal(number)
        assert int(parent.stdout.readline()) == number
    assert heard_until_end(parent) == []


@pytest.mark.parametrize("first", ["pass", "os.setpgid(0, 0)"])
def test_a_signal_for_the_group_comes_once(launch, first):
    """These queue, so a second would show."""
    parent = launch(listener(first))
    settle(parent)
    for _ in range(5):
        os.killpg(parent.pid, signal.SIGRTMIN)
    parent.send_signal(signal.SIGRTMIN + 1)
    assert heard_until_end(parent) == [signal.SIGRTMIN] * 5 + [signal.SIGRTMIN + 1]


def test_a_terminal_is_the_programs_and_ctrl_c_comes_once(launch):
    master, slave = pty.openpty()
    name = os.ttyname(slave)
    parent = launch(
        listener("assert os.tcgetpgrp(0) == os.getpgrp()"),
        **dict(stdin=slave, process_group=None, start_new_session=True),
        preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)),
    )
    os.close(slave)
    settle(parent)
    for _ in range(3):
        os.write(master, b"\x03")
        assert int(parent.stdout.readline()) == signal.SIGINT
    os.close(master)  # only the session's leader is told
    assert heard_until_end(parent) == [signal.SIGHUP, signal.SIGCONT]


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTTIN, signal.SIGSTOP])
@pytest.mark.parametrize("target", ["parent", "group", "program"])
def test_it_stops_and_goes_on_with_the_program(launch, number, target):
    parent = launch(["sh", "-c", "echo $$; read line; exit 3"])
    pid = int(parent.stdout.readline())
    pids = {"parent": parent.pid, "group": -parent.pid, "program": pid}
    os.kill(pid if number == signal.SIGSTOP else pids[target], number)
    assert os.WSTOPSIG(os.waitpid(parent.pid, os.WUNTRACED)[1]) == number
    assert state_of(pid) == "T"
    os.kill(pids[target], signal.SIGCONT)
    parent.communicate("\n", timeout=60)
    assert parent.returncode == 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1, signal.SIGSEGV, signal.SIGKILL])
def test_it_dies_of_what_the_program_died_of(launch, number, tmp_path):
    parent = launch(["sh", "-c", f"ulimit -c 0; kill -{number} $$"], cwd=tmp_path)
    assert parent.wait(timeout=60) == -number and not list(tmp_path.iterdir())


def test_killing_it_leaves_no_orphan(launch):
    parent = launch(listener())
    pid = settle(parent)
    parent.kill()
    wait_until(lambda: state_of(pid) == "Z")


@pytest.mark.parametrize("closed", ["", "<&-", "2>&-", "<&- >&- 2>&-"])
def test_the_program_starts_as_it_would_alone(lead, tmp_path, closed):
    def prepare():
        for number in (signal.SIGHUP, signal.SIGXFSZ, signal.SIGCHLD) * bool(closed):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1, signal.SIGTERM])

    def seen(*lead):
        script = """import os, re, sys
fds = [fd for fd in range(1000) if os.path.exists(f"/proc/self/fd/{fd}")]
masks = re.findall("Sig(?:Blk|Ign).*", open("/proc/self/status").read())
open(sys.argv[1], "w").write(str([fds, masks])); os._exit(5)"""
        command = [*lead, sys.executable, "-IS", "-c", script, tmp_path / "seen"]
        done = subprocess.run(
            ["bash", "-c", f'exec "$@" 7</dev/null {closed}', "bash", *command],
            **dict(preexec_fn=prepare, capture_output=True, timeout=60),
        )
        return done.returncode, done.stdout, (tmp_path / "seen").read_text()

    assert seen(*lead) == seen()


def test_the_other_end_sees_the_program_close_a_stream(launch):
    ours, theirs = os.pipe()
    closing = f"[os.close(fd) for fd in (0, 1, {theirs})]; signal.sigwait([signal.SIGTERM]); exit()"
    parent = launch(listener(closing), pass_fds=[theirs], text=False, bufsize=0)
    os.close(theirs)
    assert os.read(ours, 1) == parent.stdout.read() == b""
    os.close(ours)
    with pytest.raises(BrokenPipeError):
        while parent.stdin.write(b"\n"):
            continue
    assert parent.poll() is None


def test_an_earlier_recording_comes_back_if_the_parent_is_killed(launch, tmp_path):
    earlier = gzip.decompress(TRACE.read_bytes())
    (tmp_path / "app.hfr").write_bytes(earlier)
    parent = launch(listener())
    settle(parent)
    assert not (tmp_path / "app.hfr").exists()
    os.killpg(parent.pid, signal.SIGKILL)
    wait_until(lambda: os.listdir(tmp_path) == ["app.hfr"])
    assert (tmp_path / "app.hfr").read_bytes() == earlier
