"""Running the program under test."""

import json
import os
import re
import subprocess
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
