"""Work is submitted to a pool whose one thread is stuck."""

import threading
from concurrent.futures import ThreadPoolExecutor

from harness import HEALTHY, ready

POOL = ThreadPoolExecutor(1)
SERVER_IS_UP = threading.Event()


def upload(body):
    SERVER_IS_UP.wait()


if HEALTHY:
    SERVER_IS_UP.set()
for _ in range(2000):
    last = POOL.submit(upload, bytearray(10_000))
if HEALTHY:
    last.result()
ready()
