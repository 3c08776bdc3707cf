"""Whatever fails, and whenever: a right answer or one line, and no file half written.

A test tries a seeded sample of the places. With HOLDFAST_THOROUGH set it tries them all."""

import gzip
import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import test_ruby
from holdfast import PROGRAM, THOROUGH, ask, run
from hprof_writer import small_dump
from installed import C_SOURCES, output_of
from snapshot_writer import small_snapshot
from test_android import MAPPING, write_art_dump
from test_phd import DUMP, JAVACORE, Shop
from test_wrapped import zipped

STORED = Path(__file__).parent / "stored"
EARLIER = b"an earlier output"
READING = [
    "leaks shop.hprof --threshold=1%",
    "leaks art.hprof --mapping mapping.txt --json",
    "leaks shop.heapsnapshot --threshold=1%",
    f"leaks {DUMP} --threshold=1%",
    "leaks version-1-lua.hfr --threshold=1%",
    "leaks ruby.json --threshold=1%",
    "summary shop.hprof",
    "classes shop.hprof --by=package --csv",
    "top shop.hprof",
    "holders shop.hprof",
    "why shop.hprof Item",
    "show shop.hprof shop.Stock.ITEMS",
    "show shop.hprof shop.Stock.ITEMS --sort=retained",
    "find art.hprof a --limit=3",
    "frees shop.hprof Item.payload Stock.ITEMS[1]",
    "loaders art.hprof",
    "threads art.hprof",
    "diff art.hprof shop.hprof --threshold=1%",
    "waste shop.hprof",
    "walk shop.hprof --json",
    "sql shop.hprof SELECT*,label(id)FROM[objects]JOIN[refs]ON[id]=target",
    "refs version-1-jvm.hfr",
    "refs version-1-python.hfr --all",
    "allocs version-1-jvm.hfr --json",
    "roots version-1-roots.hfr",
    "trace version-1-trace.hfr",
    "export version-1-trace.hfr --format=chrome",
]
WRITING = [
    "leaks shop.hprof.gz --threshold=1%",
    "why shop.hprof.zst Item",
    "leaks shop.zip --threshold=1%",
    "redact version-1-jvm.hfr -o out --overwrite",
    "redact shop.hprof -o out --overwrite",
    "redact shop.heapsnapshot -o out --overwrite",
    "show shop.hprof Stock.ITEMS[1].payload --raw -o out --overwrite",
    "report shop.hprof -o out --overwrite",
    "export shop.hprof --format=pprof -o out --overwrite",
    "export shop.hprof --format=heapsnapshot -o out --overwrite",
    "export shop.hprof --format=csv -o tables",
]
WRITES = "write,pwrite64,fsync,fdatasync,ftruncate,fallocate,mkdir,mkdirat,linkat,rename,renameat"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    dump = small_dump(4).write(folder / "shop.hprof")
    (folder / "shop.hprof.gz").write_bytes(gzip.compress(dump.read_bytes()))
    output_of("zstd", "-q", dump)
    (folder / "shop.zip").write_bytes(zipped({"gc.log": "gc", "shop.hprof": dump.read_bytes()}))
    test_ruby.small_dump(folder / "ruby.json")
    small_snapshot(4).write(folder / "shop.heapsnapshot")
    write_art_dump(folder / "art.hprof")
    (folder / "mapping.txt").write_text(MAPPING)
    shop = Shop()
    shop.write(folder / DUMP)
    (folder / JAVACORE).write_bytes(shop.javacore())
    for path in STORED.glob("*.hfr.gz"):
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return folder


class Trial:
    """One command, run again and again in an empty folder that also has its cache."""

    def __init__(self, command, inputs, folder):
        self.words = [
            inputs / word if (inputs / word).exists() else word for word in command.split()
        ]
        self.folder = folder / "trial"
        self.right = self.run()
        self.outputs, self.cached = self.list_outputs(), self.list_cached()
        assert self.right.returncode == 0, self.right.stderr

    def run(self, *lead, **variables):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        (self.folder / "out").write_bytes(EARLIER)
        return self.run_again(*lead, **variables)

    def run_again(self, *lead, **variables):
        return subprocess.run(
            [*lead, PROGRAM, *self.words, "--threads=1"],
            env=os.environ | {"HOLDFAST_CACHE": "cache"} | variables,
            **dict(cwd=self.folder, capture_output=True, timeout=60),
        )

    def list_outputs(self):
        paths = [self.folder / "out", *self.folder.glob("tables/[!.]*")]
        return {path.name: path.read_bytes() for path in paths}

    def list_cached(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("cache/*")}

    def check(self, done, place, killed=False):
        said, outputs = done.stderr.decode(), self.list_outputs()
        if done.returncode == 0:
            assert (done.stdout, outputs) == (self.right.stdout, self.outputs), (place, said)
        elif not killed:
            assert done.returncode == 1, (place, said)
            cause = "(?i)out of memory|cannot allocate memory|no space left"
            assert re.search(cause, said.splitlines()[-1]), (place, said)
        for name, content in outputs.items():
            assert content in (EARLIER, self.outputs[name]), (place, name)
        assert killed or not list(self.folder.rglob(".*")), place
        if not self.list_cached().items() <= self.cached.items():
            (self.folder / "out").write_bytes(EARLIER)
            assert self.run_again().stdout == self.right.stdout, place


def sample(places, most):
    places = list(places)
    if THOROUGH or len(places) <= most:
        return places
    return random.Random(1).sample(places, most)


@pytest.fixture(scope="module")
def failing_allocator(tmp_path_factory):
    library = tmp_path_factory.mktemp("allocator") / "libfailing.so"
    source = C_SOURCES / "failing_allocator.c"
    output_of("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", source, "-o", library)
    return str(library)


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", READING + WRITING)
def test_each_allocation_fails_in_turn(command, inputs, failing_allocator, tmp_path):
    trial = Trial(command, inputs, tmp_path)
    options = f"{os.environ['ASAN_OPTIONS']}:verify_asan_link_order=0"

    def failing(number):
        return trial.run(
            LD_PRELOAD=failing_allocator, FAIL_ALLOCATION=str(number), ASAN_OPTIONS=options
        )

    refusals = 0
    for number in sample(range(1, int(failing(0).stderr.split()[-1]) + 1), 50):
        trial.check(done := failing(number), number)
        refusals += done.returncode
    assert refusals > 5


@pytest.mark.unsanitized
@pytest.mark.parametrize("fault", ["error=ENOSPC", "signal=KILL"])
@pytest.mark.parametrize("command", WRITING)
def test_each_write_fails_or_is_the_last(command, fault, inputs, tmp_path):
    log = tmp_path / "calls"
    tracer = ["strace", "-o", log, "-e", f"trace={WRITES}"]
    if subprocess.run([*tracer, "true"], capture_output=True).returncode:
        pytest.skip("ptrace is not allowed here")
    trial = Trial(command, inputs, tmp_path)
    trial.run(*tracer)
    calls = Counter(re.findall(r"^(\w+)\(", log.read_text(), re.M))
    places = {call: sample(range(1, count + 1), 4) for call, count in calls.items()}
    statuses = set()
    for place in (f"{call}:{fault}:when={n}" for call in places for n in places[call]):
        done = trial.run(*tracer, "-e", f"inject={place}")
        trial.check(done, place, killed="KILL" in fault)
        statuses.add(done.returncode)
    assert (-signal.SIGKILL if "KILL" in fault else 1) in statuses


@pytest.fixture(scope="module")
def large_dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    return [small_dump(count).write(folder / f"{count}.hprof") for count in (40_000, 40_001)]


def start(*words):
    return subprocess.Popen(
        [PROGRAM, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def duration_of(*words):
    began = time.monotonic()
    run(*words, "--no-cache")
    return time.monotonic() - began


@pytest.mark.unsanitized
def test_killed_at_random_moments_while_others_use_the_cache(large_dumps, cache, monkeypatch):
    questions = [("why", dump, "Item") for dump in large_dumps]
    right = {question: run(*question).stdout for question in questions}
    longest = 3 * duration_of(*questions[0])
    # With room for only some of the four indexes, each is removed while another uses it.
    largest = max(path.stat().st_size for path in cache.iterdir())
    monkeypatch.setenv("HOLDFAST_CACHE_LIMIT", str(largest * 3 // 2))
    shutil.rmtree(cache)

    def ask_and_kill(seed):
        chance = random.Random(seed)
        process = start(*(question := chance.choice(questions)))
        if seed % 2:
            time.sleep(chance.uniform(0, longest))
            process.kill()
        output, errors = process.communicate()
        assert process.returncode == -signal.SIGKILL or (output, errors) == (right[question], "")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask_and_kill, sample(range(2000), 80)))


@pytest.mark.parametrize("change", ["shortened", "overwritten", "replaced"])
def test_a_dump_that_changes_while_it_is_open(large_dumps, tmp_path, change):
    path, other = tmp_path / "dump", tmp_path / "other"
    first, second = (dump.read_bytes() for dump in large_dumps)
    second = first[: len(first) // 2] if change == "shortened" else second
    question = ("show", path, "shop.Stock.ITEMS", "--json")
    right = []
    for content in (first, second):
        path.write_bytes(content)
        right.append(run(*question, "--no-cache", status=(0, 1)))
    longest = duration_of("top", large_dumps[0])
    for seed in sample(range(200), 8):
        path.write_bytes(first)
        other.write_bytes(second)
        process = start(*question)
        time.sleep(random.Random(seed).uniform(0, longest))
        if change == "replaced":
            other.rename(path)
        else:
            with path.open("r+b") as file:
                file.write(second) if change == "overwritten" else file.truncate(len(second))
        output, errors = process.communicate()
        assert (output, errors) in [(each.stdout, each.stderr) for each in right] or (
            process.returncode == 1 and re.search("changed while|became shorter", errors)
        ), errors
        assert ask("summary", path) == ask("summary", path, "--no-cache")
