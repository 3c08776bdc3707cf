"""Writes synthetic HPROF files, for orders, ids and damage that no JVM at hand produces."""

import struct

OBJECT, CHAR, BYTE, INT, LONG = 2, 5, 8, 10, 11
SIZES = {CHAR: 2, BYTE: 1, INT: 4, LONG: 8}


def u2(value):
    return struct.pack(">H", value)


def u4(value):
    return struct.pack(">I", value & 0xFFFFFFFF)


def record(tag, body=b"", length=None):
    return bytes([tag]) + u4(0) + u4(len(body) if length is None else length) + body


class Hprof:
    """`names` are top-level records; `classes`, `objects` and `roots` are heap sub-records."""

    def __init__(self, id_size=8, ids=None, version="1.0.2"):
        self.id_size, self.version = id_size, version
        self.ids = iter(ids or range(0x10000, 1 << 31, 0x40))
        self.names, self.classes, self.objects, self.roots = [], [], [], []
        self.serials = {}
        self.object = self.add_class("java/lang/Object", super_id=0)

    def id(self, value):
        return value.to_bytes(self.id_size, "big")

    def value(self, kind, value):
        return self.id(value) if kind == OBJECT else value.to_bytes(SIZES[kind], "big")

    def new_id(self):
        return next(self.ids)

    def name(self, text):
        number = len(self.names) + 1
        encoded = text if isinstance(text, bytes) else text.encode()
        self.names.append(record(0x01, self.id(number) + encoded))
        return self.id(number)

    def add_class(
        self, name, fields=(), statics=(), super_id=None, loader=0, class_id=None, instance_size=0
    ):
        """`fields` are (name, type) and `statics` (name, type, value). Boot classes are roots."""
        class_id = class_id or self.new_id()
        serial = self.serials[class_id] = len(self.serials) + 1
        self.names.append(record(0x02, u4(serial) + self.id(class_id) + u4(0) + self.name(name)))
        links = [self.object if super_id is None else super_id, loader, 0, 0, 0, 0]
        self.classes.append(
            b"\x20"
            + self.id(class_id)
            + u4(0)
            + b"".join(map(self.id, links))
            + u4(instance_size)
            + u2(0)
            + u2(len(statics))
            + b"".join(self.name(n) + bytes([t]) + self.value(t, v) for n, t, v in statics)
            + u2(len(fields))
            + b"".join(self.name(n) + bytes([t]) for n, t in fields)
        )
        if not loader:
            self.roots.append(b"\x05" + self.id(class_id))
        return class_id

    def instance(self, class_id, *values, object_id=None):
        """A value is a reference, or (type, value)."""
        object_id = object_id or self.new_id()
        data = b"".join(self.value(*(v if isinstance(v, tuple) else (OBJECT, v))) for v in values)
        self.objects.append(
            b"\x21" + self.id(object_id) + u4(0) + self.id(class_id) + u4(len(data)) + data
        )
        return object_id

    def array(self, class_id, elements, object_id=None):
        object_id = object_id or self.new_id()
        self.objects.append(
            b"\x22"
            + self.id(object_id)
            + u4(0)
            + u4(len(elements))
            + self.id(class_id)
            + b"".join(map(self.id, elements))
        )
        return object_id

    def array_head(self, object_id, kind, length):
        return b"\x23" + self.id(object_id) + u4(0) + u4(length) + bytes([kind])

    def primitives(self, data, kind=BYTE, object_id=None):
        object_id = object_id or self.new_id()
        self.objects.append(self.array_head(object_id, kind, len(data) // SIZES[kind]) + data)
        return object_id

    def root(self, object_id):
        self.roots.append(b"\x01" + self.id(object_id) + self.id(0))

    def header(self):
        return f"JAVA PROFILE {self.version}\0".encode() + u4(self.id_size) + bytes(8)

    def heap(self, records=None, per_segment=50):
        """With `per_segment` None, one old-style record."""
        records = self.classes + self.objects + self.roots if records is None else records
        if per_segment is None:
            return record(0x0C, b"".join(records))
        return b"".join(
            record(0x1C, b"".join(records[at : at + per_segment]))
            for at in range(0, len(records), per_segment)
        ) + record(0x2C)

    def write(self, path, **layout):
        path.write_bytes(self.header() + b"".join(self.names) + self.heap(**layout))
        return path


def small_dump(count=30):
    """A static field that holds an array of items, each with a payload."""
    dump = Hprof()
    item = dump.add_class("shop/Item", [("payload", OBJECT), ("price", INT)])
    items = [dump.instance(item, dump.primitives(bytes(100)), (INT, n)) for n in range(count)]
    array = dump.array(dump.add_class("[Lshop/Item;"), items)
    dump.add_class("shop/Stock", statics=[("ITEMS", OBJECT, array)])
    return dump
