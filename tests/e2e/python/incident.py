"""A heap to investigate: joint owners, text in strings and bytes, and dictionaries."""

import sys

import holdfast


class Visitor:
    def __init__(self, number):
        self.avatar = bytes(1000 + number)


def text():
    return "eldeen-QZ"[::-1]


online = {f"user{number}": Visitor(number) for number in range(500)}
members = list(online.values())
by_number = {3 * number: str(number) * 9 for number in range(10)}
texts = {"string": "é世 " + text(), "bytes": b"\0\1" + text().encode()}
if len(sys.argv) > 2:
    import numpy

    arrays = {"grid": numpy.zeros((30, 4, 2)), "view": numpy.zeros((5, 6))[1:3]}
holdfast.snapshot(sys.argv[1])
