"""Builds the Python binding's extension, with the probe inside it."""

import re
from pathlib import Path

from setuptools import Extension, setup

FOLDERS = ["runtimes/python", "runtimes/common", "src/probe", "src/walk"]
(VERSION,) = re.findall(r"project\(holdfast VERSION (\S+)", Path("CMakeLists.txt").read_text())


def files(pattern: str) -> list[str]:
    return sorted(str(path) for folder in FOLDERS for path in Path(folder).rglob(pattern))


BINDING = Extension(
    "holdfast._binding",
    files("*.c"),
    depends=files("*.h"),
    include_dirs=["include", "runtimes", "src"],
    define_macros=[("_GNU_SOURCE", "1"), ("HOLDFAST_VERSION", f'"{VERSION}"'), ("NDEBUG", "1")],
    extra_compile_args=["-std=gnu17", "-fno-semantic-interposition"],
    extra_link_args=["-Wl,--version-script=runtimes/python/exports.map"],
)

setup(version=VERSION, ext_modules=[BINDING], options={"build": {"build_base": "build/pip"}})
