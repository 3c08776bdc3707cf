"""An undo history copies the whole graph on each edit."""

import gc

import networkx as nx

from harness import HEALTHY, ready


class TopologyEditor:
    def __init__(self):
        self.graph = nx.cycle_graph(300)
        self.undo_stack = []

    def link(self, a, b):
        self.undo_stack.append(self.graph.copy())
        if HEALTHY:
            del self.undo_stack[:-5]
        self.graph.add_edge(a, b, cost=a + b)


editor = TopologyEditor()
for step in range(110):
    editor.link(step, step + 150)
gc.collect()
ready()
