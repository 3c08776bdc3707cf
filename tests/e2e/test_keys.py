"""Text is drawn from a result by key, and an absent member reads as "" or 0. So every key that the
source reads must be one that it sets, in code that the same command runs."""

import re
from functools import cache

import pytest

from holdfast import ROOT

SRC = ROOT / "src"
FOLDERS = ("views", "events", "render", "web", "cli", "command")
TOKEN = re.compile(r'/\*.*?\*/|//[^\n]*|\'(?:\\.|[^\'])+\'|"(?:\\.|[^"\\])*"|\w+|\S', re.S)
FUNCTION = re.compile(r"^\w[^;={}()]*?(\w+)\(([^;{}]*)\)\n\{\n(.*?)^\}", re.S | re.M)

# A query's column, a fact that a reader gives, and a member of another command's result.
SET_BY_DATA = {("redact.c", "via"), ("sql.c", "id"), ("summary.c", "written")}


def arguments_of(text):
    """Each argument or initialiser: what it is given to, its place, and its neighbours' tokens."""
    open_lists, before = [], ""
    for token in TOKEN.findall(text):
        if token in "({":
            open_lists.append((before if token == "(" else "{", [[]]))
        elif token in ")}":
            callee, arguments = open_lists.pop()
            yield from ((callee, place, arguments) for place in range(len(arguments)))
        elif open_lists and token == ",":
            open_lists[-1][1].append([])
        elif open_lists:
            open_lists[-1][1][-1].append(token)
        before = token


def find_readers(sources):
    """The (function, place) of each parameter that is only ever used as a key to read."""
    readers = {("json_object_get", 1)}
    passed = {}
    for text in sources.values():
        for name, parameters, body in FUNCTION.findall(text):
            arguments = list(arguments_of(body))
            for place, parameter in enumerate(parameters.split(",")):
                if key := re.search(r"const char \*(\w+)$", parameter):
                    uses = {(f, at) for f, at, given in arguments if given[at] == [key[1]]}
                    sets = any(re.match("json_(pack|object_set)|answer_", c) for c, _ in uses)
                    passed[name, place] = set() if sets else uses
    while more := {key for key, uses in passed.items() if uses & readers} - readers:
        readers |= more
    return readers | {("omitted_from", 1)}


@cache
def keys_in(text, readers):
    """The words in quotes that are read as keys, and all others."""
    read, others = set(), set()
    for callee, place, arguments in arguments_of(text):
        words = {token[1:-1] for token in arguments[place] if re.fullmatch(r'"\w+"', token)}
        is_column = callee == "{" and any(t.startswith("CELL_") for a in arguments for t in a)
        if (callee, place) in readers or (is_column and place == 0 and arguments[-1] == ["NULL"]):
            read |= words
        elif not is_column:
            others |= words
    return read, others


def reach_of(path, sources):
    """The files whose headers it includes, and theirs; a `parts.h` stands for its folder."""
    reached, pending = set(), [path]
    while pending:
        if (file := pending.pop()) in reached or file not in sources:
            continue
        reached.add(file)
        pending += [SRC / name for name in re.findall(r'#include "(.*)"', sources[file])]
        pending += file.parent.glob("*.c") if file.name == "parts.h" else [file.with_suffix(".c")]
    return reached


def unset_keys(sources):
    readers = frozenset(find_readers(sources))
    keys = {path: keys_in(text, readers) for path, text in sources.items()}
    reaches = {path: reach_of(path, sources) for path in sources}
    commands = [reaches[path] for path in sources if "const struct view " in sources[path]]
    unset = set()
    for path, (read, _) in keys.items():
        is_view = path.is_relative_to(SRC / "views")
        near = set().union(*(c for c in commands if path in c)) if is_view else sources
        unset |= {(path.name, key) for key in read.difference(*(keys[f][1] for f in near))}
    return unset - SET_BY_DATA


@pytest.fixture(scope="module")
def sources():
    return {path: path.read_text() for name in FOLDERS for path in (SRC / name).rglob("*.[ch]")}


def test_every_key_that_is_read_is_set(sources):
    assert unset_keys(sources) == set()


@pytest.mark.parametrize(
    "file, right, wrong",
    [
        ("leaks.c", '"threshold")).text', "treshold"),
        ("leaks.c", '"threshold")).text', "pause_ms"),
        ("summary.c", '"description"));', "median_ns"),
        ("ps.c", '"resident", "Resident"', "residnet"),
        ("export.c", '"file"))', "rewritten_classes"),  # which only `trace` sets
    ],
)
def test_a_planted_misspelling_is_found(sources, file, right, wrong):
    (path,) = (path for path in sources if path.name == file and right in sources[path])
    planted = sources[path].replace(right, re.sub(r"\w+", wrong, right, count=1))
    assert unset_keys(sources | {path: planted}) == {(file, wrong)}
