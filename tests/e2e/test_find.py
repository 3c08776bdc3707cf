"""`find` against Python's own search of the same text, and on real programs."""

import random

import pytest

from art_writer import Art
from holdfast import THOROUGH, ask, refusal, run
from hprof_writer import BYTE, CHAR, INT, OBJECT, Hprof
from snapshot_writer import Snapshot

SEEDS = range(100 if THOROUGH else 6)
NEEDLE = "ZQ-needle"


def found(path, *words):
    answer = ask("find", path, "--limit=0", *words)
    assert answer["total"] == len(answer["matches"])
    return {row["id"]: row for row in answer["matches"]}


def words_of(pick, letters, longest):
    return "".join(pick.choices(letters, k=pick.randint(0, longest)))


@pytest.mark.parametrize("seed", SEEDS)
def test_strings_in_every_layout(seed, tmp_path):
    pick, dump, texts = random.Random(seed), Hprof(), {}
    sliced = seed % 2
    fields = [("offset", INT), ("count", INT)] if sliced else [("coder", BYTE)]
    string = dump.add_class("java/lang/String", [("value", OBJECT), *fields])
    for _ in range(1500):
        text = words_of(pick, pick.choice(["abA", "abé", "ab\u0161\u6100"]), 40)
        if sliced:
            array = dump.primitives(f"ba{text}ab".encode("utf-16-be"), CHAR)
            made = dump.instance(string, array, (INT, 2), (INT, len(text)))
        else:
            wide = any(ord(letter) > 255 for letter in text)
            array = dump.primitives(text.encode("utf-16-le" if wide else "latin-1"))
            made = dump.instance(string, array, (BYTE, wide))
        texts[hex(made)] = text
        dump.root(made)
    path = dump.write(tmp_path / "strings.hprof")
    for needle in ("a", "abab", "éa", "b\u0161", "abbabaab", "AAbAAbAAbAAb"):
        for options, fold in (((), str), (("-i",), lambda text: text.replace("A", "a"))):
            rows = found(path, needle, *options)
            offsets = {id: fold(text).find(fold(needle)) for id, text in texts.items()}
            assert {id: row["offset"] for id, row in rows.items() if id in texts} == {
                id: offset for id, offset in offsets.items() if offset >= 0
            }
            assert sliced or rows.keys() <= texts.keys()


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16-le", "utf-16-be"])
def test_bytes_across_the_pieces_that_are_read(encoding, tmp_path):
    dump, offsets = Hprof(), {}
    for offset in (0, 131_060, 131_070, 131_072, 262_140):
        made = dump.primitives(bytes(offset) + "héllo wörld".encode(encoding))
        offsets[hex(made)] = offset
        dump.root(made)
    dump.root(dump.primitives("héllo wörld!".encode("utf-16-be"), INT))
    garbage = dump.primitives("héllo wörld".encode(encoding))
    path = dump.write(tmp_path / "bytes.hprof")
    assert {id: row["offset"] for id, row in found(path, "héllo wörld").items()} == offsets
    assert ask("find", path, "héllo wörld")["unreachable_matches"] == 1
    assert list(found(path, "héllo wörld", "--unreachable")) == [hex(garbage)]


@pytest.mark.parametrize("seed", SEEDS)
def test_joined_strings_match_as_their_whole_text_would(seed, tmp_path):
    pick, snapshot = random.Random(seed), Snapshot()
    top = snapshot.node("object", "global", 40)
    snapshot.edge(snapshot.root, "shortcut", "1", top)
    flat = [words_of(pick, "ab", 5) + "a" for _ in range(30)]
    strings = [(text, snapshot.node("string", text, 24)) for text in flat]
    for _ in range(200):
        halves = pick.choices([each for each in strings if len(each[0]) < 200], k=2)
        joined = snapshot.node("concatenated string", "(concatenated string)", 32)
        for name, (_, half) in zip(("first", "second"), halves):
            snapshot.edge(joined, "internal", name, half)
        strings.append((halves[0][0] + halves[1][0], joined))
    halves = {half["id"] for _, node in strings for _, _, half in node["edges"]}
    held = [each for each in strings if each[1]["id"] not in halves or pick.random() < 0.3]
    for place, (_, node) in enumerate(held):
        snapshot.edge(top, "element", place, node)
    path = snapshot.write(tmp_path / "joined.heapsnapshot")
    longest = max(text for text, _ in held if len(text) > 50)
    for length in (1, 2, 3, 7, 12, 31, 32, 33, 50):
        start = pick.randint(0, len(longest) - length)
        needle = longest[start : start + length]
        assert {id: row["offset"] for id, row in found(path, needle).items()} == {
            f"@{node['id']}": text.find(needle) for text, node in held if needle in text
        }


def test_a_vast_joined_string_is_not_put_together(tmp_path):
    snapshot = Snapshot()
    string = snapshot.node("string", "end-begin", 32)
    for _ in range(200):
        halves, string = string, snapshot.node("concatenated string", "(concatenated string)", 32)
        snapshot.edge(string, "internal", "first", halves)
        snapshot.edge(string, "internal", "second", halves)
    snapshot.edge(snapshot.root, "element", 1, string)
    path = snapshot.write(tmp_path / "vast.heapsnapshot")
    assert ask("find", path, "beginbegin")["total"] == 0
    assert ask("find", path, "beginend", "--from=1")["total"] == 1


def test_every_form_of_text_in_a_jvm(java):
    dump = java.dump("Incident")
    holders = {row["holder"].split('"')[1]: row for row in found(dump, NEEDLE).values()}
    assert sorted(holders) == "buffer builder chars latin stream utf16 utf8 wide".split()
    assert holders["wide"]["excerpt"] == f"世界 😀 {NEEDLE}"
    assert holders["buffer"]["offset"] == 131_070 and holders["buffer"]["holder"].endswith(".hb")
    assert ask("find", dump, NEEDLE, "-i")["total"] == 9


def test_the_total_is_true_and_stretches_fit_together(one_java):
    dump = one_java.dump("Incident")
    everything = list(found(dump, "qz-row-"))
    stretch = ask("find", dump, "qz-row-", "--from=40", "--limit=7", "--threads=3")
    assert (len(everything), stretch["total"], stretch["omitted"]["rows"]) == (5000, 5000, 4953)
    assert [row["id"] for row in stretch["matches"]] == everything[40:47]


def test_androids_other_heaps(tmp_path):
    art = Art()
    for art.space in ("zygote", "app"):
        art.define(f"{art.space}.Holder", text=art.string(f"{NEEDLE} é in {art.space}"))
    rows = found(art.write(tmp_path / "art.hprof"), NEEDLE).values()
    holders = {row["holder"] for row in rows}
    assert holders == {"static app.Holder.text", "static zygote.Holder.text"}


def test_node_and_python(node_snapshot, one_python, tmp_path):
    rows = found(node_snapshot("investigation"), NEEDLE).values()
    assert {row["holder"] for row in rows} == {"globalThis.texts.flat", "globalThis.texts.joined"}
    one_python.record(tmp_path / "run.hfr", "", "incident.py", tmp_path / "incident.hfr")
    rows = found(tmp_path / "incident.hfr", NEEDLE).values()
    assert {(row["class"], row["offset"]) for row in rows} == {("str", 3), ("bytes", 2)}


def test_what_cannot_be_searched_says_so(corpus, tmp_path):
    assert "no string's text" in refusal("find", next(corpus.glob("*.phd")), "a")
    dump = Hprof()
    dump.root(dump.primitives(b"\x1b[2Jsecret"))
    path = dump.write(tmp_path / "a.hprof")
    assert "from 1 to" in refusal("find", path, "", status=2)
    assert "\x1b" not in run("find", path, "secret").stdout
