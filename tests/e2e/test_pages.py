"""The report and the explorer, in Chromium."""

import json
import re
from pathlib import Path

import pytest

from holdfast import ask, classes, refusal, run
from installed import output_of
from serving import Served, drive
from snapshot_writer import Snapshot

HERE = Path(__file__).parent
STORED = HERE / "stored"


@pytest.fixture(scope="module", params=["jvm", "v8", "python"])
def tickets(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tickets")
    if request.param == "jvm":
        return request.getfixturevalue("one_java").dump("Tickets", "8000")
    if request.param == "v8":
        output_of("node", HERE / "js/tickets.js", folder / "heap")
    else:
        python = request.getfixturevalue("one_python")
        python.record(folder / "run.hfr", "", "tickets.py", folder / "heap")
    return folder / "heap"


def report(folder, *arguments):
    run("report", *arguments, "-o", folder / "report.html")
    return folder / "report.html"


def sections_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])["sections"]


def verdict_of(heap):
    suspect = ask("leaks", heap)["suspects"][0]
    return suspect, {"holder": re.search("TICKETS|(?i:queues)", suspect["holder"])[0]} | {
        "path": [step["id"] for step in suspect["path"]]
    }


def test_from_a_reports_verdict_to_its_map_and_classes(tickets, tmp_path):
    suspect, facts = verdict_of(tickets)
    threads = ask("threads", tickets)["threads"] if ask("summary", tickets)["threads"] else []
    name, row = max(
        ((name, row) for name, row in classes(tickets).items() if "Ticket" in name),
        key=lambda pair: pair[1]["count"],
    )
    facts |= {"share": suspect["share"], "class": name, "count": f"{row['count']:,}"}
    drive(
        "report",
        report(tmp_path, tickets).as_uri(),
        thread=threads and threads[0]["name"] or None,
        **facts,
    )


def test_from_the_explorers_verdict_to_a_fields_value(tickets):
    with Served(tickets) as served:
        suspect, facts = verdict_of(tickets)
        drive("explorer", served.url, isMap=suspect["class"] == "dict", **facts)


def test_a_report_has_strings_only_when_asked(tickets, tmp_path):
    page = report(tmp_path, tickets)
    assert page.read_text().count("SECRET") == 0 and page.stat().st_mode & 0o777 == 0o600
    page = report(tmp_path, tickets, "--strings")
    assert page.read_text().count("SECRET") and page.read_text().count("</script>") == 2
    assert sections_of(page)["leaks"] == ask("leaks", tickets, "--limit", 20)


@pytest.mark.parametrize("scenario", ["lists", "sql"])
def test_the_explorers_lists_and_queries(one_java, scenario):
    with Served(one_java.dump("Tickets", "8000")) as served:
        drive(scenario, served.url)


def test_several_dumps_and_a_recording(one_java, tmp_path):
    dumps = [one_java.dump("Tickets", count) for count in ("1000", "8000")]
    page = report(tmp_path, *dumps, STORED / "version-1-jvm.hfr.gz")
    assert sections_of(page)["diff"]["suspects"] == ask("diff", *dumps, "--limit", 24)["suspects"]
    assert page.read_text().count("leak:5") == 0
    drive(
        "sections",
        page.as_uri(),
        Verdict={".findings": "5 outstanding references and 1 error", ".card": "Tickets.TICKETS"},
        Growth={".card h2": "static Tickets.TICKETS grew by", ".card .plot": dumps[0].name},
        References={".card.alert": "1 double-delete", ".gallery": "Live$Job"},
        Allocations={".chart": "Live.remember 2.5 MiB"},
    )


@pytest.mark.parametrize(
    "name, expected",
    [
        ("trace", {"Calls": {".chart": "Service$Work.doze", "tbody": "Service$Work.leaf"}}),
        (
            "roots",
            {"Collections": {".card.alert": "Main.use (main.ml:16)", ".frames": "register rbx"}},
        ),
    ],
)
def test_a_recording_with_no_heap(name, expected, tmp_path):
    path = STORED / f"version-1-{name}.hfr.gz"
    drive("sections", report(tmp_path, path).as_uri(), **expected)
    with Served(path) as served:
        drive("sections", served.url, **expected)
        assert served.get(served.path_of("top")).status == 422


def test_a_report_stays_small_whatever_the_names(tmp_path):
    heap = Snapshot()
    for i in range(3500):
        heap.edge(heap.root, "element", i + 1, heap.node("object", f"{i}" + "<é" * 2000, 1 << 20))
    page = report(tmp_path, heap.write(tmp_path / "wide.heapsnapshot"), "--strings")
    assert page.stat().st_size < 3_000_000
    assert sections_of(page)["classes"]["shortened"] and sections_of(page)["classes"]["classes"]


def test_a_report_never_replaces_an_input(tmp_path):
    first, second = tmp_path / "1.hfr", tmp_path / "2.hfr"
    for path in (first, second):
        path.write_bytes((STORED / "version-1-lua.hfr.gz").read_bytes())
    for output in (first, second):
        assert "is the input" in refusal("report", first, second, "-o", output)
    assert "-o" in refusal("report", first, status=2)
