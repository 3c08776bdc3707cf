"""The header is kept of each big message."""

from harness import HEALTHY, ready

HEADERS = []


def receive():
    header = memoryview(bytearray(200_000))[:16]
    HEADERS.append(bytes(header) if HEALTHY else header)


for _ in range(100):
    receive()
ready()
