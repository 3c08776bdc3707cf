"""seeds.py FOLDER makes a folder of seeds for each target, from what the tests generate."""

import gzip
import hashlib
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pruning import prune_hprof, prune_recording, prune_v8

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


def from_releases(work):
    for path in (TESTS / "stored").glob("*.hfr.gz"):
        yield "recording", gzip.decompress(path.read_bytes())
    dump = subprocess.check_output(["zstd", "-dc", TESTS / "stored/version-1-app.hprof.zst"])
    companion = gzip.decompress((TESTS / "stored/version-1-app.hprof.hfr.gz").read_bytes())
    yield "hprof", prune_hprof(dump, "Live") + SEPARATOR + prune_recording(companion)


def synthetic(work):
    sys.path.insert(0, str(TESTS))
    from hprof_writer import small_dump
    from test_android import MAPPING, write_art_dump

    obfuscated = write_art_dump(work / "art.hprof", picture_size=8).read_bytes()
    yield "mapping", obfuscated + SEPARATOR + MAPPING.encode()
    plain = small_dump(5).write(work / "small.hprof").read_bytes()
    yield "hprof", gzip.compress(plain[:300]) + gzip.compress(plain[300:])
    yield from (("index", bytes([kind, 1, 40, 0, 0, 0])) for kind in range(4))


def main(folder):
    for source in (made_by_tests, from_the_jvm, from_node, from_releases, synthetic):
        with tempfile.TemporaryDirectory() as work:
            for target, data in source(Path(work)):
                data = prune_recording(data) if target == "recording" else data
                (folder / target).mkdir(parents=True, exist_ok=True)
                if len(data) <= LARGEST_SEED:
                    (folder / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
