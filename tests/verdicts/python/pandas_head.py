"""The first rows are kept of each big table."""

import numpy
import pandas

from harness import HEALTHY, ready

PREVIEWS = {}


def load(name):
    table = pandas.DataFrame(numpy.ones((100_000, 4)))
    PREVIEWS[name] = table.iloc[:5].copy() if HEALTHY else table.iloc[:5]


for day in range(20):
    load(f"day-{day}")
ready()
