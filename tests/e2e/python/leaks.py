"""Plants the leak that the first argument names, and writes a snapshot to the second."""

import asyncio
import functools
import sys
import threading

import holdfast
import planted

COUNT = 3000
SESSIONS = {}
ERRORS = []
WAITING = []


class Session:
    def __init__(self, number):
        self.user = f"user-{number}"
        self.payload = bytes(1000) + b"%d" % number


class Slotted:
    __slots__ = ("left", "right")


class Registry:
    items = []


def sessions(count=COUNT):
    return [Session(number) for number in range(count)]


@functools.lru_cache(maxsize=None)
def unbounded(number):
    return Session(number)


@functools.lru_cache(maxsize=10**6)
def bounded(number):
    return Session(number)


def fail(count):
    rows = sessions(count)
    raise ValueError(len(rows))


def remember_failure(count):
    try:
        fail(count)
    except ValueError as error:
        ERRORS.append(error)


def make_counter():
    seen = sessions()
    return lambda: len(seen)


def produce():
    buffered = sessions()
    yield len(buffered)


async def serve():
    backlog = sessions()
    await asyncio.sleep(0)
    return backlog


def work(ready):
    backlog = sessions()
    ready.set()
    threading.Event().wait()
    return backlog


def plant(leak):
    if leak == "global":
        SESSIONS.update((session.user, session) for session in sessions())
    elif leak == "attribute":
        Registry.items += sessions()
    elif leak == "slot":
        WAITING.append(Slotted())
        WAITING[0].right = sessions()
    elif leak in ("unbounded", "bounded"):
        list(map(globals()[leak], range(COUNT)))
    elif leak == "traceback":
        remember_failure(COUNT)
    elif leak == "tracebacks":
        list(map(remember_failure, [10] * (COUNT // 10)))
    elif leak == "misleading":
        SESSIONS["traceback of yesterday"] = sessions()
    elif leak == "closure":
        WAITING.append(make_counter())
    elif leak in ("generator", "coroutine"):
        WAITING.append(produce() if leak == "generator" else serve())
        WAITING[0].send(None)
    elif leak == "local":
        ready = threading.Event()
        threading.Thread(target=work, args=[ready], name="worker", daemon=True).start()
        ready.wait()
    elif leak == "native":
        list(map(planted.increments, sessions()))
    elif leak == "bytes":
        list(map(planted.loses_bytes, [1000] * COUNT))
    elif leak == "numpy":
        import numpy

        SESSIONS["view"] = numpy.zeros(1_000_000)[:5]
        SESSIONS["objects"] = numpy.array(sessions(7), dtype=object)


if __name__ == "__main__":
    plant(sys.argv[1])
    holdfast.snapshot(sys.argv[2])
