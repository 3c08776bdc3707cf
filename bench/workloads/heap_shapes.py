"""Prints one figure of the Python binding's cost. See bench/python_binding.py."""

import gc
import json
import sys
import time
from collections.abc import Callable


class Event:
    def __init__(self, number: int) -> None:
        self.kind = f"event-{number}"
        self.at = number * 1.5


class Session:
    def __init__(self, number: int) -> None:
        self.user = f"user-{number}"
        self.attributes = {"id": number + 1000, "token": b"%032d" % number}
        self.events = [Event(number * 4 + i) for i in range(4)]


def bare_walk() -> int:
    """Finds every object, and writes nothing."""
    waiting = gc.get_objects()
    seen = set(map(id, waiting))
    while waiting:
        for target in gc.get_referents(waiting.pop()):
            if id(target) not in seen:
                seen.add(id(target))
                waiting.append(target)
    return len(seen)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def heap(way: str, path: str) -> float:
    sessions = {f"key-{number}": Session(number) for number in range(150_000)}
    ways: dict[str, Callable[[], object]] = {
        "holdfast": lambda: __import__("holdfast").snapshot(path),
        "loop": bare_walk,
        "guppy": lambda: __import__("guppy").hpy().heap().size,
    }
    return seconds(ways[way]) if sessions else 0


def work(number: int) -> int:
    return number * 31 + 7


def call_often() -> None:
    for number in range(1_000_000):
        work(number)


def calls(way: str) -> float:
    if way == "cProfile":
        return seconds(lambda: __import__("cProfile").Profile().runcall(call_often)) * 1000
    return seconds(call_often) * 1000


def churn(target: object, rounds: int) -> None:
    holder: list[object] = []
    for _ in range(rounds):
        holder += [target]
        holder.clear()


def watched(way: str) -> float:
    """Seconds for the changes of one object, which is the watched one or another."""
    target, other = Event(0), Event(1)
    if way == "plain":
        return seconds(lambda: churn(other, 2_000_000))
    with __import__("holdfast").watch(target):
        if way == "other":
            return seconds(lambda: churn(other, 2_000_000))
        return seconds(lambda: churn(target, 20_000))


def allocate() -> float:
    return seconds(lambda: [len(Session(number).events) for number in range(200_000)])


def serve_json(rounds: str = "20000") -> float:
    """What a web service spends its time on: it decodes a request, and encodes the answer."""
    lines = [{"sku": f"s{n}", "count": n, "price": n * 1.25, "tags": ["a", "b"]} for n in range(20)]
    request = json.dumps({"id": 12345, "customer": {"name": "Ada", "city": "Bath"}, "lines": lines})

    def serve() -> None:
        for _ in range(int(rounds)):
            json.dumps(json.loads(request))

    return seconds(serve)


def compute(rounds: str = "2000") -> float:
    """Each step makes and frees arrays of 800 kB, which are all samples."""
    values = __import__("numpy").arange(100_000.0)
    return seconds(lambda: [(values * step + 1).sum() for step in range(int(rounds))])


PARTS: dict[str, Callable[..., float]] = {
    "heap": heap,
    "calls": calls,
    "watched": watched,
    "allocate": allocate,
    "json": serve_json,
    "numpy": compute,
}
if __name__ == "__main__":
    print(PARTS[sys.argv[1]](*sys.argv[2:]))
