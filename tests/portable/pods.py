"""Containers made of namespaces, and what kubectl does with them.

An image says what is at each path: a file or folder of ours, a tmpfs or a link. The root has
nothing else, and is read-only.
"""

import os
import platform
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from holdfast import PROGRAM

USER = 4321  # in no /etc/passwd
ENVIRONMENT = ["env", "-i", "PATH=/usr/bin:/bin"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "holdfast-ci"
ARCH = platform.machine()
STAGE = "/dev/shm"  # where a root is put together, which hides nothing that an image needs

# What containerd gives root, and what `kubectl debug --profile=general` adds.
CAPABILITIES = """chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service
    net_raw sys_chroot mknod audit_write setfcap sys_ptrace"""


class Tmpfs(NamedTuple):
    options: str


class Link(NamedTuple):
    target: str


EMPTY_DIR = Tmpfs("mode=0777")
PROC = object()
SYSTEM = {"/proc": PROC, "/dev/shm": Tmpfs("noexec,size=64m")}
SYSTEM |= {name: Path(name) for name in ("/dev/null", "/dev/random", "/dev/urandom")}
HOLDFAST = {"/holdfast": Path(PROGRAM)}
DEBIAN = SYSTEM | {"/usr": Path("/usr"), "/etc": Path("/etc")}
DEBIAN |= {f"/{name}": Link(f"usr/{name}") for name in ("bin", "lib", "lib64")}
MUSL = SYSTEM | {f"/lib/ld-musl-{ARCH}.so.1": Path(f"/lib/ld-musl-{ARCH}.so.1").resolve()}


def tools(arch=ARCH):
    """What scripts/build-portable has installed."""
    return CACHE / f"portable-{arch}"


def old_glibc(arch=ARCH):
    return tools(arch) / f"glibc/{arch}-conda-linux-gnu/sysroot"


OLD_GLIBC = SYSTEM | {"/lib64": old_glibc() / "lib64", "/lib": Link("lib64")}


def mounting(path, what):
    here = "." + path
    if isinstance(what, Link):
        return [["ln", "-s", what.target, here]]
    if isinstance(what, Tmpfs):
        return [["mount", "--mkdir", "-t", "tmpfs", "-o", what.options, "none", here]]
    if what is PROC:
        return [["mount", "--mkdir", "-t", "proc", "none", here]]
    making = ["mkdir", "-p", here] if what.is_dir() else ["install", "-D", "/dev/null", here]
    return [making, ["mount", "--bind", "-o", "ro", what, here]]


def entering(image, user):
    """Runs a command in the image. It must be given a mount namespace of its own."""
    steps = [["mount", "-t", "tmpfs", "-o", "mode=0755", "none", STAGE], ["cd", STAGE]]
    steps += [step for path, what in image.items() for step in mounting(path, what)]
    steps += [["mount", "-o", "remount,ro", "."], ["mount", "--no-mtab", "--move", ".", "/"]]
    bound = "--bounding-set=-all,+" + ",+".join(CAPABILITIES.split())
    last = ["exec", "setpriv", bound, "unshare", "--root=.", f"-S{user}", f"-G{user}", "--"]
    script = "; ".join(shlex.join(map(str, step)) for step in [*steps, last])
    return ["sh", "-c", f'set -e; umask 022; {script} "$@"', "sh"]


def in_container(image, user=USER, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    return [*ENVIRONMENT, *settings, *unshare, *entering(image, user)]


def finish(*words, status=0, **options):
    """Gives what it wrote: the output as bytes, and the errors as text."""
    done = subprocess.run(list(map(str, words)), capture_output=True, timeout=120, **options)
    done.stderr = done.stderr.decode()
    assert done.returncode == status, done.stderr
    return done


class Pod:
    """A container whose program says ok, and runs until its input ends."""

    def __init__(self, image, *command):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.process = subprocess.Popen([*in_container(image), *command], text=True, **pipes)
        assert self.process.stdout.readline() == "ok\n", self.process.communicate()
        parent = self.process.pid
        self.pid = int(Path(f"/proc/{parent}/task/{parent}/children").read_text())
        self.root = Path(f"/proc/{self.pid}/root")

    def end(self):
        said = self.process.communicate(timeout=60)
        assert self.process.returncode == 0, said

    def exec(self, *words, **options):
        enter = ["nsenter", f"-t{self.pid}", "-m", "-p", "-r", "-w", f"-S{USER}", f"-G{USER}"]
        return finish(*ENVIRONMENT, "HOME=/", *enter, *words, **options)

    def cp(self, path, folder):
        archive = finish("tar", "-c", "-C", path.parent, path.name).stdout
        self.exec("tar", "-xm", "-C", folder, input=archive)

    def debug(self, image, user, *words, **options):
        """An ephemeral container shares the processes of its target, but not the files."""
        enter = ["nsenter", f"-t{self.pid}", "-p", "unshare", "-m", *entering(image, user)]
        return finish(*ENVIRONMENT, "HOME=/", *enter, *words, **options)

    def leftovers(self):
        folders = [self.root / "tmp", self.root / "dev/shm"]
        return [path for folder in folders for path in folder.glob(".[ah]*")]
