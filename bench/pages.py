"""How soon the report is written and drawn, and how fast the explorer answers."""

import argparse
import http.client
import json
import random
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from measure import compare, run_once

ROOT = Path(__file__).resolve().parents[1]
HOLDFAST = str(ROOT / "build/holdfast")
PAGE_ROWS = 100
ROUNDS = 40
LEVEL: dict[str, str | int] = {"depth": 1}
CLASSES_LIKE = (
    "SELECT name, sum(count), sum(shallow), sum(retained) FROM classes "
    "WHERE name LIKE '%{}%' GROUP BY name ORDER BY 4 DESC"
)


def bench_report(dump: Path, repeats: int) -> None:
    page = dump.with_name("report.html")
    report = [HOLDFAST, "report", str(dump), "-o", str(page), "--no-cache", "--timings"]

    def without_waste() -> float:
        run = run_once(report)
        phases = run.stderr[: run.stderr.index("writing the page")].split("reading stacks")[1]
        return run.seconds - sum(map(float, re.findall(r"([\d.]+) s ", phases)[:-1]))

    trials = {"leaks": lambda: run_once([HOLDFAST, "leaks", str(dump), "--no-cache"]).seconds}
    trials["report, less its waste"] = without_waste
    trials["report"] = lambda: run_once(report).seconds
    compare("seconds, with --no-cache", trials, repeats)
    views = ["", "memory", "classes"]
    addresses = [f"{page.as_uri()}#/{view}" for view in views]
    drawn = run_once(["node", str(ROOT / "bench/first_paint.mjs"), *addresses]).stdout.split()
    times = ", ".join(f"{view or 'verdict'} {float(s):.2f}" for view, s in zip(views, drawn))
    print(f"  the report has {page.stat().st_size:,} bytes; seconds to draw it: {times}")


class Visitor:
    """Asks what the explorer's pages ask, at random depths of its longest lists."""

    def __init__(self, url: str) -> None:
        self.url = urlsplit(url)
        self.connection = http.client.HTTPConnection(self.url.netloc)
        self.times: dict[str, list[float]] = defaultdict(list)
        self.random = random.Random(1)

    def ask(self, kind: str, view: str, parameters: dict[str, str | int]) -> Any:
        start = time.perf_counter()
        self.connection.request("GET", f"{self.url.path}api/{view}?{urlencode(parameters)}")
        response = self.connection.getresponse()
        body = response.read()
        self.times[kind].append(time.perf_counter() - start)
        if response.status != 200:
            raise SystemExit(f"{view} {parameters}: {body!r}")
        return json.loads(body)

    def page(self, length: int) -> dict[str, str | int]:
        pages = max(length // PAGE_ROWS, 1)
        return {"from": self.random.randrange(pages) * PAGE_ROWS, "limit": PAGE_ROWS}

    def any_page(self, kind: str, view: str, key: str, parameters: dict[str, str | int]) -> Any:
        """Reads the first page of a list, as a reader must, and then one at a random depth."""
        first = self.ask(kind, view, parameters | self.page(0))
        omitted = first.get("omitted") or first.get(f"omitted_{key}") or {"rows": 0}
        return self.ask(kind, view, parameters | self.page(omitted["rows"])).get(key)

    def open_object(self, kind: str, one: str) -> None:
        self.ask(kind, "show", {"arg": one, "limit": 10})
        for name in ("entries", "fields", "referrers"):
            self.any_page(f"a page of {name}", "show", name, {"arg": one, "list": name})
        self.ask("why it is alive", "why", {"arg": one, "limit": 5})

    def visit(self, suspects: list[Any], classes: list[Any]) -> None:
        parent = self.random.choice(suspects)["id"]
        self.open_object("a suspect", parent)
        for _ in range(3):
            below = self.any_page("a page of children", "top", "objects", {"arg": parent} | LEVEL)
            parent = below[0]["id"] if below else parent
        name = self.random.choice(classes)["name"]
        objects = self.any_page("a page of instances", "top", "objects", {"class": name} | LEVEL)
        self.open_object("an object", self.random.choice(objects)["id"])
        self.ask("a search of classes", "sql", {"arg": CLASSES_LIKE.format(name[-3:])})

    def ask_of_whole_heap(self, suspects: list[Any], classes: list[Any]) -> None:
        self.ask("a search of text", "find", {"arg": "name", "ignore-case": "true", "limit": 25})
        self.ask("what a tick frees", "frees", {"arg": self.random.choice(suspects)["id"]})
        name = self.random.choice(classes)["name"]
        self.ask("a class's holders", "why", {"arg": name, "limit": 4})
        self.ask("loaders", "loaders", {"limit": 50})


def bench_explorer(dump: Path) -> None:
    with subprocess.Popen([HOLDFAST, "serve", dump, "--json"], stdout=subprocess.PIPE) as server:
        try:
            visitor = Visitor(json.loads(next(server.stdout or iter(())))["url"])
            suspects = visitor.ask("", "leaks", {})["suspects"]
            classes = visitor.ask("", "classes", {"limit": 8})["classes"]
            visitor.times.clear()
            for turn in range(ROUNDS):
                visitor.visit(suspects, classes)
                if turn % 4 == 0:
                    visitor.ask_of_whole_heap(suspects, classes)
        finally:
            server.terminate()
    visitor.times["all"] = sum(visitor.times.values(), [])
    print(f"  {'milliseconds an explorer request':<40}{'median':>9}{'95th':>9}{'worst':>9}")
    for kind, times in visitor.times.items():
        ranks = (len(times) // 2, len(times) * 95 // 100, -1)
        print(f"    {kind:<38}" + "".join(f"{sorted(times)[i] * 1000:9.1f}" for i in ranks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, help="a JVM's, with a suspect")
    parser.add_argument("--explorer", action="store_true", help="leave out the report")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if not options.explorer:
        bench_report(options.dump.resolve(), options.repeats)
    bench_explorer(options.dump)
