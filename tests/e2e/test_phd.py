"""OpenJ9's portable heap dumps: the public ones, and synthetic ones from phd_writer."""

import gzip
import json
import os
import random
import re
import shutil

import pytest

from holdfast import DAMAGE_ROUNDS, ask, classes, only_instance, refusal, run, whole_tree
from phd_writer import PRIMITIVES, Phd, javacore

JAVA_6 = "heapdump.20100112.141124.11580.0002.phd"
JAVA_8 = "heapdump.20160404.083909.9480.0002.phd"
DUMP = "heapdump.20240101.120000.77.0001.phd"
JAVACORE = "javacore.20240101.120000.77.0002.txt"
COMMANDS = [["summary"], ["leaks", "--threshold=2%"], ["classes"], ["top"], ["why", "char[]"]]
ENCODINGS = [
    pytest.param((5, 32, True), id="5-32-hashed"),
    pytest.param((5, 32, False), id="5-32"),
    pytest.param((5, 64, True), id="5-64-hashed"),
    pytest.param((5, 64, False, 4), id="5-64-compressed"),
    pytest.param((6, 32, False), id="6-32"),
    pytest.param((6, 64, False), id="6-64"),
]


def javacore_of(name):
    return name.replace("heapdump", "javacore").replace("0002.phd", "0003.txt")


class Shop(Phd):
    """A synthetic program whose class keeps a list of orders, and whose thread locks a till."""

    ORDERS = 40

    def __init__(self, *encoding):
        super().__init__(*encoding)
        self.loader = self.instance(
            self.add_class("shop/Loader", extends=self.add_class("java/lang/ClassLoader"))
        )
        order = self.add_class("shop/Order", 28, self.loader)
        orders = [
            self.instance(order, self.primitives("char", 500, hashed=i % 7 == 0), hashed=i == 9)
            for i in range(self.ORDERS)
        ]
        collection = self.add_class("java/util/AbstractCollection")
        self.list = self.instance(
            self.add_class("java/util/ArrayList", 24, extends=collection),
            self.array(self.object, 64, *orders, hashed=True),
        )
        self.add_class("shop/Shop", 16, self.loader, self.list)
        self.thread = self.instance(self.add_class("java/lang/Thread", 96), self.loader)
        self.till = self.instance(
            self.add_class("shop/Till", 80, self.loader),
            *(self.primitives(name, 5, hashed=name == "int") for name in PRIMITIVES),
            self.primitives("long", 40_000),
        )
        self.link(self.classes["java/lang/ClassLoader"], self.object, self.loader)

    def javacore(self, name="clerk", shift=0, newline="\n"):
        stack = [
            "at java/lang/Object.wait(Native Method)",
            "at shop/Shop.serve(Shop.java:12(Compiled Code))",
            f"(entered lock: shop/Till@0x{self.till + shift:016X}, entry count: 1)",
        ]
        own = ["shop/Order", "shop/Shop", "shop/Till"]
        loaders = [
            ("*System*", 0, [each for each in self.classes if each not in own]),
            ("shop/Loader", self.loader + shift, own),
        ]
        return javacore([(name, self.thread + shift, stack)], loaders, newline)


def holders(dump):
    return [suspect["holder"] for suspect in ask("leaks", dump, "--threshold=2%")["suspects"]]


@pytest.mark.parametrize(
    "name, expected", [(JAVA_6, (411, 2720, 555, 1583)), (JAVA_8, (917, 33647, 1073, 20618))]
)
def test_every_record_is_accounted_for(corpus, name, expected):
    summary = ask("summary", corpus / name)
    rows = ask("classes", corpus / name, "--limit", 0)["classes"]
    arrays = sum(row["count"] for row in rows if row["name"].endswith("[]"))
    primitive = sum(row["count"] for row in rows if row["name"][:-2] in PRIMITIVES)
    instances = summary["objects"] - arrays - summary["classes"]
    assert (summary["classes"], instances, arrays - primitive, primitive) == expected
    assert (summary["unreachable_objects"], summary["dangling_references"]) == (0, 0)
    assert not summary["truncated"]
    [warning] = summary["warnings"]
    assert "roots were inferred" in warning and javacore_of(name) in warning


@pytest.mark.parametrize("alone", [False, True])
def test_mats_dominator_example(corpus, tmp_path, alone):
    path = shutil.copy(corpus / JAVA_6, tmp_path) if alone else corpus / JAVA_6
    answer = ask("top", path, only_instance(path, "*DominatorTestData$R"), "--limit", 0)
    assert (answer["parent"]["retained"], len(answer["objects"])) == (256, 8)
    together = ask("classes", path, "*DominatorTestData$R", "--together")["together"]
    assert together == {"objects": 13, "retained": 256}


@pytest.mark.parametrize("name", [JAVA_6, JAVA_8])
def test_boot_classes_are_those_that_the_javacore_counts(corpus, tmp_path, name):
    text = (corpus / javacore_of(name)).read_text("latin-1")
    counts = [int(count) for count in re.findall(r"Number of loaded classes (\d+)", text)]
    for path in (corpus / name, shutil.copy(corpus / name, tmp_path)):
        assert ask("summary", path)["roots"]["boot-class"] == counts[0]


def test_threads_are_those_of_the_javacore(corpus):
    text = (corpus / javacore_of(JAVA_8)).read_text("latin-1")
    threads = set(re.findall(r'"(.*)" J9VMThread.*java/lang/Thread:(\w+)', text))
    assert ask("summary", corpus / JAVA_8)["threads"] == len(threads) > 10
    for name, address in threads:
        assert ask("why", corpus / JAVA_8, address)["label"] == f'thread "{name}"'


def test_threads_have_the_javacores_states(corpus):
    text = (corpus / javacore_of(JAVA_8)).read_text("latin-1")
    states = {"R": "runnable", "CW": "waiting", "P": "waiting", "B": "blocked"}
    listed = re.findall(r'"(.*)" J9VMThread.* state:(\w+),.*\s.*isDaemon:(\w+)', text)
    threads = ask("threads", corpus / JAVA_8, "--limit=0")["threads"]
    assert {(each["name"], each["state"], each["daemon"]) for each in threads} == {
        (name, states[state], daemon == "true") for name, state, daemon in listed
    }


def test_maps_of_the_same_keys_are_counted_alike(corpus):
    suspects = ask("leaks", corpus / JAVA_8, "--threshold=2%", "--limit=0")["suspects"]
    parts = [part for suspect in suspects for part in suspect.get("parts", [])]
    maps = [s for s in parts if "MapTestData" in s["holder"] and "entries" in s["description"]]
    assert len({s["description"].split()[0] for s in maps}) > 4
    assert len({s["accumulates"]["count"] for s in maps}) == 1


@pytest.mark.parametrize("name", [JAVA_6, JAVA_8])
def test_cached_answers_equal_fresh_ones(corpus, cache, name):
    for command, *options in [*COMMANDS, ["top", "--depth=4"], ["classes", "--by=loader"]]:
        fresh = run(command, corpus / name, *options, "--no-cache").stdout
        assert "Next: holdfast" in fresh and not re.search(r"\[\d+\]| \? ", fresh)
        fresh = ask(command, corpus / name, *options, "--no-cache")
        run("summary", corpus / name)
        assert ask(command, corpus / name, *options) == fresh
    assert list(cache.iterdir())


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_synthetic_objects_have_their_sizes_and_holders(tmp_path, encoding):
    shop = Shop(*encoding)
    dump = shop.write(tmp_path / "any name")
    assert len(shop.forms) == (6 if shop.all_hashed else 7)
    tree = whole_tree(dump)
    assert {int(id, 16): row["shallow"] for id, row in tree.items()} == shop.sizes
    assert tree[hex(shop.list)]["dominator"] == hex(shop.classes["shop/Shop"])
    assert tree[hex(shop.classes["shop/Shop"])]["dominator"] == hex(shop.loader)
    summary = ask("summary", dump)
    assert (summary["format"], summary["id_size"]) == ("phd", shop.word)
    assert (summary["format_version"], summary["dangling_references"]) == (str(shop.version), 0)
    suspects = {s["holder"]: s for s in ask("leaks", dump, "--threshold=2%")["suspects"]}
    orders = suspects["static shop.Shop.<field>"]
    assert orders["description"] == f"ArrayList of {shop.ORDERS} shop.Order"


def test_synthetic_references_have_no_invented_index(tmp_path):
    phd = Phd()
    item = phd.instance(phd.add_class("Item"))
    phd.add_class("Holder", 16, phd.array(phd.object, 9, item))
    answer = run("why", phd.write(tmp_path / DUMP), hex(item), "--json").stdout
    assert '"[*]"' in answer and '"index"' not in answer


def test_synthetic_classes_of_one_name_keep_their_loaders(tmp_path):
    phd = Phd()
    loader_class = phd.add_class("java/lang/ClassLoader")
    loaders = [phd.instance(loader_class) for _ in range(2)]
    plugins = [phd.add_class("Plugin", 16, loader) for loader in loaders]
    phd.add_class("Host", 16, phd.array(phd.object, 2, *loaders))
    listed = [("java/lang/ClassLoader", loader, ["Plugin"]) for loader in loaders]
    (tmp_path / JAVACORE).write_bytes(javacore([], listed))
    tree = whole_tree(phd.write(tmp_path / DUMP))
    assert [tree[hex(plugin)]["dominator"] for plugin in plugins] == list(map(hex, loaders))


def test_synthetic_referents_are_weak_only_where_that_is_clear(tmp_path):
    phd = Phd()
    weak = phd.add_class("java/lang/ref/WeakReference", 32)
    entry = phd.add_class("Entry", 40, extends=weak)
    queue = phd.instance(phd.add_class("java/lang/ref/ReferenceQueue"))
    referent, value = phd.add_class("Referent", 1000), phd.add_class("Value")
    phd.add_class(
        "Holder",
        16,
        phd.instance(weak, phd.instance(referent)),
        phd.instance(weak, queue),
        phd.instance(entry, phd.instance(referent), queue, phd.instance(value)),
        phd.instance(entry, queue, phd.instance(value)),
        phd.instance(entry, phd.instance(value)),
    )
    dump = phd.write(tmp_path / DUMP)
    assert ask("summary", dump)["reachability"]["weak"] == {"objects": 2, "bytes": 2000}
    assert "(weak)" in run("why", dump, "Referent").stdout
    everything = ask("summary", dump, "--references=all")
    assert everything["reachability"]["strong"]["objects"] == len(phd.records)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_javacore_gives_threads_and_their_locks(tmp_path, newline, suffix):
    shop = Shop()
    (tmp_path / JAVACORE).write_bytes(shop.javacore('the "first" clerk', newline=newline))
    dump = shop.write(tmp_path / (DUMP + suffix))
    if suffix:
        dump.write_bytes(gzip.compress(dump.read_bytes()))
    local = 'local in shop.Shop.serve (Shop.java:12), thread "the "first" clerk"'
    assert any(holder.startswith(local) for holder in holders(dump))
    roots = ask("summary", dump.name, cwd=tmp_path)["roots"]
    assert (roots["thread"], roots["stack-local"], roots.get("inferred")) == (1, 1, None)


def test_virtual_threads_and_their_carriers_have_their_own_stacks(tmp_path):
    shop = Shop()
    thread = shop.classes["java/lang/Thread"]
    base = shop.add_class("java/lang/BaseVirtualThread", 96, extends=thread)
    virtual = shop.add_class("java/lang/VirtualThread", 96, extends=base)
    running, *parked = (shop.instance(virtual) for _ in range(4))
    carrier, moved = shop.instance(thread), 8
    waiting = [
        "at jdk/internal/vm/Continuation.yieldImpl(Native Method)",
        "at shop/Shop.await(Shop.java:9)",
    ]
    locked = f"(entered lock: shop/Till@0x{shop.till:016X}, entry count: 1)"
    mounted = f"Virtual, java/lang/CarrierThread:0x{carrier:016X}"
    carrying = f"Carrier, J9VMThread:0x00000001, java/lang/VirtualThread:0x{running:016X}"
    threads = [
        ("busy", running, ["at shop/Shop.count(Shop.java:7)"], mounted),
        ("main", shop.thread, ["at shop/Shop.main(Shop.java:5)"], "Platform"),
    ]
    unmounted = [
        ("worker-1", carrier, ["at jdk/internal/vm/Continuation.run(Bytecode PC:2)"], carrying),
        ("", parked[0], [*waiting, locked], "Virtual"),
        *(("", each, waiting, "Virtual") for each in (*parked[1:], moved)),
    ]
    (tmp_path / JAVACORE).write_bytes(javacore(threads, [], unmounted=unmounted))
    dump = shop.write(tmp_path / DUMP)
    listed = ask("threads", dump)["threads"]
    assert sorted((t["virtual"], t["count"], len(t["frames"]), t["name"]) for t in listed) == [
        (False, 1, 1, "main"),
        (False, 1, 1, "worker-1"),
        (True, 1, 1, "busy"),
        (True, 4, 2, ""),
    ]
    assert any(each.startswith("local in shop.Shop.await (Shop.java:9)") for each in holders(dump))


def test_a_dump_can_come_from_standard_input(tmp_path):
    dump = Shop().write(tmp_path / DUMP)
    assert ask("top", "-", input=dump.read_bytes())["objects"] == ask("top", dump)["objects"]


def test_the_index_follows_the_javacore(tmp_path):
    shop = Shop()
    dump = shop.write(tmp_path / DUMP)
    alone = ask("summary", dump)
    assert "without a javacore" in alone["warnings"][0] and alone["roots"]["inferred"] == 2
    for name in ("first", "other"):
        (tmp_path / JAVACORE).write_bytes(shop.javacore(name))
        assert ask("why", dump, hex(shop.thread))["label"] == f'thread "{name}"'
    (tmp_path / JAVACORE).unlink()
    assert ask("summary", dump) == alone


def test_the_nearest_javacore_of_the_same_process_is_used(tmp_path):
    shop = Shop()
    dump = shop.write(tmp_path / DUMP)
    (tmp_path / JAVACORE.replace(".77.", ".777.")).write_bytes(shop.javacore())
    assert "javacore" not in ask("summary", dump)
    for sequence in ("0009", "0000", "0002"):
        name = JAVACORE.replace("0002", sequence)
        (tmp_path / name).write_bytes(shop.javacore())
        assert ask("summary", dump)["javacore"] == name


@pytest.mark.parametrize("kind", ["elsewhere", "moved", "empty", "pipe"])
def test_a_javacore_that_does_not_fit_is_ignored(tmp_path, kind):
    shop = Shop()
    dump = shop.write(tmp_path / DUMP)
    alone = whole_tree(dump)
    if kind == "pipe":
        os.mkfifo(tmp_path / JAVACORE)
    else:
        shift = {"elsewhere": 1 << 30, "moved": -48}.get(kind)
        (tmp_path / JAVACORE).write_bytes(shop.javacore(shift=shift) if shift else b"")
    summary = ask("summary", dump)
    assert summary["warnings"][0].startswith(f"{JAVACORE} was ignored") and not summary["threads"]
    assert whole_tree(dump) == alone


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_synthetic_cut_keeps_every_whole_record(tmp_path, encoding):
    shop = Shop(*encoding)
    dump = shop.write(tmp_path / DUMP)
    (tmp_path / JAVACORE).write_bytes(shop.javacore())
    data = dump.read_bytes()
    for size in {1, 10, 22, 30, 41, shop.ends[0], *range(len(data) - 1, 0, -37)}:
        dump.write_bytes(data[:size])
        whole = sum(end <= size for end in shop.ends)
        if not whole:
            assert str(dump) in refusal("summary", dump)
            continue
        summary = ask("summary", dump, "--no-cache")
        assert summary["truncated"] and summary["objects"] == whole
        assert any("cut short" in warning for warning in summary["warnings"])


@pytest.mark.parametrize("name", [JAVA_6, JAVA_8])
def test_a_cut_dump_is_analysed_as_far_as_it_goes(corpus, tmp_path, name):
    data, dump, before = (corpus / name).read_bytes(), tmp_path / name, 0
    shutil.copy(corpus / javacore_of(name), tmp_path)
    for size in [*range(1000, len(data) - 1, len(data) // 15), len(data) - 1]:
        dump.write_bytes(data[:size])
        summary = ask("summary", dump)
        assert summary["truncated"] and summary["objects"] > before
        before = summary["objects"]
        for command, *options in COMMANDS[1:4]:
            assert "cut short" in run(command, dump, *options).stderr
    assert before == ask("summary", corpus / name)["objects"]


def test_instances_of_lost_classes_are_sized_by_their_addresses(tmp_path):
    shop = Shop()
    dump = shop.write(tmp_path / DUMP)
    whole = classes(dump)["shop.Order"]
    dump.write_bytes(dump.read_bytes()[: shop.ends[-len(shop.classes) - 1]])
    lost = classes(dump)[f"(unknown class {shop.classes['shop/Order']:#x})"]
    assert (lost["count"], lost["shallow"]) == (whole["count"], whole["shallow"])


def test_corruption_is_reported_with_its_offset(tmp_path):
    shop = Shop()
    dump = shop.write(tmp_path / DUMP)
    data, at = dump.read_bytes(), shop.ends[5]
    dump.write_bytes(data[:at] + b"\x1f" + data[at + 1 :])
    assert f"corrupt at offset {at}: unexpected tag 0x1f" in refusal("summary", dump)
    dump.write_bytes(data[:23] + b"\7" + data[24:])
    assert "reads 5 and 6" in refusal("summary", dump)
    dump.write_bytes(data + b"\x80ore")
    assert "4 B after it was ignored" in ask("summary", dump)["warnings"][0]
    assert "no dump 2" in refusal("summary", dump, "--dump=2")
    shop.records[shop.object]["extends"] = shop.classes["shop/Till"]
    assert "extends itself" in refusal("summary", shop.write(dump))


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 3])):
        data[chance.randrange(24, len(data))] = chance.choice([0, 255, chance.randrange(256)])
    return data


def check_damage(dump, core, rounds):
    chance, answered = random.Random(dump.stat().st_size), 0
    originals = {path: path.read_bytes() for path in (dump, core)}
    for _ in range(rounds):
        for path, data in originals.items():
            path.write_bytes(damaged(data, chance))
        command, *options = chance.choice(COMMANDS[:4])
        done = run(command, dump, *options, "--json", "--no-cache", status=(0, 1))
        if done.returncode:
            assert done.stderr.count("\n") == 1 and "offset" in done.stderr
        else:
            assert json.loads(done.stdout)["warnings"]
            answered += 1
    assert 0 < answered < rounds


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_random_damage_to_a_synthetic_dump(tmp_path, encoding):
    shop = Shop(*encoding)
    (tmp_path / JAVACORE).write_bytes(shop.javacore())
    check_damage(shop.write(tmp_path / DUMP), tmp_path / JAVACORE, DAMAGE_ROUNDS)


@pytest.mark.parametrize("name", [JAVA_6, JAVA_8])
def test_random_damage_to_a_public_dump(corpus, tmp_path, name):
    for each in (name, javacore_of(name)):
        shutil.copyfile(corpus / each, tmp_path / each)
    check_damage(tmp_path / name, tmp_path / javacore_of(name), DAMAGE_ROUNDS)
