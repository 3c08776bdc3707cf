"""Tests of the portable build, which HOLDFAST names. `make test-portable` runs them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from jvm import usual_jdk
from pods import Pod

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDFAST_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def containers():
    if os.geteuid():
        pytest.skip("needs root")
    if subprocess.run(["unshare", "-mpf", "--mount-proc", "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no namespaces")


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """A folder with a leaking shop in each language, which any user can read."""
    folder = tmp_path_factory.mktemp("app")
    shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)
    usual_jdk().compile(folder, "-g", "--release", "11", folder / "Shop.java")
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    return folder


@pytest.fixture
def start_pod(containers):
    """Each must be well at the test's end."""
    pods = []

    def start_pod(*arguments, **options):
        pods.append(Pod(*arguments, **options))
        return pods[-1]

    yield start_pod
    try:
        for pod in pods:
            if pod.process.returncode is None:
                pod.end()
    finally:
        for pod in pods:
            pod.process.kill()
