"""Writes small synthetic PHD files and javacores. No JVM made them: they follow the format as
OpenJ9 writes it, for the versions, word sizes and records that the public dumps lack."""

from collections import Counter

PRIMITIVES = "boolean char float double byte short int long".split()
LONG_INSTANCE, CLASS, LONG_PRIMITIVE_ARRAY, OBJECT_ARRAY = 4, 6, 7, 8


def number(value, size):
    return (value % (1 << 8 * size)).to_bytes(size, "big")


def string(text):
    return number(len(text.encode()), 2) + text.encode()


def width_code(*values):
    """0 to 3, for the 1, 2, 4 or 8 bytes that the signed values need."""
    return next(c for c in range(4) if all(abs(v) < 1 << (8 << c) - 1 for v in values))


class Phd:
    """Objects lie side by side, and are known by their addresses."""

    def __init__(self, version=6, bits=64, all_hashed=False, reference_size=None):
        self.version, self.word, self.all_hashed = version, bits // 8, all_hashed
        self.reference_size = reference_size or self.word
        self.array_header = 2 * self.reference_size
        self.top = 0x7F12_0000_0000 if bits == 64 else 0xF000_0000
        self.records, self.classes, self.sizes = {}, {}, {}
        self.object = self.add_class("java/lang/Object", 8, extends=0)
        self.add_class("java/lang/Class", 48)

    def place(self, size, **record):
        address = self.top
        self.sizes[address] = max(-(-size // 8) * 8, 16)
        self.top += self.sizes[address]
        self.records[address] = record
        return address

    def add_class(self, name, size=16, *references, extends=None):
        extends = self.object if extends is None else extends
        self.classes[name] = self.place(
            48,
            kind="class",
            name=name,
            instance_size=size,
            extends=extends,
            references=list(references),
            hashed=len(self.classes) % 2,
        )
        return self.classes[name]

    def instance(self, of, *references, hashed=False):
        size = self.records[of]["instance_size"]
        return self.place(size, kind="instance", of=of, references=list(references), hashed=hashed)

    def array(self, of, length, *references, hashed=False):
        return self.place(
            self.array_header + length * self.reference_size,
            kind="array",
            of=of,
            length=length,
            references=list(references),
            hashed=hashed,
        )

    def primitives(self, name, length, hashed=False):
        code = PRIMITIVES.index(name)
        return self.place(
            self.array_header + (length << code % 4),
            kind="primitives",
            code=code,
            length=length,
            references=[],
            hashed=hashed,
        )

    def link(self, holder, *targets):
        self.records[holder]["references"] += targets

    def gap(self, start, end):
        half = 1 << 8 * self.word - 1
        return ((end - start + half) % (2 * half) - half) // 4

    def encode(self, address, gap):
        """The name of the record's form, and its bytes."""
        record = self.records[address]
        kind, hashed = record["kind"], bool(record["hashed"]) and not self.all_hashed
        hash_bytes = b"hh" if self.all_hashed else b"hash" * hashed
        size = number(self.sizes[address] // 4, 4) if self.version == 6 else b""
        if kind == "primitives":
            code, length = record["code"], record["length"]
            wide = width_code(gap, length)
            if hashed:
                form, width = "long primitives", self.word if wide else 1
                head = [LONG_PRIMITIVE_ARRAY, code << 5 | bool(wide) << 4 | 2]
            else:
                form, width, head = kind, 1 << wide, [0x20 | code << 2 | wide]
            numbers = number(gap, width) + number(length, width)
            return form, bytes(head) + numbers + hash_bytes + size

        gaps = [self.gap(address, target) for target in record["references"]]
        gap_code, reference_code, count = width_code(gap), width_code(*gaps), len(gaps)
        where = number(gap, 1 << gap_code)
        references = b"".join(number(each, 1 << reference_code) for each in gaps)
        counted = number(count, 4) + references
        flags = gap_code << 6 | reference_code << 4
        if kind == "class":
            return kind, (
                bytes([CLASS, flags | hashed << 3])
                + where
                + number(record["instance_size"], 4)
                + hash_bytes
                + number(record["extends"], self.word)
                + string(record["name"])
                + counted
            )
        body = where + number(record["of"], self.word) + hash_bytes
        if kind == "array":
            tail = number(record["length"], 4) + size
            return kind, bytes([OBJECT_ARRAY, flags | hashed << 1]) + body + counted + tail
        small, tag = gap_code < 2 and not hashed, count << 3 | gap_code << 2 | reference_code
        if small and count < 4 and record["of"] in self.cache:
            tag |= 0x80 | self.cache.index(record["of"]) << 5
            return "short", bytes([tag]) + where + hash_bytes + references
        self.cache[(self.forms["medium"] + self.forms["long"]) % 4] = record["of"]
        if small and count < 8:
            return "medium", bytes([0x40 | tag]) + body + references
        return "long", bytes([LONG_INSTANCE, flags | hashed << 1]) + body + counted

    def write(self, path):
        """Sets `ends` to the offset after each record, and `forms` to a tally of their forms."""
        flags = (self.word == 8) | self.all_hashed << 1 | 4
        data = bytearray(string("portable heap dump") + number(self.version, 4) + number(flags, 4))
        data += b"\1\4" + string("synthetic") + b"\2\2"
        self.cache, self.forms, self.ends, last = [0] * 4, Counter(), [], 0
        # The JVMs that hash every object write classes in place, and later ones write them last.
        late = {a for a, r in self.records.items() if r["kind"] == "class" and not self.all_hashed}
        for address in sorted(self.records, key=late.__contains__):
            form, encoded = self.encode(address, self.gap(last, address))
            self.forms[form] += 1
            data += encoded
            self.ends.append(len(data))
            last = address
        path.write_bytes(data + b"\3")
        return path


def javacore(threads, loaders, newline="\n", unmounted=()):
    """Threads are (name, address, stack lines), and loaders (class, address, class names). From
    Java 21 a thread has its type as a fourth item, and `unmounted` has the stacks at rest."""
    lines = []

    def add_stack(stack):
        lines.append("3XMTHREADINFO3           Java callstack:")
        lines.extend(f"{4 if each[:3] == 'at ' else 5}XESTACKTRACE     {each}" for each in stack)

    for serial, (name, address, stack, *kind) in enumerate(threads, 1):
        lines.append(
            f'3XMTHREADINFO      "{name}" J9VMThread:0x{serial:08X}, '
            f"java/lang/Thread:0x{address:016X}, state:R, prio=5"
        )
        add_stack(stack)
        lines += [f"3XMTHREADINFO4           Type: {each}" for each in kind]
    for serial, (name, address, stack, kind) in enumerate(unmounted, 1000):
        lines.append(
            f'3XMVTHDINFO        "{name}" J9VMContinuation:0x{serial:08X}, '
            f"java/lang/Thread:0x{address:016X}"
        )
        lines.append(f"3XMVTHDINFO1             Type: {kind}")
        add_stack(stack)
    for name, address, classes in loaders:
        lines.append(f"2CLTEXTCLLOAD  \t\tLoader {name}(0x{address:016X})")
        lines += [f"3CLTEXTCLASS   \t\t\t{each}(0x0000000002F01000)" for each in classes]
    return "".join(line + newline for line in lines).encode()
