"""Usage, help, and what the output looks like in a pipe and on a terminal."""

import csv
import re
import shlex
import signal
import subprocess

import pytest

from holdfast import PROGRAM, ask, commands, refusal, run
from hprof_writer import OBJECT, small_dump
from terminal import Terminal


@pytest.fixture
def dump(tmp_path):
    return small_dump(20_000).write(tmp_path / "my shop.hprof")


@pytest.mark.parametrize("command", sorted(set(commands()) - {"ps", "record"}))
def test_every_command_has_help_whose_examples_parse(command):
    text = run(command, "--help").stdout
    assert text == run("help", command).stdout
    examples = re.findall(r"^  holdfast (.*)$", text, re.M)
    assert examples
    for example in examples:
        # No process can have this id.
        words = shlex.split(re.sub("424[23]", "999999999", example))
        assert re.search("No such file|no process", refusal(*words))


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ([], "give a command"),
        (["leak", "x.hprof"], "neither a command nor a file"),
        (["top"], "needs a heap dump"),
        (["why", "x.hprof"], "needs OBJECT|CLASS"),
        (["summary", "x.hprof", "extra"], "unexpected argument"),
        (["top", "x.hprof", "--limit", "-1"], "will not do for --limit"),
        (["top", "x.hprof", "--limit"], "needs a value"),
        (["top", "x.hprof", "--colour"], "unknown option --colour; see holdfast top --help"),
        (["top", "x.hprof", "--json", "--csv"], "both JSON and CSV"),
        (["refs", "x.hfr", "--heap", "all"], "does not take --heap"),
        (["record", "--roots", "5", "-o", "x.hfr", "--", "true"], "write --roots=5"),
        (["leaks", "x.hprof", "--by", "loader"], "does not take --by"),
    ],
)
def test_wrong_usage_has_status_2(arguments, complaint):
    assert complaint in refusal(*arguments, status=2)


def test_a_file_alone_means_leaks(dump):
    assert run(dump).stdout == run("leaks", dump).stdout


@pytest.mark.parametrize("command", [["leaks"], ["summary"], ["classes"], ["top"], ["why", "Item"]])
def test_text_ends_with_a_command_that_works(dump, command):
    done = run(command[0], dump, *command[1:])
    assert done.stderr == "" and "\033" not in done.stdout
    words = shlex.split(done.stdout.splitlines()[-1])
    assert words[:2] == ["Next:", "holdfast"]
    run(*words[2:])


def test_limit_says_what_it_left_out(dump):
    answer = ask("top", dump, ask("leaks", dump)["suspects"][0]["id"], "--limit", 3, "--depth", 1)
    assert len(answer["objects"]) == 3 and "children" not in answer["objects"][0]
    assert (answer["omitted"]["rows"], answer["omitted"]["retained"]) == (19_997, 19_997 * 144)


def test_unknown_objects_and_classes(dump):
    assert "no object has the id 0x8" in refusal("why", dump, "0x8")
    assert "near matches: shop.Item" in refusal("why", dump, "com.acme.item")
    assert ask("classes", dump, "nothing.*")["classes"] == []
    assert "near matches: shop.Item" in run("classes", dump, "Iten").stderr


def test_what_is_not_done_as_asked_is_said(dump, tmp_path):
    stock = ask("leaks", dump)["suspects"][0]["id"]
    assert "more rows; --limit 0" in run("top", dump, stock, "--csv").stderr
    assert "under 0.1% of the heap" in run("leaks", dump, "--threshold=1K").stderr
    assert "standard output" in refusal("report", dump, "-o", "-", status=2)


def test_heap_text_stays_text(tmp_path):
    dump = small_dump()
    names = ["=cmd|' /C calc'!A0", "Red\033[31m\u009b\u202e", 'Comma,"Quote"', b"Bad\xff\xc0\x80"]
    for name in names:
        held = dump.instance(
            dump.add_class(name, [("\n", OBJECT)]), dump.primitives(bytes(1 << 21))
        )
        dump.root(held)
    path = dump.write(tmp_path / "odd\033[2J.hprof")
    for command in (["leaks"], ["summary"], ["classes"], ["top"], ["why", "byte[]"]):
        for form in ([], ["--json"]):
            text = run(command[0], path, *command[1:], *form).stdout
            assert not re.search("[\0-\t\v-\x1f\x80-\x9f\u202e]", text)
    assert r"Red\x1b[31m\x9b\u202e" in run("classes", path).stdout
    assert names[1] in [row["name"] for row in ask("classes", path)["classes"]]
    cells = {
        row["name"] for row in csv.DictReader(run("classes", path, "--csv").stdout.splitlines())
    }
    assert {"'=cmd|' .C calc'!A0", 'Comma,"Quote"', "Bad\ufffd\ufffd"} <= cells


def test_a_full_standard_output_is_a_failure(dump):
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, dump], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "cannot write the result" in done.stderr


@pytest.mark.parametrize("command", ["leaks", "top", "classes"])
def test_a_terminal_gets_colour_and_lines_that_fit(one_java, command):
    terminal = Terminal(72, command, one_java.dump("Leaks", "oneOfManyBeans"))
    shown = terminal.read_all().rpartition("\r\033[K")[2]
    assert terminal.process.wait() == 0 and "\033[2m" in shown
    # A command to paste stays on one line.
    lines = [n for n in re.sub(r"\033\[[\d;]*m", "", shown).splitlines() if ": holdfast " not in n]
    assert 50 < max(map(len, lines)) <= 72


@pytest.mark.threaded
def test_progress_is_shown_and_ctrl_c_leaves_nothing_behind(tmp_path, cache):
    terminal = Terminal(80, "leaks", small_dump(300_000).write(tmp_path / "big.hprof"))
    # However fast the machine, the run is slow if it is nearly always stopped.
    shown = b""
    while b"\033[K" not in shown and terminal.process.poll() is None:
        terminal.process.send_signal(signal.SIGSTOP)
        shown += terminal.read(0.11)
        terminal.process.send_signal(signal.SIGCONT)
        shown += terminal.read(0.001)
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.process.wait() == -signal.SIGINT
    assert re.match(rb"\r\033\[K[a-z ]+", shown)
    assert terminal.read_all().endswith("\r\033[K")
    assert not cache.exists() or list(cache.iterdir()) == []
