"""What a snapshot of a running Python costs the program: its longest stall, and lost requests."""

import argparse
import json
import os
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = str(ROOT / "build/holdfast")
WORKLOADS = ROOT / "bench/workloads"
CLIENTS = 3

Program = tuple[int, IO[str], IO[str]]


@contextmanager
def running(*command: str) -> Iterator[Program]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        assert process.stdin and process.stdout
        try:
            yield process.pid, process.stdin, process.stdout
        finally:
            process.kill()


def snapshot(pid: int, path: Path, *options: str) -> None:
    path.unlink(missing_ok=True)
    run_once([HOLDFAST, "snapshot", str(pid), "-o", str(path), *options])


def figure(path: Path, key: str) -> int:
    summary = run_once([HOLDFAST, "summary", str(path), "--json", "--no-cache"]).stdout
    return int(json.loads(summary)[key])


def measure_stalls(folder: Path, repeats: int, python: str) -> None:
    command = [python, "-B", str(WORKLOADS / "stalling.py")]
    record = [HOLDFAST, "record", "-o", str(folder / "run.hfr"), "--"]
    heap = folder / "heap.hfr"

    def stall(program: Program, pid: int, method: str | None) -> float:
        _, questions, answers = program
        print(file=questions, flush=True)
        answers.readline()
        if method:
            snapshot(pid, heap, "--method", method)
        else:
            time.sleep(1)
        print(file=questions, flush=True)
        return float(answers.readline())

    with running(*command) as plain, running(*record, *command) as recorded:
        in_plain = partial(stall, plain, int(plain[2].readline()))
        in_recorded = partial(stall, recorded, int(recorded[2].readline()))
        in_plain("fork")
        trials = {
            "in the process (--method runtime)": lambda: in_recorded("runtime"),
            "from a copy, under record": lambda: in_recorded("fork"),
            "from a copy, unprepared": lambda: in_plain("fork"),
            "a second with no snapshot": lambda: in_plain(None),
        }
        compare(f"longest stall, ms; {figure(heap, 'objects'):,} objects", trials, repeats)


def send_requests(port: int, stop: threading.Event) -> tuple[int, int]:
    """Gives how many were sent, and how many had no answer or a wrong one."""
    sent = lost = 0
    while not stop.wait(0.001):
        sent += 1
        try:
            with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
                connection.sendall(b"GET /%d HTTP/1.0\r\n\r\n" % sent)
                lost += not connection.makefile("rb").read().endswith((b"/%d" % sent)[::-1])
        except OSError:
            lost += 1
    return sent, lost


def count_lost_requests(folder: Path, snapshots: int, python: str, kind: str) -> None:
    stop, heap = threading.Event(), folder / "heap.hfr"
    with running(python, "-B", str(WORKLOADS / "echo_server.py"), kind) as (pid, _, output):
        port = int(output.readline())
        dangling = 0
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(send_requests, port, stop) for _ in range(CLIENTS)]
            try:
                for _round in range(snapshots):
                    snapshot(pid, heap)
                    dangling += figure(heap, "dangling_references")
            finally:
                stop.set()
        sent, lost = map(sum, zip(*(client.result() for client in clients)))
        time.sleep(1)
        print(
            f"  {snapshots} snapshots of a server on {kind}: {lost} of {sent:,} requests lost, "
            f"{dangling} dangling references, {len(os.listdir(f'/proc/{pid}/task'))} thread left",
            flush=True,
        )


def bench_python_copies(
    work: Path, repeats: int = 5, snapshots: int = 200, python: str = "/usr/bin/python3"
) -> None:
    print(f"\nsnapshots of a running {run_once([python, '-V']).stdout.strip()}")
    with tempfile.TemporaryDirectory(dir=work) as folder:
        measure_stalls(Path(folder), repeats, python)
        for kind in ("threads", "asyncio"):
            count_lost_requests(Path(folder), snapshots, python, kind)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--snapshots", type=int, default=200)
    parser.add_argument("--python", default="/usr/bin/python3")
    options = parser.parse_args()
    bench_python_copies(ROOT / "build", options.repeats, options.snapshots, options.python)
