"""Runs the manual's commands as they are written, on files and programs of the names they use."""

import contextlib
import gzip
import os
import re
import shutil
import signal
import socket
import subprocess

import pytest

from holdfast import PROGRAM, ROOT
from installed import BUILD, output_of
from nodes import build_addon
from running import Running
from test_android import MAPPING
from test_wrapped import zipped

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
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


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)


def commands_of(page):
    """Those outside the guides' sessions, which have a test of their own."""
    for language, block in blocks_of(page):
        if language == "console":
            continue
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
    (folder / "build").symlink_to(BUILD)
    (mapping := folder / "app/build/outputs/mapping/release/mapping.txt").parent.mkdir(parents=True)
    mapping.write_text(MAPPING)
    output_of("javac", "-g", "-d", "classes", "Cache.java", cwd=folder)
    output_of("jar", "cfe", "app.jar", "com.acme.Cache", "-C", "classes", ".", cwd=folder)
    output_of("node", ROOT / "examples/node-server/server.js", cwd=folder)
    shutil.copy(folder / "1.heapsnapshot", folder / "app.heapsnapshot")
    (folder / "dist").mkdir()
    (folder / "dist/app.js.map").write_text('{"version": 3, "sources": [], "mappings": ""}')
    jvm = Running(["java", "-jar", "app.jar"], cwd=folder)
    try:
        output_of(PROGRAM, "snapshot", jvm.pid, "-o", "app.hprof", cwd=folder)
        for name in "oom 1 2 pod-1 pod-2 pod-3".split():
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


def pattern_of(line):
    """Sizes, counts, times and ids may differ, but not a line of source or an exit status."""
    if line.isdigit():
        return line
    line = re.sub(r", growing steadily by .* an hour", "...", line)  # that depends on the clock
    figure = r"0x[0-9a-f]+|@[0-9a-f]+|(?<![\w:])\d[\d,.]*(?<![,.])(?: (?:[KMG]iB|B|[mu]?s)\b)?"
    parts = re.split(f"({figure}|\\.\\.\\.| +)", line.strip())
    varying = {".": ".*", " ": " +"}
    return "".join(
        varying.get(part[0], r"\S+(?: \w+)?") if place % 2 else re.escape(part)
        for place, part in enumerate(parts)
    )


def session_of(guide):
    """Its `console` blocks as one script with shorter waits, and the output that they show."""
    script, shown = [], []
    for block in (block for language, block in blocks_of(guide) if language == "console"):
        for line in block.splitlines():
            if line.startswith("$ "):
                script.append(line[2:].replace(" 5s", " 1s").replace("sleep 1", "true"))
            elif line not in ("", "..."):
                shown.append(line)
                if script[-1].endswith("$!"):
                    script.append(f"until grep -qx '{line}' output; do sleep 0.1; done")
    return "\n".join(script), shown


@pytest.mark.unsanitized
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.name)
def test_a_guide_shows_what_its_commands_print(guide, tmp_path, one_java):
    script, shown = session_of(guide)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "PORT": str(port)}
    with open(tmp_path / "output", "a") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script],
            **dict(cwd=tmp_path, env=environment, stdout=output, stderr=output),
            start_new_session=True,
        )
    try:
        shell.wait(300)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    lines = iter(printed.splitlines())
    assert shown
    for line in shown:
        assert any(re.fullmatch(pattern_of(line), got.strip()) for got in lines), (line, printed)


@pytest.mark.unsanitized
def test_the_reference_is_current(tmp_path):
    output_of(BUILD / "holdfast-manual", "reference", tmp_path / "commands.md")
    current = (tmp_path / "commands.md").read_text() == (ROOT / "docs/commands.md").read_text()
    assert current, "run: cmake --build build --target reference"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
