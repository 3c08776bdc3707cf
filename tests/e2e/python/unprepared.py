"""Knows nothing of Holdfast. Says ok as it begins each step on its input, and again at its end."""

import asyncio
import ctypes
import mmap
import os
import select
import signal
import socket
import sys
import threading
import time

NATIVE = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "noticing.so"))
CACHE = [bytes(1000) + b"%d" % number for number in range(5000)]
CLONE, SETPRIORITY, SCHED_SETSCHEDULER = 56, 141, 144


def flag(path):
    """A byte that the test sets to end a step."""
    os.nice(19)  # or on a busy machine the step would starve the copies
    with open(path, "r+b") as file:
        return (ctypes.c_char * 1).from_buffer(mmap.mmap(file.fileno(), 1))


def in_asyncio(seconds):
    asyncio.run(asyncio.sleep(seconds))


def in_socket(seconds):
    one, other = socket.socketpair()
    one.settimeout(seconds)
    with one, other:
        try:
            one.recv(1)
        except TimeoutError:
            pass


WAITS = {
    "time.sleep": time.sleep,
    "asyncio": in_asyncio,
    "socket": in_socket,
    "select.select": lambda seconds: select.select([], [], [], seconds) and None,
    "Event.wait": lambda seconds: threading.Event().wait(seconds),
}


def wait(call, seconds):
    """Gives the errno, and how long it took."""
    start, seconds = time.monotonic(), float(seconds)
    if call in WAITS:
        cause = WAITS[call](seconds)
    else:
        cause = NATIVE.wait_in(call.encode(), int(seconds * 1000))
    return f"{cause or 0} {time.monotonic() - start}"


def wait_for_input():
    cause = NATIVE.wait_for_input()
    sys.stdin.readline()
    return cause


def registers(path):
    return NATIVE.hold_registers(flag(path))


def busy(path, threads="0"):
    """Gives how many rounds came out wrong."""
    stop, wrong = flag(path), []

    def work():
        while stop.raw == b"\0":
            rows = {str(number): [number] for number in range(300)}
            wrong.extend([1] * (sum(row[0] for row in rows.values()) != 44850))

    others = [threading.Thread(target=work, name=f"worker-{n}") for n in range(int(threads))]
    for thread in others:
        thread.start()
    work()
    for thread in others:
        thread.join()
    return len(wrong)


def allocate(path):
    stop = flag(path)
    while stop.raw == b"\0":
        bytes(1000)
        sum(range(200))


def write(path, size):
    """Gives what one write returns."""
    with open(path, "wb", buffering=0) as pipe:
        return pipe.write((bytes(range(251)) * (int(size) // 251 + 1))[: int(size)])


def signals(count):
    """Each signal must end the sleep that it comes in, or the test waits for ever."""

    def wake(*_):
        raise InterruptedError

    signal.signal(signal.SIGALRM, wake)
    for _ in range(int(count)):
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.0005)
            time.sleep(1000)
        except InterruptedError:
            pass


def hold_gil(path):
    ctypes.PyDLL(NATIVE._name).sleep_until(flag(path))


def forbid_fork(error_number):
    return NATIVE.forbid(CLONE, 0, int(error_number))


def forbid_priorities():
    """On pain of death, as systemd's SystemCallFilter=~@resources does."""
    return NATIVE.forbid(SETPRIORITY, -1, 0) or NATIVE.forbid(SCHED_SETSCHEDULER, -1, 0)


def grow(count):
    CACHE.extend([str(number)] for number in range(int(count)))


def take_notice_of_stop():
    signal.sigwait([signal.SIGCHLD])


def children():
    """Whether it has been told of a child, or could wait for one."""
    try:
        return signal.SIGCHLD in signal.sigpending() or os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD, signal.SIGUSR2])
    print("ok", flush=True)
    while words := sys.stdin.readline().split():
        print("ok", flush=True)
        print(globals()[words[0]](*words[1:]), "ok", sep="\n", flush=True)
