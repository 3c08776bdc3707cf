"""What `cmake --install` leaves, after it has been moved."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from holdfast import commands, options_of, run
from installed import output_of
from running import Running

pytestmark = pytest.mark.unsanitized
NOBODY = 65534


@pytest.fixture
def home(installation):
    """An ordinary user's own copy, in a folder that only they use."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(installation.prefix, Path(folder, "my prefix"), symlinks=True)
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
        yield Path(folder)


def as_user(home):
    user = dict(user=NOBODY, group=NOBODY, extra_groups=[]) if os.geteuid() == 0 else {}
    return dict(cwd=home, env={"HOME": str(home), "PATH": "/usr/bin:/bin"}, **user)


def test_an_ordinary_user_needs_nothing_else(home, one_live):
    def holdfast(*words):
        return output_of(home / "my prefix/bin/holdfast", *words, input="", **as_user(home))

    folder = shutil.copytree(one_live.folder, home / "program")
    folder.chmod(0o755)
    java = [str(word).replace(str(one_live.folder), str(folder)) for word in one_live.command()]
    jvm = Running([*java, "backlog:100000"], **as_user(home))
    try:
        holdfast("snapshot", jvm.pid, "-o", "app.hprof")
    finally:
        jvm.end()
    assert "local `backlog`" in holdfast("leaks", "app.hprof")
    holdfast("record", "--refs", "-o", "app.hfr", "--", *java, "leak:3")
    assert "3 outstanding  remember" in holdfast("refs", "app.hfr")
    script = "import holdfast; KEPT = [bytes(9_000_000)]; holdfast.snapshot('python.hfr')"
    holdfast("record", "-o", "events.hfr", "--", "python3", "-c", script)
    assert "KEPT" in holdfast("python.hfr")
    holdfast("report", "app.hprof", "app.hfr", "-o", "report.html")
    assert "holdBacklog" in (home / "report.html").read_text()


@pytest.mark.parametrize(
    "binding, words, message",
    [
        ("libholdfast-jvm.so", ["--", "true"], "no JVM agent"),
        ("libholdfast-ocaml.so", ["--roots", "--", "true"], "no OCaml binding"),
        ("_binding.*.so", ["--", "python3", "-c", ""], "/build-binding "),
    ],
)
def test_a_binding_that_was_left_out_is_named(home, binding, words, message):
    for path in home.rglob(binding):
        path.unlink()
    command = [home / "my prefix/bin/holdfast", "record", "-o", "app.hfr", *words]
    done = subprocess.run(command, capture_output=True, text=True, **as_user(home))
    assert done.returncode == 0 and message in done.stderr


def test_the_man_page_has_all_that_the_help_has(installation):
    page = installation.prefix / "share/man/man1/holdfast.1"
    done = subprocess.run(
        ["groff", "-man", "-Tascii", "-P-cbou", "-rLL=2000n", "-ww", page],
        **dict(capture_output=True, text=True, check=True),
    )
    assert done.stderr == ""
    for command in commands():
        examples = re.findall(r"^  (holdfast .*)", run(command, "--help").stdout, re.M)
        assert all(text in done.stdout for text in [*examples, *options_of(command)])


def test_bash_completes_commands_options_and_choices(installation):
    script = installation.prefix / "share/bash-completion/completions/holdfast"

    def complete(*words):
        call = '. "$0"; COMP_WORDS=(holdfast "$@") COMP_CWORD=$#; _holdfast; echo "${COMPREPLY[@]}"'
        return output_of("bash", "-c", call, script, *words).split()

    assert complete("") == ["help", *commands()]
    assert complete("re") == ["redact", "record", "refs", "report"]
    assert all(complete(command, "--") == options_of(command) for command in commands())
    assert complete("classes", "--by", "p") == complete("classes", "--by", "=", "p") == ["package"]
    assert complete("leaks", "app") == complete("record", "--", "java", "-") == []


@pytest.mark.parametrize(
    "typed, completed",
    [
        ("hold", "holders"),
        ("classes x --so", "classes x --sort="),
        ("export x --format hea", "export x --format heapsnapshot"),
        ("record --tra", "record --trace="),
        ("leaks sho", "leaks shop.hprof"),
    ],
)
def test_zsh_completes_at_a_real_prompt(installation, tmp_path, typed, completed):
    (tmp_path / "shop.hprof").touch()
    setup = 'fpath=($FOLDER $fpath); autoload compinit; compinit -uD; holdfast() { echo "<$*>" }'
    session = r"""zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell "$1; echo re''ady"; zpty -r shell line '*ready*'
        zpty -w shell "holdfast $2"$'\t'X; zpty -r shell line '*<*X>*'; print -r -- $line"""
    folder = installation.prefix / "share/zsh/site-functions"
    environment = os.environ | {"FOLDER": str(folder), "TERM": "dumb"}
    shown = output_of("zsh", "-fc", session, "zsh", setup, typed, cwd=tmp_path, env=environment)
    assert re.search(f"<{completed} ?X>", shown), shown
