"""The programs of programs/, and what a snapshot of one must show."""

import json
import shutil
from pathlib import Path

from holdfast import ask
from jvm import usual_jdk
from pods import DEBIAN

JAVA = ["-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", "/app", "Shop"]
SUFFIXES = {"jvm": "hprof", "node": "heapsnapshot", "python": "hfr"}


def shop_on_debian(runtime, app):
    """Gives the image and the command."""
    program, *words = {
        "jvm": [usual_jdk().home / "bin/java", *JAVA],
        "node": [shutil.which("node"), "--inspect-port=0", "/app/shop.js"],
        "python": ["/usr/bin/python3", "/app/shop.py"],
    }[runtime]
    program = Path(program).resolve()
    outside = {} if program.is_relative_to("/usr") else {"/opt": program.parents[1]}
    inside = f"/opt/bin/{program.name}" if outside else program
    return DEBIAN | outside | {"/app": app}, [inside, *words]


def check_verdict(answer):
    suspect = (json.loads(answer) if isinstance(answer, bytes) else answer)["suspects"][0]
    assert "ORDERS" in suspect["holder"] and suspect["retained"] > 5000 * 1000


def check_snapshot(path):
    check_verdict(ask("leaks", path))
    rows = ask("classes", path, "--limit", 0)["classes"]
    assert 5000 in [row["count"] for row in rows if row["name"].endswith("Order")]
