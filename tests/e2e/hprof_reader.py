"""A second reader of HotSpot's HPROF, to compare dumps record by record."""

import struct
from collections import defaultdict
from dataclasses import dataclass

OBJECT = 2
SIZES = {OBJECT: 8, 4: 1, 5: 2, 6: 4, 7: 8, 8: 1, 9: 2, 10: 4, 11: 8}
ROOTS = {0xFF: "Q", 1: "QQ", 2: "QIi", 3: "QIi", 5: "Q", 7: "Q", 8: "QII"}
JNI_GLOBAL, JNI_LOCAL, STACK_LOCAL, SYSTEM_CLASS, MONITOR, THREAD = 1, 2, 3, 5, 7, 8


@dataclass
class Class:
    super: int
    loader: int
    signers: int
    domain: int
    size: int
    statics: dict
    fields: list


class Dump:
    """A value is a pair of its type and its bits. An object is its class and its raw bytes."""

    def __init__(self, path):
        self.data, self.at = path.read_bytes(), len("JAVA PROFILE 1.0.2") + 13
        self.strings, self.names, self.serials, self.frames, self.traces = {0: ""}, {}, {}, {}, {}
        self.classes, self.instances, self.arrays, self.primitives = {}, {}, {}, {}
        self.roots = defaultdict(list)
        tag = 0
        while self.at < len(self.data):
            tag, _, size = self.take("BII")
            self.read_record(tag, self.at + size)
        assert tag == 0x2C

    def take(self, layout):
        values = struct.unpack_from(f">{layout}", self.data, self.at)
        self.at += struct.calcsize(f">{layout}")
        return values

    def take_bytes(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def read_record(self, tag, end):
        if tag == 1:
            (number,) = self.take("Q")
            self.strings[number] = self.take_bytes(end - self.at).decode(errors="replace")
        elif tag == 2:
            serial, number, _, name = self.take("IQIQ")
            self.names[number] = self.serials[serial] = self.strings[name]
        elif tag == 4:
            number, name, signature, file, serial, line = self.take("QQQQIi")
            texts = [self.strings[text] for text in (name, signature, file)]
            self.frames[number] = (self.serials[serial], *texts, line)
        elif tag == 5:
            serial, _, count = self.take("III")
            self.traces[serial] = [self.frames[number] for number in self.take(f"{count}Q")]
        while tag == 0x1C and self.at < end:
            self.read_heap_record(*self.take("B"))
        assert self.at == end

    def read_heap_record(self, tag):
        if tag in ROOTS:
            self.roots[tag].append(self.take(ROOTS[tag]))
            return
        number, _ = self.take("QI")
        assert not self.has(number)
        if tag == 0x20:
            *links, _, _, size, _ = self.take("6QIH")
            statics = {}
            for _ in range(*self.take("H")):
                name, kind = self.take("QB")
                statics[self.strings[name]] = kind, int.from_bytes(self.take_bytes(SIZES[kind]))
            fields = [self.take("QB") for _ in range(*self.take("H"))]
            fields = [(self.strings[name], kind) for name, kind in fields]
            self.classes[number] = Class(*links, size, statics, fields)
        elif tag == 0x21:
            of, size = self.take("QI")
            self.instances[number] = of, self.take_bytes(size)
        elif tag == 0x22:
            count, of = self.take("IQ")
            self.arrays[number] = of, self.take(f"{count}Q")
        else:
            count, kind = self.take("IB")
            self.primitives[number] = kind, self.take_bytes(count * SIZES[kind])

    def has(self, number):
        return any(
            number in kind for kind in (self.classes, self.instances, self.arrays, self.primitives)
        )

    def class_name(self, number):
        if number in self.classes:
            return f"class {self.names[number]}"
        if number in self.primitives:
            return f"array of type {self.primitives[number][0]}"
        return self.names[(self.instances.get(number) or self.arrays[number])[0]]

    def fields(self, number):
        """By the declaring class and the name, since the order differs between JDKs."""
        of, data = self.instances[number]
        found, at = {}, 0
        while of:
            for name, kind in self.classes[of].fields:
                found[self.names[of], name] = kind, int.from_bytes(data[at : at + SIZES[kind]])
                at += SIZES[kind]
            of = self.classes[of].super
        assert at == len(data)
        return found

    def field(self, number, wanted):
        return next(bits for (_, name), (_, bits) in self.fields(number).items() if name == wanted)

    def text(self, string):
        return self.primitives[self.field(string, "value")][1].decode("latin-1")

    def contents(self, number):
        """All that the dump says of an object, as values by name."""
        if number in self.classes:
            it = self.classes[number]
            links = {
                name: (OBJECT, getattr(it, name))
                for name in ("super", "loader", "signers", "domain")
            }
            return it.statics | links | {"layout": (0, (it.size, sorted(it.fields)))}
        if number in self.primitives:
            return {"elements": (0, self.primitives[number])}
        if number in self.arrays:
            of, elements = self.arrays[number]
            return (
                {"class": (OBJECT, of)}
                | {i: (OBJECT, to) for i, to in enumerate(elements) if to}
                | {"length": (0, len(elements))}
            )
        return {"class": (OBJECT, self.instances[number][0])} | self.fields(number)

    def references(self, number):
        return [bits for kind, bits in self.contents(number).values() if kind == OBJECT and bits]

    def threads(self):
        """Each thread's frames by its id, and with each frame what it holds."""
        held = defaultdict(list)
        for kind in (STACK_LOCAL, JNI_LOCAL):
            for number, serial, depth in self.roots[kind]:
                held[serial, depth].append((kind, number))
        return {
            number: [
                (frame, sorted(held[serial, depth]))
                for depth, frame in enumerate(self.traces[trace])
            ]
            for number, serial, trace in self.roots[THREAD]
        }
