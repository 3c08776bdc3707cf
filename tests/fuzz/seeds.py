"""seeds.py FOLDER makes a folder of seeds for each target, from what the tests generate."""

import base64
import gzip
import hashlib
import json
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pruning import prune_hprof, prune_recording, prune_ruby, prune_v8
from request_seeds import requests

TESTS = Path(__file__).resolve().parents[1] / "e2e"
GENERATORS = "android arkts hprof_synthetic phd v8 probe tracer lua roots ruby".split()
CAUSES = "threadLocal executor scheduler forkJoin listeners weakMap reloaded finalizers".split()
LEAKS = "moduleMap closure dictionary listeners timers linked promise weakMap".split()
MAGICS = {
    b"JAVA PROFILE": "hprof",
    b"\x1f\x8b": "hprof",
    b'{"snapshot"': "v8",
    b"\0\x12portable": "phd",
    b'{"type": "ROOT"': "ruby",
    b"\x89HFR": "recording",
    b"\xca\xfe\xba\xbe": "class",
}
SEPARATOR = b"\n--the next file--\n"
LARGEST = 300_000
LARGEST_SEED = 70_000
MOST_FROM_ONE_TEST = 3


def run(*command):
    subprocess.run(list(map(str, command)), check=True, stdin=subprocess.DEVNULL)


def made_by_tests(work):
    files = [TESTS / f"test_{name}.py" for name in GENERATORS]
    run(
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-q",
        "--basetemp",
        work,
        "-k",
        "not gib and not jvm",
        *files,
    )
    taken = Counter()
    for path in sorted(work.rglob("*")):
        if not path.is_file() or path.stat().st_size > LARGEST:
            continue
        data = path.read_bytes()
        for target in (MAGICS[magic] for magic in MAGICS if data.startswith(magic)):
            taken[path.parent] += 1
            beside = [*filter(Path.is_file, path.parent.glob("javacore.*"))][: target == "phd"]
            if taken[path.parent] <= MOST_FROM_ONE_TEST:
                yield target, SEPARATOR.join([data, *map(Path.read_bytes, beside)])


def from_the_jvm(work):
    sources = [*(TESTS / "java").rglob("*.java"), *(TESTS / "traced").glob("*.java")]
    run("javac", "-g", "-d", work, *sources)
    yield from (("class", path.read_bytes()) for path in work.rglob("*.class"))
    programs = [(["Causes", cause, "leaky"], ["Causes"]) for cause in CAUSES]
    programs += [(["Values"], ["Values", "Values$Collected"]), (["Waste"], ["Waste"])]
    for number, (words, classes) in enumerate(programs):
        run("java", "-cp", work, *words, dump := work / f"{number}.hprof")
        yield from (("hprof", prune_hprof(dump.read_bytes(), name)) for name in classes)


def from_node(work):
    for words in [["values.js"], *(["leaks.js", leak] for leak in LEAKS)]:
        run("node", TESTS / "js" / words[0], *words[1:], path := work / "heapsnapshot")
        yield "v8", prune_v8(path.read_bytes(), "Item")
    plain = '{"sourceRoot":"../s","sources":["a.js"],"names":["b"],"mappings":"AAAA,SAACA;E"}'
    for text in (plain, '{"sections":[{"offset":{"line":1,"column":2},"map":%s}]}' % plain):
        yield "source-map", text.encode() + SEPARATOR + (TESTS / "js/sessions.js").read_bytes()


def from_ruby(work):
    run("env", "TRACE=1", "ruby", TESTS / "ruby/leaks.rb", "constant", path := work / "dump", 5)
    yield from (("ruby", prune_ruby(path.read_bytes(), first, 12)) for first in range(12))


def from_releases(work):
    for path in (TESTS / "stored").glob("*.hfr.gz"):
        yield "recording", gzip.decompress(path.read_bytes())
    dump = subprocess.check_output(["zstd", "-dc", TESTS / "stored/version-1-app.hprof.zst"])
    companion = gzip.decompress((TESTS / "stored/version-1-app.hprof.hfr.gz").read_bytes())
    yield "hprof", prune_hprof(dump, "Live") + SEPARATOR + prune_recording(companion)


def synthetic(work):
    from hprof_writer import small_dump
    from test_android import MAPPING, write_art_dump

    obfuscated = write_art_dump(work / "art.hprof", picture_size=8).read_bytes()
    yield "mapping", obfuscated + SEPARATOR + MAPPING.encode()
    plain = small_dump(5).write(work / "small.hprof").read_bytes()
    yield "hprof", gzip.compress(plain[:300]) + gzip.compress(plain[300:])
    yield from (("index", bytes([kind, 1, 40, 0, 0, 0])) for kind in range(4))


def from_a_bundler(work):
    from test_source_maps import Shop

    shop = Shop(work)
    # The target has the script in its working folder.
    dump = shop.snapshot.read_bytes().replace(bytes(shop.script), b"/proc/self/cwd/app.js")
    dump = prune_v8(dump, "app.js", 250)
    mapping = json.dumps(json.loads(shop.json) | {"sourcesContent": []}).encode()
    yield "source-map", mapping + SEPARATOR + shop.code.encode()
    for url in (b"app.js.map", b"data:application/json;base64," + base64.b64encode(mapping)):
        script = shop.code.encode().replace(b"shop.min.js.map", url)
        for end in (b"", b" "):
            yield "bundle", SEPARATOR.join([dump, script + end, mapping])


def wrapped(work):
    from hprof_writer import small_dump
    from snapshot_writer import small_snapshot
    from test_wrapped import AFTER, BEFORE, COMPRESSIONS, tarred, zipped

    dump = small_dump(5).write(work / "small.hprof").read_bytes()
    snapshot = small_snapshot(5).write(work / "small.heapsnapshot").read_bytes()
    files = {"é/._a.hprof": b"\0\5", "é/a.hprof": dump, "é/a.hprof.hfr": b"\x89HFR", "log": b"gc"}
    two = zipped({"a.hprof.gz": gzip.compress(dump), "b": snapshot}, 0)
    run("bsdtar", "-cf", work / "small.7z", "--format=7zip", "-C", work, "small.hprof")
    archives = [zipped(files, 0), tarred(files), two, (work / "small.7z").read_bytes()]
    for data in (dump, snapshot, *archives):
        for pack in COMPRESSIONS.values():
            yield "wrapped", pack(data)
            yield "wrapped", BEFORE + pack(data) + AFTER + bytes(41)
    yield "wrapped", two + SEPARATOR + b"a.hprof.gz"


def small_core(work):
    """With a thread, a program's name, three mapped files and a page of one of them."""

    def note(kind, body):
        return struct.pack("<III8s", 5, len(body), kind, b"CORE") + body + bytes(-len(body) % 4)

    mappings = [0x10000, 0x13000, 0, 0x13000, 0x15000, 3, 0x20000, 0x22000, 0]
    paths = b"libjvm.so\0libjvm.so\0classes.jsa (deleted)\0"
    notes = note(1, bytes(336)) + note(3, bytes(40) + b"java".ljust(96, b"\0"))
    notes += note(0x46494C45, struct.pack("<11Q", 3, 4096, *mappings) + paths)
    library = Path(sys.executable).read_bytes()[:4096]
    start = 64 + 2 * 56
    header = library[:16] + struct.pack("<HHIQQQI6H", 4, 62, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    segments = struct.pack("<II6Q", 4, 0, start, 0, 0, len(notes), 0, 0)
    segments += struct.pack("<II6Q", 1, 4, start + len(notes), 0x10000, 0, 4096, 0x3000, 4096)
    yield "elf", header + segments + notes + library


def main(folder):
    sys.path.insert(0, str(TESTS))
    sources = made_by_tests, from_the_jvm, from_node, from_releases, synthetic
    for source in (*sources, from_ruby, from_a_bundler, wrapped, small_core, requests):
        with tempfile.TemporaryDirectory() as work:
            for target, data in source(Path(work)):
                data = prune_recording(data) if target == "recording" else data
                (folder / target).mkdir(parents=True, exist_ok=True)
                if len(data) <= LARGEST_SEED:
                    (folder / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
