"""Each Node that is installed, the programs of js/ that run on it, and the addon that they load."""

import functools
import os
import shutil
from pathlib import Path

import pytest

from installed import WARNINGS, output_of

SOURCES = Path(__file__).parent / "js"
NODES = list(filter(shutil.which, ["node", *os.environ.get("HOLDFAST_NODES", "").split(":")]))


@functools.cache
def version_of(node):
    return output_of(node, "--version").strip().lstrip("v")


each_node = pytest.mark.parametrize("node", NODES, ids=version_of)
one_node = pytest.mark.parametrize("node", NODES[:1], ids=version_of)


@functools.cache
def build_addon(folder):
    """Node-API is the same in every release, so any one's headers will do."""
    folders = [Path(shutil.which(node)).resolve().parents[1] / "include/node" for node in NODES]
    folders = [headers for headers in folders if (headers / "node_api.h").exists()]
    if not folders:
        pytest.skip("no Node has its headers installed")
    path = folder / "addon.node"
    flags = ["-g", "-O1", "-shared", "-fPIC", "-isystem", folders[0]]
    output_of("cc", *WARNINGS, *flags, SOURCES / "addon.c", "-o", path)
    return path
