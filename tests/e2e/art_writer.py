"""Writes synthetic Android dumps, record for record as ART's hprof.cc does in each version.

A test builds a heap, whose objects get addresses and sizes as ART's allocator would give them. The
dumper then writes it with what that version makes up. `real_bytes` is the truth to compare with.
"""

from dataclasses import dataclass, field

from hprof_writer import BYTE, CHAR, INT, LONG, OBJECT, record, u2, u4

BOOLEAN = 4
WIDTHS = {OBJECT: 4, LONG: 8, INT: 4, CHAR: 2, BYTE: 1, BOOLEAN: 1}
SPACES = {"app": 0x12C00000, "image": 0x70000000, "zygote": 0x74000000}
CLASS_FIELDS = {"classLoader": OBJECT, "name": OBJECT, "accessFlags": INT, "status": INT}
CLASS_SIZE, VTABLE_SIZE = 24, 52
OBJECTS_PER_SEGMENT = 128
JNI_GLOBAL, JAVA_FRAME, STICKY_CLASS, THREAD = 0x01, 0x03, 0x05, 0x08
INTERNED_STRING, VM_INTERNAL, JNI_MONITOR = 0x89, 0x8D, 0x8E


def aligned(size):
    return -(-size // 8) * 8


def in_linked_order(fields):
    """References come first, then the wider types, each group by name."""
    return dict(sorted(fields.items(), key=lambda f: (f[1] != OBJECT, -WIDTHS[f[1]], f[0])))


def encoded(kind, value):
    return int(getattr(value, "id", value or 0)).to_bytes(WIDTHS[kind], "big")


@dataclass(eq=False)
class Allocation:
    id: int
    size: int
    space: str
    klass: "Allocation" = None
    values: dict = field(default_factory=dict)  # of its fields, or of a class's statics
    contents: object = None  # of an array or a string

    # Of a class.
    name: str = None
    extends: "Allocation" = None
    loader: "Allocation" = None
    fields: dict = None
    instance_size: int = 0


class Art:
    """`version` is Android's, from 5. New objects go to `space`, and new classes to `loader`."""

    def __init__(self, version=12):
        self.version, self.space, self.loader = version, "image", None
        self.tops, self.heap, self.classes = dict(SPACES), [], {}
        self.roots, self.strings, self.thread_count = [], {}, 0
        self.define_libcore()
        self.space = "app"
        self.loader = self.new("dalvik.system.PathClassLoader")
        self.root(JNI_GLOBAL, self.loader, 0)

    def define_libcore(self):
        old, define = self.version < 7, self.define
        define("java.lang.Object", {"shadow$_klass_": OBJECT, "shadow$_monitor_": INT}, None)
        define("java.lang.Class", CLASS_FIELDS)
        slice_fields = {"value": OBJECT, "offset": INT} if self.version < 6 else {}
        define("java.lang.String", {"count": INT, "hash": INT} | slice_fields)
        for name in ("java.lang.Object[]", "byte[]", "char[]", "java.lang.DexCache"):
            define(name)
        define("java.lang.ClassLoader", {"parent": OBJECT})
        define("dalvik.system.PathClassLoader", {}, "java.lang.ClassLoader")
        define("java.lang.Thread", {"name": OBJECT, "daemon": BOOLEAN})
        define("java.util.AbstractCollection")
        fields = {"array" if old else "elementData": OBJECT, "size": INT}
        define("java.util.ArrayList", fields, "java.util.AbstractCollection")

        reference = "java.lang.ref.Reference"
        define(reference, dict.fromkeys(["pendingNext", "queue", "queueNext", "referent"], OBJECT))
        define("java.lang.ref.WeakReference", {}, reference)
        define("java.lang.ref.PhantomReference", {}, reference)
        define("java.lang.ref.ReferenceQueue", {"head": OBJECT, "tail": OBJECT})
        links = {"next": OBJECT, "prev": OBJECT}
        queue = self.new("java.lang.ref.ReferenceQueue")
        fields = links | {"zombie": OBJECT}
        define("java.lang.ref.FinalizerReference", fields, reference, head=None, queue=queue)
        daemon = define(
            "java.lang.Daemons$FinalizerDaemon", {"finalizingObject": OBJECT}, INSTANCE=None
        )
        self.finalizer_daemon = daemon.values["INSTANCE"] = self.new(daemon.name)
        if old:
            return
        queue = self.new("java.lang.ref.ReferenceQueue")
        fields, phantom = links | {"thunk": OBJECT}, "java.lang.ref.PhantomReference"
        define("sun.misc.Cleaner", fields, phantom, first=None, dummyQueue=queue)
        registry = "libcore.util.NativeAllocationRegistry"
        define(registry, {"classLoader": OBJECT, "freeFunction": LONG, "size": LONG})
        define(f"{registry}$CleanerThunk", {"this$0": OBJECT, "nativePtr": LONG})
        fields = {"mBuffer": OBJECT} if self.version < 8 else {}
        fields |= {"mNativePtr": LONG, "mWidth": INT, "mHeight": INT, "mRecycled": BOOLEAN}
        define("android.graphics.Bitmap", fields)

    def allocate(self, size, **facts):
        made = Allocation(self.tops[self.space], aligned(size), self.space, **facts)
        self.tops[self.space] += made.size
        self.heap.append(made)
        return made

    def define(self, name, fields=(), extends="java.lang.Object", **statics):
        """Statics are references, and can be set later through `values`."""
        fields, extends = in_linked_order(dict(fields)), self.classes.get(extends)
        size = (extends.instance_size if extends else 0) + sum(map(WIDTHS.get, fields.values()))
        self.classes[name] = self.allocate(
            CLASS_SIZE + VTABLE_SIZE + 4 * len(statics),
            name=name,
            extends=extends,
            loader=self.loader,
            fields=fields,
            values=statics,
            instance_size=size,
        )
        return self.classes[name]

    def new(self, class_name, /, **values):
        klass = self.classes[class_name]
        return self.allocate(klass.instance_size, klass=klass, values=values)

    def array(self, elements, class_name="java.lang.Object[]"):
        klass = self.classes.get(class_name) or self.define(class_name)
        return self.allocate(12 + 4 * len(elements), klass=klass, contents=list(elements))

    def primitives(self, data, class_name="byte[]"):
        return self.allocate(12 + len(data), klass=self.classes[class_name], contents=data)

    def string(self, text):
        """From Android 6 the characters are inside the string, and from 8 ASCII takes a byte."""
        narrow = self.version >= 8 and text.isascii()
        data = text.encode("ascii" if narrow else "utf-16-be")
        count = len(data) // (1 if narrow else 2)
        if self.version < 6:
            return self.new("java.lang.String", count=count, value=self.primitives(data, "char[]"))
        klass, contents = self.classes["java.lang.String"], (BYTE if narrow else CHAR, data)
        values = {"count": count}
        return self.allocate(16 + len(data), klass=klass, values=values, contents=contents)

    def list(self, elements):
        store = "array" if self.version < 7 else "elementData"
        return self.new("java.util.ArrayList", size=len(elements), **{store: self.array(elements)})

    def root(self, tag, held, *numbers):
        self.roots.append(bytes([tag]) + u4(held.id) + b"".join(map(u4, numbers)))

    def thread(self, name, held=(), daemon=False):
        """ART writes no stacks: a thread's trace and the frame of each of its locals are -1."""
        serial = self.thread_count = self.thread_count + 1
        made = self.new("java.lang.Thread", name=self.string(name), daemon=daemon)
        self.root(THREAD, made, serial, -1)
        for each in held:
            self.root(JAVA_FRAME, each, serial, -1)
        return made

    def link_first(self, reference, list_name):
        statics = reference.klass.values
        reference.values["next"] = statics[list_name]
        if statics[list_name]:
            statics[list_name].values["prev"] = reference
        statics[list_name] = reference
        return reference

    def finalizable(self, target, dead=False):
        """The collector moves a dead object from `referent` to `zombie`, and it is then queued."""
        queue = self.classes["java.lang.ref.FinalizerReference"].values["queue"]
        made = self.link_first(self.new("java.lang.ref.FinalizerReference", queue=queue), "head")
        made.values["zombie" if dead else "referent"] = target
        if dead:
            made.values |= {"pendingNext": made, "queueNext": made}
            queue.values.setdefault("head", made)
            queue.values.get("tail", made).values["queueNext"] = queue.values["tail"] = made
        return target

    def registry(self, size, malloced=True):
        """From Android 10 the lowest bit of `size` says whether the memory came from malloc."""
        size = (size & ~1) | malloced if self.version >= 10 else size
        return self.new("libcore.util.NativeAllocationRegistry", freeFunction=0x7000, size=size)

    def register_native(self, owner, registry, pointer):
        """Only the Cleaner's phantom `referent` ties the memory to its owner. Many owners may share
        a registry, and each then has its size. A Cleaner that has run leaves the list."""
        name, queue = registry.klass.name, self.classes["sun.misc.Cleaner"].values["dummyQueue"]
        thunk = self.new(f"{name}$CleanerThunk", nativePtr=pointer, **{"this$0": registry})
        cleaner = self.new("sun.misc.Cleaner", referent=owner, queue=queue, thunk=thunk)
        return self.link_first(cleaner, "first")

    def bitmap(self, width, height):
        """From Android 8 the pixels are native, and each bitmap has a registry for their size."""
        made = self.new("android.graphics.Bitmap", mWidth=width, mHeight=height)
        pointer, pixels = 0x7F00000000 + made.id, 4 * width * height
        made.values["mNativePtr"] = pointer
        if self.version < 8:
            made.values["mBuffer"], pixels = self.primitives(bytes(pixels)), 0
        self.register_native(made, self.registry(pixels), pointer)
        return made

    def real_bytes(self, space):
        return self.tops[space] - SPACES[space]

    def name(self, text):
        return u4(self.strings.setdefault(text, 0x400000 + len(self.strings)))

    def dump_primitives(self, object_id, kind, data):
        length = len(data) // WIDTHS[kind]
        return b"\x23" + u4(object_id) + u4(0) + u4(length) + bytes([kind]) + data

    def dump_array(self, object_id, klass, elements):
        head = b"\x22" + u4(object_id) + u4(0) + u4(len(elements)) + u4(klass.id)
        return head + b"".join(encoded(OBJECT, each) for each in elements)

    def dumped_fields(self, klass):
        if klass.name == "java.lang.Object" and self.version < 6:
            return {}
        if klass.name == "java.lang.String" and self.version >= 6:
            return klass.fields | {"value": OBJECT}
        if klass.name in ("java.lang.ClassLoader", "java.lang.DexCache") and self.version >= 8.1:
            return klass.fields | {"runtimeInternalObjects": OBJECT}
        return klass.fields

    def dump_class(self, klass):
        statics = [(name, OBJECT, value) for name, value in klass.values.items()]
        size = 0 if klass.name.endswith("[]") else klass.instance_size
        if self.version < 7:
            tail = 8 * len(statics)
        elif self.version < 8.1:
            tail = VTABLE_SIZE + 4 * len(statics)
        else:
            tail, size = VTABLE_SIZE - 4, 0 if klass.name == "java.lang.Class" else size
            own = {"classLoader": klass.loader, "shadow$_klass_": self.classes["java.lang.Class"]}
            fields = CLASS_FIELDS | self.classes["java.lang.Object"].fields
            statics[:0] = [(f"$class${name}", kind, own.get(name)) for name, kind in fields.items()]
        if tail:
            label = "$staticOverhead" if self.version < 7 else "$classOverhead"
            statics.insert(0, (label, OBJECT, klass.id | 1))
        fields = self.dumped_fields(klass)
        return b"".join(
            [
                self.dump_primitives(klass.id | 1, BYTE, bytes(tail)) if tail else b"",
                b"\x20" + u4(klass.id) + u4(0),
                *(encoded(OBJECT, each) for each in (klass.extends, klass.loader, 0, 0, 0, 0)),
                u4(size) + u2(0) + u2(len(statics)),
                *(self.name(n) + bytes([kind]) + encoded(kind, v) for n, kind, v in statics),
                u2(len(fields)),
                *(self.name(name) + bytes([kind]) for name, kind in fields.items()),
            ]
        )

    def dump_instance(self, made):
        values, after = made.values | {"shadow$_klass_": made.klass}, b""
        if made.contents:
            values["value"] = made.id + (16 if made.values["count"] else 8)
            after = self.dump_primitives(values["value"], *made.contents)
        data, klass = b"", made.klass
        while klass:
            fields = self.dumped_fields(klass)
            if "runtimeInternalObjects" in fields:
                values["runtimeInternalObjects"] = made.id + 4
                defined = [each for each in self.classes.values() if each.loader is made]
                after = self.dump_array(made.id + 4, self.classes["java.lang.Object[]"], defined)
            data += b"".join(encoded(kind, values.get(name)) for name, kind in fields.items())
            klass = klass.extends
        return b"\x21" + u4(made.id) + u4(0) + u4(made.klass.id) + u4(len(data)) + data + after

    def dump_object(self, made):
        if made.name:
            return self.dump_class(made)
        if not made.klass.name.endswith("[]"):
            return self.dump_instance(made)
        if isinstance(made.contents, list):
            return self.dump_array(made.id, made.klass, made.contents)
        kind = CHAR if made.klass.name == "char[]" else BYTE
        return self.dump_primitives(made.id, kind, made.contents)

    def segments(self):
        """The roots, then the objects by address. Each segment begins in no heap."""
        roots = list(self.roots)
        for klass in self.classes.values():
            if not klass.loader or self.version < 7:
                roots.append(bytes([STICKY_CLASS]) + u4(klass.id))
            elif self.version < 8.1:
                roots.append(bytes([VM_INTERNAL]) + u4(klass.id))
        yield b"".join(roots)
        heap = sorted(self.heap, key=lambda made: made.id)
        for first in range(0, len(heap), OBJECTS_PER_SEGMENT):
            records, space = [], None
            for made in heap[first : first + OBJECTS_PER_SEGMENT]:
                if made.space != "app" and self.version >= 7:
                    records.append(bytes([VM_INTERNAL]) + u4(made.id))
                if made.space != space:
                    space = made.space
                    records.append(b"\xfe" + u4(ord(space[0].upper())) + self.name(space))
                records.append(self.dump_object(made))
            yield b"".join(records)

    def write(self, path):
        body = b"".join(record(0x1C, segment) for segment in self.segments()) + record(0x2C)
        loads = b"".join(
            record(0x02, u4(serial) + u4(klass.id) + u4(0) + self.name(name))
            for serial, (name, klass) in enumerate(self.classes.items(), 1)
        )
        names = b"".join(record(0x01, u4(n) + text.encode()) for text, n in self.strings.items())
        header = b"JAVA PROFILE 1.0.3\0" + u4(4) + bytes(8)
        path.write_bytes(header + names + loads + record(0x05, bytes(12)) + body)
        return path
