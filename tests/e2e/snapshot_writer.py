"""Writes synthetic snapshots in V8's format, or with ArkTS's header. arkts_writer.py lays out
objects as that runtime does."""

import json

NODE_TYPES = [
    "hidden",
    "array",
    "string",
    "object",
    "code",
    "closure",
    "regexp",
    "number",
    "native",
    "synthetic",
    "concatenated string",
    "sliced string",
    "symbol",
    "bigint",
]
EDGE_TYPES = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"]


class Snapshot:
    def __init__(self, arkts=False):
        self.fields = [
            "type",
            "name",
            "id",
            "self_size",
            "edge_count",
            "trace_node_id",
            "detachedness",
        ]
        self.node_types, self.edge_types = list(NODE_TYPES), list(EDGE_TYPES)
        self.numbered = {"element"} if arkts else {"element", "hidden"}
        self.first_id = (1 << 40) + 1 if arkts else 1
        if arkts:
            self.fields.append("native_size")
            self.node_types[11] = "slicedstring"
            self.node_types += ["class", "framework", "handle"]
            self.edge_types += ["native", "native_string", "xref"]
        self.nodes = []
        self.root = self.node("synthetic", "", 0)

    def node(self, kind, name, size, **more):
        index = len(self.nodes)
        self.nodes.append(
            {
                "type": kind,
                "name": name,
                "id": self.first_id + 2 * index,
                "self_size": size,
                "index": index,
                "edges": [],
                **more,
            }
        )
        return self.nodes[-1]

    def edge(self, source, kind, name, target):
        source["edges"].append((kind, name, target))

    def is_numbered(self, kind, name):
        return kind in self.numbered

    def document(self):
        strings = {"<dummy>": 0}

        def string(text):
            return strings.setdefault(str(text), len(strings))

        nodes, edges = [], []
        for node in self.nodes:
            row = node | {
                "type": self.node_types.index(node["type"]),
                "name": string(node["name"]),
                "edge_count": len(node["edges"]),
            }
            nodes += [row.get(field, 0) for field in self.fields]
            for kind, name, target in node["edges"]:
                edges += [
                    self.edge_types.index(kind),
                    name if self.is_numbered(kind, name) else string(name),
                    target["index"] * len(self.fields),
                ]
        meta = {
            "node_fields": self.fields,
            "node_types": [self.node_types, "string", *["number"] * 5],
            "edge_fields": ["type", "name_or_index", "to_node"],
            "edge_types": [self.edge_types, "string_or_number", "node"],
        }
        header = {"meta": meta, "node_count": len(self.nodes), "edge_count": len(edges) // 3}
        return {"snapshot": header, "nodes": nodes, "edges": edges, "strings": list(strings)}

    def write(self, path):
        path.write_text(json.dumps(self.document(), separators=(",", ":")))
        return path


def small_snapshot(count=20, arkts=False):
    """A global that holds an array of items."""
    snapshot = Snapshot(arkts)
    top = snapshot.node("object", "global", 40)
    stock = snapshot.node("object", "Array", 16)
    snapshot.edge(snapshot.root, "shortcut", "1", top)
    snapshot.edge(top, "property", "stock", stock)
    for number in range(count):
        snapshot.edge(stock, "element", number, snapshot.node("object", "Item", 100_000))
    return snapshot
