"""The carried bindings: what they need of a C library, and that the right ones are picked."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from holdfast import PROGRAM, ROOT, ask, refusal, run
from installed import output_of
from jvm import find_jdks, usual_jdk
from pods import ARCH, DEBIAN, EMPTY_DIR, HOLDFAST, MUSL, OLD_GLIBC, Tmpfs
from pods import finish, in_container, old_glibc, tools
from running import wait_until
from shops import JAVA, check_snapshot

SOURCES = Path(__file__).parent / "c"
MINORS = [11, 12, 13, 14]
ARCHES = sorted({ARCH, "aarch64"})
OF_RUNTIMES = re.compile(r"_?Py|napi_")


def built(arch, library):
    folder = ROOT / "build" / ("portable" if arch == ARCH else f"portable-{arch}") / library
    found = [*folder.glob("*.so"), *folder.glob("python/packages/holdfast/*.so")]
    assert len(found) == len(MINORS) + 4 + (arch == "x86_64")  # which alone has OCaml's
    return found


def compile_for(arch, library, *words):
    """Gives the command that runs a program with that C library."""
    compiler = f"{arch}-linux-gnu-gcc"
    if library == "glibc":
        folder = old_glibc(arch) / "usr/lib64"
        headers, flags = folder.parent / "include", ["--sysroot", old_glibc(arch)]
        (loader,) = old_glibc(arch).glob("lib64/ld-2.17.so")
        running = [loader, "--inhibit-cache", "--library-path", loader.parent]
    else:
        root = Path("/") if arch == ARCH else ROOT / "build/aarch64/root"
        folder, headers = (root / f"usr/{name}/{arch}-linux-musl" for name in ("lib", "include"))
        flags = [f"-Wl,--dynamic-linker=/lib/ld-musl-{arch}.so.1"]
        running = [folder / "libc.so"]
    own_headers = output_of(compiler, "-print-file-name=include").strip()
    flags += ["-nostdinc", "-isystem", own_headers, "-isystem", headers]
    flags += ["-B", folder, "-L", folder, "-static-libgcc"]
    output_of(compiler, *flags, *words, "-ldl")
    return [f"qemu-{arch}"] * (arch != ARCH) + running


@pytest.mark.parametrize("arch", ARCHES)
def test_they_need_no_symbol_from_after_glibc_2_17(arch):
    said = output_of("readelf", "--version-info", "--dynamic", *built(arch, "glibc"))
    versions = set(re.findall(r"Name: (\S+) +Flags", said))
    assert versions and all(version.startswith("GLIBC_2.") for version in versions)
    assert max(int(version.split(".")[1]) for version in versions) <= 17
    needed = set(re.findall(r"Shared library: \[(?:lib)?([a-z]+)", said))
    assert needed <= {"c", "dl", "pthread", "ld"}


@pytest.mark.parametrize("library", ["glibc", "musl"])
@pytest.mark.parametrize("arch", ARCHES)
def test_each_loads_with_every_symbol_bound(arch, library, tmp_path):
    """What Python or Node would export comes from a library that has only the names."""
    bindings = built(arch, library)
    wanted = re.findall(r" U (\w+)", output_of("nm", "--dynamic", *bindings))
    names = sorted(set(filter(OF_RUNTIMES.match, wanted)))
    (tmp_path / "names.c").write_text("".join(f"long {name};\n" for name in names))
    compile_for(arch, library, "-shared", tmp_path / "names.c", "-o", tmp_path / "names.so")
    running = compile_for(arch, library, SOURCES / "loader.c", "-o", tmp_path / "loader")
    for binding in bindings:
        loaded = output_of(*running, tmp_path / "loader", tmp_path / "names.so", binding)
        assert str(binding) in loaded


@pytest.mark.skipif(ARCH != "x86_64", reason="this machine cannot attach to a Python")
@pytest.mark.parametrize("minor", MINORS)
def test_a_python_on_glibc_2_17(start_pod, app, tmp_path, minor):
    image = OLD_GLIBC | {"/opt": tools() / f"python3.{minor}", "/app": app}
    pod = start_pod(image, f"/opt/bin/python3.{minor}", "/app/shop.py")
    assert "/libc-2.17.so" in Path(f"/proc/{pod.pid}/maps").read_text()
    run("snapshot", pod.pid, "-o", tmp_path / "heap.hfr")
    check_snapshot(tmp_path / "heap.hfr")


def test_recording_a_python_on_glibc_2_17(start_pod, app):
    image = OLD_GLIBC | HOLDFAST | {"/opt": tools() / "python3.13", "/app": app, "/tmp": Tmpfs("")}
    record = ["/holdfast", "record", "--allocs", "--interval=16K", "-o", "/tmp/app.hfr", "--"]
    pod = start_pod(image, *record, "/opt/bin/python3.13", "/app/shop.py", "/tmp/heap.hfr")
    check_snapshot(pod.root / "tmp/heap.hfr")
    assert any("holdfast-malloc" in maps.read_text() for maps in pod.root.glob("proc/*/maps"))
    with open(pod.root / "tmp/app.hfr", "rb") as recording:
        pod.end()
        site = ask("allocs", "-", stdin=recording)["sites"][0]
    assert "shop.py" in str(site)


def test_a_jvm_on_glibc_2_17(start_pod, app, tmp_path):
    more = os.environ.get("HOLDFAST_MORE_JDKS", "")
    from_conda = [jdk for jdk in find_jdks(more) if (jdk.home / "conda-meta").exists()]
    if not from_conda:
        pytest.skip("HOLDFAST_JDKS names no JDK from conda-forge, which would run on glibc 2.17")
    jdk = min(from_conda, key=lambda jdk: jdk.version)
    image = OLD_GLIBC | {"/opt": jdk.home, "/app": app, "/tmp": Tmpfs("")}
    pod = start_pod(image, "/opt/bin/java", *JAVA)
    assert "/libc-2.17.so" in Path(f"/proc/{pod.pid}/maps").read_text()
    for name in ("first.hprof", "second.hprof"):
        assert ask("snapshot", pod.pid, "-o", tmp_path / name)["method"] == "fork"
        check_snapshot(tmp_path / name)
    assert not pod.leftovers()


def test_a_process_on_musl_gets_musls_agent_and_only_once(start_pod, tmp_path):
    headers = (usual_jdk().home / "bin/javac").resolve().parents[1] / "include"
    flags = ["-I", headers, "-I", headers / "linux"]
    compile_for(ARCH, "musl", *flags, SOURCES / "mock_jvm.c", "-o", tmp_path / "mock")
    pod = start_pod(MUSL | {"/libjvm.so": tmp_path / "mock", "/tmp": Tmpfs("")}, "/libjvm.so")
    replies = {refusal("record", "--refs", "-o", tmp_path / "a.hfr", "-p", pod.pid) for _ in "12"}
    assert len(replies) == 1 and "It said: agent at 0x" in replies.pop()
    (kept,) = [fd for fd in Path(f"/proc/{pod.pid}/fd").iterdir() if "jvm.so" in os.readlink(fd)]
    assert kept.read_bytes() == (ROOT / "build/portable/musl/libholdfast-jvm.so").read_bytes()
    assert not pod.leftovers()


def test_a_program_on_musl_is_given_musls_libraries(containers, tmp_path):
    """musl's loader ends a program whose preloaded libraries it cannot bind."""
    compile_for(ARCH, "musl", SOURCES / "loader.c", "-o", tmp_path / "loader")
    image = MUSL | HOLDFAST | {"/bin/loader": tmp_path / "loader", "/tmp": Tmpfs("")}
    record = ["/holdfast", "record", "--allocs", "--roots", "-o", "/tmp/app.hfr", "--"]
    done = finish(*in_container(image), *record, "loader", "libc.so")
    assert done.stdout == b"libc.so\n" and "Error" not in done.stderr


SHOW_FOLDER = 'cd "${PYTHONPATH%/python/boot}"; pwd; stat -c "%a %u" . *.so python/boot'


def unpacked_in(image, status=0, program="/holdfast", **variables):
    record = [program, "record", "--refs", "-o", "/out/app.hfr", "--", "sh", "-c", SHOW_FOLDER]
    lead = in_container(DEBIAN | HOLDFAST | {"/out": EMPTY_DIR} | image, **variables)
    done = finish(*lead, *record, status=status)
    return done.stdout.decode().splitlines() or done.stderr


def test_only_the_user_can_change_what_is_unpacked(containers):
    folder, *modes = unpacked_in({"/tmp": Tmpfs("")})
    assert folder.startswith("/tmp/.holdfast-")
    assert set(modes) == {"711 4321", "555 4321", "755 4321"}


def test_nothing_is_unpacked_where_it_could_not_run_or_could_be_replaced(containers):
    image = {"/var/tmp": Tmpfs("noexec"), "/tmp": EMPTY_DIR}
    assert "set TMPDIR to a folder" in unpacked_in(image, status=1)
    image["/safe"] = Tmpfs("uid=4321,mode=0700")
    assert unpacked_in(image, TMPDIR="/safe")[0].startswith("/safe/.holdfast-")


def test_beside_the_program_is_as_safe_as_the_program(containers):
    image = {"/tmp": EMPTY_DIR, "/tmp/holdfast": Path(PROGRAM)}
    assert unpacked_in(image, program="/tmp/holdfast")[0].startswith("/tmp/.holdfast-")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir(0o700)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def recording(scratch, script):
    output = scratch.parent / "app.hfr"
    words = [PROGRAM, "record", "--refs", "-o", output, "--", "sh", "-c", script]
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize("is_killed", [False, True])
def test_nothing_is_left_behind(scratch, is_killed):
    with recording(scratch, "echo ok; read line") as holdfast:
        assert holdfast.stdout.readline() == "ok\n" and list(scratch.glob("*/*.so"))
        if is_killed:
            holdfast.send_signal(signal.SIGKILL)
    if is_killed:
        wait_until(lambda: not os.listdir(scratch))
    assert not os.listdir(scratch)


def test_a_daemon_that_outlives_the_recording_can_still_start_a_node(scratch):
    with recording(scratch, "exec 3<&0; (read line <&3; node -p 6*7) &") as holdfast:
        assert holdfast.wait() == 0
        assert holdfast.communicate("go\n")[0] == "42\n"
    wait_until(lambda: not os.listdir(scratch))
