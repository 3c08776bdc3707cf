"""Cuts real dumps and recordings down to what a fuzzer can get through quickly."""

import json
import struct
from collections import deque

WIDTHS = {2: 8, 4: 1, 5: 2, 6: 4, 7: 8, 8: 1, 9: 2, 10: 4, 11: 8}
ROOT_SIZES = {0xFF: 8, 1: 16, 2: 16, 3: 16, 4: 12, 5: 8, 6: 12, 7: 8, 8: 16}
NAME, LOAD_CLASS, FRAME, TRACE, SEGMENT, END = 1, 2, 4, 5, 0x1C, 0x2C
CLASS, INSTANCE, ARRAY, PRIMITIVES = 0x20, 0x21, 0x22, 0x23
STATUS, RING = 2, 5
HEADER_SIZE = 31
LONGEST_ARRAY = 16


def number(data, at, size=8):
    return int.from_bytes(data[at : at + size], "big")


def every_id(data):
    """Wherever one may lie, so that no layout need be known."""
    return [number(data, at) for at in range(len(data) - 7)]


def record(tag, body):
    return struct.pack(">BII", tag, 0, len(body)) + body


def take_sub_record(data, at):
    """Its bytes, with a long array cut short, and where the next begins."""
    tag = data[at]
    if tag in (ARRAY, PRIMITIVES):
        start, width = (at + 25, 8) if tag == ARRAY else (at + 18, WIDTHS[data[at + 17]])
        length = number(data, at + 13, 4)
        kept = min(length, LONGEST_ARRAY * (1 if tag == ARRAY else 2))
        cut = data[at : at + 13] + struct.pack(">I", kept) + data[at + 17 : start + kept * width]
        return cut, start + length * width
    if tag == CLASS:
        end = at + 69
        for _ in range(number(data, at + 67, 2)):
            end += 9 + WIDTHS[data[end + 8]]
        end += 2 + 9 * number(data, end, 2)
    else:
        end = at + 25 + number(data, at + 21, 4) if tag == INSTANCE else at + 1 + ROOT_SIZES[tag]
    return data[at:end], end


def prune_hprof(data, first_class, most=250):
    """Keeps the threads and what is nearest to one class, in a dump with 8-byte ids."""
    top, objects, roots = [], {}, []
    at = HEADER_SIZE
    while at < len(data):
        tag, start, at = data[at], at + 9, at + 9 + number(data, at + 5, 4)
        if tag != SEGMENT:
            top.append((tag, data[start:at]))
        while tag == SEGMENT and start < at:
            part, start = take_sub_record(data, start)
            if part[0] in ROOT_SIZES:
                roots.append(part)
            else:
                objects[number(part, 1)] = part
    names = {number(body, 0): body[8:] for tag, body in top if tag == NAME}
    classes = {names[number(body, 16)]: number(body, 4) for tag, body in top if tag == LOAD_CLASS}
    first = classes[first_class.encode()]
    kept = {}

    def keep(object_id):
        if object_id in objects and object_id not in kept:
            part = kept[object_id] = objects[object_id]
            keep(number(part, 17 if part[0] == ARRAY else 13) * (part[0] != PRIMITIVES))

    for name in (b"[B", b"java/lang/Class"):
        keep(classes[name])
    pending = deque([first, *(number(root, 1) for root in roots if root[0] == 8)])
    seen = set(pending)
    while pending and len(kept) < most:
        keep(object_id := pending.popleft())
        for target in every_id(objects[object_id][9:]):
            if target in objects and target not in seen and objects[target][0] != CLASS:
                seen.add(target)
                # The first class's own objects come before the threads'.
                (pending.appendleft if len(kept) < most // 2 else pending.append)(target)
    roots = [root for root in roots if number(root, 1) in kept] + [b"\5" + kept[first][1:9]]
    top = [(tag, body) for tag, body in top if tag != LOAD_CLASS or number(body, 4) in kept]
    naming = [body for tag, body in top if tag in (LOAD_CLASS, FRAME)]
    used = set(every_id(b"".join(naming + [part for part in kept.values() if part[0] == CLASS])))
    used.add(next(iter(names)))  # a companion knows its dump by the first bytes
    top = [(t, body) for t, body in top if t != END and (t != NAME or number(body, 0) in used)]
    heap = b"".join(sorted(kept.values(), key=lambda part: part[0] != CLASS) + roots)
    records = [*top, (SEGMENT, heap), (END, b"")]
    return data[:HEADER_SIZE] + b"".join(record(*each) for each in records)


def prune_v8(data, node_name, most=300):
    """Keeps the paths to the first few nodes of one name, and what is near those. A name that is a
    script's stands for its functions."""
    snapshot = json.loads(data)
    fields = snapshot["snapshot"]["meta"]["node_fields"]
    width, name, count = len(fields), fields.index("name"), fields.index("edge_count")
    nodes, strings, flat = snapshot["nodes"], snapshot["strings"], iter(snapshot["edges"])
    edges = {
        at: [(next(flat), next(flat), next(flat)) for _ in range(nodes[at + count])]
        for at in range(0, len(nodes), width)
    }
    order, parent = [0], {0: 0}
    for at in order:
        for *_, target in edges[at]:
            if target not in parent:
                parent[target] = at
                order.append(target)

    def child(at, *labels):
        return next((to for _, label, to in edges[at] if label_is(label, labels)), 0)

    def label_is(label, labels):
        return label < len(strings) and strings[label] in labels

    def script_name(at):
        return strings[nodes[child(child(at, "shared"), "script", "script_or_debug_info") + name]]

    named = [at for at in order if strings[nodes[at + name]] == node_name]
    functions = [at for at in order if script_name(at).endswith(node_name)]
    kept = {0: 0}
    for at in functions or named[:8]:
        while at not in kept:
            kept[at], at = len(kept) * width, parent[at]
    near = list(kept)[1:]
    for at in near:
        for *_, target in edges[at][:8]:
            if target not in kept and len(kept) < most:
                kept[target] = len(kept) * width
                near.append(target)
    used = {}

    def string(index):
        return used.setdefault(strings[index][:60], len(used))

    kinds = snapshot["snapshot"]["meta"]["edge_types"][0]
    numbered = {kinds.index("element"), kinds.index("hidden")}
    places = snapshot["locations"]
    snapshot.update(nodes=[], edges=[], locations=[])
    for at in kept:
        row, own = nodes[at : at + width], [edge for edge in edges[at] if edge[2] in kept]
        row[name], row[count] = string(row[name]), len(own)
        snapshot["nodes"] += row
        for kind, label, target in own:
            snapshot["edges"] += [kind, label if kind in numbered else string(label), kept[target]]
    step = len(snapshot["snapshot"]["meta"]["location_fields"])
    for at in range(0, len(places), step):
        if places[at] in kept:
            snapshot["locations"] += [kept[places[at]], *places[at + 1 : at + step]]
    snapshot["snapshot"].update(node_count=len(kept), edge_count=len(snapshot["edges"]) // 3)
    snapshot["strings"] = list(used)
    return json.dumps(snapshot, separators=(",", ":")).encode()


def prune_ring(payload):
    purpose, first, count, size = struct.unpack_from("<IIII", payload.ljust(16, b"\0"))
    starts = range(first, min(first + count * size, len(payload) - 24), max(size, 24))
    used = [(at, struct.unpack_from("<II", payload, at)) for at in starts]
    blocks = [payload[at : at + 24 + length] for at, (length, sequence) in used if sequence]
    size = max(map(len, blocks), default=24)
    head = struct.pack("<IIII", purpose, 16, len(blocks), size)
    return head + b"".join(block.ljust(size, b"\0") for block in blocks)


def prune_recording(data):
    """Takes the empty room out of its rings, and hides its modules from libdw, which is slow and
    not ours. The target mends the checksums."""
    data = data.replace(b"/usr/", b"/USR/").replace(b"/lib/", b"/LIB/")
    pruned, at = data[:16], 16
    while at + 16 <= len(data):
        kind, flags, size = struct.unpack_from("<HHI", data, at)
        payload, at = data[at + 16 : at + 16 + size], at + 16 + size + -size % 8
        payload = {STATUS: lambda p: bytes(8) + p[8:], RING: prune_ring}.get(kind, bytes)(payload)
        if kind:
            pruned += struct.pack("<HHIQ", kind, flags, len(payload), 0) + payload
            pruned += bytes(-len(pruned) % 8)
    return pruned


def prune_ruby(data, first, step):
    """Keeps some of the sorts of line, one of each, with their classes and a few references."""
    lines = [json.loads(line) for line in data.splitlines()]
    by_address = {line.get("address"): line for line in lines}
    sorts = {(line["type"], line.get("imemo_type"), *line): line for line in lines[::-1]}
    chosen = [line for line in sorts.values() if "address" in line][first::step]
    kept = {}
    for line in chosen:
        near = [line["address"], line.get("class"), *line.get("references", [])[:2]]
        kept |= {at: by_address[at] for at in near if at and at in by_address}
    for line in kept.values():
        line["references"] = [at for at in line.get("references", []) if at in kept]
    root = {"type": "ROOT", "root": "vm", "references": [line["address"] for line in chosen]}
    return "".join(json.dumps(line) + "\n" for line in (root, *kept.values())).encode()
