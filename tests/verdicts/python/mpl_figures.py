"""Figures that are never closed."""

import gc
import io

import matplotlib
import matplotlib.pyplot as plt

from harness import HEALTHY, ready

matplotlib.use("Agg")
matplotlib.rcParams["figure.max_open_warning"] = 0


def render():
    figure, axes = plt.subplots()
    axes.plot(range(1000))
    figure.savefig(io.BytesIO())
    if HEALTHY:
        plt.close(figure)


for _ in range(40):
    render()
if HEALTHY:
    gc.collect()
ready()
