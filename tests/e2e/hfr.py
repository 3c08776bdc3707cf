"""A second reader of recordings, written from the specification in src/probe/layout.h."""

import struct
from collections import defaultdict

MAGIC = b"\x89HFR\r\n\x1a\n"
PROCESS, STATUS, DEFINITIONS, EVENTS, RING, HEAP_BEGINNING, HEAP_PART, HEAP_END = range(1, 9)
NAME, METHOD, STACK, MODULE, THREAD, CLOCK_POINT, EVENT_KIND = range(1, 8)
UNFINISHED, FINISHED, FAILED, AT_LIMIT = range(4)


def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = list(map(_crc_of_byte, range(256)))


def checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 0xFF]
    return crc ^ 0xFFFFFFFF


def sealed_chunk(kind, payload):
    head = struct.pack("<HHII", kind, 0, len(payload), checksum(payload))
    return head + struct.pack("<I", checksum(head)) + payload + bytes(-len(payload) % 8)


def chunks_of(data):
    """Each whole chunk's kind, payload and offset."""
    assert data[:12] == MAGIC + struct.pack("<I", 1)
    at = 16
    while at + 16 <= len(data):
        kind, flags, size, of_payload, of_header = struct.unpack_from("<HHIII", data, at)
        end = at + 16 + size + -size % 8
        if of_header != checksum(data[at : at + 12]) or end > len(data):
            return
        payload = data[at + 16 : at + 16 + size]
        assert of_payload == (0 if flags & 1 else checksum(payload))
        yield kind, payload, at
        at = end


class Body:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, size):
        start, self.at = self.at, self.at + size
        assert self.at <= len(self.data)
        return self.data[start : self.at]

    def number(self):
        value = shift = 0
        while self:
            (byte,) = self.take(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                break
        return value

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def string(self):
        return self.take(self.number())

    def rest(self):
        return self.take(len(self.data) - self.at)


class Recording:
    """`events` has a list of (kind, ticks, values) for each thread number."""

    def __init__(self, path):
        self.blocks = {}
        for kind, payload, _ in chunks_of(path.read_bytes()):
            if kind == PROCESS:
                body = Body(payload)
                self.pid, self.parent, self.forked, *_ = body.numbers(7)
                self.runtime, self.language = body.string(), body.string()
                self.command = body.string().split(b"\0")[:-1]
            elif kind == STATUS:
                _, self.lost, _, self.state, self.error = struct.unpack_from("<QQQII", payload)
            elif kind in (DEFINITIONS, EVENTS):
                self.add_block(payload, sealed=True)
            elif kind == RING:
                _, first, count, size = struct.unpack_from("<IIII", payload)
                for start in range(first, first + count * size, size):
                    self.add_block(payload[start:][:size], sealed=False)
        self.defined, self.events = defaultdict(dict), defaultdict(list)
        for (thread, _), (ticks, records) in sorted(self.blocks.items()):
            while records:
                kind, ticks = records.number(), ticks + records.number()
                body = Body(records.string())
                if thread:
                    values = []
                    while body:
                        values.append(body.number())
                    self.events[thread].append((kind, ticks, values))
                else:
                    number = body.number()
                    self.defined[kind][number] = body.rest()

    def add_block(self, block, sealed):
        size, sequence, ticks, thread = struct.unpack_from("<IIQI", block)
        if sequence and (sealed or (thread, sequence) not in self.blocks):
            self.blocks[thread, sequence] = ticks, Body(block[24:][:size])

    def name(self, number):
        return self.defined[NAME][number].decode() if number else ""

    def method(self, number):
        return tuple(map(self.name, Body(self.defined[METHOD][number]).numbers(3)))

    def thread_name(self, number):
        return self.name(Body(self.defined[THREAD][number]).numbers(2)[1])

    def stack(self, number):
        """Its addresses, and its sites as (method, line, location)."""
        body = Body(self.defined[STACK][number])
        _, address_count, site_count = body.numbers(3)
        addresses = struct.unpack(f"<{address_count}Q", body.take(8 * address_count))
        sites = struct.iter_unpack("<Iiq", body.take(16 * site_count))
        return addresses, [(self.method(method), *place) for method, *place in sites]

    def module_at(self, address):
        """Its path and build id, and the address within its file."""
        for body in map(Body, self.defined[MODULE].values()):
            start, size, bias = body.numbers(3)
            if start <= address < start + size:
                build_id = body.string().hex()
                return body.string().decode(), build_id, address - bias
        raise KeyError(address)
