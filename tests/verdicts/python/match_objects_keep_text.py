"""An index keeps re.Match objects for a few characters, and each keeps the text it searched."""

import re
from dataclasses import dataclass

from harness import HEALTHY, ready

BUILD_ID = re.compile(r"build-id: (\w+)")


@dataclass
class CrashSummary:
    number: int
    build: object


def read_report(number):
    return f"build-id: b{number:05}\n" + "  at worker.run (worker.c:120)\n" * 2400


def summarise(number):
    found = BUILD_ID.search(read_report(number))
    return CrashSummary(number, found[1] if HEALTHY else found)


summaries = [summarise(number) for number in range(230)]
ready()
