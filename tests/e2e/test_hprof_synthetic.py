"""Made-up dumps with known answers: every order and kind of id, and sizes past 4 GiB."""

import random

import pytest

from holdfast import ask, classes, refusal, run, whole_tree
from hprof_writer import LONG, OBJECT, Hprof, record, small_dump, u4

ID_SCHEMES = {
    "addresses": (8, lambda n: 0x7F0000000000 + 40 * n),
    "short addresses": (4, lambda n: 0xF0000000 + 24 * n),
    "serial numbers": (4, lambda n: 0x50000001 + n),
    "sparse": (8, lambda n: (n + 1) << 53),
}


class RandomHeap:
    """Nodes with two fields, arrays, and weak references, with the graph kept beside the file."""

    def __init__(self, seed, scheme):
        chance = self.chance = random.Random(seed)
        id_size, id_of = ID_SCHEMES[scheme]
        ids = [id_of(n) for n in range(200)]
        chance.shuffle(ids)
        dump = self.dump = Hprof(id_size, ids)
        node = dump.add_class("Node", [("a", OBJECT), ("pad", LONG), ("b", OBJECT)])
        array = dump.add_class("[LNode;")
        reference = dump.add_class("java/lang/ref/Reference", [("referent", OBJECT)])
        weak = dump.add_class("java/lang/ref/WeakReference", super_id=reference)

        self.nodes = [dump.new_id() for _ in range(120)]
        self.fields, self.weak, self.class_of = {}, {}, {}
        for index, object_id in enumerate(self.nodes):

            def near():
                spread = chance.choice([3, 6, 120])
                return chance.choice(
                    [0] + 3 * [self.nodes[(index + chance.randrange(spread)) % 120]]
                )

            kind = self.class_of[object_id] = chance.choice(["Node"] * 5 + ["Node[]", "weak"])
            if kind == "Node":
                fields = {".a": near(), ".b": near()}
                dump.instance(node, fields[".a"], (LONG, 7), fields[".b"], object_id=object_id)
            elif kind == "Node[]":
                fields = {f"[{i}]": near() for i in range(chance.randrange(6))}
                dump.array(array, list(fields.values()), object_id=object_id)
            else:
                fields, self.weak[object_id] = {}, near()
                dump.instance(weak, self.weak[object_id], object_id=object_id)
            self.fields[object_id] = fields
        self.roots = chance.sample(self.nodes, 3)
        for root in self.roots:
            dump.root(root)

    def write(self, path):
        records = self.dump.classes + self.dump.objects + self.dump.roots
        self.chance.shuffle(records)
        heap = self.dump.heap(records, per_segment=self.chance.choice([None, 1, 17]))
        parts = [b"".join(self.dump.names), record(0x77, b"unknown"), heap]
        self.chance.shuffle(parts)
        path.write_bytes(self.dump.header() + b"".join(parts))
        return path

    def distances(self, weak, without=(), strong=()):
        """With `strong`, a path that has left those objects may not come back to them."""
        found = {root: 1 for root in self.roots if root not in without}
        queue = list(found)
        for node in queue:
            targets = [t for t in self.fields[node].values() if node in strong or t not in strong]
            if weak and node in self.weak and self.weak[node] not in strong:
                targets.append(self.weak[node])
            for target in targets:
                if target and target not in found and target not in without:
                    found[target] = found[node] + 1
                    queue.append(target)
        return found


@pytest.mark.parametrize("references", ["strong", "all"])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scheme", ID_SCHEMES)
def test_retained_sizes_equal_brute_force(tmp_path, scheme, seed, references):
    heap = RandomHeap(seed, scheme)
    path = heap.write(tmp_path / "random.hprof")
    tree = whole_tree(path, "--references", references)
    strong = heap.distances(weak=False) if references == "strong" else ()
    reachable = set(heap.distances(weak=True))

    def lost_without(nodes):
        return reachable - set(heap.distances(True, nodes, strong))

    def size(nodes):
        return sum(tree[hex(node)]["shallow"] for node in nodes)

    assert {node for node in heap.nodes if hex(node) in tree} == reachable
    for node in reachable:
        assert tree[hex(node)]["retained"] == size(lost_without([node]))
    instances = [node for node in reachable if heap.class_of[node] == "Node"]
    answer = ask("classes", path, "Node", "--together", "--references", references)
    by_one = set().union(*(lost_without([node]) for node in instances))
    assert sum(row["retained"] for row in answer["classes"]) == size(by_one)
    assert answer["together"]["retained"] == size(lost_without(instances))


@pytest.mark.parametrize("seed", range(4))
def test_paths_are_real_and_shortest(tmp_path, seed):
    heap = RandomHeap(seed, "addresses")
    path = heap.write(tmp_path / "random.hprof")
    distances = heap.distances(weak=False)
    for node in list(distances)[::4]:
        paths = [found["path"] for found in ask("why", path, hex(node), "--limit", 0)["paths"]]
        others = heap.distances(weak=False, without=[node])
        referrers = [other for other in others if node in heap.fields[other].values()]
        lengths = [sum(1 + step.get("folded", 0) for step in steps) for steps in paths]
        assert lengths == sorted([others[r] + 1 for r in referrers] + [1] * (node in heap.roots))
        for steps in paths:
            assert int(steps[0]["id"], 16) in heap.roots and steps[-1]["id"] == hex(node)
            for before, step in zip(steps, steps[1:]):
                if "folded" not in step:
                    assert heap.fields[int(before["id"], 16)][step["via"]] == int(step["id"], 16)


@pytest.mark.threaded
@pytest.mark.parametrize("per_segment", [None, 3000])
def test_answers_do_not_depend_on_the_thread_count(tmp_path, per_segment):
    path = small_dump(50_000).write(tmp_path / "big.hprof", per_segment=per_segment)
    for command in ("leaks", "summary", "classes", "top"):
        answers = [ask(command, path, "--no-cache", "--threads", n) for n in (1, 5)]
        assert answers[0] == answers[1]
    suspect = ask("leaks", path)["suspects"][0]
    assert suspect["holder"] == "static shop.Stock.ITEMS"
    assert suspect["retained"] == 16 + 50_000 * (4 + 24 + 120)


def test_the_last_of_several_dumps_is_the_default(tmp_path):
    dump = small_dump(5)
    first = dump.heap()
    dump.root(dump.primitives(bytes(4000)))
    path = tmp_path / "two.hprof"
    path.write_bytes(dump.header() + b"".join(dump.names) + first + dump.heap(per_segment=None))
    assert classes(path)["byte[]"]["count"] == 6
    assert classes(path, "--dump", 1)["byte[]"]["count"] == 5
    assert "holds 2" in refusal("summary", path, "--dump", 3)


def test_dangling_ids_are_counted(tmp_path):
    dump = small_dump()
    dump.root(0xDEAD00)
    dump.root(
        dump.array(dump.add_class("[Ljava/lang/Object;"), [0xBEEF00, 0, dump.object, 0xBEEF08])
    )
    dump.root(dump.instance(0xC1A550, (LONG, 1)))
    path = dump.write(tmp_path / "dangling.hprof")
    assert ask("summary", path)["dangling_references"] == 4
    assert "4 references to ids that are not in the dump" in run("summary", path).stdout
    assert classes(path)["(unknown class)"]["count"] == 1
    assert classes(path)["shop.Item"]["retained"] == 30 * (24 + 120)


def write_with_holes(path, pieces):
    """An integer stands for that many zeros, which take no disk."""
    with open(path, "wb") as file:
        for piece in pieces:
            file.seek(piece, 1) if isinstance(piece, int) else file.write(piece)
    return path


@pytest.mark.parametrize("framing", ["segments", "wrapped length"])
def test_files_and_arrays_past_4_gib(tmp_path, framing):
    dump = small_dump()
    length = 400_000_000
    heads = [dump.array_head(address, LONG, length) for address in (1 << 32, 1 << 33)]
    dump.root(1 << 32)
    dump.root(1 << 33)
    rest = b"".join(dump.classes + dump.objects + dump.roots)
    size = len(heads[0]) + 8 * length
    if framing == "segments":
        heap = [
            record(0x1C, heads[0], size),
            8 * length,
            record(0x1C, heads[1], size),
            8 * length,
            record(0x1C, rest),
            record(0x2C),
        ]
    else:
        heap = [
            record(0x0C, heads[0], 2 * size + len(rest)),
            8 * length,
            heads[1],
            8 * length,
            rest,
        ]
    path = write_with_holes(tmp_path / "huge.hprof", [dump.header(), *dump.names, *heap])
    assert not ask("summary", path)["truncated"]
    assert classes(path)["long[]"]["retained"] == 2 * (16 + 8 * length)
    assert ask("why", path, "shop.Item")["paths"][0]["children"][0]["via"] == "static ITEMS"


def test_an_array_that_the_jvm_shortened_gets_its_size_from_the_next_address(tmp_path):
    dump = small_dump()
    start, true_size = 1 << 32, 5 << 30
    written = (0xFFFFFFFF - 18) // 8
    dump.root(start)
    dump.primitives(b"", object_id=start + true_size)
    head = dump.array_head(start, LONG, written)
    path = write_with_holes(
        tmp_path / "shortened.hprof",
        [
            dump.header(),
            *dump.names,
            record(0x1C, head, 18 + 8 * written),
            8 * written,
            dump.heap(),
        ],
    )
    assert classes(path)["long[]"]["shallow"] == true_size
    assert "the JVM shortened a long[]" in run("summary", path).stderr


@pytest.mark.parametrize("ending", [b"", record(0x2C)])
def test_a_length_that_was_never_filled_in_means_the_rest_of_the_file(tmp_path, ending):
    dump = small_dump()
    body = b"".join(dump.classes + dump.objects + dump.roots)
    path = tmp_path / "open.hprof"
    path.write_bytes(dump.header() + b"".join(dump.names) + record(0x1C, body, 0) + ending)
    assert classes(path)["shop.Item"]["count"] == 30
    assert ask("summary", path)["truncated"] == (not ending)


def test_locals_of_an_unknown_thread_are_still_roots(tmp_path):
    dump = small_dump()
    held = dump.primitives(bytes(1 << 21))
    dump.roots.append(b"\x03" + dump.id(held) + u4(9) + u4(-1))
    suspect = ask("leaks", dump.write(tmp_path / "local.hprof"))["suspects"][0]
    assert suspect["holder"] == "local in an unknown frame, thread with serial 9"
    assert suspect["id"] == hex(held)


def test_a_dump_with_threads_but_no_stacks_says_that_locals_are_missing(tmp_path):
    """As jhsdb of JDK 17 writes it."""
    dump = small_dump()
    thread = dump.add_class("java/lang/Thread")
    for serial in (1, 2):
        dump.roots.append(b"\x08" + dump.id(dump.instance(thread)) + u4(serial) + u4(1))
    assert "jhsdb" in ask("leaks", dump.write(tmp_path / "dump"))["warnings"][0]
