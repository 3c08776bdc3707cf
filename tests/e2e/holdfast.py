"""Running the program under test."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEEPEST = 200
THOROUGH = bool(os.environ.get("HOLDFAST_THOROUGH"))
DAMAGE_ROUNDS = 300 if THOROUGH else 25
PROGRAM = os.environ.get("HOLDFAST", str(ROOT / "build/holdfast"))


def run(*arguments, status=0, **options):
    """`status` may be a tuple. A sanitizer's report has a status of its own, and so fails."""
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, timeout=300, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stderr
    return done


def ask(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=1, **options):
    """The one line that the program fails with."""
    done = run(*arguments, status=status, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def lines_and_peak(*arguments, lead=()):
    """How many lines it writes, and the most that it has resident. A child's peak starts at its
    parent's size, so a small process stands between."""
    script = """if True:
        import os, subprocess, sys
        child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
        lines = sum(block.count(10) for block in iter(child.stdout.read1, b""))
        _, status, usage = os.wait4(child.pid, 0)
        print(lines, usage.ru_maxrss << 10)
        sys.exit(status != 0)"""
    command = [*lead, sys.executable, "-c", script, PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return tuple(map(int, done.stdout.split()))


def commands():
    return re.findall(r"^  (\w+)  +", run("--help").stdout, re.M)


def options_of(command):
    return re.findall(r"^  (--[\w-]+)", run(command, "--help").stdout, re.M)


def classes(dump, *options):
    return {row["name"]: row for row in ask("classes", dump, "--limit", 0, *options)["classes"]}


def whole_tree(dump, *options):
    """Every node's row of `top` by id, with the id of its `dominator`."""

    def below(*node):
        return ask("top", dump, *node, "--limit", 0, "--depth", DEEPEST, *options)["objects"]

    rows = {}
    pending = [(None, 1, below())]
    while pending:
        dominator, depth, children = pending.pop()
        for row in children:
            rows[row["id"]] = row | {"dominator": dominator}
            deeper = below(row["id"]) if depth % DEEPEST == 0 else row.get("children", [])
            pending.append((row["id"], depth + 1, deeper))
    return rows


def only_instance(dump, class_name):
    """The id of a class's one reachable instance."""
    answer = ask("why", dump, class_name)
    assert answer["count"] == 1
    row = answer["paths"][0]
    while not row["ends_here"]:
        row = row["children"][0]
    return row["id"]
