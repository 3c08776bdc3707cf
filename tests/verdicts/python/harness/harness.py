"""What every Python case ends with, and whether it is to run mended."""

import os
import sys

import holdfast

HEALTHY = "healthy" in sys.argv


def ready():
    holdfast.snapshot(os.environ["CASE_DUMP"])
    print("READY", flush=True)
    sys.stdin.read()
