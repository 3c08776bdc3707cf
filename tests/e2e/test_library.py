"""The installed libraries, from C and C++, through pkg-config and CMake."""

import json
import re
import shutil

import pytest

import surface
from holdfast import ROOT, ask, run
from installed import BUILD, C_SOURCES, output_of, sanitizer_flags


@pytest.fixture(scope="module")
def asker(installation):
    return installation.compile(C_SOURCES / "asker.c", "-std=c99")


@pytest.fixture(scope="module")
def dump(one_java):
    return one_java.dump("Leaks", "oneOfManyBeans")


def test_the_headers_serve_cpp(installation):
    program = installation.compile(C_SOURCES / "asker.c", "-std=c++11", "-xc++", compiler="c++")
    assert output_of(program) == run("--version").stdout
    assert output_of(program).split()[1:] == installation.pkg_config("--modversion", "holdfast")


@pytest.mark.parametrize(
    "library, headers", [("holdfast", ["heap.h"]), ("holdfast-probe", ["walk.h", "probe.h"])]
)
def test_a_library_exports_what_its_headers_declare_with_a_version(installation, library, headers):
    text = "".join((ROOT / "include/holdfast" / header).read_text() for header in headers)
    declared = re.findall(r"^(?!static)\w[\w *]*?\b(hf_\w+)\(", text, re.M)
    symbols = output_of("nm", "-D", "--defined-only", installation.libraries / f"lib{library}.so")
    exported = set(re.findall(r" [^A] (\S+)$", symbols, re.M))
    public = {symbol for symbol in exported if not symbol.endswith("@@HOLDFAST_PRIVATE")}
    assert {symbol.partition("@@")[0] for symbol in public} == set(declared)
    assert public <= set(surface.symbols())


@pytest.mark.parametrize("library", ["holdfast", "holdfast-probe"])
def test_a_library_cannot_exit_and_the_probe_needs_only_libc(installation, library):
    path = installation.libraries / f"lib{library}.so"
    used = set(re.findall(r" U (\w+)", output_of("nm", "-D", path)))
    if sanitizer_flags() and library == "holdfast":
        used.discard("__assert_fail")  # only these builds keep their assertions
    if library == "holdfast":
        # A module may end the children that it forks, and nothing else.
        calls = output_of("nm", "-Au", BUILD / "libholdfast_core.a")
        ending, forking = (
            set(re.findall(rf"(\S+): +U {name}$", calls, re.M)) for name in ("_exit", "fork")
        )
        assert ending and ending <= forking
        used.discard("_exit")
    assert "free" in used and not used & {"exit", "_exit", "abort", "__assert_fail"}
    needed = re.findall(r"NEEDED.*\[(?:lib)?([a-z]+)", output_of("readelf", "-d", path))
    assert (set(needed) - {"asan", "ubsan", "ld"} == {"c"}) == (library == "holdfast-probe")


def test_a_cmake_project_finds_the_moved_package(installation, tmp_path):
    for name in ("asker.c", "check.h"):
        shutil.copy(C_SOURCES / name, tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nfind_package(holdfast 1.0 REQUIRED)"
        "\nadd_executable(asker asker.c)\ntarget_link_libraries(asker holdfast::holdfast)\n"
    )
    assert output_of(installation.build(tmp_path) / "asker") == run("--version").stdout


def check_answers(asker, dump):
    suspect = ask("leaks", dump)["suspects"][0]["id"]
    shown = ask("show", dump, suspect)
    for command, *more in [
        *[["leaks"], ["summary"], ["classes", "--limit", 3], ["top"], ["waste"]],
        *[["why", suspect], ["show", suspect], ["walk", "--limit", 5], ["diff", dump]],
        ["sql", "SELECT count(*) FROM objects"],
    ]:
        first, _, answer = output_of(asker, dump, suspect, command, *more).partition("\n")
        assert first == f"{suspect} {shown['retained']} {shown['class']}"
        assert json.loads(answer) == ask(command, dump, *more)


def test_it_answers_as_the_commands_do_on_a_jvms_dump(asker, dump):
    check_answers(asker, dump)


def test_it_answers_as_the_commands_do_on_a_v8_snapshot(asker, node_snapshot):
    check_answers(asker, node_snapshot("closure"))


def test_a_failure_has_a_status_and_the_commands_message(asker, dump, tmp_path):
    assert "No such file" in output_of(asker, tmp_path / "none", "Leaks", "top")
    assert "not a heap dump" in output_of(asker, __file__, "Leaks", "top")
    assert "Leaks" in output_of(asker, dump, "Leeks", "top")
    for words in (["tip"], ["top", "--csv"], ["top", "--references", "all"]):
        assert output_of(asker, dump, "Leaks", *words).startswith("bad argument: ")


def test_the_manuals_example_runs(installation, dump, tmp_path):
    source = tmp_path / "example.c"
    source.write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1])
    strings = ask("classes", dump, "java.lang.String")["classes"][0]["count"]
    assert output_of(installation.compile(source), dump) == f"{strings} strings\n"
