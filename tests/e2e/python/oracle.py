"""Writes a snapshot of a real program's heap, and prints what Python itself says of that heap."""

import gc
import json
import os
import sys
import tracemalloc
from collections import OrderedDict, defaultdict, deque, namedtuple

import holdfast

Point = namedtuple("Point", "x y")


class Plain:
    def __init__(self):
        self.first, self.second = [], {}


class Table(dict):
    pass


def real_work():
    import ast
    import email.parser
    import xml.dom.minidom

    with open(ast.__file__) as source:
        tree = ast.parse(source.read())
    message = email.parser.Parser().parsestr("Subject: hello\n\nbody")
    return tree, message, xml.dom.minidom.parseString("<a><b c='d'>e</b></a>")


KEPT = real_work()
SAMPLES = [[1, 2, 3], {"é": 1.5, 2: None}, {1, 2}, frozenset("ab"), (KEPT,), "ü" * 9, b"x" * 99]
SAMPLES += [bytearray(500), 2**200, deque([KEPT]), OrderedDict(a=KEPT), defaultdict(list, a=[])]
SAMPLES += [os.stat("."), sys.flags, slice(KEPT, 2), iter(SAMPLES), real_work.__code__]
OTHERS = [Table(a=KEPT), Point(KEPT, 2), Plain(), Plain()]
vars(OTHERS[-1])
gc.collect()
gc.freeze()
cycle = [Plain()]
cycle.append(cycle)
del cycle
gc.disable()

tracemalloc.start()
holdfast.snapshot(sys.argv[1])
tracemalloc.clear_traces()
holdfast.snapshot(sys.argv[1])
allocated = tracemalloc.get_traced_memory()[0]
tracemalloc.stop()
still_inline = [type(target) for target in gc.get_referents(OTHERS[-2])].count(list)
gc.unfreeze()
nodes = sum(type(each).__name__ == "Name" for each in gc.get_objects())
sizes = {hex(id(each)): sys.getsizeof(each) for each in SAMPLES}
referents = {
    hex(id(each)): [hex(id(target)) for target in gc.get_referents(each)]
    for each in SAMPLES + OTHERS[:2]
}
facts = dict(allocated=allocated, still_inline=still_inline, nodes=nodes)
print(json.dumps(dict(facts, sizes=sizes, referents=referents)))
