"""Writes synthetic ArkTS snapshots, edge for edge as OpenHarmony's sources do. No file from a
device was available to check them against.

`writer` is "runtime" (heap_snapshot.cpp and dump.cpp), "translator" (rawheap_translate.cpp), or
"old translator", which in OpenHarmony 6.0 names objects after the engine's types.
"""

from snapshot_writer import Snapshot

WRITERS = ["runtime", "translator", "old translator"]
GROUPS = ["LocalHandleRoot", "GlobalHandleRoot", "VMRoot", "FrameRoot"]
ENGINE_TYPES = {
    "JSArray": "js_array",
    "Map": "js_map",
    "Set": "js_set",
    "WeakMap": "js_weak_map",
    "GlobalObject": "js_global_object",
    "ArkInternalArray": "tagged_array",
    "ArkInternalDict": "tagged_dictionary",
    "LexicalEnv": "lexical_env",
    "SourceTextModule": "source_text_module_record",
    "LocalExportEntry": "local_exportentry_record",
    "PropertyBox": "property_box",
    "HiddenClass(NonMovable)": "hclass",
}
HOLE = object()


class Weak:
    def __init__(self, target):
        self.target = target


class ArkTs(Snapshot):
    """A value is a node, HOLE, a Weak, or a Python str, int, bool or None."""

    def __init__(self, writer="runtime"):
        super().__init__(arkts=True)
        self.writer, self.translated, self.values = writer, writer != "runtime", {}
        self.root.update(name="SyntheticRoot", id=1)
        self.groups = {name: self.node("handle", f"{name}[0]", 1, id=0) for name in GROUPS}
        for group in self.groups.values():
            self.edge(self.root, "shortcut", "-subroot-", group)
        self.hclass = None
        self.hclass = self.make("native", "HiddenClass(NonMovable)", 80)
        self.empty = self.slots("ArkInternalArray", [])
        self.prototype = self.make("object", "JSObject", 32)
        self.globals = self.object_part(self.make("native", "GlobalObject", 32), {})
        self.hold(self.hclass, self.empty, self.prototype, self.globals)

    def hold(self, *nodes, group="VMRoot"):
        members = self.groups[group]["edges"]
        for node in nodes:
            if all(target is not node for _, _, target in self.root["edges"]):
                self.edge(self.root, "shortcut", "-subroot-", node)
            self.edge(self.groups[group], "element", len(members), node)
        self.groups[group]["name"] = f"{group}[{len(members)}]"

    def make(self, kind, name, size, **more):
        name = ENGINE_TYPES.get(name, name) if self.writer == "old translator" else name
        node = self.node(kind, name, size, **more)
        if self.hclass:
            self.edge(node, "property", "hclass", self.hclass)
        return node

    def value(self, value):
        """None where there is no edge: the runtime has none to numbers, nor the other to holes."""
        if isinstance(value, dict):
            return value
        if isinstance(value, str):
            if value not in self.values:
                self.values[value] = self.node("string", value, 16 + len(value))
            return self.values[value]
        names = {HOLE: "Hole", None: "Undefined"}
        name = f"Boolean:{value}".replace(":T", ":t").replace(":F", ":f")
        name = name if isinstance(value, bool) else names.get(value, "Int")
        if name == ("Hole" if self.translated else "Int"):
            return None
        if (name,) not in self.values:
            more = {"id": 0} if self.translated else {}
            self.values[name,] = self.node("number", name, 0, **more)
        return self.values[name,]

    def refer(self, source, name, value, kind="property"):
        weak = isinstance(value, Weak)
        if target := self.value(value.target if weak else value):
            self.edge(source, "weak" if weak else kind, name, target)

    def slots(self, name, values):
        """The translator writes a slot's index even where the edge is weak."""
        name = name if self.translated else f"{name}[{len(values)}]"
        node = self.make("array", name, 16 + 8 * len(values))
        for index, value in enumerate(values):
            if self.translated:
                self.refer(node, index, value, "element")
            else:
                self.refer(node, str(index), value)
        return node

    def object_part(self, node, properties, elements=()):
        store = self.slots("ArkInternalArray", elements) if elements else self.empty
        if self.translated:
            self.refer(node, "Properties", self.empty)
            self.refer(node, "Elements", store)
        else:
            self.refer(node, "__proto__", self.prototype)
            self.refer(node, "(object elements)", store)
            for index, value in enumerate(elements):
                self.refer(node, index, value, "element")
            self.refer(node, "(object properties)", self.empty)
        for name, value in properties.items():
            self.refer(node, name, value)
        return node

    def set_global(self, name, value):
        """The translator stops at the box that the global object keeps each value in."""
        if self.translated:
            box = self.make("hidden", "PropertyBox", 16)
            self.refer(box, "Value", value)
            value = box
        self.refer(self.globals, name, value)

    def object(self, class_name, size=48, **properties):
        name = f"com.shop/entry@1.0.0/src/main/ets/Shop.ts#{class_name}(line:3)[entry]"
        return self.object_part(self.make("object", name, size), properties)

    def array(self, elements, spare=3):
        node = self.make("object", "JSArray", 48)
        return self.object_part(node, {}, [*elements, *[HOLE] * spare])

    def table(self, class_name, field, entries):
        """Four counts, the buckets, and then each entry's key, any value, and link."""
        capacity = max(4, 1 << (len(entries) - 1).bit_length())
        width = 2 if class_name == "Set" else 3
        slots = [len(entries), 0, capacity, HOLE, *[0, HOLE] * (capacity // 2)]
        slots += [each for entry in entries for each in (*entry, HOLE)]
        slots += [HOLE] * (width * (capacity - len(entries)))
        node = self.make("native", class_name, 40)
        table = self.slots("ArkInternalArray", slots)
        self.refer(node, field if self.translated else field.lower(), table)
        for key, *value in [] if self.translated else entries:
            self.refer(node, key if isinstance(key, (str, int)) else "", *value or [HOLE])
        return self.object_part(node, {})

    def map(self, pairs, class_name="Map"):
        return self.table(class_name, "LinkedMap", list(pairs))

    def set(self, members):
        return self.table("Set", "LinkedSet", [(each,) for each in members])

    def function(self, name, *captured):
        node = self.make("closure", f"entry/src/main/ets/Shop.ts#{name}(line:7)[entry]", 144)
        self.refer(node, "LexicalEnv", self.slots("LexicalEnv", [None, HOLE, *captured]))
        return self.object_part(node, {})

    def module(self, name, exports):
        """`exports` are (local name, the names it is exported as, value)."""
        node, entries = self.make("native", "SourceTextModule", 200), []
        for local, aliases, _ in exports:
            for alias in aliases:
                entries.append(self.make("native", "LocalExportEntry", 32))
                self.refer(entries[-1], "ExportName", alias)
                self.refer(entries[-1], "LocalName", local)
        self.refer(node, "LocalExportEntries", self.slots("ArkInternalArray", entries))
        values = [value for _, _, value in exports]
        self.refer(node, "NameDictionary", self.slots("ArkInternalArray", values))
        self.refer(node, "EcmaModuleRecordName", name)
        self.hold(node)
        return node

    def is_numbered(self, kind, name):
        return kind == "element" or (kind == "weak" and isinstance(name, int))
