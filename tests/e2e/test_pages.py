"""The report and the explorer, in Chromium, and their main paths in Firefox."""

import json
import re
import shutil
from pathlib import Path

import pytest

from holdfast import ask, classes, refusal, run
from installed import output_of
from running import sanitizer_environment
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
        First={".findings": "5 outstanding references and 1 error", ".card": "grew by"},
        Verdict={".card": "static Tickets.TICKETS holds"},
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
    assert sections_of(page)["classes"]["shortened"]
    cut = sections_of(page)["classes"]
    left_out = cut["omitted_classes"]["rows"] + cut["omitted"]["rows"]
    assert cut["classes"] and len(cut["classes"]) + left_out == 3500


def test_a_report_never_replaces_an_input(tmp_path):
    first, second = tmp_path / "1.hfr", tmp_path / "2.hfr"
    for path in (first, second):
        path.write_bytes((STORED / "version-1-lua.hfr.gz").read_bytes())
    for output in (first, second):
        assert "is the input" in refusal("report", first, second, "-o", output)
    assert "-o" in refusal("report", first, status=2)


@pytest.fixture(scope="module")
def desk(one_java):
    return one_java.dump("Desk", "12000")


@pytest.fixture(scope="module")
def served_desk(desk):
    with Served(desk) as served:
        yield served


@pytest.mark.parametrize("scenarios", ["places,drafts,outage,cuts", "search,values,tiles,narrow"])
def test_the_explorer_can_be_trusted(desk, served_desk, scenarios):
    drive(scenarios, served_desk.url, id=ask("show", desk, "Desk.CACHE")["id"])


def test_ticked_references_and_loaders(desk, served_desk):
    one, both = (
        re.search(r"would free .* objects?", run("frees", desk, *fields).stdout)[0]
        for fields in (["Desk.BY_TIME"], ["Desk.BY_TIME", "Desk.BY_ID"])
    )
    drive("frees,loaders", served_desk.url, freedByOne=one, freedByBoth=both)


def test_the_main_paths_in_firefox(one_java, served_desk):
    tickets = one_java.dump("Tickets", "8000")
    with Served(tickets) as served:
        drive("explorer,lists,sql", served.url, "firefox-esr", **verdict_of(tickets)[1])
    drive("places,values", served_desk.url, "firefox-esr")


def test_the_verdict_is_shown_in_full(desk, tmp_path):
    text = run("leaks", desk).stdout
    drive(
        "sections",
        report(tmp_path, desk).as_uri(),
        First={
            "h1": re.sub(r" \(.*objects\)", "", text.splitlines()[0]),
            ".picture": "static CACHE",
            ".card h2": "static Desk.BY_ID",
            ".cause": re.search("Letting go of one alone.*", text)[0],
            ".card:has-text('BUFFERS')": re.search("Off the heap: (.*)", text)[1],
        },
    )


def test_a_report_of_a_heap_that_ran_out(one_java, tmp_path):
    dump = one_java.dump("Desk", "outOfMemory")
    line = re.search("Out of memory: (.*)", run("leaks", dump).stdout)[1]
    drive("sections", report(tmp_path, dump, "--strings").as_uri(), First={".finding": line})


def test_sizes_are_rounded_as_by_the_commands(tmp_path):
    heap = Snapshot()
    sizes = [1280, 1792, 102_912, 103_936, 5 << 18]
    for i, size in enumerate(sizes):
        heap.edge(heap.root, "element", i + 1, heap.node("object", f"Tie{i}", size))
    path = heap.write(tmp_path / "ties.heapsnapshot")
    rows = re.findall(r"([\d.]+ .iB) .*(Tie\d)", run("classes", path).stdout)
    assert len(rows) == len(sizes)
    expected = {f"tr:has-text('{name}')": size for size, name in rows}
    drive("sections", report(tmp_path, path).as_uri(), Classes=expected)


def test_a_series_opens_on_what_grew(one_java, desk, tmp_path):
    earlier = one_java.dump("Desk", "4000")
    with Served(earlier, desk, STORED / "version-1-trace.hfr.gz") as served:
        assert served.ask("summary")["objects"] == ask("summary", desk)["objects"]
        drive(
            "sections",
            served.url,
            First={"h1": "grew as memory went", ".card h2": "BY_ID", ".findings": "calls traced"},
            Dominators={".long-list": "class Desk"},
        )
    drive("sections", report(tmp_path, desk, earlier).as_uri(), First={".notice": "oldest first"})


def test_every_recording_is_shown(tmp_path):
    files = [STORED / f"version-1-{name}.hfr.gz" for name in ("jvm", "python", "trace", "lua")]
    sections = sections_of(report(tmp_path, *files, "--strings"))
    ledgers = [answer["events"] for key, answer in sections.items() if key.startswith("refs")]
    assert ledgers[:2] == [ask("refs", path)["events"] for path in files[:2]]
    expected = {".findings": "5 outstanding references and 1 error"}
    drive("sections", (tmp_path / "report.html").as_uri(), First=expected)
    with Served(*files) as served:
        longer = json.loads(served.get(served.prefix + "section/allocs?limit=1").body)
        assert len(longer["sites"]) == 1


def test_watched_fields_and_exceptions(one_java, tmp_path):
    path = tmp_path / "watch.hfr"
    options = "--watch Desk.nested --trace Desk.note --events exceptions".split()
    program = [*sanitizer_environment(), "java", "-cp", one_java.folder, "Desk", 1, "watch"]
    run("record", *options, "-o", path, "--", *program)
    page = report(tmp_path, path).as_uri()
    expected = {"h1": "1 field watched, 21 exceptions", "tbody": "NumberFormatException"}
    drive("sections", page, Calls=expected | {".card": "1 write by Desk.note"})
    (deep,) = [row for row in ask("trace", path)["watched"] if len(row["stack"]) > 12]
    drive("stack", page, frames=len(deep["stack"]))


def test_a_blamed_field_leads_to_the_verdicts_path(corpus):
    dump = corpus / "android-leak_service_binder.hprof"
    path = [step["id"] for step in ask("leaks", dump)["suspects"][0]["path"]]
    with Served(dump) as served:
        drive("blame", served.url, path=path)


def test_the_map_names_what_is_in_no_object(corpus, tmp_path):
    dump = corpus / "chrome-example.heapsnapshot"
    holders = ask("holders", dump)
    held = sum(row["retained"] for row in holders["holders"])
    assert held + holders["outside_objects"] == holders["bytes"]
    expected = {".chart": "(native memory, in no object) 312 KiB"}
    drive("sections", report(tmp_path, dump).as_uri(), **{"Memory map": expected})


def test_a_report_is_printed_whole_and_fits_the_paper(desk, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    drive("print", report(tmp_path, desk).as_uri(), pdf=str(tmp_path / "report.pdf"))
    text = output_of("pdftotext", "-layout", tmp_path / "report.pdf", "-")
    for title in ("suspects in", "Retained memory", "Classes", "threads, retaining", "be saved"):
        assert title in text
    boxes = output_of("pdftotext", "-bbox", tmp_path / "report.pdf", "-")
    width = float(re.search(r'page width="([\d.]+)"', boxes)[1])
    words = re.findall(r'yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', boxes)
    assert max(float(right) for _, right, _, _ in words) < width - 30
    # A page that is too wide is shrunk, and its text with it.
    assert min(float(low) - float(top) for top, _, low, word in words if word == "CACHE") > 8
