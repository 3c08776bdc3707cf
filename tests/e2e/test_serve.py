"""The explorer's server, and the stretches of lists that it is asked for."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from holdfast import ask, refusal
from running import wait_until
from serving import Served

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def dump(one_java):
    return one_java.dump("Tickets", "8000")


@pytest.fixture(scope="module")
def served(dump):
    with Served(dump) as served:
        yield served


def test_it_listens_only_on_loopback_under_a_strict_policy(served):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [
        row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f"{served.port:04X}")
    ]
    assert listening == [f"0100007F:{served.port:04X}"]
    page = served.get(served.prefix)
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and page.headers["Referrer-Policy"] == "no-referrer"
    assert "cannot listen on port" in refusal(
        "serve", STORED / "version-1-lua.hfr.gz", "--port", served.port
    )


def test_only_the_token_and_a_loopback_host_get_in(served):
    token = served.prefix.strip("/")
    for path in [
        "/",
        "/api/leaks",
        f"/{token[:-1]}x/",
        f"/{token}x/",
        f"/{token[:-1]}/",
        f"/x/../{token}/",
    ]:
        assert served.get(path).status == 403
    for host in ["example.test", "localhost.example.test", "127.0.0.1:80@example.test", ""]:
        assert served.get(served.prefix, headers={"Host": host}).status == 403
    for host in ["localhost:9999", "LOCALHOST", "[::1]:1"]:  # the near end of a tunnel
        assert served.get(served.prefix, headers={"Host": host}).status == 200


@pytest.mark.parametrize(
    "route, status",
    [
        ("../etc/passwd", 404),
        ("section/refs", 404),
        ("section/leaks?limit=0", 400),
        ("section/leaks?limit=100001", 400),
        ("api/redact?output=x", 404),
        ("api/diff?arg=x", 404),
        ("api/export", 404),
        ("api/leaks?mapping=x", 400),
        ("api/leaks?output=x", 400),
        ("api/refs?symbols=x", 400),
        ("api/summary?arg=x", 400),
        ("api/show", 400),
        ("api/show?arg", 400),
        ("api/show?arg=a%00b", 400),
        ("api/top?limit=0", 400),
        ("api/top?limit=10001", 400),
        ("api/top?from=-1", 400),
        ("api/top?" + "limit=1&" * 250, 400),
        ("api/show?arg=--help", 422),
        ("api/show?arg=%ff%fe", 422),
        ("api/sql?arg=ATTACH+'x'+AS+y", (400, 422)),
    ],
)
def test_a_bad_question_gets_a_reason(served, route, status):
    response = served.get(served.prefix + route)
    assert response.status in (status if isinstance(status, tuple) else [status])
    assert json.loads(response.body)["error"]


def test_a_malformed_or_oversized_request_is_refused(served):
    start = f"GET {served.prefix}".encode()
    for request in [
        start + b"api/sql?arg=" + b"x" * 66_000,
        start + b" HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 66_000,
        start + b" HTTP/1.1\r\nno colon\r\n\r\n",
        start + b" HTTP/1.1\r\n\r\n",
        start + b" HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999999\r\n\r\n",
        start.replace(b"GET", b"POST") + b" HTTP/1.1\r\nHost: localhost\r\n\r\n",
    ]:
        assert 400 <= served.status_of_bytes(request) < 500
    assert served.ask("summary")["objects"]


def running_threads(served):
    states = []
    for path in Path(f"/proc/{served.process.pid}/task").glob("*/stat"):
        try:
            states.append(path.read_text().split(") ")[1][0])
        except OSError:
            pass
    return states.count("R")


@pytest.mark.threaded
def test_a_slow_query_blocks_nobody_and_ends_with_its_asker(served):
    slow = served.send(served.path_of("sql", arg=ENDLESS))
    wait_until(lambda: running_threads(served))
    assert served.ask("sql", arg="SELECT 1 AS one")["rows"] == [{"one": 1}]
    slow.close()
    wait_until(lambda: not running_threads(served))


def test_stopping_does_not_wait_for_a_query():
    with Served(STORED / "version-1-lua.hfr.gz") as served:
        slow = served.send(served.path_of("sql", arg=ENDLESS))
        wait_until(lambda: running_threads(served))
    slow.close()


@pytest.mark.threaded
def test_many_at_once_get_the_command_lines_answers(served, dump):
    questions = [
        ("show", "Tickets.HASHED", {"from": 4000}),
        ("show", "Tickets.HASHED", {"from": 3000}),
        ("why", "Tickets$Ticket", {}),
        ("top", "Tickets.TICKETS", {"depth": 2}),
        ("sql", "SELECT class, count(*) FROM objects GROUP BY 1", {}),
        ("classes", "*", {}),
        ("threads", "*", {}),
    ]

    def rounded(answer):
        return json.loads(json.dumps(answer), parse_float=lambda text: f"{float(text):.6g}")

    def check(question):
        view, argument, options = question
        words = [f"--{name}={value}" for name, value in options.items()]
        expected = ask(view, dump, argument, "--limit=100", *words)
        for _ in range(3):
            assert rounded(served.ask(view, arg=argument, **options)) == rounded(expected)
            assert served.get(served.prefix + "section/waste").status == 200

    with ThreadPoolExecutor(len(questions)) as pool:
        list(pool.map(check, questions))


@pytest.mark.threaded
@pytest.mark.parametrize(
    "view, subject, key",
    [
        ("top", {"arg": "Tickets.TICKETS.elementData", "depth": 1}, "objects"),
        ("top", {"class": "byte[]"}, "objects"),
        ("top", {"class": "java.lang.Integer"}, "objects"),
        ("show", {"arg": "Tickets.HASHED", "list": "entries"}, "entries"),
        ("show", {"arg": "Tickets.LINKED", "list": "entries"}, "entries"),
        ("show", {"arg": "Tickets.LIST", "list": "entries"}, "entries"),
        ("show", {"arg": "Tickets.OWNER", "list": "referrers"}, "referrers"),
    ],
)
def test_any_stretch_is_a_part_of_the_whole_list(served, dump, view, subject, key):
    words = [value if name == "arg" else f"--{name}={value}" for name, value in subject.items()]
    whole = ask(view, dump, *words, "--limit=0")[key]
    assert len(whole) >= 5000
    if view == "top":
        assert [row["retained"] for row in whole] == sorted(
            (row["retained"] for row in whole), reverse=True
        )

    def identities(rows):
        return [(row.get("id"), row.get("via"), row.get("index"), row.get("key")) for row in rows]

    starts = random.Random(1).sample(range(len(whole)), 8)
    for start in [*starts, 0, 1000, 1001, 1024, len(whole) - 5, len(whole), len(whole) + 2000]:
        stretch = served.ask(view, **subject, **{"from": start, "limit": 50})
        assert identities(stretch[key]) == identities(whole[start:][:50])
        if view == "top":
            assert len(stretch[key]) + stretch["omitted"]["rows"] == len(whole)


def test_a_dump_that_changes_gives_an_error(dump, tmp_path):
    copy = shutil.copy(dump, tmp_path / "app.hprof")
    with Served(copy) as served:
        copy.write_bytes(b"")
        response = served.get(served.path_of("show", arg="Tickets.TICKETS"))
        assert response.status == 500 and b"changed" in response.body


def test_the_holders_add_up_to_the_heap(dump):
    holders = ask("holders", dump, "--limit", 200)

    def own_bytes(rows):
        return sum(row["shallow"] + own_bytes(row.get("children", [])) for row in rows)

    assert own_bytes(holders["holders"]) == holders["bytes"] == ask("summary", dump)["bytes"]
    (tickets,) = holders["holders"][0]["children"][0]["children"]
    assert (tickets["via"], tickets["class"], tickets["count"]) == ("[*]", "Tickets$Ticket", 8000)


def test_counts_over_time_are_those_of_the_history():
    path = STORED / "version-1-python.hfr.gz"
    (counts,), (story,) = (ask("refs", path, option)["objects"] for option in ("--counts", "--all"))
    assert counts["points"] == [[line["time_ns"], line["count"]] for line in story["history"]]


def test_the_tree_of_allocations_adds_up():
    allocs = ask("allocs", STORED / "version-1-jvm.hfr.gz")
    for key in ("live_bytes", "allocated_bytes"):
        assert sum(node[key] for node in allocs["tree"]) == pytest.approx(allocs[key], abs=10)
