"""Snapshots of a running Node: against what is planted in js/live.js, against V8's own snapshot,
and by the state in which the process is left."""

import contextlib
import gzip
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import urllib.request
from pathlib import Path

import pytest

from holdfast import PROGRAM, THOROUGH, ask, classes, run
from installed import WARNINGS, output_of
from nodes import SOURCES, build_addon, each_node, one_node, version_of
from running import wait_until

ANY_PORT = "--inspect-port=0"
AS_NICE_AS_A_COPY = ["nice", "-n", "10"]  # or a busy program would leave its copy little time
each_route = pytest.mark.parametrize("route", ["traced", "inspector"])


@pytest.fixture(scope="session")
def refusing(tmp_path_factory):
    path = tmp_path_factory.mktemp("refusing") / "refusing"
    output_of("cc", *WARNINGS, SOURCES.parent / "c/refusing.c", "-o", path)
    return path


@pytest.fixture
def live_node(start, node):
    def live_node(*steps, flags=(ANY_PORT,), **options):
        return start([node, *flags, SOURCES / "live.js", *steps], **options)

    return live_node


class Taker:
    """Takes snapshots, each to a name of its own. By the inspector, it is not allowed to trace."""

    def __init__(self, folder, refusing):
        self.folder, self.refusing, self.count = folder, refusing, 0

    def begin(self, program, *options, route="traced"):
        self.count += 1
        no_leak_check = "ASAN_OPTIONS=exitcode=99:detect_leaks=0"  # which would need ptrace
        lead = ["env", no_leak_check, self.refusing, "ptrace"] * (route == "inspector")
        output = self.folder / f"{self.count}.heapsnapshot"
        words = [*lead, PROGRAM, "snapshot", program.pid, "-o", output, "--json", *options]
        pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        return subprocess.Popen(list(map(str, words)), start_new_session=True, **pipes)

    def answer(self, process):
        output, errors = process.communicate(timeout=200)
        assert process.returncode == 0, errors
        return json.loads(output)

    def __call__(self, *arguments, **options):
        return self.answer(self.begin(*arguments, **options))

    def refusal(self, *arguments, **options):
        process = self.begin(*arguments, **options)
        errors = process.communicate(timeout=200)[1]
        assert process.returncode == 1 and not list(self.folder.glob(f"{self.count}.*")), errors
        return errors


@pytest.fixture
def take(tmp_path, refusing):
    return Taker(tmp_path, refusing)


def orders_in(row):
    return classes(row["file"]).get("Order", {}).get("count", 0)


def warnings_of(answer):
    return " ".join(answer.get("warnings", []))


def of_each_thread(program, name):
    texts = []
    for path in Path(f"/proc/{program.pid}/task").glob(f"*/{name}"):
        try:
            texts.append(path.read_text())
        except (FileNotFoundError, ProcessLookupError):
            pass
    return texts


def children_of(program):
    return [int(word) for text in of_each_thread(program, "children") for word in text.split()]


def links_of(pid):
    links = []
    for path in Path(f"/proc/{pid}/fd").iterdir():
        try:
            links.append(os.readlink(path))
        except FileNotFoundError:
            pass
    return sorted(links)


def ports_of(program):
    links = links_of(program.pid)
    tables = [Path(f"/proc/{program.pid}/net/{name}") for name in ("tcp", "tcp6")]
    rows = [line.split() for t in tables if t.exists() for line in t.read_text().splitlines()[1:]]
    own = [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in links]
    return sorted(int(row[1].split(":")[1], 16) for row in own)


def state_of(program):
    status = Path(f"/proc/{program.pid}/status").read_text()
    signals = re.findall(r"^Sig(?:Cgt|Ign):.*", status, re.M)
    threads = len(of_each_thread(program, "comm"))
    return signals, threads, links_of(program.pid), children_of(program)


def unforked_kib(program):
    text = Path(f"/proc/{program.pid}/smaps").read_text()
    mappings = re.findall(r"^Size: +(\d+) kB.*?^VmFlags:(.*?)$", text, re.M | re.S)
    return sum(int(size) for size, flags in mappings if " dc " in flags)


def await_copy(program):
    """One that is well under way, since a copy that deadlocks ends at once and is made again."""
    found = []

    def look():
        for pid in children_of(program):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                ticks = int(Path(f"/proc/{pid}/stat").read_text().split()[13])
                found.extend([pid] * (ticks >= 15))
        return found

    wait_until(look)
    return found[0]


@each_node
@each_route
def test_the_main_thread_and_each_worker(live_node, take, route):
    program = live_node("leak 30000", "worker leak,2000 worker,leak", "worker leak,1000")
    before, unforked = state_of(program), unforked_kib(program)
    answer = take(program, route=route)
    assert (answer["runtime"], answer["method"]) == ("node", "fork")
    assert orders_in(answer) == 30000
    assert [orders_in(part) for part in answer["parts"]] == [2000, 0, 1000]
    assert ("inspector was open" in warnings_of(answer)) == (route == "inspector")
    wait_until(lambda: state_of(program) == before)
    assert unforked_kib(program) > unforked / 2 or not unforked
    assert program.do("spawn").endswith("spawned")
    assert ("Debugger" in "".join(program.said)) == (route == "inspector")


@one_node
@each_route
def test_a_second_snapshot_uses_the_same_agent_and_names(contained, take, route):
    program = contained("worker")
    first, second = [take(program, route=route)["parts"][0] for _ in range(2)]
    assert first["name"] == second["name"]
    maps = Path(f"/proc/{program.pid}/maps").read_text()
    assert len(re.findall(r"r-xp.*libholdfast", maps)) == 1


@each_node
def test_both_methods_agree_with_v8s_own_snapshot(live_node, take, tmp_path):
    program = live_node("leak 20000")
    answers = [take(program, "--method", method) for method in ("fork", "runtime")]
    assert [answer["method"] for answer in answers] == ["fork", "runtime"]
    own = tmp_path / "own.heapsnapshot"
    program.do(f"evaluate require('v8').writeHeapSnapshot('{own}')")
    expected = classes(own)["Order"]
    assert [classes(answer["file"])["Order"] for answer in answers] == [expected] * 2


@one_node
def test_diff_compares_ids_only_where_they_last(live_node, take):
    program = live_node("leak 20000")

    def turnover(method):
        first = take(program, "--method", method)["file"]
        program.do("evaluate orders.length -= 5000", "leak 7000")
        rows = ask("diff", first, take(program, "--method", method)["file"])["classes"]
        (row,) = [row for row in rows if row["name"] == "Order"]
        return row.get("added"), row.get("removed")

    assert turnover("fork") == (None, None)
    assert turnover("runtime") == (7000, 5000)


@each_node
def test_leaks_and_ps_take_it(node, live_node):
    program = live_node("leak 100000")
    assert "variable orders" in ask("leaks", program.pid)["suspects"][0]["holder"]
    assert re.search(rf"^ *{program.pid} .*{version_of(node)}", run("ps").stdout, re.M)


@each_node
@pytest.mark.parametrize("route, prefix", [("inspector", "spin "), ("traced", "worker spin,")])
def test_a_thread_that_never_leaves_javascript(live_node, take, route, prefix, tmp_path):
    spinning = tmp_path / "spinning"
    program = live_node(f"{prefix}{spinning}", lead=AS_NICE_AS_A_COPY)
    wait_until(spinning.exists)
    try:
        answer = take(program, route=route)
        assert not ports_of(program)
    finally:
        spinning.unlink()
    assert "OnTheStack" in classes(answer.get("parts", [answer])[0]["file"])
    program.do("evaluate new Promise((done) => setTimeout(done, 50))")
    assert not ports_of(program)


@one_node
def test_a_thread_in_a_system_call_times_out_and_carries_on(live_node, take, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    program = live_node(f"block {fifo}")
    with open(fifo, "w"):
        assert "in native code for 10 seconds" in take.refusal(program)
    assert program.do("evaluate 6 * 7") == "42"
    take(program)


@each_node
def test_flags_that_forbid_the_inspector_and_addons(node, live_node, take):
    if version_of(node) < "20":
        pytest.skip("needs Node 20")
    permission = "--experimental-permission" if version_of(node) < "22" else "--permission"
    flags = [permission, "--allow-fs-read=*", "--no-addons", "--no-warnings"]
    assert orders_in(take(live_node("leak 500", flags=flags))) == 500


@one_node
def test_compressed_and_to_standard_output(live_node, take, tmp_path):
    program = live_node("leak 500", "worker")
    for method in ("fork", "runtime"):
        words = [PROGRAM, "snapshot", str(program.pid), "-o", "-", "--gzip", "--method", method]
        done = subprocess.run(words, capture_output=True, check=True)
        assert b"1 of its 1 workers" in done.stderr
        (path := tmp_path / f"{method}.heapsnapshot").write_bytes(gzip.decompress(done.stdout))
        assert orders_in({"file": path}) == 500


@each_node
def test_workers_that_come_and_go(live_node, take):
    program = live_node("churn", "churn", lead=AS_NICE_AS_A_COPY)
    for _ in range(100 if THOROUGH else 2):
        Path(take(program)["file"]).unlink()


@each_node
def test_a_busy_server_loses_no_request(live_node, take):
    program = live_node("leak 1000", "serve", lead=AS_NICE_AS_A_COPY)
    port, done, failures, served = int(program.said[-1]), threading.Event(), [], []

    def client():
        while not done.wait(0.005):
            path = f"/{len(served)}"
            expected = hashlib.pbkdf2_hmac("sha1", path.encode(), b"salt", 10, 8).hex()
            try:
                with opener.open(f"http://127.0.0.1:{port}{path}", timeout=60) as response:
                    (served if response.read().decode() == expected else failures).append(path)
            except OSError as error:
                failures.append(error)

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    clients = [threading.Thread(target=client) for _ in range(2)]
    methods = []
    try:
        for thread in clients:
            thread.start()
        for _ in range(200 if THOROUGH else 3):
            answer = take(program)
            assert orders_in(answer) == 1000
            methods.append(answer["method"])
            Path(answer["file"]).unlink()
    finally:
        done.set()
        for thread in clients:
            thread.join()
    print(f"{len(served)} requests; {methods.count('fork')} of {len(methods)} from a copy")
    assert served and not failures and set(methods) == {"fork"}


# ---- The copy


@one_node
def test_the_copy_stands_aside_and_ends_with_holdfast(live_node, take):
    program = live_node("leak 500000", "serve")
    before = state_of(program)
    holdfast = take.begin(program)
    copy = await_copy(program)
    assert Path(f"/proc/{copy}/oom_score_adj").read_text() == "1000\n"
    assert os.getpriority(os.PRIO_PROCESS, copy) == 10
    if os.geteuid() == 0:  # a copy's files are hidden from its user
        assert len(links := links_of(copy)) == 2 and not set(links) & set(before[2])
    os.killpg(holdfast.pid, signal.SIGKILL)
    holdfast.communicate()
    wait_until(lambda: state_of(program) == before)
    assert not list(take.folder.glob("*.heapsnapshot"))


@one_node
def test_a_copy_that_dies_gives_way_to_the_ordinary_snapshot(live_node, take):
    program = live_node("leak 300000")
    holdfast = take.begin(program)
    os.kill(await_copy(program), signal.SIGKILL)
    answer = take.answer(holdfast)
    assert (answer["method"], orders_in(answer)) == ("runtime", 300000)
    assert "its copy was ended by signal 9" in warnings_of(answer)


@one_node
def test_a_fork_that_is_refused(live_node, take, refusing):
    program = live_node("leak 500", lead=[refusing, "fork"])
    assert "could not fork" in take.refusal(program, "--method", "fork")
    assert orders_in(take(program, "--method", "runtime")) == 500


@one_node
@each_route
def test_a_filter_that_would_kill_it(live_node, take, refusing, route):
    """Holdfast has one filter of its own when it may not trace, so the program is given two."""
    program = live_node(lead=[refusing, "ptrace", refusing, "fatal-fork"])
    assert "seccomp filter" in take.refusal(program, route=route)
    assert program.do("evaluate 1") == "1"


@each_node
def test_an_addons_destructor_does_nothing_in_the_copy(live_node, take, tmp_path_factory):
    addon = build_addon(tmp_path_factory.getbasetemp())
    (path := take.folder / "scratch").write_text("kept")
    doom = f"evaluate (globalThis.owner = require('{addon}').doom_file('{path}'), gc(), gc(), 0)"
    program = live_node(doom, flags=["--expose-gc", "--no-incremental-marking"])
    program.do("evaluate owner = null")
    take(program, "--method", "fork")
    assert path.read_text() == "kept"
    take(program, "--method", "runtime")
    assert not path.exists()


# ---- The inspector


@each_node
@pytest.mark.parametrize("how", ["flag", "call"])
def test_an_open_inspector_is_left_as_it_was(live_node, take, how):
    if how == "flag":
        program = live_node(flags=["--inspect=127.0.0.1:0"])
    else:
        program = live_node("evaluate (require('inspector').open(0), 0)")
    asking = "evaluate require('inspector').url()"
    url = program.do(asking).splitlines()[-1]
    for route in ("traced", "inspector"):
        assert "inspector" not in warnings_of(take(program, route=route))
        assert program.do(asking).splitlines()[-1] == url and len(ports_of(program)) == 1


def is_locked(program):
    """The process that uses the inspector holds a lock on the program's folder in /proc."""
    inode = os.stat(f"/proc/{program.pid}").st_ino
    return re.search(rf"FLOCK .*:{inode} ", Path("/proc/locks").read_text())


@each_node
def test_the_port_is_closed_though_holdfast_is_killed_before_it_opens(live_node, take, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    program = live_node(f"block {fifo}")
    with open(fifo, "w"):
        holdfast = take.begin(program, route="inspector")
        wait_until(lambda: is_locked(program))
        os.killpg(holdfast.pid, signal.SIGKILL)
        holdfast.communicate()
    while "Debugger attached" not in "".join(program.said):
        program.do("evaluate new Promise((done) => setTimeout(done, 20))")
    wait_until(lambda: not ports_of(program) and not is_locked(program))


@one_node
def test_anothers_port_is_never_connected_to(live_node, take):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        program = live_node(flags=[f"--inspect-port={port}"])
        assert f"port, {port}, is taken" in take.refusal(program, route="inspector")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert program.do("evaluate 1") == "1"


@each_node
def test_no_signal_that_would_kill_it(live_node, take):
    program = live_node("evaluate (process.on('SIGUSR1', say).off('SIGUSR1', say), 0)")
    assert "does not catch SIGUSR1" in take.refusal(program, route="inspector")
    take(program)


@one_node
@pytest.mark.parametrize(
    "flag, reason",
    [
        ("--inspect-port=0.0.0.0:0", "to other machines"),
        ("--inspect-publish-uid=stderr", "keeps us out"),
    ],
)
def test_a_port_that_is_public_or_could_not_be_closed_is_not_opened(live_node, take, flag, reason):
    program = live_node(flags=[], env=os.environ | {"NODE_OPTIONS": flag})
    assert reason in take.refusal(program, route="inspector")
    assert program.do("evaluate 1") == "1"


@one_node
def test_the_port_is_closed_when_the_agent_is_refused(live_node, take):
    program = live_node(flags=[ANY_PORT, "--no-addons"])
    assert "loading addons is disabled" in take.refusal(program, route="inspector")
    assert not ports_of(program)


@one_node
def test_what_only_has_nodes_name_is_left_alone(node, tmp_path):
    shutil.copy(shutil.which("sleep"), tmp_path / "node")
    with subprocess.Popen([tmp_path / "node", "60"]) as process:
        done = run("snapshot", process.pid, "-o", tmp_path / "a.heapsnapshot", status=1)
        assert "is not a JVM, a Node" in done.stderr and process.poll() is None
        process.kill()


# ---- Containers

SIOCSIFFLAGS = 0x8914
LOOPBACK_UP = f"""import fcntl, socket, struct
fcntl.ioctl(socket.socket(), {SIOCSIFFLAGS}, struct.pack('16sH22x', b'lo', 1))"""


@pytest.fixture
def contained(start, node):
    """It sees neither Holdfast, nor our /tmp, nor our network."""
    unshare = ["unshare", "-rmnpf", "--kill-child", "--mount-proc"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")

    def contained(*steps, setup=""):
        script = f"""set -e; cd {SOURCES}; /usr/bin/python3 -c "{LOOPBACK_UP}"
            mount -t tmpfs none {Path(PROGRAM).parent}; mount -t tmpfs -o noexec none /dev/shm
            mount -t tmpfs -o size=1m none /tmp; cp live.js /tmp; cd /; {setup}
            exec "$@" """
        return start([node, "/tmp/live.js", *steps], lead=[*unshare, "sh", "-c", script, "sh"])

    return contained


@each_node
@each_route
def test_in_a_container(contained, take, route):
    program = contained("leak 5000", "worker leak,700")
    answer = take(program, route=route)
    assert answer["method"] == "fork" and not ports_of(program)
    assert [orders_in(row) for row in [answer, *answer["parts"]]] == [5000, 700]
    assert os.listdir(f"/proc/{program.pid}/root/tmp") == ["live.js"]


@one_node
def test_in_a_container_whose_files_are_read_only(contained, take):
    program = contained("leak 5000", setup="mount -o remount,ro,noexec /tmp")
    assert orders_in(take(program)) == 5000


@one_node
def test_in_a_container_that_is_short_of_memory(contained, take):
    """Its control group is a mock: a folder with the one file that gives the limit."""
    program = contained("leak 5000", setup="mount -t tmpfs none /sys/fs/cgroup")
    limit = Path(f"/proc/{program.pid}/root/sys/fs/cgroup/memory.max")
    limit.write_text(f"{100 << 20}\n")
    answer = take(program)
    assert (answer["method"], orders_in(answer)) == ("runtime", 5000)
    assert "only 100 MiB of memory is left" in warnings_of(answer)
    limit.write_text(f"{5 << 20}\n")
    assert "--force" in take.refusal(program)
    assert orders_in(take(program, "--force")) == 5000
