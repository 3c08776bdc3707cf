"""What people read: each command's text, piped and on a terminal, against expected/COMMAND.txt.

To accept a change, run this file with HOLDFAST_REGENERATE=1, and read the difference in git.
Colours are written as tags: <1>bold</>, <2>faint</>.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from holdfast import PROGRAM, commands
from hprof_writer import BYTE, INT, OBJECT, Hprof
from snapshot_writer import small_snapshot
from terminal import Terminal

HERE = Path(__file__).parent
COLUMNS = 80
STORED = {
    "app.hprof.zst": "version-1-app.hprof.zst",
    "app.hprof.hfr.gz": "version-1-app.hprof.hfr.gz",
    "lua.hfr": "version-1-lua.hfr.gz",
    "jvm.hfr": "version-1-jvm.hfr.gz",
    "python.hfr": "version-1-python.hfr.gz",
    "roots.hfr": "version-1-roots.hfr.gz",
    "trace.hfr": "version-1-trace.hfr.gz",
}

# The first of each command's is also run on a terminal.
QUESTIONS = {
    "leaks": [
        "shop.hprof",
        "app.hprof.zst --threshold 5%",
        "node.heapsnapshot",
        "lua.hfr --threshold 10%",
        "shop.hprof --fail-over 1M",
        "missing.hprof",
    ],
    "summary": ["app.hprof.zst", "node.heapsnapshot", "lua.hfr", "jvm.hfr"],
    "classes": [
        "shop.hprof --limit 5",
        "shop.hprof --by loader",
        "shop.hprof --by package --unreachable",
        "shop.hprof 'shop.*' --together",
        "shop.hprof Oder",
    ],
    "top": ["shop.hprof", "shop.hprof --class Order --limit 2", "node.heapsnapshot --limit 3"],
    "holders": ["shop.hprof", "node.heapsnapshot", "lua.hfr --limit 8"],
    "why": [
        "shop.hprof Order",
        "shop.hprof Plugin",
        "shop.hprof Shop",
        "shop.hprof 'Shop.ORDERS[3]'",
        "node.heapsnapshot Item",
    ],
    "show": [
        "shop.hprof Shop.ORDERS --limit 3",
        "shop.hprof 'Shop.ORDERS[3]'",
        "shop.hprof 'Shop.ORDERS[3]' --limit 2",
        "shop.hprof 'Shop.ORDERS[3].number'",
        "shop.hprof Shop.RECENT",
        "shop.hprof Shop.ORDERS --sort retained --limit 2 --list entries",
        "shop.hprof 'Shop.ORDERS[3].receipt' --limit 20",
        "shop.hprof 'Shop.ORDERS[3].customer.value'",
        "shop.hprof 'Shop.ORDERS[3].receipt' --raw -o receipt.bin",
        "app.hprof.zst 'System.props[\"nothing\"]'",
        "app.hprof.zst System.props --limit 2",
        "node.heapsnapshot @5 --limit 2",
        "shop.hprof Shop.ODRERS",
    ],
    "find": [
        "shop.hprof 'Ada 1' --limit 2",
        "shop.hprof ada",
        "shop.hprof -i ada --limit 1",
        "node.heapsnapshot nowhere",
        "lua.hfr session",
    ],
    "frees": [
        "shop.hprof Shop.ORDERS",
        "shop.hprof Shop.ORDERS Shop.RECENT --limit 3",
        "shop.hprof Order.receipt 'Shop.ORDERS[3]' Order.coupon",
        "node.heapsnapshot Item",
        "shop.hprof Shop.ODRERS",
    ],
    "loaders": ["app.hprof.zst", "shop.hprof ClassLoader", "node.heapsnapshot"],
    "threads": ["app.hprof.zst --limit 3", "node.heapsnapshot"],
    "diff": ["before.hprof shop.hprof", "shop.hprof shop.hprof"],
    "waste": ["shop.hprof", "app.hprof.zst --limit 2"],
    "sql": [
        "shop.hprof 'SELECT id, class, retained FROM objects ORDER BY retained DESC, id LIMIT 3'",
        "shop.hprof \"SELECT * FROM entries(field('shop.Shop', 'RECENT'))\"",
        "shop.hprof 'SELECT nothing_ FROM objects'",
    ],
    "walk": ["shop.hprof --from 'Shop.ORDERS[3]' --limit 6", "node.heapsnapshot --limit 4"],
    "redact": ["shop.hprof -o clean.hprof", "node.heapsnapshot -o clean.heapsnapshot"],
    "refs": ["jvm.hfr", "python.hfr"],
    "allocs": ["jvm.hfr --limit 3"],
    "roots": ["roots.hfr --limit 1"],
    "trace": ["trace.hfr --limit 4"],
    "export": ["shop.hprof --format csv -o tables", "shop.hprof --format folded"],
}

# Their text has numbers that change from run to run. Each becomes N, and padding is dropped.
VARYING = {
    "report": ["shop.hprof -o report.html"],
    "serve": ["shop.hprof"],
    "ps": [""],
    "snapshot": ["PID -o live.hprof"],
    "record": ["--refs -o run.hfr -- JAVA"],
}


def shop(orders):
    """A list of orders in a static field, a view of its end, and a loader that has leaked."""
    dump = Hprof()
    string = dump.add_class("java/lang/String", [("value", OBJECT), ("coder", BYTE)])
    fields = [("customer", OBJECT), ("receipt", OBJECT), ("coupon", OBJECT), ("number", INT)]
    order = dump.add_class("shop/Order", fields)

    def make_order(number):
        customer = dump.instance(string, dump.primitives(b"Ada %d" % (number % 2)), (BYTE, 0))
        receipt = dump.primitives(number.to_bytes(4, "big") * 25_000)
        return dump.instance(order, customer, receipt, 0, (INT, number))

    slots = [*map(make_order, range(orders)), *[0] * 500]
    array = dump.array(dump.add_class("[Ljava/lang/Object;"), slots)
    fields = [("elementData", OBJECT), ("size", INT)]
    listed = dump.instance(dump.add_class("java/util/ArrayList", fields), array, (INT, orders))
    fields = [("root", OBJECT), ("offset", INT), ("size", INT)]
    view = dump.add_class("java/util/ArrayList$SubList", fields)
    recent = dump.instance(view, listed, (INT, orders - 2), (INT, 2))
    loader = dump.instance(dump.add_class("java/lang/ClassLoader"))
    dump.add_class("shop/Plugin", loader=loader)
    statics = {"ORDERS": listed, "RECENT": recent, "PLUGINS": loader}
    dump.add_class("shop/Shop", statics=[(name, OBJECT, held) for name, held in statics.items()])
    dump.primitives(bytes(5000))
    return dump


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, stored in STORED.items():
        shutil.copy(HERE / "stored" / stored, folder / name)
    shop(10).write(folder / "before.hprof")
    shop(40).write(folder / "shop.hprof")
    small_snapshot().write(folder / "node.heapsnapshot")
    return folder


def piped(arguments, folder):
    """`serve` is ended when it has said where it listens."""
    with subprocess.Popen(
        [PROGRAM, *arguments],
        **dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE),
        **dict(cwd=folder, encoding="utf-8"),
    ) as process:
        first = ""
        if arguments[0] == "serve":
            first = process.stdout.readline()
            process.terminate()
        out, errors = process.communicate(timeout=300)
    errors = "".join(f"(stderr) {line}\n" for line in errors.splitlines())
    return first + out + errors, process.returncode


def on_terminal(arguments, folder):
    terminal = Terminal(COLUMNS, *arguments, cwd=folder, stdin=subprocess.DEVNULL)
    first = b""
    if arguments[0] == "serve":
        while b"http://" not in first and (more := terminal.read()):
            first += more
        terminal.process.terminate()
    shown = (first.decode() + terminal.read_all()).replace("\r\n", "\n")
    os.close(terminal.screen)
    # A progress bar erases itself.
    shown = "\n".join(line.rpartition("\r\033[K")[2] for line in shown.split("\n"))
    shown = re.sub(r"\033\[([\d;]+)m", r"<\1>", re.sub(r"\033\[0?m", "</>", shown))
    return shown, terminal.process.wait()


def check(command, questions, inputs, folder, words=(), steady=str):
    """`words` stand for arguments that change, and `steady` removes what changes in the text."""
    runs = [(piped, question, "") for question in questions]
    runs.insert(1, (on_terminal, questions[0], f"  # on a terminal of {COLUMNS} columns"))
    transcripts = []
    for number, (run, question, remark) in enumerate(runs):
        here = shutil.copytree(inputs, folder / str(number), copy_function=os.link)
        arguments = [dict(words).get(word, [word]) for word in shlex.split(question)]
        text, status = run([command, *map(str, sum(arguments, []))], here)
        ending = f"(exit status {status})\n" if status else ""
        transcripts.append(f"$ holdfast {command} {question}".strip() + f"{remark}\n")
        # Which library is the first to be missed depends on what is installed.
        text = re.sub(r"(?<= |>)/\S+(?= is gone)", "LIBRARY", text.replace(str(here), "."))
        transcripts[-1] += steady(text) + ending
    expected = HERE / "expected" / f"{command}.txt"
    if os.environ.get("HOLDFAST_REGENERATE"):
        expected.write_text("\n".join(transcripts), encoding="utf-8")
    assert "\n".join(transcripts) == expected.read_text(encoding="utf-8")


def without_numbers(text):
    text = re.sub(r"(?<=http://127.0.0.1:)\S+?/(?=\s|</>)(?!\w)", "PORT/TOKEN/", text)
    number = r"(?<![<\w.;])(?!127\.0\.0\.1)\d[\d.,]*(?<![.,])"
    text = re.sub(rf"{number}( (B|[KMG]iB|[mu]?s)\b)?", "N", text)
    return re.sub(r"(?m)^ ", "", re.sub(" +", " ", text))


def test_every_command_has_expected_text():
    assert sorted(commands()) == sorted([*QUESTIONS, *VARYING, "mcp"])  # which prints no text


@pytest.mark.parametrize("command", QUESTIONS)
def test_text(command, inputs, tmp_path):
    check(command, QUESTIONS[command], inputs, tmp_path)


@pytest.mark.parametrize("command", ["report", "serve"])
def test_text_about_pages(command, inputs, tmp_path):
    check(command, VARYING[command], inputs, tmp_path, steady=without_numbers)


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["ps", "snapshot", "record"])
def test_text_about_a_running_program(command, inputs, tmp_path, one_live, start):
    jvm = start(one_live.command())
    jvm.do("collect")  # until then its counters may have no heap

    def steady(text):
        """Other JVMs may be running, and the JVM and its agent may be anywhere."""
        text = re.sub(r"(?m)(?<=-agentpath:).*", "AGENT", text)
        text = re.sub(r"(?m)(of process \d+: ).*", r"\1JAVA", text)
        lines = text.splitlines(keepends=True)
        if command == "ps":
            lines = [n for n in lines if not re.match(rf"(<\d+>)? *(?!{jvm.pid}\b)\d+\b", n)]
        return without_numbers("".join(lines))

    words = {"PID": [jvm.pid], "JAVA": one_live.command()}
    check(command, VARYING[command], inputs, tmp_path, words, steady)
