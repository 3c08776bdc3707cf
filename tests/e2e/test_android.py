"""Android's dumps: a real one from Dalvik, and synthetic ones laid out as ART's dumper writes."""

import pytest

from holdfast import ask, classes, refusal, run
from hprof_writer import BYTE, INT, OBJECT, Hprof, record, u4


def test_the_corpus_file_leads_to_the_static_field(corpus):
    path = corpus / "android-leak_service_binder.hprof"
    first = ask("leaks", path)["suspects"][0]
    assert first["holder"].startswith(
        "static com.example.leakcanary.LeakyService.leakAllTheBinders"
    )
    assert "LeakCanary" in first["cause"]["why"]

    everything, app, zygote = (
        ask("summary", path, "--heap", heap) for heap in ("all", "app", "zygote")
    )
    assert everything["objects"] + everything["unreachable_objects"] == 3645 + 25183 + 1980 + 13610
    assert (everything["classes"], everything["root_records"]) == (3645, 11424)
    assert app == ask("summary", path) and app["runtime"] == "Android (Dalvik)"
    assert app["bytes"] + zygote["bytes"] == everything["bytes"]


MAPPING = """# compiler: R8
com.shop.ImageCache -> a.a:
# {"id":"sourceFile","fileName":"ImageCache.kt"}
    java.util.List entries -> b
    com.shop.Thumbnail[] com.shop.Merged.recent -> c
    1:4:void com.shop.Decoder.decode():7:10 -> d
    1:4:void load(int):41:44 -> d
    5:9:void clear():60:64 -> d
com.shop.Thumbnail -> a.b:
    byte[] pixels -> a
"""


def write_art_dump(path, picture_size=100_000):
    dump = Hprof(id_size=4, ids=range(0x12C00000, 1 << 31, 0x100), version="1.0.3")
    dump.classes.clear()
    header = [("shadow$_klass_", OBJECT), ("shadow$_monitor_", INT)]
    dump.add_class("java.lang.Object", header, super_id=0, class_id=dump.object, instance_size=8)

    def enter(heap):
        dump.objects.append(b"\xfe" + u4(ord(heap)) + dump.name(heap))

    def instance(class_id, *values):
        return dump.instance(class_id, *values, class_id, (INT, 0))

    string = dump.add_class(
        "java.lang.String", [("count", INT), ("value", OBJECT)], instance_size=16
    )

    def text(characters):
        object_id = dump.new_id()
        dump.instance(
            string,
            (INT, 2 * len(characters)),
            object_id + 16,
            string,
            (INT, 0),
            object_id=object_id,
        )
        dump.primitives(characters, object_id=object_id + 16)
        return object_id

    enter("Z")
    dump.roots.append(b"\x89" + dump.id(text(b"in the zygote")))
    enter("I")
    dump.roots.append(b"\x8d" + dump.id(dump.primitives(bytes(500))))
    enter("A")
    thumbnail = dump.add_class("a.b", [("a", OBJECT)], instance_size=12)
    recent = [instance(thumbnail, dump.primitives(bytes(picture_size))) for _ in range(20)]
    cache_id = dump.new_id()
    statics = [
        ("c", OBJECT, dump.array(dump.add_class("a.b[]"), recent)),
        ("$classOverhead", OBJECT, cache_id | 1),
    ]
    dump.add_class("a.a", statics=statics, class_id=cache_id)
    dump.primitives(bytes(200), object_id=cache_id | 1)

    thread = instance(
        dump.add_class("java.lang.Thread", [("name", OBJECT)], instance_size=12), text(b"loader")
    )
    frame = dump.id(1) + dump.name("d") + dump.name("()V") + dump.name("Cache.kt")
    dump.names.append(record(0x04, frame + u4(dump.serials[cache_id]) + u4(3)))
    dump.names.append(record(0x05, u4(5) + u4(1) + u4(1) + dump.id(1)))
    dump.roots.append(b"\x08" + dump.id(thread) + u4(1) + u4(5))
    dump.objects.append(b"\xc3" + dump.array_head(0x70000000, BYTE, 1 << 20)[1:])
    dump.roots.append(b"\x03" + dump.id(0x70000000) + u4(1) + u4(0))
    dump.roots.append(b"\x8e" + dump.id(thread) + u4(1) + u4(-1))
    dump.roots.append(b"\x90" + dump.id(dump.primitives(bytes(52))))
    return dump.write(path)


@pytest.fixture
def art_dump(tmp_path):
    return write_art_dump(tmp_path / "synthetic-art.hprof")


def test_art_sizes_and_heaps(art_dump):
    rows = classes(art_dump)
    assert (rows["a.b"]["shallow"], rows["a.b[]"]["shallow"]) == (20 * 16, 96)
    assert (rows["java.lang.String"]["count"], rows["java.lang.String"]["retained"]) == (1, 16 + 8)
    assert rows["byte[]"]["shallow"] == 20 * 100_016 + 200 + 8 + (1 << 20) + 16
    assert ask("summary", art_dump)["unreachable_bytes"] == 64
    assert ask("summary", art_dump, "--heap", "zygote")["bytes"] == 16 + 16
    assert ask("summary", art_dump, "--heap", "image")["bytes"] == 512
    assert {"interned-string", "vm-internal", "jni-monitor"} < set(
        ask("summary", art_dump)["roots"]
    )


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_mapping_restores_names(art_dump, tmp_path, save):
    def holders(*options):
        return [
            (s["holder"], s["description"]) for s in ask("leaks", art_dump, *options)["suspects"]
        ]

    assert holders()[0] == ("static a.a.c", "a.b[] of 20 a.b")
    mapping = tmp_path / "mapping.txt"
    mapping.write_bytes(save(MAPPING).encode())
    assert holders("--mapping", mapping) == [
        ("static com.shop.ImageCache.recent", "com.shop.Thumbnail[] of 20 com.shop.Thumbnail"),
        ('local in com.shop.ImageCache.load (ImageCache.kt:43), thread "loader"', "byte[]"),
    ]
    mapping.write_text("Host -> a.a:\n    1:9:void com.shop.Moved.run():0:0 -> d\n")
    assert holders("--mapping", mapping)[1][0].startswith("local in com.shop.Moved.run (Cache.kt)")
    mapping.write_text("other.Thing -> z.z:\n")
    assert "another build" in run(art_dump, "--mapping", mapping).stderr
    mapping.write_text(MAPPING.replace("\n", "\r"))
    assert "CR alone" in refusal(art_dump, "--mapping", mapping)
    mapping.write_text("a -> b:\nnot a mapping\n")
    assert "line 2" in refusal(art_dump, "--mapping", mapping)
