"""Installing the build under test, and compiling programs against it as a user would."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from holdfast import PROGRAM

BUILD = Path(PROGRAM).parent
C_SOURCES = Path(__file__).parent / "c"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def output_of(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def sanitizer_flags():
    """A program must have the sanitizers that its libraries were built with."""
    chosen = re.search(r"^HOLDFAST_SANITIZE:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return [f"-fsanitize={chosen[1]}", "-fno-sanitize-recover=all"] if chosen[1] else []


class Installation:
    """It is moved after installing, so that nothing can depend on where it was put."""

    def __init__(self, folder):
        self.folder, self.prefix = folder, folder / "moved"
        output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
        (folder / "first").rename(self.prefix)
        self.libraries = next(self.prefix.rglob("libholdfast.so")).parent

    def pkg_config(self, *arguments):
        environment = os.environ | {"PKG_CONFIG_PATH": str(self.libraries / "pkgconfig")}
        return shlex.split(output_of("pkg-config", *arguments, env=environment))

    def compile(self, source, *flags, package="holdfast", compiler="cc"):
        program = self.folder / f"{Path(source).stem}-{compiler}"
        output_of(
            *[compiler, "-g", *WARNINGS, *sanitizer_flags(), *flags, source, "-o", program],
            *self.pkg_config("--cflags", "--libs", package),
            f"-Wl,-rpath,{self.libraries}",
        )
        return program

    def build(self, project):
        folder = self.folder / f"{project.name}-build"
        flags = " ".join(["-Wall", "-Wextra", "-Werror", *sanitizer_flags()])
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DCMAKE_C_FLAGS={flags}"]
        output_of("cmake", "-S", project, "-B", folder, *options)
        output_of("cmake", "--build", folder)
        return folder
