"""The limits in the manual, at them and past them, under caps on memory and processor time."""

import json
import resource
import struct

import pytest

import hfr
from holdfast import ask, run
from hprof_writer import OBJECT, Hprof, record, small_dump
from phd_writer import Phd
from snapshot_writer import small_snapshot

pytestmark = pytest.mark.unsanitized


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def answer(*words):
    return ask(*words, "--threads=2", preexec_fn=cap)


def refusal(*words, status=1):
    return run(*words, "--threads=2", status=status, preexec_fn=cap).stderr


def hierarchy(path, depth, fields=0):
    """`depth` classes extend one another under Object, and the first has the fields."""
    dump, parent = Hprof(), None
    for level in range(depth):
        own = [(f"f{n}", OBJECT) for n in range(fields * (level == 0))]
        parent = dump.add_class(f"C{level}", own, super_id=parent)
    dump.root(dump.instance(parent, *[0] * fields))
    return dump.write(path)


def test_the_depth_of_a_class_hierarchy(tmp_path):
    assert answer("classes", hierarchy(tmp_path / "at", 4094), "C4093")["classes"][0]["count"] == 1
    assert "more than 4094 classes" in refusal(hierarchy(tmp_path / "past", 4095))


def test_the_depth_of_a_hierarchy_in_a_phd(tmp_path):
    def write(depth):
        dump, parent = Phd(), None
        for level in range(depth):
            parent = dump.add_class(f"C{level}", extends=parent)
        dump.instance(parent)
        dump.write(tmp_path / str(depth))
        return tmp_path / str(depth)

    assert answer("classes", write(1023), "C1022")["classes"][0]["count"] == 1
    assert "more than 1023 classes" in refusal(write(1024))


def test_reference_fields_over_all_classes(tmp_path):
    assert answer("summary", hierarchy(tmp_path / "at", 512, 1 << 15))["classes"] == 513
    assert "reference fields, which is" in refusal(hierarchy(tmp_path / "past", 4000, 40_000))


def test_a_long_name_is_cut(tmp_path):
    dump = small_dump()
    dump.root(dump.instance(dump.add_class("N" * 10_000_000)))
    (row,) = answer("classes", dump.write(tmp_path / "dump"), "NN*")["classes"]
    assert row["name"] == "N" * 65_535


def test_the_nesting_of_json(tmp_path):
    def nested(depth):
        text = json.dumps(small_snapshot().document())
        path.write_text(text.replace('"nodes":', f'"more":{"[" * depth}{"]" * depth},"nodes":'))
        return path

    path = tmp_path / "snapshot"
    assert answer("summary", nested(100_000))["objects"] == 22
    assert "more than 100000 deep" in refusal(nested(100_001))


def test_the_size_of_a_v8_node(tmp_path):
    snapshot = small_snapshot(1)
    snapshot.nodes[-1]["self_size"] = (1 << 40) - 1
    assert answer("summary", snapshot.write(tmp_path / "at"))["bytes"] == (1 << 40) + 55
    snapshot.nodes[-1]["self_size"] += 1
    assert "corrupt at offset" in refusal(snapshot.write(tmp_path / "past"))


def test_a_zstd_frame_that_declares_over_a_tebibyte(tmp_path):
    start = small_dump().header() + bytes(8000)
    frame = b"\x28\xb5\x2f\xfd\xc0\x58" + struct.pack("<Q", (1 << 40) + 1)
    (tmp_path / "dump").write_bytes(frame + (len(start) << 3).to_bytes(3, "little") + start)
    assert "more than 1 TiB" in refusal(tmp_path / "dump")


def test_depth_in_a_long_chain(tmp_path):
    dump, last = Hprof(), 0
    link = dump.add_class("Link", [("next", OBJECT)])
    for _ in range(1000):
        last = dump.instance(link, last)
    dump.root(last)
    path = dump.write(tmp_path / "dump")
    assert json.dumps(answer("top", path, hex(last), "--depth=200")).count('"Link"') == 201
    assert "from 1 to 200" in refusal("top", path, "--depth=201", status=2)


def test_the_files_of_a_report(tmp_path):
    path, page = small_dump().write(tmp_path / "dump"), tmp_path / "page"
    assert answer("report", *[path] * 100, "-o", page)["file_bytes"] == page.stat().st_size
    assert "at most 100" in refusal("report", *[path] * 101, "-o", page, status=2)


def test_sizes_that_a_file_only_claims_take_no_memory(tmp_path):
    path, dump, snapshot = tmp_path / "file", small_dump(), small_snapshot().document()
    path.write_bytes(dump.write(path).read_bytes() + record(0x01, bytes(20), 0xFFFFFFFF))
    assert answer("summary", path)["objects"] > 60
    snapshot["snapshot"].update(node_count=1 << 31, edge_count=1 << 40)
    path.write_text(json.dumps(snapshot))
    assert "memory" not in run("summary", path, status=(0, 1), preexec_fn=cap).stderr
    head = struct.pack("<HHII", hfr.PROCESS, 0, (16 << 20) + 1, 0)
    path.write_bytes(
        hfr.MAGIC + struct.pack("<Q", 1) + head + struct.pack("<I", hfr.checksum(head))
    )
    assert "header is damaged" in refusal("summary", path)
