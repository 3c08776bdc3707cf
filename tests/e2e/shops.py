"""The servers of shop/, started with nothing of Holdfast's. What a request does is in its path:

    leak    keeps one small object for ever, in `visits`
    cache   adds to `recent`, which drops its oldest entry once it has 1,400
    memo    sets a random one of 1,400 keys in `memo`, which so fills ever more slowly
    numbers adds to `trail` for ever, which grows only when it is full
    runtime leaks into the standard library, with no object of the application's
    names   sets a new attribute of `names`, in Python
    weak    adds to a weak map, with a key that dies at once
"""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from jvm import usual_jdk
from running import sanitizer_environment, wait_until

SOURCES = Path(__file__).parent / "shop"
JARS = [f"jetty9-{part}" for part in ("server", "util", "http", "io")] + ["servlet-api"]
CLASSPATH = ":".join(f"/usr/share/java/{jar}.jar" for jar in JARS)
NODE_PATH = "/usr/share/nodejs"


def require(path):
    if not Path(path).exists():
        pytest.skip(f"needs {path}, from the package group verdicts")


def jetty(folder, workers):
    require(CLASSPATH.split(":")[0])
    jdk = usual_jdk()
    if not (folder / "Shop.class").exists():
        jdk.compile(folder, "-g", SOURCES / "Shop.java", classpath=CLASSPATH)
    return [jdk.home / "bin/java", "-Xmx256m", "-cp", f"{folder}:{CLASSPATH}", "Shop"]


def express(folder, workers):
    require(f"{NODE_PATH}/express")
    return [os.environ.get("HOLDFAST_NODE", "node"), SOURCES / "shop.js", workers]


def flask(folder, workers):
    require("/usr/bin/gunicorn")
    if not workers:
        return ["/usr/bin/python3", "-B", SOURCES / "shop.py"]
    options = [f"--workers={workers}", "--bind=127.0.0.1:0", f"--chdir={SOURCES}", "--preload"]
    return ["/usr/bin/python3", "-B", "/usr/bin/gunicorn", *options, "shop:app"]


COMMANDS = {"jvm": jetty, "node": express, "python": flask}


class Shop:
    def __init__(self, runtime, folder, workers=0):
        # Node's agent is never built with a sanitizer.
        lead = sanitizer_environment() if runtime != "node" else []
        command = [*lead, *COMMANDS[runtime](folder, workers)]
        log = folder / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                list(map(str, command)),
                **dict(stdin=subprocess.DEVNULL, stdout=output, stderr=output),
                **dict(env=os.environ | {"NODE_PATH": NODE_PATH}, start_new_session=True),
            )
        self.pid = self.process.pid

        def address():
            assert self.process.poll() is None, log.read_text()
            return re.search(r"Listening at: http://127.0.0.1:(\d+)\s", log.read_text())

        wait_until(lambda: address() and len(self.workers()) == workers)
        self.port = address()[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()

    def workers(self):
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text()
        return sorted(map(int, children.split()))

    def load(self, path, count=200):
        """A shell command."""
        return f"{sys.executable} -S {SOURCES}/load.py {self.port} {path} {count}"
