"""Ten numbers are kept of each big array."""

import numpy

from harness import HEALTHY, ready

PEAKS = []


def analyse():
    signal = numpy.ones(250_000)
    PEAKS.append(signal[:10].copy() if HEALTHY else signal[:10])


for _ in range(20):
    analyse()
ready()
