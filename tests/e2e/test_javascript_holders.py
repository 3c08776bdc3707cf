"""JavaScript's holders: the same in every run, and accepted back by `show` and `why`."""

import shutil
import subprocess

import pytest

from holdfast import ask, run

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")

WRITE = "setImmediate(() => { require('v8').writeHeapSnapshot(process.argv[2]); process.exit(); });"


def snapshot(folder, source, *arguments):
    (folder / "app.js").write_text(f"{source}\n{WRITE}")
    path = folder / f"app{''.join(arguments)}.heapsnapshot"
    subprocess.run(["node", folder / "app.js", path, *arguments], check=True)
    return path


def test_timers_of_separate_runs_are_one_holder(tmp_path):
    source = """for (let i = 0; i < process.argv[3]; i++) {
      const outbox = new Array(500).fill(0.5);
      setInterval(function beat() { outbox.pop(); }, 30000);
    }"""
    dumps = [snapshot(tmp_path, source, count) for count in ("500", "1000", "1500")]
    [grown] = ask("diff", *dumps)["suspects"]
    assert grown["holder"].startswith(f"a pending timer for beat ({tmp_path}/app.js:3")
    assert (grown["description"], grown["steady"]) == ("1,500 Timeout", True)


def test_a_weak_map_is_not_blamed_for_what_its_key_has_in_a_field(tmp_path):
    source = """globalThis.cache = new WeakMap();
    globalThis.shop = {inner: {owner: {rows: Array.from({length: 50000}, (_, i) => ({i}))}}};
    cache.set(shop.inner.owner, shop.inner.owner.rows);"""
    [suspect] = ask("leaks", snapshot(tmp_path, source))["suspects"]
    assert suspect["holder"].startswith("globalThis.shop.inner.owner")


def test_a_declaration_past_what_the_snapshot_has_needs_the_same_file(tmp_path):
    source = "// padding\n" * 200 + (
        "function other() {\n  const rows = [];\n}\n"
        "const limit = 1, rows = Array.from({length: 50000}, (_, i) => ({i}));\n"
        "process.on('SIGTERM', () => rows);"
    )
    dump = snapshot(tmp_path, source)
    script = tmp_path / "app.js"
    assert ask("leaks", dump)["suspects"][0]["holder"] == f"variable rows, declared at {script}:204"
    script.write_text("\n" + source)
    assert ask("leaks", dump)["suspects"][0]["holder"] == f"variable rows, declared in {script}"


def test_code_is_a_suspect_only_where_it_piles_up(tmp_path):
    source = """const body = (i) => `/* ${'x'.repeat(12e6 / process.argv[3])} */ () => ${i}`;
    globalThis.compiled = Array.from({length: process.argv[3]}, (_, i) =>
      require('vm').runInThisContext(body(i), '/app/template.js'));"""
    assert ask("leaks", snapshot(tmp_path, source, "1"))["suspects"] == []
    piled = ask("leaks", snapshot(tmp_path, source, "200"))["suspects"]
    assert piled[0]["holder"] == "globalThis.compiled"


@pytest.mark.parametrize("folder, suspects", [("node_modules", 0), ("lib", 1)])
def test_one_buffer_is_no_suspect_if_a_library_made_it(tmp_path, folder, suspects):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "codec.js").write_text(
        "const scratch = Buffer.alloc(17 << 20); exports.encode = () => scratch;"
    )
    dump = snapshot(tmp_path, f"require('./{folder}/codec.js');")
    assert len(ask("leaks", dump)["suspects"]) == suspects


@pytest.mark.parametrize("leak", ["closure", "moduleMap", "listeners", "timers", "esModule"])
def test_a_printed_holder_names_its_object(node_snapshot, leak):
    dump = node_snapshot(leak)
    first = ask("leaks", dump)["suspects"][0]
    for command in ("show", "why"):
        assert ask(command, dump, first["holder"])["id"] == first["id"]


def test_a_holder_may_begin_at_the_process(tmp_path):
    dump = snapshot(tmp_path, "process.jobs = Array.from({length: 300000}, (_, i) => ({i}));")
    assert ask("show", dump, "process.jobs")["id"] == ask("leaks", dump)["suspects"][0]["id"]


def test_a_variable_is_found_by_its_name(node_snapshot):
    dump = node_snapshot("closure")
    first = ask("leaks", dump)["suspects"][0]
    assert ask("why", dump, "history")["id"] == first["id"]
    assert ask("show", dump, "history[3]")["class"] == "Item"
    assert ask("show", dump, "closure variable history[*].values, and so on")["id"] == first["id"]
    assert "no class matches 'histor'" in run("show", dump, "histor", status=1).stderr
