"""Compressors that are never finished, whose memory is zlib's own."""

import os
import zlib

from harness import HEALTHY, ready

DATA = os.urandom(100_000)
STREAMS = []


def compress():
    stream = zlib.compressobj()
    stream.compress(DATA)
    if HEALTHY:
        stream.flush()
    STREAMS.append(stream)


for _ in range(200):
    compress()
ready()
