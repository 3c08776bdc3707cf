import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from jvm import SOURCES, find_jdks, usual_jdk

SANITIZER_STATUS = 99

pytest.register_assert_rewrite(
    "frozen", "holdfast", "installed", "pythons", "running", "serving", "tracing"
)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Each test has a cache of its own."""
    monkeypatch.setenv("HOLDFAST_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HOLDFAST_CACHE_LIMIT", raising=False)
    for sanitizer in ("ASAN", "UBSAN", "TSAN"):
        monkeypatch.setenv(f"{sanitizer}_OPTIONS", f"exitcode={SANITIZER_STATUS}")
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("HOLDFAST_CORPUS"):
        pytest.skip("HOLDFAST_CORPUS does not name the folder of public dumps")
    return Path(os.environ["HOLDFAST_CORPUS"])


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    from installed import Installation

    return Installation(tmp_path_factory.mktemp("installed"))


class Java:
    """A JDK with the test programs compiled, which makes each dump once."""

    def __init__(self, jdk, folder):
        self.jdk, self.version, self.folder = jdk, jdk.version, folder
        self.dumps = {}
        jdk.compile(folder, *SOURCES.rglob("*.java"))

    def dump(self, *program, flags=""):
        if (program, flags) not in self.dumps:
            path = self.folder / f"{len(self.dumps)}.hprof"
            fills_the_heap = "outOfMemory" in program[-1]
            self.jdk.run(
                "-Xmx32m" if fills_the_heap else "-Xmx96m",
                "-XX:+HeapDumpOnOutOfMemoryError",
                f"-XX:HeapDumpPath={path}",
                *flags.split(),
                "-cp",
                self.folder,
                *program,
                path,
                check=not fills_the_heap,
            )
            self.dumps[program, flags] = path
        return self.dumps[program, flags]

    def require(self, version):
        if self.version < version:
            pytest.skip(f"needs JDK {version}")


JDKS = find_jdks()


@pytest.fixture(scope="session")
def java_programs(tmp_path_factory):
    """pytest keeps only one parameter's value of a fixture, and would compile at every turn."""
    return functools.cache(lambda jdk: Java(jdk, tmp_path_factory.mktemp("java")))


@pytest.fixture(scope="session", params=JDKS, ids=str)
def java(request, java_programs):
    """Each installed JDK in turn."""
    return java_programs(request.param)


@pytest.fixture(scope="session")
def one_java(java_programs):
    """The JDK nearest to 17, for tests that are not about the JVM."""
    return java_programs(usual_jdk())


@pytest.fixture(scope="session")
def node_snapshot(tmp_path_factory):
    """Gives the snapshot of a leak in js/leaks.js, making each once."""
    if not shutil.which("node"):
        pytest.skip("Node is not installed")
    folder = tmp_path_factory.mktemp("node")

    def make(leak):
        path = folder / f"{leak}.heapsnapshot"
        if not path.exists():
            subprocess.run(["node", SOURCES.parent / "js/leaks.js", leak, path], check=True)
        return path

    return make


@pytest.fixture(scope="session")
def live_programs(tmp_path_factory):
    from running import Program

    return functools.cache(lambda jdk: Program(jdk, tmp_path_factory.mktemp("live")))


@pytest.fixture(scope="session", params=JDKS, ids=str)
def live(request, live_programs):
    """live/Live.java on each installed JDK in turn."""
    return live_programs(request.param)


@pytest.fixture(scope="session")
def one_live(live_programs):
    return live_programs(usual_jdk())


@pytest.fixture(scope="session")
def frozen_classes(tmp_path_factory):
    from running import SOURCES

    folder = tmp_path_factory.mktemp("frozen")
    usual_jdk().compile(folder, "-g", "--release", "11", SOURCES / "Frozen.java")
    return folder


@pytest.fixture
def start():
    """Starts JVMs, each of which must be well at the test's end."""
    from running import Running

    started = []

    def start(*arguments, **options):
        started.append(Running(*arguments, **options))
        return started[-1]

    yield start
    try:
        for jvm in started:
            if jvm.process.returncode is None:
                jvm.end()
    finally:
        for jvm in started:
            jvm.process.kill()


@pytest.fixture(scope="session")
def traced_programs(tmp_path_factory):
    from tracing import Traced

    return functools.cache(lambda jdk: Traced(jdk, tmp_path_factory.mktemp("traced")))


@pytest.fixture(scope="session", params=JDKS, ids=str)
def traced(request, traced_programs):
    """The programs of traced/ on each installed JDK in turn."""
    return traced_programs(request.param)


@pytest.fixture(scope="session")
def one_traced(traced_programs):
    return traced_programs(usual_jdk())


def pytest_generate_tests(metafunc):
    if "python" in metafunc.fixturenames:
        from pythons import find_pythons

        metafunc.parametrize("python", find_pythons(), ids=str, indirect=True, scope="session")


@pytest.fixture(scope="session")
def python_programs(tmp_path_factory):
    return functools.cache(lambda python: python.prepared(tmp_path_factory.mktemp("python")))


@pytest.fixture(scope="session")
def python(request, python_programs):
    """Each installed Python that has a binding, in turn."""
    return python_programs(request.param)


@pytest.fixture(scope="session")
def one_python(python_programs):
    """Debian's, if that is here."""
    from pythons import find_pythons

    if not find_pythons():
        pytest.skip("the Python binding was not built")
    return python_programs(find_pythons()[0])
