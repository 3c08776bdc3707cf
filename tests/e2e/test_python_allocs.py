"""`record --allocs` on Python, against programs that keep known amounts from each allocator."""

import pytest

from holdfast import ask, run

SIZE = 16_000_000


def record(python, folder, *parts):
    recording, heap = folder / "run.hfr", folder / "heap.hfr"
    python.record(recording, "--allocs --interval 16K", "allocates.py", heap, *parts)
    sites = ask("allocs", recording, "--limit", 50)["sites"]
    return [site for site in sites if site["live_bytes"] > SIZE / 4], heap


def function_of(place):
    return place["function"].split(".")[1]


def check_sites(sites, classes):
    assert {function_of(site): site["class"] for site in sites} == classes
    for site in sites:
        assert site["live_bytes"] == pytest.approx(SIZE, rel=0.2), site
        assert site["allocated_bytes"] > 1.7 * SIZE


def check_made(heap, names):
    suspects = ask("leaks", heap)["suspects"]
    made = {suspect["holder"].split("`")[1].lower(): suspect for suspect in suspects}
    for name in names:
        place = made[name]["allocations"][0]
        assert function_of(place) == name
        assert place["bytes"] == pytest.approx(SIZE, rel=0.2)


def test_pythons_own_blocks_have_classes_and_their_suspects_say_where_they_were_made(
    python, tmp_path
):
    classes = {"rows": "__main__.Row", "large_bytes": "bytes", "buffers": "(buffers)"}
    classes["grown"] = "(buffers)"
    sites, heap = record(python, tmp_path, *classes)
    check_sites(sites, classes)
    check_made(heap, classes)
    assert "   made: about 1" in run("leaks", heap).stdout
    run("redact", heap, "-o", tmp_path / "redacted.hfr")
    suspects = ask("leaks", tmp_path / "redacted.hfr")["suspects"]
    assert {function_of(suspect["allocations"][0]) for suspect in suspects} == set(classes)


def test_garbage_says_where_it_was_made(one_python, tmp_path):
    _, heap = record(one_python, tmp_path, "cycles")
    place = ask("leaks", heap)["suspects"][0]["allocations"][0]
    assert function_of(place) == "cycles" and place["bytes"] == pytest.approx(2 * SIZE, rel=0.2)


@pytest.mark.unsanitized
def test_the_raw_allocator_and_malloc_are_sampled_once(python, tmp_path):
    sites, heap = record(python, tmp_path, "raw", "native", "streams", "large_bytes")
    found = {function_of(site): site for site in sites}
    assert found["raw"]["live_bytes"] == pytest.approx(2 * SIZE, rel=0.1)
    assert found["native"]["live_bytes"] == pytest.approx(2 * SIZE, rel=0.1)
    assert found["native"]["class"] == "(malloc by libffi)"
    del found["raw"], found["native"]
    check_sites(found.values(), {"streams": "(raw memory)", "large_bytes": "bytes"})
    check_made(heap, ["streams"])


@pytest.mark.unsanitized
def test_numpys_data_is_sampled_and_belongs_to_its_array(python, tmp_path):
    python.require("numpy")
    sites, heap = record(python, tmp_path, "arrays")
    sites = [site for site in sites if site["class"] == "(malloc by numpy)"]
    check_sites(sites, {"arrays": "(malloc by numpy)"})
    check_made(heap, ["arrays"])


@pytest.mark.unsanitized
def test_memory_that_no_object_explains_says_where_it_was_made(one_python, tmp_path):
    _, heap = record(one_python, tmp_path, "encoders")
    verdict = ask("leaks", heap)
    assert verdict["unexplained_bytes"] > 64 << 20
    # xz's manual gives 94 MiB for that preset.
    assert function_of(verdict["allocations"][0]) == "encoders"
    assert verdict["allocations"][0]["bytes"] == pytest.approx(5 * 94 * 2**20, rel=0.05)


@pytest.mark.unsanitized
@pytest.mark.parametrize("allocator", ["malloc", "debug"])
def test_other_allocators_are_counted_once(one_python, tmp_path, monkeypatch, allocator):
    monkeypatch.setenv("PYTHONMALLOC", allocator)
    sites, _ = record(one_python, tmp_path, "rows", "large_bytes")
    check_sites(sites, {"rows": "__main__.Row", "large_bytes": "bytes"})


@pytest.mark.unsanitized
def test_a_block_that_could_not_grow_is_still_live(python, tmp_path):
    program = """
def make(): return bytearray(50_000_000)
kept = make()
try: kept *= 10**8
except MemoryError: print("refused")"""
    assert python.record(tmp_path / "r.hfr", "--allocs", "-c", program).stdout == "refused\n"
    site = max(ask("allocs", tmp_path / "r.hfr")["sites"], key=lambda site: site["live_bytes"])
    assert site["function"] == "__main__.make" and 45e6 < site["live_bytes"] < 55e6


@pytest.mark.unsanitized
def test_forks_and_snapshots_amid_threads_that_allocate_without_the_gil(python, tmp_path):
    program = """
import holdfast, os, sys, threading, warnings, zlib
warnings.simplefilter("ignore")
done = False
def work():
    while not done:
        assert zlib.decompress(zlib.compress(bytes(20_000))) == bytes(20_000)
threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads: thread.start()
for round in range(20):
    if not (child := os.fork()):
        os._exit(len(zlib.compress(bytes(20_000))) > 100)
    assert os.waitpid(child, 0)[1] == 0
    round % 5 or holdfast.snapshot(sys.argv[1])
done = True
print("done")"""
    options = "--allocs --interval 4K"
    done = python.record(tmp_path / "r.hfr", options, "-c", program, tmp_path / "heap.hfr")
    assert done.stdout == "done\n"
    assert ask("allocs", tmp_path / "r.hfr")["live_bytes"] < 4_000_000


@pytest.mark.parametrize("size", [40, 400, 4000])
def test_a_plain_recording_finds_lost_objects_and_no_freed_ones(python, tmp_path, size):
    program = f"""
import holdfast, sys; sys.path.append({str(python.folder)!r}); import planted
freed = [bytes({size + 1}) for _ in range(9000)]
for number in range(5000): planted.loses_bytes({size}); freed[number] = None
del freed
holdfast.snapshot(sys.argv[1])"""
    python.record(tmp_path / "r.hfr", "", "-c", program, tmp_path / "heap.hfr")
    query = (
        "SELECT shallow - 33 AS size, count(*) AS n FROM roots JOIN objects USING (id) "
        "WHERE roots.kind = 'native-reference' AND class = 'bytes' GROUP BY 1"
    )
    found = {row["size"]: row["n"] for row in ask("sql", tmp_path / "heap.hfr", query)["rows"]}
    # A few may fill holes in pools that were full when the binding was loaded.
    assert 4950 <= found[size] <= 5000 and size + 1 not in found


@pytest.mark.unsanitized
def test_the_ledgers_own_mallocs_are_not_sampled(one_python, tmp_path):
    source = """
import holdfast, threading
def work():
    with holdfast.watch(watched := []):
        holders = [watched] * 3
for _ in range(300):
    thread = threading.Thread(target=work); thread.start(); thread.join()
"""
    one_python.record(tmp_path / "app.hfr", "--refs --allocs --interval 1K", "-c", source)
    recording = ask("summary", tmp_path / "app.hfr")["recording"]
    assert (recording["lost_events"], recording["lost_definitions"]) == (0, 0)
