"""Leaks, says ok, and waits for its input to end. Given a name, it takes a snapshot itself."""

import sys


class Order:
    def __init__(self):
        self.note = bytes(1000)


ORDERS = [Order() for _ in range(5000)]
if sys.argv[1:]:
    __import__("holdfast").snapshot(sys.argv[1])
print("ok", flush=True)
sys.stdin.read()
