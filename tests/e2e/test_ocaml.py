"""`record --roots` on the programs of ocaml/, as each installed compiler builds them."""

import os
import platform
import shutil
import signal
from pathlib import Path

import pytest

from holdfast import ask, run
from installed import output_of
from running import PRELOADING, line_of

SOURCES = Path(__file__).parent / "ocaml"

# HOLDFAST_OCAMLS has the prefixes of conda's, which need these to run with the system's tools.
PREFIXES = [prefix for prefix in os.environ.get("HOLDFAST_OCAMLS", "").split(":") if prefix]
TOOLS = {"CONDA_OCAML_CC": "cc", "CONDA_OCAML_AS": "as", "CONDA_OCAML_MKEXE": "cc -Wl,-E"}


class Ocaml:
    def __init__(self, prefix, folder):
        self.folder, self.environment = folder, dict(os.environ)
        if prefix:
            path = f"{prefix}/bin:{os.environ['PATH']}"
            self.environment |= TOOLS | {"PATH": path, "OCAML_PREFIX": prefix}
            self.environment["OCAMLLIB"] = f"{prefix}/lib/ocaml"
        shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
        self.version = self.tool("ocamlopt", "-version").strip()
        self.tool("ocamlopt", "-g", "-ccopt", "-g", "stubs.c", "main.ml", "-o", "main.exe")

    def tool(self, *words):
        return output_of(*words, cwd=self.folder, env=self.environment)

    def record(self, *command, option="--roots", status=0):
        """Returns what it printed, and the recording."""
        path = self.folder / "app.hfr"
        environment = self.environment | PRELOADING
        done = run(
            *["record", option, "-o", path, "--", *command],
            **dict(status=status, cwd=self.folder, env=environment),
        )
        return done, path

    def roots(self, mode, **options):
        return ask("roots", self.record("./main.exe", mode, **options)[1])


@pytest.fixture(
    scope="module", params=[None, *PREFIXES], ids=lambda prefix: Path(prefix or "system").name
)
def ocaml(request, tmp_path_factory):
    if platform.machine() != "x86_64" or not (request.param or shutil.which("ocamlopt")):
        pytest.skip("needs ocamlopt, on x86-64")
    return Ocaml(request.param, tmp_path_factory.mktemp("ocaml"))


def frames_of(roots, function):
    return [
        frame
        for collection in roots["collections"]
        for thread in collection["threads"]
        for frame in thread["frames"]
        if frame["function"] == function
    ]


def test_a_clean_run_has_the_collections_that_the_runtime_counted(ocaml):
    done, path = ocaml.record("./main.exe", "clean", option="--roots=4")
    roots, last = ask("roots", path), int(done.stdout)
    assert done.stdout == ocaml.tool("./main.exe", "clean")
    assert [row["number"] for row in roots["collections"]] == list(range(last, last - 4, -1))
    assert (roots["invalid"], roots["unfixed"]) == ([], [])
    for frame in frames_of(roots, "Main.allocate.loop"):
        (root,) = frame["registers"]
        assert root["value"] != root["new_value"]
        assert frame["line"] == line_of("let rec loop", SOURCES / "main.ml")
        assert 0 < int(frame["pc"], 16) - int(frame["start"], 16) < 256
    callers = frames_of(roots, "Main.allocate")
    assert [frame["return_address"] for frame in frames_of(roots, "Main.allocate.loop")] == [
        frame["pc"] for frame in callers
    ]
    assert len(callers) == 4


@pytest.mark.parametrize(
    "mode, status",
    [("stale", -signal.SIGSEGV), ("natural", -signal.SIGKILL), ("forgotten", 0)],
)
def test_a_stub_without_camlparam_is_found(ocaml, mode, status):
    _, path = ocaml.record("./main.exe", mode, status=status)
    invalid = ask("roots", path)["invalid"][0]
    assert (invalid["function"], invalid["file"]) == ("Main.use", "main.ml")
    assert (invalid["line"], "offset" in invalid) == (
        line_of("  collect ();", SOURCES / "main.ml"),
        True,
    )
    assert [(row["function"], Path(row["file"]).name) for row in invalid["suspects"]] == [
        ("careless", "stubs.c")
    ]
    story = ask("roots", path, "--follow", invalid["value"])["story"]
    assert [row["event"] for row in story if row["event"] != "held"][:2] == ["moved", "stale"]
    text = run("roots", path).stdout
    assert text.startswith("1 invalid root") and "suspect: careless (stubs.c:" in text
    assert "caml_empty_minor_heap" not in text


def test_its_careful_twin_has_its_own_root_fixed(ocaml):
    roots = ocaml.roots("careful")
    (in_stub,), in_caller = (
        frames_of(roots, "careful")[0]["slots"],
        frames_of(roots, "Main.use")[-1],
    )
    assert roots["invalid"] == []
    assert (in_stub["value"], in_stub["new_value"]) in [
        (root["value"], root.get("new_value")) for root in in_caller["slots"]
    ]


def test_a_pointer_into_a_closure_has_its_base(ocaml):
    (root,) = frames_of(ocaml.roots("closures"), "Main.closures")[-1]["slots"]
    value, new_value, base, new_base = (
        int(root[key], 16) for key in ("value", "new_value", "base", "new_base")
    )
    assert value - base == new_value - new_base == 3 * 8  # code, arity, and the infix header
    assert base != new_base


def test_frames_beyond_a_callback_are_scanned(ocaml):
    roots = ocaml.roots("callback")
    assert roots["invalid"] == []
    assert any("new_value" in root for root in frames_of(roots, "Main.use")[-1]["slots"])


def test_a_deep_stack_is_cut_and_counted(ocaml):
    roots = ocaml.roots("deep")
    newest = roots["collections"][0]
    assert len(newest["threads"][0]["frames"]) + newest["dropped"] > 20_000
    assert (roots["invalid"], roots["unfixed"]) == ([], [])


def test_a_compaction_is_listed(ocaml):
    roots = ocaml.roots("compact")
    roots["collections"] = [row for row in roots["collections"] if row["kind"] == "compaction"]
    assert (len(roots["collections"]), roots["invalid"], roots["unfixed"]) == (1, [], [])
    assert bool(frames_of(roots, "Main.compact")) == (ocaml.version >= "5")


def test_each_domain_has_its_ring(ocaml):
    if ocaml.version < "5":
        pytest.skip("needs OCaml 5")
    ocaml.tool("ocamlopt", "-g", "domains.ml", "-o", "domains.exe")
    roots = ask("roots", ocaml.record("./domains.exe", option="--roots=200")[1])
    assert (roots["invalid"], roots["unfixed"]) == ([], [])
    stacks = {
        thread["name"]: [frame["function"] for frame in thread["frames"]]
        for collection in roots["collections"]
        for thread in collection["threads"]
        if any(frame["function"] == "Domains.work.loop" for frame in thread["frames"])
    }
    assert len(stacks) > 1 and "domain 0" not in stacks
    assert all("Domains.handled" in stack for stack in stacks.values())


def test_the_compiler_at_work_has_no_invalid_root(ocaml):
    shutil.copy(
        Path(ocaml.tool("ocamlopt", "-where").strip()) / "scanf.ml", ocaml.folder / "big.ml"
    )
    command = ["ocamlopt.opt", "-c", "big.ml"]
    ocaml.tool(*command)
    plain = (ocaml.folder / "big.cmx").read_bytes()
    roots = ask("roots", ocaml.record("env", "OCAMLRUNPARAM=s=4k", *command)[1])
    assert (roots["invalid"], roots["unfixed"]) == ([], [])
    assert roots["collections"][0]["number"] > 1000
    assert (ocaml.folder / "big.cmx").read_bytes() == plain


def test_what_cannot_be_recorded_runs_unharmed_and_the_user_is_told(ocaml):
    done, _ = ocaml.record("sh", "-c", "echo fine; exit 7", status=7)
    assert done.stdout == "fine\n" and "nothing was recorded" in done.stderr

    (ocaml.folder / "hello.ml").write_text("let () = print_string Sys.ocaml_version")
    done, _ = ocaml.record("ocaml", "hello.ml")
    assert done.stdout == ocaml.version and "bytecode" in done.stderr

    ocaml.tool("ocamlopt", "hello.ml", "-o", "future.exe")
    future, later = ocaml.folder / "future.exe", "9" + ocaml.version[1:]
    future.write_bytes(future.read_bytes().replace(ocaml.version.encode(), later.encode()))
    done, _ = ocaml.record(future)
    assert done.stdout == later and f"its OCaml {later} is not" in done.stderr
