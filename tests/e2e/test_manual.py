"""Runs the manual's commands as they are written, on files and programs of the names they use."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import test_ruby
from holdfast import PROGRAM, ROOT
from installed import output_of
from nodes import build_addon
from running import Running
from test_android import MAPPING
from test_wrapped import zipped

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHOP = """package com.acme;
public class Cache {
    static java.util.List<byte[]> entries = new java.util.ArrayList<>();
    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 2000; i++) entries.add(new byte[4000]);
        PriceService.QUOTES.put("tea", 3);
        System.gc();
        System.out.println("ok");
        while (System.in.read() >= 0) {}
    }
}
class PriceService {
    static final java.util.Map<String, Integer> QUOTES = new java.util.HashMap<>();
}"""

# test_serve, test_ocaml and test_python_counts have these with the programs that they need.
ELSEWHERE = re.compile(
    r"serve |core\.4242|app\.exe|0x[0-9a-f]+|kubectl|roots app.hfr$|/tmp/shop|--refs .*python3"
)


def commands_of(page):
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M):
        lines = block.splitlines() if language == "sh" else re.findall(r"^\$ (.*)", block, re.M)
        for line in lines:
            if re.search(r"(^|build/|[|&o] )holdfast ", line) and not ELSEWHERE.search(line):
                yield re.sub(r"--(for|every) \w+", r"--\1 200ms", line)


@pytest.fixture(scope="module")
def shop(tmp_path_factory, one_java):
    """A folder with every file that the manual names, and a JVM that runs meanwhile."""
    folder = tmp_path_factory.mktemp("manual")
    (folder / "Cache.java").write_text(SHOP)
    (folder / "app.py").write_text("import holdfast")
    (folder / "app.js").write_text(f"require('{build_addon(folder)}').keep({{}})")
    (folder / "load.sh").touch(0o700)
    (folder / "build").symlink_to(Path(PROGRAM).parent)
    (mapping := folder / "app/build/outputs/mapping/release/mapping.txt").parent.mkdir(parents=True)
    mapping.write_text(MAPPING)
    output_of("javac", "-g", "-d", "classes", "Cache.java", cwd=folder)
    output_of("jar", "cfe", "app.jar", "com.acme.Cache", "-C", "classes", ".", cwd=folder)
    output_of("node", ROOT / "examples/node-server/server.js", cwd=folder)
    shutil.copy(folder / "1.heapsnapshot", folder / "app.heapsnapshot")
    test_ruby.small_dump(folder / "heap.json")
    jvm = Running(["java", "-jar", "app.jar"], cwd=folder)
    try:
        output_of(PROGRAM, "snapshot", jvm.pid, "-o", "app.hprof", cwd=folder)
        for name in "service 1 2 3 pod-1 pod-2 pod-3".split():
            os.link(folder / "app.hprof", folder / f"{name}.hprof")
        dump = (folder / "app.hprof").read_bytes()
        (folder / "app.hprof.gz").write_bytes(gzip.compress(dump, 1))
        (folder / "ticket.zip").write_bytes(zipped({"gc.log": "gc", "monday/app.hprof": dump}))
        yield folder, jvm
    finally:
        jvm.process.communicate()


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", [p for p in PAGES if any(commands_of(p))], ids=lambda p: p.name)
def test_its_commands_succeed(page, shop):
    folder, jvm = shop
    record = ["record", "--allocs", "--interval=16K", "-o", "app.hfr", "--"]
    if page.name == "export.md":
        output_of(PROGRAM, *record, "java", "-jar", "app.jar", cwd=folder, input="")
    environment = os.environ | {"PATH": f"{folder / 'build'}:{os.environ['PATH']}"}
    for command in commands_of(page):
        # The tools that take an export have tests of their own.
        command = re.sub(r"(&& go tool|\| flamegraph).*", "", command)
        command = re.sub(r"\b(4242|PID)\b", str(jvm.pid), command)
        # The examples share their names, and a dump is never replaced.
        if taken := re.search(r"(?:(?:leaks|snapshot) \d+|record) .*-o (\S+)", command):
            for suffix in ("", ".hfr"):
                (folder / f"{taken[1]}{suffix}").unlink(missing_ok=True)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command],
            **dict(cwd=folder, env=environment, input="", capture_output=True, text=True),
        )
        assert done.returncode == 0 and "nothing was" not in done.stderr, (command, done.stderr)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
