"""A case of the scoreboard: a program, and beside it NAME.toml with its needs and right answer.

Every program does its work, prints READY and waits; given the argument `healthy`, it runs mended.
A runtime knows how to build and start the programs of one language.
"""

import fnmatch
import subprocess
import threading
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

PATIENCE = 600  # seconds, after which a program is taken to hang


@dataclass(frozen=True)
class Needs:
    """The table [needs]."""

    packages: Sequence[str] = ()  # to name when a library is missing
    version: int = 0  # the oldest runtime that will do
    libraries: Sequence[str] = ()  # for a JVM, globs in /usr/share/java; $VARIABLES are expanded
    flags: Sequence[str] = ()  # for the runtime


@dataclass(frozen=True)
class Answer:
    """The table [answer], which follows from how the program was written."""

    summary: str  # for people
    size: int = 0  # the leak, on the heap and off it; in MiB in the file, as is `quiet`
    quiet: int = 4 << 20  # the most that a suspect of the mended twin may hold
    owners: Sequence[str] = ()  # each must be named, as it is written here
    piles_up: str = ""  # a class's simple name, or several with | between them
    count: Sequence[int] = ()  # the least and the most; in the file, one number will do
    says: Sequence[str] = ()  # regular expressions, in any case, for the cause and the like
    never: Sequence[str] = ()  # the same, for what would mislead
    no_cause: bool = False  # nothing in the heap shows why it grew
    let_go: bool = False  # clearing fields frees the leak, so that the claim can be checked


@dataclass(frozen=True)
class Case:
    program: Path
    needs: Needs
    answer: Answer

    @property
    def name(self) -> str:
        return self.program.stem


def read_case(file: Path, suffixes: list[str]) -> Case:
    programs = [file.with_suffix(s) for s in suffixes if file.with_suffix(s).exists()]
    if not programs:
        raise ValueError(f"{file} has no program beside it")
    try:
        tables = tomllib.loads(file.read_text())
        answer = tables.get("answer", {})
        answer |= {key: int(answer[key] * 2**20) for key in ("size", "quiet") if key in answer}
        if isinstance(answer.get("count"), int):
            answer["count"] = [answer["count"]] * 2
        return Case(programs[0], Needs(**tables.get("needs", {})), Answer(**answer))
    except (TypeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"{file}: {error}") from error


def read_cases(folder: Path, suffixes: list[str], globs: Sequence[str] = ()) -> list[Case]:
    files = {file.stem: file for file in sorted(folder.rglob("*.toml"))}
    chosen: list[str] = []
    for glob in globs or ["*"]:
        if not (matches := fnmatch.filter(files, glob)):
            raise ValueError(f"no case in {folder} is named {glob}")
        chosen += matches
    return [read_case(files[name], suffixes) for name in dict.fromkeys(chosen)]


class Program:
    """A case's running program, which answers each line of input with a line of output."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process, self.pid = process, process.pid

    def wait_for(self, word: str) -> str:
        """The rest of the next line that starts with `word`."""
        assert self.process.stdout
        before = []
        for line in self.process.stdout:
            if line.startswith(word):
                return line.removeprefix(word)
            before.append(line)
        raise RuntimeError(f"the program ended before {word}:\n{''.join(before[-20:])}")

    def let_go(self, fields: list[str]) -> int:
        """Clears each CLASS#FIELD, and gives the bytes that the runtime then freed."""
        print("let go", *fields, file=self.process.stdin, flush=True)
        return int(self.wait_for("FREED"))


@contextmanager
def running(command: list[str], folder: Path) -> Iterator[Program]:
    """Starts a program and waits until it is ready."""
    pipe, both = subprocess.PIPE, subprocess.STDOUT
    with subprocess.Popen(
        command, cwd=folder, stdin=pipe, stdout=pipe, stderr=both, text=True, errors="replace"
    ) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            program = Program(process)
            program.wait_for("READY")
            yield program
        finally:
            watchdog.cancel()
            process.kill()


class Runtime(Protocol):
    dump_suffix: str

    def lacks(self, case: Case) -> str:
        """What must be installed before the case can run, if anything."""

    def prepare(self, case: Case, scratch: Path) -> None:
        """Builds the program, in a folder that lasts for both of its runs."""

    def start(
        self, case: Case, scratch: Path, dump: Path, healthy: bool
    ) -> AbstractContextManager[Program]:
        """If the program has not written `dump` when it is ready, `holdfast snapshot` does."""
