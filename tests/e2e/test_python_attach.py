"""Snapshots of a running Python by way of a frozen copy, and that the program notices nothing."""

import contextlib
import errno
import functools
import itertools
import os
import platform
import re
import select
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT, THOROUGH, ask, classes, refusal, run
from installed import output_of
from pythons import PACKAGES, SOURCES
from running import sanitizer_environment
from test_python_heap import CAUSES, HOLDERS

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="attaching is for x86-64")

HOLDER = "global `CACHE` of module __main__ (unprepared.py)"
PTRACE, EPOLL_WAIT = 101, 232
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def proc(pid, name):
    """Empty if it has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def children_of(pid):
    threads = os.listdir(f"/proc/{pid}/task")
    return [int(word) for id in threads for word in proc(pid, f"task/{id}/children").split()]


class Subject:
    """unprepared.py, and the snapshots that are taken of it."""

    def __init__(self, running, folder):
        self.running, self.pid, self.folder = running, running.pid, folder
        self.path, self.flag = folder / "heap.hfr", folder / "flag"
        self.flag.write_bytes(b"\0")

    def begin(self, *words):
        self.running.do(" ".join(map(str, words)))

    def is_done(self):
        return bool(select.select([self.running.process.stdout], [], [], 0)[0])

    def finish(self):
        with open(self.flag, "r+b") as file:
            file.write(b"\1")
        return self.running.read_reply()

    def do(self, *words):
        self.begin(*words)
        return self.running.read_reply()

    def snapshot(self, *options):
        self.path.unlink(missing_ok=True)
        return ask("snapshot", self.pid, "-o", self.path, *options)

    def refusal(self, *options):
        self.path.unlink(missing_ok=True)
        said = refusal("snapshot", self.pid, "-o", self.path, *options)
        assert not self.path.exists()
        return said

    def traces(self):
        """What an attachment could leave behind."""
        return (
            len(os.listdir(f"/proc/{self.pid}/task")),
            children_of(self.pid),
            sorted(os.listdir(f"/proc/{self.pid}/fd")),
            re.findall(r"^(?:SigBlk|SigPnd|ShdPnd|TracerPid).*", proc(self.pid, "status"), re.M),
            [line for line in proc(self.pid, "maps").splitlines() if " r-xp " in line],
        )


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unprepared")
    shutil.copy(SOURCES / "unprepared.py", folder)
    preloaded = [ROOT / f"tests/e2e/c/{name}.c" for name in ("dying_tracer", "slow_allocator")]
    for source in (SOURCES / "noticing.c", *preloaded):
        flags = ["-O1", "-D_GNU_SOURCE", "-shared", "-fPIC"]
        output_of("cc", *flags, source, "-o", folder / f"{source.stem}.so")
    return folder


@pytest.fixture
def launch(start, programs, tmp_path):
    def launch(python, lead=(), recorded=None):
        if recorded is not None:
            lead = [PROGRAM, "record", *recorded.split(), "-o", tmp_path / "run.hfr", "--", *lead]
        command = [*sanitizer_environment(), python, "-B", programs / "unprepared.py"]
        subjects.append(Subject(start(command, lead), tmp_path))
        return subjects[-1]

    subjects = []
    yield launch
    for subject in subjects:
        subject.flag.write_bytes(b"\1")


@pytest.fixture
def subject(one_python, launch):
    return launch(one_python.path)


def first_holder(path):
    return ask("leaks", path)["suspects"][0]["holder"]


# ---- The snapshot ----


# A sanitizer has a malloc of its own, whose blocks are not searched for bytes.
PLANTED = [
    pytest.param(leak, marks=[pytest.mark.unsanitized] if leak == "bytes" else [])
    for leak in (HOLDERS if THOROUGH else ["local", "coroutine", "native", "bytes"])
]


@pytest.mark.parametrize("leak", PLANTED)
def test_a_planted_leak_is_named_as_under_record(python, leak, start, tmp_path, monkeypatch):
    stand_in = "def snapshot(_): print('ok', flush=True); open(0).read()"
    (tmp_path / "holdfast.py").write_text(stand_in)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    answer = ask("leaks", start(python.command("leaks.py", leak, "-")).pid)
    (suspect,) = answer["suspects"]
    assert (suspect["holder"], suspect.get("cause", {}).get("name")) == (
        HOLDERS[leak],
        CAUSES.get(leak),
    )
    assert answer["snapshot"]["method"] == "fork"


@pytest.mark.unsanitized
@pytest.mark.parametrize("size", [100, 5000, 300_000])
@pytest.mark.parametrize("thread", [False, True])
def test_every_lost_block_is_found_and_no_freed_one(python, size, thread, start, tmp_path):
    program = f"""
import io, select, sys, threading
sys.path.append({str(python.folder)!r})
import planted
def work():
    for number in range(50):
        planted.loses_bytes({size})
        grown = io.BytesIO()
        kept = [(grown.write(bytes({size})), bytes({size})) for _ in range(9)]
thread = threading.Thread(target=work)
thread.start() or thread.join() if {thread} else work()
print("ok", flush=True)
select.select([0], [], [])"""
    (tmp_path / "loses.py").write_text(program)
    run("snapshot", start(python.command(tmp_path / "loses.py")).pid, "-o", tmp_path / "heap.hfr")
    question = """SELECT shallow FROM roots JOIN objects USING (id)
        WHERE kind = 'native-reference' AND class = 'bytes'"""
    rows = ask("sql", tmp_path / "heap.hfr", question, "--limit", 0)["rows"]
    assert [row["shallow"] for row in rows] == [b"".__sizeof__() + size] * 50


def test_a_copy_gives_what_the_program_itself_would_write(python, launch):
    subject = launch(python.path, recorded="")
    counts = {}
    for method in ("runtime", "fork"):
        assert subject.snapshot("--method", method)["method"] == method
        counts[method] = classes(subject.path), ask("threads", subject.path)["threads"]
        assert ask("summary", subject.path)["recording"]["pid"] == subject.pid
    assert counts["fork"] == counts["runtime"]
    assert subject.snapshot()["method"] == "fork"


@pytest.mark.parametrize("recorded", [None, "--allocs --interval 4K"])
@pytest.mark.parametrize("threads", [0, 3])
def test_a_busy_program_gives_whole_heaps_and_is_left_as_it_was(python, launch, threads, recorded):
    subject = launch(python.path, recorded=recorded)
    subject.do("children")
    before = subject.traces()
    subject.begin("busy", subject.flag, threads)
    until(lambda: len(os.listdir(f"/proc/{subject.pid}/task")) == before[0] + threads)
    for _ in range(50 if THOROUGH else 2):
        assert subject.snapshot()["method"] == "fork"
        assert ask("summary", subject.path)["dangling_references"] == 0
    found = {row["name"]: row["frames"] for row in ask("threads", subject.path)["threads"]}
    assert found.keys() == {"MainThread", *(f"worker-{n}" for n in range(threads))}
    (frame,) = [frame for frame in found["MainThread"] if frame.get("method") == "busy"]
    assert {"path", "others"} <= {local.get("variable") for local in frame["locals"]}
    assert subject.finish() == "0"
    until(lambda: subject.traces() == before)
    assert subject.do("children") == "False"
    subject.running.end()
    if recorded:
        assert ask("allocs", subject.folder / "run.hfr")["sites"]


def test_a_snapshot_goes_to_standard_output(subject):
    with open(subject.path, "wb") as file:
        subprocess.run([PROGRAM, "snapshot", str(subject.pid), "-o", "-"], stdout=file, check=True)
    assert first_holder(subject.path) == HOLDER


def test_several_commands_may_ask_at_once(subject):
    before = subject.traces()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: ask("leaks", subject.pid), range(4)))
    assert [answer["suspects"][0]["holder"] for answer in answers] == [HOLDER] * 4
    until(lambda: subject.traces() == before)


# ---- The borrowed thread ----

NATIVE_WAITS = "nanosleep poll pselect futex epoll_wait epoll_pwait sigtimedwait".split()


@pytest.mark.parametrize(
    "call", [*NATIVE_WAITS, "time.sleep", "asyncio", "socket", "select.select", "Event.wait"]
)
def test_a_wait_ends_by_its_timeout_and_no_sooner(subject, call):
    """One that began again at each snapshot would never end."""
    if call.startswith(("epoll", "sig")) and not proc("self", "sched"):
        pytest.skip("this kernel does not say how long a thread has slept")
    subject.begin("wait", call, 1)
    until(lambda: subject.snapshot() and (time.sleep(0.1) or subject.is_done()))
    cause, seconds = subject.finish().split()
    assert cause == "0" and float(seconds) > 0.99


def test_a_timeout_that_the_kernel_forgets_is_shortened_by_what_has_passed(subject):
    def timeout():
        words = proc(subject.pid, "syscall").split()
        return words[0] == str(EPOLL_WAIT) and int(words[4], 16) / 1000

    if not proc("self", "sched"):
        pytest.skip("this kernel does not say how long a thread has slept")
    start = time.monotonic()
    subject.begin("wait", "epoll_wait", 1000)
    until(timeout)
    time.sleep(0.5)
    subject.snapshot()
    assert 1000 - (time.monotonic() - start) - 0.1 < until(timeout) < 1000 - 0.1
    subject.running.process.kill()
    subject.running.process.communicate()


def test_a_wait_with_no_timeout_sees_no_interruption(subject):
    subject.begin("wait_for_input")
    for _ in range(3):
        subject.snapshot()
    assert subject.running.do("") == "0"


def test_a_signal_still_ends_the_sleep_that_it_comes_in(subject):
    subject.begin("signals", 20_000 if THOROUGH else 2000)
    until(lambda: subject.snapshot() and subject.is_done())
    subject.finish()


def test_a_write_that_has_begun_is_finished(subject):
    os.mkfifo(pipe := subject.folder / "pipe")
    before = subject.traces()
    subject.begin("write", pipe, 1_000_000)
    with open(pipe, "rb") as reader:
        received = b""
        for _ in range(3):
            received += reader.read(100_000)
            subject.snapshot()
        received += reader.read()
    assert subject.finish() == "1000000"
    assert received == bytes(itertools.islice(itertools.cycle(range(251)), 1_000_000))
    until(lambda: subject.traces() == before)


def test_registers_are_put_back(subject):
    subject.begin("registers", subject.flag)
    for _ in range(3):
        subject.snapshot()
    assert subject.finish() == "0"


@pytest.mark.unsanitized
def test_a_thread_is_not_borrowed_inside_the_allocator(one_python, launch, programs):
    subject = launch(one_python.path, ["env", f"LD_PRELOAD={programs}/slow_allocator.so"])
    subject.begin("allocate", subject.flag)
    for _ in range(100 if THOROUGH else 8):
        subject.snapshot()
    assert first_holder(subject.path) == HOLDER
    subject.finish()


@pytest.mark.unsanitized
@pytest.mark.parametrize("step", ["registers", "idle"])
def test_holdfast_and_its_tracer_may_be_killed_at_any_moment(subject, programs, step):
    before = subject.traces()[:4]
    if step == "registers":
        subject.begin("registers", subject.flag)
    for moment in itertools.count(1, 1 if THOROUGH or step == "idle" else 3):
        settings = {"LD_PRELOAD": str(programs / "dying_tracer.so"), "DYING_AT": str(moment)}
        done = run("snapshot", subject.pid, "-o", subject.path, status=(0, -9), env=settings)
        assert subject.running.process.poll() is None
        if done.returncode == 0:
            break
        until(lambda: "TracerPid:\t0" in proc(subject.pid, "status"))
        until(lambda: has_no_copy(subject))
    assert moment > 40 and first_holder(subject.path) == HOLDER
    assert step == "idle" or subject.finish() == "0"
    until(lambda: subject.traces()[:4] == before)


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def has_no_copy(subject):
    """One that nobody has picked up would end by itself, but only after some seconds."""
    for copy in children_of(subject.pid):
        send(copy, signal.SIGKILL)
    return subject.traces()[0] == 1


# ---- The copy ----


def snapshot_with_copy_stopped(subject):
    """Gives the command, and a copy that has begun its work and is stopped."""
    subject.do("grow", 300_000)
    command = [PROGRAM, "snapshot", str(subject.pid), "-o", subject.path]
    while True:
        asker = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        while asker.poll() is None:
            for copy in children_of(subject.pid):
                if f"{subject.folder}/#" in proc(copy, "maps"):  # the output, which has no name
                    send(copy, signal.SIGSTOP)
                    until(lambda: "T (stopped)" in proc(copy, "status") or asker.poll() is not None)
                    if asker.returncode is None:
                        subject.do("take_notice_of_stop")
                        return asker, copy
            time.sleep(0.001)
        assert asker.communicate() and asker.returncode == 0
        subject.path.unlink()


@needs_root
@pytest.mark.parametrize("recorded", [None, ""])
@pytest.mark.parametrize("victim", ["holdfast", "copy"])
def test_the_copy_stands_aside_and_may_be_killed(one_python, launch, recorded, victim):
    subject = launch(one_python.path, recorded=recorded)
    before = subject.traces()
    asker, copy = snapshot_with_copy_stopped(subject)
    files = [
        {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}
        for pid in (subject.pid, copy)
    ]
    assert not files[0] & files[1]
    assert proc(copy, "oom_score_adj") == "1000\n"
    until(lambda: os.getpriority(os.PRIO_PROCESS, copy) == 10)
    os.kill(asker.pid if victim == "holdfast" else copy, signal.SIGKILL)
    assert victim == "holdfast" or "is unharmed, but its copy crashed" in asker.stderr.read()
    asker.communicate()
    until(lambda: subject.traces() == before)
    assert subject.do("children") == "False" and not subject.path.exists()


@needs_root
def test_a_copy_that_may_not_lower_its_priority_has_that_done_for_it(subject):
    assert subject.do("forbid_priorities") == "0"
    asker, copy = snapshot_with_copy_stopped(subject)
    until(lambda: os.getpriority(os.PRIO_PROCESS, copy) == 10)
    os.kill(copy, signal.SIGCONT)
    assert asker.communicate()[1] == "" and classes(subject.path)["list"]["count"] > 300_000


@needs_root
def test_a_copy_that_stalls_is_replaced(subject):
    asker, _ = snapshot_with_copy_stopped(subject)
    assert asker.communicate()[1] == "" and classes(subject.path)["list"]["count"] > 300_000


@needs_root
@pytest.mark.parametrize("error_number", [errno.EAGAIN, 0])
@pytest.mark.parametrize("recorded", [None, ""])
def test_a_fork_that_is_refused_or_would_kill(one_python, launch, recorded, error_number):
    subject = launch(one_python.path, recorded=recorded)
    assert subject.do("forbid_fork", error_number) == "0"
    reason = "could not fork: Resource" if error_number else "seccomp filter that would kill"
    if recorded is None:
        assert reason in subject.refusal()
    else:
        answer = subject.snapshot()
        assert answer["method"] == "runtime" and reason in answer["warnings"][0]
        assert first_holder(subject.path) == HOLDER


@pytest.mark.parametrize("recorded", [None, ""])
def test_a_gil_that_is_held_for_long_is_given_up_on(one_python, launch, recorded):
    subject = launch(one_python.path, recorded=recorded)
    before = subject.traces()
    subject.begin("hold_gil", subject.flag)
    until(lambda: str(subject.flag) in proc(subject.pid, "maps"))
    time.sleep(0.1)
    assert "timed out waiting for the GIL" in subject.refusal()
    subject.finish()
    until(lambda: subject.traces() == before)
    assert subject.snapshot()["method"] == "fork"


# ---- Where it runs ----


def contained(script, namespaces="-rmnpf"):
    unshare = ["unshare", namespaces, "--kill-child", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")
    return [*unshare, "sh", "-c", f'set -e; {script}; exec "$@"', "sh"]


@pytest.mark.parametrize("recorded", [None, ""])
def test_a_container_that_is_short_of_memory_is_not_forked(one_python, launch, recorded):
    """Its control group is a mock: a folder with the one file that gives the limit."""
    script = f"mount -t tmpfs none /sys/fs/cgroup; echo {60 << 20} >/sys/fs/cgroup/memory.max"
    subject = launch(one_python.path, contained(script, "-rmpf"), recorded)
    assert "was not forked: only 60.0 MiB" in subject.refusal("--method", "fork")
    if recorded is not None:
        answer = subject.snapshot()
        assert answer["method"] == "runtime" and "only 60.0 MiB" in answer["warnings"][0]


@pytest.mark.parametrize("recorded", [None, ""])
def test_process_1_of_a_container(one_python, launch, programs, recorded):
    """Unprepared, it sees none of our files and has nowhere to write."""
    script = f"""cd {programs}; mount -t tmpfs -o ro none {Path(PROGRAM).parent}
        mount -t tmpfs none /tmp; mkdir -p {programs}; cp * {programs}; cd /
        mount -o remount,ro /tmp"""
    subject = launch(one_python.path, contained(script if recorded is None else ":"), recorded)
    assert re.search(r"^NSpid:.*\t1$", proc(subject.pid, "status"), re.M)
    before = subject.traces()
    subject.snapshot()
    assert first_holder(subject.path) == HOLDER
    assert [row["name"] for row in ask("threads", subject.path)["threads"]] == ["MainThread"]
    until(lambda: subject.traces() == before)
    assert subject.do("children") == "False"


@needs_root
def test_a_process_that_has_changed_its_user(one_python, start, tmp_path):
    program = "import os; os.setuid(65534); big = bytes(5 << 20); print('ok', flush=True)"
    program += "; os.read(0, 1)"
    running = start(one_python.command("-c", program))
    run("snapshot", running.pid, "-o", path := tmp_path / "heap.hfr")
    assert "global `big`" in first_holder(path)
    assert (path.stat().st_uid, path.stat().st_mode & 0o7777) == (0, 0o600)


def test_a_virtual_environment(python, launch, tmp_path):
    output_of(python.path, "-m", "venv", "--without-pip", "--copies", tmp_path / "venv")
    assert first_holder(launch(tmp_path / "venv/bin/python").pid) == HOLDER


def test_tracing_that_is_not_allowed_is_explained(subject, one_python, programs):
    def refused(*lead):
        program = f"""import os, sys, unprepared
unprepared.NATIVE.forbid({PTRACE}, -1, {errno.EPERM})
os.execv(sys.argv[1], sys.argv[1:])"""
        command = [*lead, "env", "ASAN_OPTIONS=detect_leaks=0", one_python.path, "-Bc", program]
        command += [PROGRAM, "snapshot", str(subject.pid), "-o", subject.path]
        done = subprocess.run(command, cwd=programs, capture_output=True, text=True)
        assert done.returncode == 1
        return done.stderr

    assert "CAP_SYS_PTRACE" in refused()
    if os.geteuid() == 0:
        script = """mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
            echo 3 >/proc/sys/kernel/yama/ptrace_scope && exec "$@" """
        assert "kernel.yama.ptrace_scope is 3" in refused("unshare", "-m", "sh", "-c", script, "sh")


def test_subinterpreters_are_said_to_be_missing(python, start):
    module = "_interpreters" if python.minor >= 13 else "_xxsubinterpreters"
    python.require(module)
    program = f"import os, {module} as m; kept = m.create(); print('ok', flush=True); os.read(0, 1)"
    answer = ask("leaks", start(python.command("-Wignore", "-c", program)).pid)
    assert answer["suspects"] == [] and "has subinterpreters" in answer["warnings"][0]


def test_a_stopped_process_is_left_stopped(subject):
    os.kill(subject.pid, signal.SIGSTOP)
    until(lambda: "T (stopped)" in proc(subject.pid, "status"))
    assert "is stopped" in subject.refusal()
    assert "T (stopped)" in proc(subject.pid, "status")
    os.kill(subject.pid, signal.SIGCONT)


@pytest.mark.unsanitized
def test_a_missing_binding_is_built_once_or_its_command_is_given(subject, tmp_path, cache):
    moved = tmp_path / "moved"
    shutil.copytree(PACKAGES.parent, moved / "python", ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(PROGRAM, moved)
    command = [moved / "holdfast", "leaks", str(subject.pid)]
    leaks = functools.partial(subprocess.run, command, capture_output=True, text=True)
    without_compiler = os.environ | {"CC": "false"}
    assert f"{moved}/python/build-binding /" in leaks(env=without_compiler).stderr
    assert HOLDER in leaks().stdout and len(list(cache.glob("binding-*.so"))) == 1
    assert HOLDER in leaks(env=without_compiler).stdout


def test_a_binding_that_cannot_be_loaded_is_explained(subject, monkeypatch):
    monkeypatch.setenv("HOLDFAST_PYTHON_BINDING", __file__)
    said = subject.refusal()
    assert "invalid ELF header" in said and "build-binding" in said
