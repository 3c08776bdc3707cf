"""`holdfast mcp`: the protocol, its bounds, and what it may read."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from assistant import META, REVISIONS, VERSION, Client, Server, request
from holdfast import ask, commands, options_of, refusal, run
from snapshot_writer import small_snapshot

STORED = Path(__file__).parent / "stored"
JVM = "version-1-app.hprof.zst"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


@pytest.mark.parametrize("revision", REVISIONS)
def test_the_official_client_gets_answers_and_progress_and_can_cancel(revision):
    with Client(revision, STORED, "--strings") as client:
        assert client.greeting["revision"] == revision
        assert {"leaks", "sql", "find", "diff"} < {t["name"] for t in client.greeting["tools"]}
        served = client.content("top", file=JVM, limit=3)["answer"]["objects"]
        printed = ask("top", STORED / JVM, "--limit=3")["objects"]
        for key in "id", "class", "retained":
            assert [row[key] for row in served] == [row[key] for row in printed] != []
        call = {"name": "sql", "arguments": {"file": JVM, "query": ENDLESS}, "cancelAfter": 2}
        cancelled = client.exchange(call)
        first, second = cancelled["progress"][:2]
        assert "thrown" in cancelled and first["progress"] < second["progress"]
        assert client.content("summary", file=JVM)["answer"]["objects"] > 1000
        assert "no such tool" in client.call("redact", file=JVM)["thrown"]


def test_tools_are_the_commands_that_only_read():
    with Server(STORED) as server:
        tools = server.tools()
        assert "hidden" in server.refusal("find", file=JVM, text="main")
        assert "--attach" in server.refusal("leaks", file="999999999")
        assert "no parameter" in server.refusal("leaks", file=JVM, output="copy")
        assert "no parameter" in server.refusal("diff", file=JVM, between="true")
        assert "needs a" in server.refusal("leaks")
        assert "no bound" in server.refusal("trace", file="version-1-trace.hfr.gz", events=True)
    others = set("find walk redact ps snapshot record export report serve mcp".split())
    assert set(tools) == set(commands()) - others
    operands = {"file", "earlier", "object", "glob", "query", "what", "class"}
    for name, tool in tools.items():
        options = {f"--{key}" for key in tool["inputSchema"]["properties"].keys() - operands}
        assert options <= set(options_of(name)) - {"--output", "--between", "--raw"}
    assert tools["show"]["inputSchema"]["required"] == ["file", "object"]
    assert tools["show"]["inputSchema"]["properties"]["sort"]["enum"] == ["position", "retained"]


def test_every_suggested_call_works():
    questions = [(tool, JVM) for tool in "summary leaks classes top holders threads waste".split()]
    questions += [("refs", "version-1-jvm.hfr.gz"), ("roots", "version-1-roots.hfr.gz")]
    with Server(STORED) as server:
        for tool, file in questions:
            suggested = server.content(tool, file=file)["next"]
            assert server.content(suggested["name"], **suggested["arguments"])["file"] == file
        for app in "Live", "java.util":
            assert server.content("leaks", file=JVM, app=app)["next"]


def test_a_question_about_events_is_refused_for_a_dump():
    with Server(STORED) as server:
        for tool in "refs", "allocs", "roots", "trace":
            assert "not a recording" in server.refusal(tool, file=JVM)


def test_a_long_answer_is_cut_and_says_by_how_much():
    with Server(STORED) as server:
        query = "SELECT id, class, retained FROM objects LIMIT 1000"
        result = server.call("sql", file=JVM, query=query, limit=1000)
        answer, notes = (result["structuredContent"][key] for key in ("answer", "notes"))
        assert len(result["content"][0]["text"]) < 26_000 and "too long" in notes[0]
        assert len(answer["rows"]) + answer["omitted_rows"]["rows"] == 1000
        assert "from 1 to 1000" in server.refusal("top", file=JVM, limit=0)


def test_bad_messages_get_errors_and_the_server_goes_on():
    cases = [
        *((line, -32700) for line in (b"{", b"\xff\0", b"[" * 100_000, b'{"id": "\\u0000"}')),
        *((line, -32600) for line in (b"[]", b"7", b'{"id": 1}', b'"' + b"x" * (3 << 20) + b'"')),
        (request("tools/list", id=None), -32600),
        (request("tools/list", meta={}), -32602),
        (request("tools/list", meta={VERSION: REVISIONS[1]}), -32602),
        (request("tools/list", meta=META | {VERSION: "1900-01-01"}), -32022),
        (request("prompts/list"), -32601),
        (request("tools/call", name=7), -32602),
        (request("tools/call", name="top", arguments=[]), -32602),
    ]
    with Server(STORED) as server:
        for message, code in cases:
            assert server.exchange(message)["error"]["code"] == code
        for value in {}, [1], 1.5, -1, "x":
            assert "depth" in server.refusal("top", file=JVM, depth=value)
        server.send({"jsonrpc": "2.0", "method": "notifications/cancelled"})
        versions = server.exchange(request("server/discover"))["result"]["supportedVersions"]
        assert sorted(versions) == list(REVISIONS)


def test_a_cancelled_call_gets_no_reply_and_the_next_one_does():
    with Server(STORED) as server:
        for id, query in enumerate([ENDLESS, ENDLESS, "SELECT 7 AS n"]):
            arguments = dict(file=JVM, query=query)
            server.send(request("tools/call", id, name="sql", arguments=arguments))
        assert server.exchange(request("tools/list", "meanwhile"))["id"] == "meanwhile"
        for id in 1, 0:
            notice = {"method": "notifications/cancelled", "params": {"requestId": id}}
            server.send({"jsonrpc": "2.0", **notice})
        reply = server.receive()
        assert reply["id"] == 2
        assert reply["result"]["structuredContent"]["answer"]["rows"] == [{"n": 7}]


def test_the_work_ends_with_the_server():
    # The process that works shares the server's standard error, so that ends only when both have.
    server = Server(STORED, stderr=subprocess.PIPE)
    arguments = dict(file=JVM, query=ENDLESS)
    meta = META | {"progressToken": 1}
    busy = server.exchange(request("tools/call", meta=meta, name="sql", arguments=arguments))
    assert busy["method"] == "notifications/progress"
    server.process.kill()
    assert server.process.communicate(timeout=60)[1] == b""


def test_a_replaced_file_is_read_again(tmp_path):
    with Server(tmp_path) as server:
        for count in 20, 40:
            path = small_snapshot(count).write(tmp_path / "app.json")
            for _ in range(2):
                content = server.content("summary", file="app.json")
                assert content["answer"]["objects"] == ask("summary", path)["objects"]
                assert any("has changed" in n for n in content["notes"]) == (count == 40 and not _)
        small_snapshot(20).write(tmp_path / "earlier.json")
        growth = server.content("diff", file="app.json", earlier=["earlier.json"])["answer"]
        printed = ask("diff", tmp_path / "earlier.json", path)
        assert growth["bytes_change"] == printed["bytes_change"] > 0


def test_it_reads_only_under_its_folders(tmp_path):
    inside, outside = tmp_path / "dumps", tmp_path / "dumps-of-others"
    for folder in inside, outside:
        folder.mkdir()
        small_snapshot(20).write(folder / "app.json")
    (inside / "link.json").symlink_to(outside / "app.json")
    (inside / "away").symlink_to(outside)
    (inside / "near.json").symlink_to("app.json")
    os.mkfifo(inside / "pipe")
    with tarfile.open(inside / "all.tar", "w") as archive:
        archive.add(inside / "app.json", "app.json")
    paths = [f"{outside}/app.json", f"{outside}/none", "../dumps-of-others/app.json", "link.json"]
    with Server(cwd=inside) as server:
        for file in "app.json", "near.json", "../dumps/app.json", "all.tar/app.json":
            assert server.content("summary", file=file)["answer"]["objects"]
        for path in *paths, "away/app.json", "away/../dumps-of-others/app.json", "-":
            assert "outside the folders" in server.refusal("summary", file=path)
            assert "outside the folders" in server.refusal("diff", file="app.json", earlier=[path])
            for option in "mapping", "symbols":
                assert "outside the" in server.refusal("top", file="app.json", **{option: path})
        assert "denied" in server.refusal("top", file="app.json", mapping=f".:{outside}")
        assert "denied" in server.refusal("summary", file="pipe")
        assert "No such file" in server.refusal("summary", file="none")
    with Server(inside, outside) as server:
        assert server.content("summary", file="link.json")["answer"]["objects"]
    assert "name the folders" in refusal("mcp", cwd="/", status=2)


def test_a_companion_that_leads_outside_is_not_read(one_live, start, tmp_path):
    (inside := tmp_path / "dumps").mkdir()
    dump, companion = inside / "app.hprof", inside / "app.hprof.hfr"
    run("snapshot", start(one_live.command()).pid, "-o", dump)
    joined = ask("summary", dump)
    companion.rename(tmp_path / "companion")
    assert (added := joined.keys() - ask("summary", dump).keys())
    companion.symlink_to(tmp_path / "companion")
    for folder, expected in (tmp_path, added), (inside, set()):
        with Server(folder, "--strings") as server:
            assert server.content("summary", file=str(dump))["answer"].keys() & added == expected


def test_attach_lists_a_process_and_asks_about_it(one_live, start, tmp_path):
    jvm = start(one_live.command())
    with Server(tmp_path, "--attach") as server:
        assert "ps" in server.tools()
        assert server.content("summary", file=str(jvm.pid))["answer"]["objects"] > 1000
        assert "no parameter" in server.refusal("diff", file=str(jvm.pid), between="true")
        assert "outside the folders" in server.refusal("summary", file=str(STORED / JVM))
