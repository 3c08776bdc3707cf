"""Source maps, on js/sessions.js as esbuild minifies it."""

import base64
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from holdfast import ROOT, ask, classes, run

SOURCE = Path(__file__).resolve().parent / "js/sessions.js"
ESBUILD = ROOT / "web/node_modules/.bin/esbuild"
pytestmark = pytest.mark.skipif(
    not shutil.which("node") or not ESBUILD.exists(), reason="Node or esbuild is not installed"
)


class Shop:
    def __init__(self, folder):
        self.script, self.map = folder / "shop.min.js", folder / "shop.min.js.map"
        self.snapshot = folder / "shop.heapsnapshot"
        options = ["--bundle", "--minify", "--sourcemap", "--platform=node", "--charset=utf8"]
        subprocess.run([ESBUILD, SOURCE, *options, f"--outfile={self.script}"], check=True)
        subprocess.run(["node", self.script, self.snapshot], check=True)
        self.code, self.json = self.script.read_text(), self.map.read_text()

    def annotate(self, url):
        self.script.write_text(re.sub("(?<=sourceMappingURL=).*", url, self.code))

    def is_mapped(self, *options):
        return "UserSession" in classes(self.snapshot, *options)

    def warnings(self, *options):
        return run("summary", self.snapshot, *options).stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def shop(built):
    built.map.unlink(missing_ok=True)
    built.script.write_text(built.code)
    built.map.write_text(built.json)
    return built


def test_the_verdict_has_the_names_of_the_source(shop):
    first = ask("leaks", shop.snapshot)["suspects"][0]
    assert "sessionsByToken" in first["holder"] and "UserSession" in first["description"]
    assert shop.warnings() == ""


@pytest.mark.parametrize("name", "blockList loopItem parameter renamedField outerValue".split())
def test_variables_get_their_names(shop, name):
    kept = f"KeptBy{name[0].upper()}{name[1:]}"
    assert f"variable {name}" in run("why", shop.snapshot, kept).stdout


def test_places_are_those_of_nodes_own_decoder(shop):
    data = json.loads(shop.snapshot.read_text())
    meta = data["snapshot"]["meta"]
    fields, width = meta["node_fields"], len(meta["location_fields"])
    rows = [
        dict(zip(meta["location_fields"], data["locations"][at:at + width]))
        for at in range(0, len(data["locations"]), width)
    ]
    closure = meta["node_types"][0].index("closure")
    script = Counter(row["script_id"] for row in rows if row["line"] == 0).most_common(1)[0][0]
    places = {
        data["nodes"][row["object_index"] + fields.index("id")]: [row["line"], row["column"]]
        for row in rows
        if row["script_id"] == script and row["column"]
        if data["nodes"][row["object_index"]] == closure
    }
    decoder = """
        const map = new (require('module').SourceMap)(JSON.parse(process.argv[1]));
        console.log(JSON.stringify(JSON.parse(process.argv[2]).map(at => map.findEntry(...at))));"""
    entries = subprocess.check_output(["node", "-e", decoder, shop.json, str([*places.values()])])
    assert len(places) > 12
    names = set()
    for node, entry in zip(places, json.loads(entries)):
        shown = run("show", shop.snapshot, f"@{node}").stdout
        name, place = re.search(r"function (\S+) \((.*?)\)", shown).groups()
        assert place == f"{SOURCE}:{entry['originalLine'] + 1}:{entry['originalColumn'] + 1}"
        names.add(name)
    assert names >= {"rememberSession", "awkward", "withShadow", "UserSession", "KeptByLoopItem"}


def test_sizes_do_not_change(shop):
    def sizes():
        return [(row["id"], row["retained"]) for row in ask("top", shop.snapshot)["objects"]]

    mapped = sizes()
    shop.map.unlink()
    assert sizes() == mapped


def test_the_index_follows_the_map(shop):
    assert shop.is_mapped()
    shop.map.write_text(shop.json.replace('"UserSession"', '"Visit"'))
    assert "Visit" in classes(shop.snapshot)
    shop.map.unlink()
    assert not shop.is_mapped() and shop.warnings() == ""
    shop.map.write_text(shop.json)
    assert shop.is_mapped()


def test_a_map_may_be_inline(shop):
    shop.map.unlink()
    shop.annotate("data:application/json;base64," + base64.b64encode(shop.json.encode()).decode())
    assert shop.is_mapped()


def test_a_map_may_have_sections(shop):
    empty = {"version": 3, "sources": [], "mappings": ""}
    whole = json.loads(shop.json)
    sections = [
        {"offset": {"line": 0, "column": 0}, "map": part} for part in (empty, whole)
    ]
    shop.map.write_text(")]}'\n" + json.dumps({"version": 3, "sections": sections}))
    assert shop.is_mapped()
    sections[1]["offset"]["column"] = 3
    shop.map.write_text(json.dumps({"version": 3, "sections": sections}))
    assert not shop.is_mapped()


def test_maps_can_be_given(shop, tmp_path):
    (tmp_path / "deep").mkdir()
    shop.script.rename(tmp_path / "deep/other.js")
    shop.map.unlink()
    assert not shop.is_mapped("--mapping", tmp_path)
    assert "no source map that fits" in shop.warnings("--mapping", tmp_path)
    given = tmp_path / "deep/other.js.map"
    given.write_text(shop.json)
    for mapping in (tmp_path, given, f"{SOURCE.parent}:{given}"):
        assert shop.is_mapped("--mapping", mapping)
    (tmp_path / "deep/other.js").unlink()
    assert shop.warnings("--mapping", given) == ""
    shown = run("show", shop.snapshot, "globalThis.closures", "--mapping", given).stdout
    assert re.search(r"function rememberSession \(\S*/sessions.js:11:10\)", shown)


@pytest.mark.parametrize(
    "damage, reason",
    [
        (lambda text: text[:100], "not JSON"),
        (lambda text: "{}", "no source map"),
        (lambda text: text.replace('"mappings": "', '"mappings": "!'), "damaged"),
        (lambda text: text.replace('"mappings": "', '"mappings": "G,'), "does not fit"),
        (lambda text: text.replace('"mappings": "', '"mappings": ";'), "does not fit"),
    ],
)
def test_a_bad_map_is_ignored_with_a_warning(shop, damage, reason):
    shop.map.write_text(damage(shop.json))
    assert not shop.is_mapped() and reason in shop.warnings()


def test_a_damaged_map_that_was_given_is_not_taken_for_another_builds(shop, tmp_path):
    shop.map.unlink()
    (given := tmp_path / "other.map").write_text(shop.json[:100])
    warnings = shop.warnings("--mapping", given)
    assert "other.map was ignored: it is not JSON" in warnings and "another build" not in warnings


def test_a_script_that_was_built_again_is_not_used(shop):
    shop.script.write_text("0;" + shop.code)
    assert not shop.is_mapped() and "not the script that ran" in shop.warnings()


def test_a_librarys_own_map_that_does_not_fit_gets_no_warning(tmp_path):
    (tmp_path / "node_modules").mkdir()
    library = Shop(tmp_path / "node_modules")
    library.script.write_text("0;" + library.code)
    assert not library.is_mapped() and library.warnings() == ""
    assert "not the script that ran" in library.warnings("--mapping", library.map)


def test_only_regular_files_of_a_bounded_size_are_read(shop):
    shop.map.unlink()
    os.mkfifo(shop.map)
    assert not shop.is_mapped()
    shop.map.unlink()
    shop.map.touch()
    os.truncate(shop.map, 1 << 30)
    assert "which is the limit" in shop.warnings()


def test_what_is_passed_on_has_names_but_no_data(shop, tmp_path):
    run("export", shop.snapshot, "--format", "folded", "-o", tmp_path / "folded")
    folded = (tmp_path / "folded").read_text()
    assert "UserSession" in folded and "secret1" not in folded
    run("redact", shop.snapshot, "-o", tmp_path / "copy")
    assert not re.search("UserSession|secret1", (tmp_path / "copy").read_text())
