"""Holds 3M objects. For each line of input, prints its longest stall since the last, in ms."""

import gc
import os
import select
import sys
import time

from heap_shapes import Session

SESSIONS = {f"key-{number}": Session(number) for number in range(155_000)}
gc.collect()
print(os.getpid(), flush=True)
longest, last = 0.0, time.perf_counter()
while True:
    is_asked = select.select([sys.stdin], [], [], 0.001)[0]
    now = time.perf_counter()
    longest, last = max(longest, now - last), now
    if is_asked:
        if not sys.stdin.readline():
            break
        print(longest * 1000, flush=True)
        longest = 0
