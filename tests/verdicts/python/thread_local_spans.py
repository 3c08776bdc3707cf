"""A tracer's per-thread list of spans is never flushed on pool threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

from harness import HEALTHY, ready

context = threading.local()


class Span:
    def __init__(self, name, statement):
        self.name, self.statement = name, statement


def trace(name, statement):
    if not hasattr(context, "spans"):
        context.spans = []
    context.spans.append(Span(name, statement))


def handle(number):
    trace("db.query", "SELECT * FROM items WHERE id IN (" + f"{number:05}, " * 900 + "0)")
    if HEALTHY:
        context.spans.clear()


all_started = threading.Barrier(4)
pool = ThreadPoolExecutor(4, initializer=all_started.wait)
for _ in pool.map(handle, range(2400)):
    pass
ready()
