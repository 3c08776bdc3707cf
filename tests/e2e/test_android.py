"""Android's dumps: a real one from Dalvik, and synthetic ones laid out as ART's dumper writes."""

import pytest

from art_writer import INTERNED_STRING, JNI_GLOBAL, JNI_MONITOR, VM_INTERNAL, Art
from holdfast import ask, classes, refusal, run
from hprof_writer import BYTE, CHAR, OBJECT, Hprof, record, u4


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


VERSIONS = pytest.mark.parametrize("version", [5, 6, 7, 8, 8.1, 12])


def screens(art, count=20, size=100_000):
    art.define("com.shop.Screen", {"pixels": OBJECT, "title": OBJECT})
    return [art.new("com.shop.Screen", pixels=art.primitives(bytes(size))) for _ in range(count)]


def verdicts(path, *options):
    return [(s["holder"], s["description"]) for s in ask("leaks", path, *options)["suspects"]]


@VERSIONS
def test_sizes_are_what_art_allocated(tmp_path, version):
    art = Art(version)
    for art.space in ("zygote", "app"):
        kept = [art.string(text) for text in ("plain", "héllo 😀", "")]
        kept += [art.primitives(bytes(size)) for size in range(9)]
        art.define(f"{art.space}.Holder", a=art.list(kept), b=None, c=None)
    path = art.write(tmp_path / "art.hprof")
    for space in ("app", "zygote", "image"):
        summary = ask("summary", path, "--heap", space)
        real = art.real_bytes(space)
        defined = [each for each in art.classes.values() if each.space == space]
        if version < 7:
            # These versions write eight bytes for each static, and nothing for a class's methods.
            real += sum(24 + 8 * len(each.values) - each.size for each in defined)
        elif version >= 8.1:
            # The array that stands for a class's methods is four bytes short, which can be a word.
            real -= sum(8 for each in defined if len(each.values) % 2 == 0)
        assert summary["bytes"] + summary["unreachable_bytes"] == real
        assert (summary["runtime"], summary["warnings"]) == ("Android (ART)", [])
    entries = ask("show", path, "app.Holder.a")["entries"]
    assert [row["value"] for row in entries[:3]] == ["plain", "héllo 😀", ""]


@VERSIONS
def test_a_list_that_the_zygote_made_is_held_by_its_static_field(tmp_path, version):
    art = Art(version)
    leaked = screens(art)
    art.space, art.loader = "zygote", None
    art.define("android.view.Registry", sViews=art.list(leaked))
    path = art.write(tmp_path / "art.hprof")
    assert verdicts(path) == [
        ("static android.view.Registry.sViews", "ArrayList of 20 com.shop.Screen")
    ]
    assert "sViews" in run("why", path, "com.shop.Screen").stdout


def test_the_shared_heaps_are_never_garbage_and_other_roots_stay(tmp_path):
    art = Art()
    by_dead, by_weak, by_runtime = (art.primitives(bytes(size)) for size in (3000, 2000, 1000))
    art.root(VM_INTERNAL, by_runtime)
    art.space = "zygote"
    dead = art.list([by_dead])
    weak = art.new("java.lang.ref.WeakReference", referent=art.array([by_weak]))
    art.space = "app"
    art.define("com.shop.Holder", weak=weak, also=by_runtime)
    art.primitives(bytes(52))
    path = art.write(tmp_path / "art.hprof")
    assert ask("summary", path, "--heap", "all")["unreachable_bytes"] == 64
    top = {int(row["id"], 16): row["retained"] for row in ask("top", path, "--limit=0")["objects"]}
    assert top[dead.id] == by_dead.size and top[by_runtime.id] == by_runtime.size
    assert top[weak.values["referent"].id] == by_weak.size


@pytest.mark.parametrize("version", [5, 12])
@pytest.mark.parametrize("dead", [False, True])
def test_zombies_are_a_finalizer_backlog(tmp_path, version, dead):
    art = Art(version)
    first, *rest = screens(art, 201, 10_000)
    for each in rest:
        art.finalizable(each, dead)
    art.finalizer_daemon.values["finalizingObject"] = first
    art.define("com.shop.Window", open=None if dead else art.list(rest))
    (suspect,) = ask("leaks", art.write(tmp_path / "art.hprof"))["suspects"]
    assert suspect["holder"] == ("the finalizer queue" if dead else "static com.shop.Window.open")
    assert suspect["retained"] > 200 * 10_000
    if dead:
        said = "The queue has 200, and the thread is in finalize() of a com.shop.Screen."
        assert said in str(suspect["cause"])


@pytest.mark.parametrize("version", [5, 12])
def test_threads_have_locals_but_no_stacks(tmp_path, version):
    art = Art(version)
    art.thread("main")
    art.root(JNI_MONITOR, art.thread("loader", [art.list(screens(art))], daemon=True), 2, -1)
    art.root(INTERNED_STRING, art.string("interned"))
    path = art.write(tmp_path / "art.hprof")
    listed = ask("threads", path)["threads"]
    assert [(t["name"], t["daemon"]) for t in listed] == [("loader", True), ("main", False)]
    ((holder, description),) = verdicts(path)
    assert "local" in holder and 'thread "loader"' in holder
    assert description == "ArrayList of 20 com.shop.Screen"
    assert {"interned-string", "jni-monitor"} < set(ask("summary", path)["roots"])


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_field_goes_before_the_native_reference_to_a_binder(tmp_path, is_listed):
    art = Art()
    art.define("com.shop.Service")
    art.define("com.shop.Binder", {"service": OBJECT})
    service = art.new("com.shop.Service")
    binder = art.new("com.shop.Binder", service=service)
    art.root(JNI_GLOBAL, binder, 1)
    art.root(JNI_GLOBAL, art.loader, 2)
    art.define("com.shop.Registry", ALL=art.list([binder] * is_listed))
    path = art.write(tmp_path / "art.hprof")
    holders = [row["holder"] for row in ask("why", path, hex(service.id))["paths"]]
    named = ["static com.shop.Registry.ALL[*] -> Binder.service"] * is_listed
    assert holders == [*named, "a JNI global reference -> Binder.service"]
    assert ask("why", path, hex(service.id), "--limit=1")["more_paths"] == is_listed


def test_a_cleaner_does_not_keep_its_bitmap(tmp_path):
    art = Art()
    kept = [art.bitmap(1024, 1024) for _ in range(10)]
    art.define("com.shop.Gallery", CACHE=art.list(kept))
    path = art.write(tmp_path / "art.hprof")
    held = ask("show", path, "com.shop.Gallery.CACHE")
    assert held["retained"] == 16 + 56 + sum(each.size for each in kept)
    registry = ask("show", path, "sun.misc.Cleaner.first.thunk.this$0")["fields"]
    assert {row["name"]: row.get("value") for row in registry}["size"] == (4 << 20) | 1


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
    art = Art()
    art.define("a.b", {"a": OBJECT})
    recent = [art.new("a.b", a=art.primitives(bytes(picture_size))) for _ in range(20)]
    art.define("a.a", c=art.array(recent, "a.b[]"))
    art.thread("loader", [art.finalizable(art.bitmap(2, 2))])
    return art.write(path)


def write_dump_with_a_stack(path):
    """Android's dumps have none, but a mapping applies to any HPROF file."""
    dump = Hprof()
    name = dump.primitives("loader".encode("utf-16-be"), CHAR)
    thread = dump.instance(dump.add_class("java/lang/Thread", [("name", OBJECT)]), name)
    frame = dump.id(1) + dump.name("d") + dump.name("()V") + dump.name("Cache.kt")
    serial = dump.serials[dump.add_class("a/a")]
    dump.names.append(record(0x04, frame + u4(serial) + u4(3)))
    dump.names.append(record(0x05, u4(5) + u4(1) + u4(1) + dump.id(1)))
    dump.roots.append(b"\x08" + dump.id(thread) + u4(1) + u4(5))
    dump.roots.append(b"\x03" + dump.id(dump.primitives(bytes(2 << 20))) + u4(1) + u4(0))
    return dump.write(path)


def test_dalviks_records_for_a_missing_array_and_for_garbage(tmp_path):
    dump = Hprof(id_size=4, version="1.0.3")
    dump.objects.append(b"\xc3" + dump.array_head(0x70000000, BYTE, 1 << 20)[1:])
    dump.root(0x70000000)
    dump.roots.append(b"\x90" + dump.id(dump.primitives(bytes(48))))
    path = dump.write(tmp_path / "dalvik.hprof")
    assert classes(path)["byte[]"]["shallow"] == (1 << 20) + 16
    assert ask("summary", path)["unreachable_bytes"] == 64


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_mapping_restores_names(tmp_path, save):
    art_dump = write_art_dump(tmp_path / "art.hprof")
    with_stack = write_dump_with_a_stack(tmp_path / "stack.hprof")
    assert verdicts(art_dump) == [("static a.a.c", "a.b[] of 20 a.b")]
    mapping = tmp_path / "mapping.txt"
    mapping.write_bytes(save(MAPPING).encode())
    assert verdicts(art_dump, "--mapping", mapping) == [
        ("static com.shop.ImageCache.recent", "com.shop.Thumbnail[] of 20 com.shop.Thumbnail")
    ]
    assert verdicts(with_stack, "--mapping", mapping) == [
        (
            'local in com.shop.ImageCache.load (ImageCache.kt:43), thread "loader"',
            "byte[] of length 2,097,152",
        )
    ]
    mapping.write_text("Host -> a.a:\n    1:9:void com.shop.Moved.run():0:0 -> d\n")
    ((holder, _),) = verdicts(with_stack, "--mapping", mapping)
    assert holder.startswith("local in com.shop.Moved.run (Cache.kt)")
    mapping.write_text("other.Thing -> z.z:\n")
    assert "another build" in run(art_dump, "--mapping", mapping).stderr
    mapping.write_text(MAPPING.replace("\n", "\r"))
    assert "CR alone" in refusal(art_dump, "--mapping", mapping)
    mapping.write_text("a -> b:\nnot a mapping\n")
    assert "line 2" in refusal(art_dump, "--mapping", mapping)
