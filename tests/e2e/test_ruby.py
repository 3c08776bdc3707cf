"""Dumps of real Rubies, with the leaks of ruby/leaks.rb. HOLDFAST_RUBIES names more to try."""

import functools
import gzip
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from holdfast import DAMAGE_ROUNDS, ask, classes, refusal, run

PROGRAM = Path(__file__).parent / "ruby/leaks.rb"
COUNT = 1500
RUBIES = [*filter(None, [shutil.which("ruby"), *os.environ.get("HOLDFAST_RUBIES", "").split(":")])]
IN_SHOP = "a constant or variable of module Shop: "


@pytest.fixture(scope="module", params=RUBIES)
def dump_of(request, tmp_path_factory):
    """Gives a leak's dump and what Ruby said of it, making each once."""

    @functools.cache
    def dump(leak, traced=False):
        path = tmp_path_factory.mktemp("ruby") / f"{leak}.json"
        environment = os.environ | ({"TRACE": "1"} if traced else {})
        command = [request.param, PROGRAM, leak, path, str(COUNT)]
        said = json.loads(subprocess.check_output(command, env=environment))
        return path, said | {"version": tuple(map(int, said["version"].split(".")))}

    return dump


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def line_with(words):
    return next(n for n, line in enumerate(PROGRAM.read_text().split("\n"), 1) if words in line)


def write(path, *lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def holder_of(leak, version):
    nested = ".@cart.(@owner or @sessions)" if version >= (3, 2) else " -> Shop::Cart -> Array"
    return {
        "constant": IN_SHOP + "`Hash`",
        "variable": "`@recent` of module Shop" if version >= (4,) else IN_SHOP + "`Array`",
        "nested": f"a top-level constant: `Shop::Store{nested}`",
        "global": "a global variable: `Array`",
        "queue": IN_SHOP + "`Thread::Queue`",
        "closure": f"a variable captured by a Proc: `Array`, kept by {IN_SHOP}`Array[*]`",
        "thread": "a local or thread-local variable: `Array`",
    }[leak]


@pytest.mark.parametrize("leak", "constant variable nested global queue closure thread".split())
def test_the_planted_leak_comes_first(dump_of, leak):
    path, said = dump_of(leak)
    done = run("leaks", path)
    first, second = re.search(r"^1  .*?\)  (.*)\n +(.*)", done.stdout, re.M).groups()
    assert (first, done.stderr) == (holder_of(leak, said["version"]), "")
    assert "of 1,500" in second and second.endswith("Shop::Session")
    assert 2000 * COUNT < ask("leaks", path)["suspects"][0]["retained"] < 2400 * COUNT


def test_sizes_are_rubys_own(dump_of):
    path, said = dump_of("constant")
    rows = ask("sql", path, "SELECT id, shallow FROM objects")["rows"]
    sizes = {row["id"]: row["shallow"] for row in rows}
    assert said["sizes"].items() <= sizes.items()
    objects = [line for line in lines_of(path) if line["type"] not in ("ROOT", "SHAPE")]
    assert sizes.items() <= {line["address"]: line["memsize"] for line in objects}.items()
    # One has a singleton class, and still counts as a Session.
    sessions = classes(path)["Shop::Session"]
    assert (sessions["count"], sessions["shallow"]) == (said["sessions"], said["session_bytes"])


def test_references_and_roots_are_the_files(dump_of):
    path, _ = dump_of("nested")
    lines = [line for line in lines_of(path) if line["type"] != "SHAPE"]
    addresses = {line.get("address") for line in lines} - {None}
    roots, edges = Counter(), set()
    for line in lines:
        targets = [to for to in [*line.get("references", []), line.get("class")] if to in addresses]
        if line["type"] == "ROOT":
            roots[line["root"]] += len(targets)
        else:
            edges |= {(line["address"], to) for to in targets}
    assert ask("summary", path)["roots"] == +roots
    walked = ask("walk", path)["references"]
    # A walk also leads from an object with a singleton class to its ordinary class.
    classes_too = {(row["from"], row["id"]) for row in walked if row["kind"] == "class"}
    assert {(row["from"], row["id"]) for row in walked if row["from"]} == edges | classes_too


def test_a_module_retains_a_constant_that_code_has_read(dump_of):
    path, said = dump_of("constant")
    query = f"SELECT label(dominator) AS holder FROM objects WHERE id = '{said['table']}'"
    assert ask("sql", path, query)["rows"] == [{"holder": "module Shop"}]


def test_show_lists_entries_and_text(dump_of):
    path, said = dump_of("constant")
    shown = run("show", path, said["table"], "--from", 7, "--limit", 1).stdout
    assert 'String "secret-key-7" => Shop::Session' in shown and shown.count("secret-key") == 1
    query = f"SELECT text('{said['owner']}') AS text"
    assert ask("sql", path, query)["rows"] == [{"text": 'a "quoted"\\\tname\n\x01'}]
    assert run("show", path, "Shop").stdout.startswith("module Shop 0x")


def test_every_heap_command_answers(dump_of):
    path, _ = dump_of("global")
    assert "1,501 reachable instances of Shop::Session" in run("why", path, "Shop::Session").stdout
    assert "[*] Shop::Session" in run("holders", path).stdout
    assert ask("top", path)["objects"][0]["class"] == "Array"
    assert "no threads" in run("threads", path).stdout
    assert "1,500 duplicate strings in Shop::Session." in run("waste", path).stdout
    assert classes(path, "--by", "package")["Shop"]["count"] == COUNT + 3
    assert "a global variable: `Array`" in run("diff", dump_of("queue")[0], path).stdout


def test_traced_allocations_give_places(dump_of):
    text = run("leaks", dump_of("constant", traced=True)[0]).stdout
    assert f"{IN_SHOP}`Hash` (leaks.rb:{line_with('SESSIONS = {}')})" in text
    assert re.search(rf"made: about [23]\.\d MiB in .* \(leaks.rb:{line_with('* 2000')}\)", text)


def test_no_string_reaches_what_is_shared(dump_of, tmp_path):
    path, _ = dump_of("constant", traced=True)
    secrets = re.compile(rb"secret[-_](\d|key|value|file|symbol)|xxxxxxxxxx")
    assert len({found[1] for found in secrets.finditer(path.read_bytes())}) > 12
    run("report", path, "-o", page := tmp_path / "report.html")
    run("export", path, "--format", "pprof", "-o", profile := tmp_path / "profile")
    run("redact", path, "-o", copy := tmp_path / "copy.json")
    for data in page.read_bytes(), gzip.decompress(profile.read_bytes()), copy.read_bytes():
        assert b"Shop::Session" in data and not secrets.search(data)
    assert not any("value" in line for line in lines_of(copy))
    assert ask("leaks", copy)["suspects"] == ask("leaks", path)["suspects"]


@pytest.mark.parametrize("between_lines", [False, True])
def test_a_cut_dump_is_read_as_far_as_it_goes(dump_of, tmp_path, between_lines):
    data = dump_of("constant")[0].read_bytes()
    end = data.index(b"\n", len(data) // 2) + 1
    (cut := tmp_path / "cut.json").write_bytes(data[: end if between_lines else end + 30])
    lines = map(json.loads, data[:end].splitlines())
    objects = [line for line in lines if line["type"] not in ("ROOT", "SHAPE")]
    summary = ask("summary", cut)
    assert summary["truncated"] and f"cut short at offset {end}:" in summary["warnings"][0]
    total = ask("sql", cut, "SELECT count(*) AS objects, sum(shallow) AS bytes FROM objects")
    sizes = [line["memsize"] for line in objects]
    assert total["rows"] == [{"objects": len(sizes), "bytes": sum(sizes)}]
    run("redact", cut, "-o", copy := tmp_path / "copy.json")
    assert ask("summary", copy)["truncated"]


def test_text_or_zeros_after_a_dump_are_passed_over(dump_of, tmp_path):
    path, _ = dump_of("constant")
    for number, tail in enumerate([b'pod "dbg" deleted\n', bytes(5000)]):
        (longer := tmp_path / f"{number}.json").write_bytes(path.read_bytes() + tail)
        assert not ask("summary", longer)["truncated"] and classes(longer) == classes(path)


@pytest.mark.parametrize(
    "right, wrong, place, expected",
    [
        (b'"references":["0x', b'"references":["0q', 14, "an address"),
        (b'"memsize":', b'"memsize":x', 10, "a size"),
        (b'{"address"', b'#"address"', 0, "a line that begins with {"),
        (b', "type":', b'; "type":', 0, "another member"),
    ],
)
def test_damage_is_reported_with_its_offset(dump_of, tmp_path, right, wrong, place, expected):
    data = dump_of("constant")[0].read_bytes()
    at = data.index(right, len(data) // 2)
    (path := tmp_path / "bad.json").write_bytes(data[:at] + data[at:].replace(right, wrong, 50))
    message = refusal("summary", path)
    assert str(path) in message and f"{at + place}" in message and f"expected {expected}" in message


ROOT = {"type": "ROOT", "root": "global_tbl", "references": ["0x1000"]}


def item(address, kind, **members):
    return {"address": hex(address), "type": kind, "memsize": 40} | members


def shape(number, **members):
    return item(0x9000 + 40 * number, "SHAPE", id=number, **members)


def small_dump(path):
    """As Ruby 3.2 and later write it, so that shapes are tested whichever Ruby is installed."""
    return write(
        path,
        ROOT,
        item(0x1000, "OBJECT", shape_id=3, references=["0x1028", "0x1050", "0x1078"])
        | {"class": "0x2000"},
        item(0x1028, "OBJECT", shape_id=3, references=["0x1050", "0x1078"]) | {"class": "0x2000"},
        item(0x1050, "HASH", size=1, references=["0x1078", "0x10a0"]) | {"class": "0x2028"},
        item(0x1078, "STRING", bytesize=1, value="k", file='a"b.rb', line=3),
        item(0x10A0, "ARRAY", length=3, references=["0x1078"]),
        item(0x2000, "CLASS", name="Cart", superclass="0x2028"),
        item(0x2028, "CLASS", name="Hash"),
        item(0x2050, "NONE"),
        shape(0),
        *(shape(n, parent_id=n - 1, edge_name=f"@{name}") for n, name in enumerate("abc", 1)),
    )


def test_variables_are_named_as_far_as_shapes_prove(tmp_path):
    path = small_dump(tmp_path / "small.json")
    # Ruby does not escape a path.
    path.write_text(path.read_text().replace('a\\"b', 'a"b'))
    names = {"0x1000": ["@a", "@b", "@c"], "0x1028": ["(@a or @b)", "(@b or @c)"]}
    for address, expected in names.items():
        fields = ask("show", path, address, "--list", "fields")["fields"]
        assert [field["name"] for field in fields] == [*expected, "<class>"]


EDITS = {
    "no last newline": bytes.rstrip,
    "blank lines": lambda data: data.replace(b"\n", b"\r\n \r\n\r\n"),
    "byte order mark": lambda data: b"\xef\xbb\xbf" + data,
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_dump_that_a_script_has_filtered(tmp_path, edit):
    name = "Cart\N{SHOPPING TROLLEY}"  # which json.dumps escapes as two surrogates
    lines = item(0x2000, "CLASS", name=name), item(0x1000, "OBJECT") | {"class": "0x2000"}
    path = write(tmp_path / "filtered.json", ROOT, *lines)
    path.write_bytes(EDITS[edit](path.read_bytes()))
    run("redact", path, "-o", copy := tmp_path / "copy.json")
    for dump in path, copy:
        shown = run("why", dump, "0x1000")
        assert name in shown.stdout and "inferred" not in shown.stderr
        assert not ask("summary", dump)["truncated"]


def test_a_line_may_be_longer_than_a_tasks_share(tmp_path):
    many = [hex(0x10000 + 40 * number) for number in range(70_000)]
    items = (item(int(address, 16), "FLOAT") for address in many)
    array = item(0x1000, "ARRAY", length=len(many), references=many)
    path = write(tmp_path / "wide.json", ROOT, array, *items)
    for threads in 1, 3:
        top = ask("top", path, "--no-cache", "--threads", threads)["objects"][0]
        assert (top["id"], top["retained"]) == ("0x1000", 40 * (len(many) + 1))


def test_a_dump_without_roots_gets_inferred_ones(tmp_path):
    path = write(tmp_path / "since.json", item(8, "ARRAY", references=["0x30"]), item(48, "HASH"))
    summary = ask("summary", path)
    assert summary["roots"] == {"inferred": 1} and "since:" in summary["warnings"][0]
    assert "before its first object" in refusal("summary", write(tmp_path / "roots.json", ROOT))


def test_random_damage_harms_no_command(tmp_path):
    whole = small_dump(tmp_path / "small.json").read_bytes()
    words = [*re.finditer(rb"0x\w+|\d+|[A-Z]+|[][{}\",]", whole)]
    for seed in range(DAMAGE_ROUNDS):
        chance, data = random.Random(seed), bytearray(whole)
        for word in sorted(chance.sample(words, 3), key=lambda word: -word.start()):
            alike = [other[0] for other in words if other[0][:2].isalnum() == word[0][:2].isalnum()]
            data[word.start() : word.end()] = chance.choice(alike)
        (path := tmp_path / f"{seed}.json").write_bytes(data)
        for command in ["leaks", "--threshold", "1%"], ["walk"], ["waste"]:
            run(*command, path, status=(0, 1))
