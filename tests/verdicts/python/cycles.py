"""Requests that refer to themselves, with the collector off."""

import gc

from harness import HEALTHY, ready

gc.disable()


class Request:
    def __init__(self):
        self.body = bytearray(25_000)
        self.on_done = None if HEALTHY else self.finish

    def finish(self):
        pass


for _ in range(2000):
    Request()
ready()
