"""`record --trace` and `--watch`, `trace` and `export`, on traced/Service.java."""

import gzip
import json
import random
import re
import stat

import pytest

import hfr
from holdfast import ask, refusal, run
from running import Attached, line_of, wait_until
from tracing import SOURCES, calls_of, counts_of, events_of, paths_of, record

SERVICE = SOURCES / "Service.java"
WORK = ["--trace", "Service$Work.*"]
LEAF, PAIR = "Service$Work.leaf", "Service$Work.pair"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "app.hfr"


def test_counts_are_exact_on_every_thread_and_once_compiled(traced, path):
    record(path, traced.command("Service", "threads:50000", "pairs:7"), *WORK)
    answer = ask("trace", path)
    assert counts_of(path) == {LEAF: (400014, 0), PAIR: (200007, 0)}
    assert paths_of(answer["tree"]) == {"pair": 200007, "pair leaf": 400014}
    assert (answer["dropped"], answer["threads"], answer["calls"]) == (0, 5, 600021)


def test_times_add_up_and_recursion_counts_once(one_traced, path):
    record(path, one_traced.command("Service", "slowly", "descend:300"), *WORK)
    rows = {row["name"].split(".")[1]: row for row in ask("trace", path)["methods"]}
    assert rows["doze"]["self_ns"] == rows["doze"]["total_ns"] > 99e6  # the two sleeps
    assert rows["slowly"]["total_ns"] == rows["slowly"]["self_ns"] + rows["doze"]["total_ns"]
    assert rows["descend"]["calls"] == 301
    assert rows["descend"]["total_ns"] == rows["descend"]["self_ns"] + rows["leaf"]["total_ns"]
    assert paths_of(ask("trace", path, "--method", "*.doze")["tree"]) == {"doze": 2}
    assert len(paths_of(ask("trace", path, "--depth", 3)["tree"])) == 5


def test_virtual_threads_keep_their_own_stacks(traced, path):
    if traced.version < 21:
        pytest.skip("needs virtual threads")
    record(path, traced.command("Service", "virtual:300"), *WORK)
    threads = {}
    for event in events_of(path):
        threads.setdefault(event["thread_id"], []).append(event)
    hop = "+hop +leaf -leaf +leaf -leaf -hop"
    assert list(map(calls_of, threads.values())) == [f"{hop} {hop}"] * 300


@pytest.mark.unsanitized
def test_the_jdks_own_threading_can_be_traced(traced, path):
    if traced.version < 21:
        pytest.skip("needs virtual threads")
    patterns = "java.lang.*Thread*,java.util.concurrent.*,jdk.internal.vm.*,Service$Work.*"
    record(path, traced.command("Service", "virtual:100"), "--trace", patterns, "--events", "all")
    assert counts_of(path)["Service$Work.hop"] == (200, 0)


def test_a_stack_overflow_leaves_the_trace_balanced(traced, path):
    record(path, traced.command("-Xss300k", "Service", "overflow"), *WORK, "--events", "all")
    calls, unwinds = counts_of(path)["Service$Work.overflow"]
    assert calls == unwinds > 100
    assert paths_of(ask("trace", path, "--depth", 1)["tree"]) == {"overflow": 1, "leaf": 1}


def test_a_constructor_ends_when_an_untraced_superclass_throws(traced, path):
    record(path, traced.command("Service", "listings"), "--trace", "Service$Listing.*")
    assert calls_of(events_of(path)) == (
        "+<init> !<init>* +<init> -<init> +<init> +toArray -toArray -<init>"
    )


def test_any_class_loader_will_do_unless_it_hides_the_hooks(traced, path):
    done = record(path, traced.command("Service", "plugin:1", "plugin:0"), "--trace", "*Plugin.run")
    assert done.stdout == "7\n7\nok\n"
    assert counts_of(path) == {"Service$Plugin.run": (1, 0)}
    assert "Plugin.run was left alone: its class loader hides" in done.stderr


def accesses(path):
    return [
        (event["kind"], event["function"], event["value"].get("value", event["value"].get("class")))
        for event in events_of(path)
    ]


USE = "Service$Clients.use"
WRITES = [("write", "Service$Cache.put", "first"), *[("write", USE, "int[]")] * 3]
WRITES += [("write", USE, "\x1b[2J")]


def test_a_watch_sees_its_field_through_subclasses_and_no_namesake(traced, path):
    command = traced.command("Service", "use", "bystand")
    record(path, command, "--watch", "Service$Cache.entries")
    assert accesses(path) == WRITES
    instances = [event["instance"] for event in events_of(path)]
    assert len(set(instances[1:4])) == 1 and len(set(instances)) == 3
    most, first, _ = ask("trace", path)["watched"]
    assert (most["count"], most["last"]["thread"]) == (3, "main")
    assert most["line"] == line_of("int[i]", SERVICE)
    assert [(frame["function"], frame["line"]) for frame in first["stack"][:2]] == [
        ("Service$Cache.put", line_of("entries = value", SERVICE)),
        (USE, line_of('put("first")', SERVICE)),
    ]
    text = run("trace", path).stdout + run("trace", path, "--events").stdout
    assert "3 writes by Service$Clients.use" in text and "\x1b" not in text


def test_a_watch_of_reads_and_of_a_static_field(one_traced, path):
    record(path, one_traced.command("Service", "use"), "--watch", "Service$Cache.hits", "--reads")
    put = "Service$Cache.put"
    assert accesses(path) == [
        ("read", put, 0),
        ("write", put, 1),
        ("read", USE, 1),
        ("write", USE, 6),
    ]


def test_a_class_loses_hooks_that_prove_needless(one_traced, start, path, tmp_path):
    log = tmp_path / "redefined.txt"
    jvm = start(one_traced.command(f"-Xlog:redefine+class+load:file={log}", "Service"))
    recorder = Attached(jvm, path, "--watch", "Service$Cache.entries")
    jvm.do("bystand")
    wait_until(lambda: "Bystander" in log.read_text())
    jvm.do("bystand", "use")
    recorder.stop()
    assert accesses(path) == WRITES


def test_attaching_traces_and_watches_and_detaching_restores(traced, start, path, tmp_path):
    jvm = start(traced.command("Service", "pairs:30000", "use"))
    for _ in range(2):
        recorder = Attached(jvm, path, *WORK, "--watch", "Service$Cache.entries")
        assert re.search(r"put hooks in \d+ methods", recorder.greeting)
        jvm.do("pairs:1000", "use")
        recorder.stop()
        jvm.do("pairs:5", "use")
        assert counts_of(path) == {LEAF: (2000, 0), PAIR: (1000, 0)}
        assert sum(row["count"] for row in ask("trace", path)["watched"]) == len(WRITES)
    recorder = Attached(jvm, path, "--trace", LEAF)
    jvm.do("pairs:1", "use")
    recorder.stop()
    assert calls_of(events_of(path)) == "+leaf -leaf +leaf -leaf"


def test_detaching_gives_methods_their_own_code_again(one_traced, start, path, tmp_path):
    log = tmp_path / "compiled.txt"
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", f"-XX:LogFile={log}"]
    jvm = start(one_traced.command(*flags, "-Xbatch", "Service", "pairs:1000"))
    recorder = Attached(jvm, path, *WORK)
    jvm.do("pairs:1000")
    recorder.stop()
    jvm.do("pairs:1000")
    jvm.end()
    sizes = re.findall(r"<nmethod .*Work leaf \(I\)I' bytes='(\d+)'", log.read_text())
    assert sizes[0] == sizes[-1] == "4" and len(set(sizes)) == 2


def test_a_full_recording_takes_its_hooks_out(one_traced, path, tmp_path):
    log = tmp_path / "compiled.txt"
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", f"-XX:LogFile={log}"]
    steps = ["pairs:100000", *["slowly"] * 10, "pairs:100000"]
    command = one_traced.command(*flags, "-Xbatch", "Service", *steps)
    done = record(path, command, "--trace", "Service$Work.*,Late.*", "--max-size", "1M")
    assert "reached --max-size" in done.stderr and "Late" not in done.stderr
    sizes = re.findall(r"<nmethod .*Work leaf \(I\)I' bytes='(\d+)'", log.read_text())
    assert sizes[0] != sizes[-1] == "4"


def test_frames_that_were_running_are_marked_and_their_ends_noticed(traced, start, path):
    jvm = start(traced.command("Service", "serve"))
    recorder = Attached(jvm, path, *WORK)
    recorder.stop()
    assert calls_of(events_of(path)) == "+serve* +handle* -handle* -serve*"
    recorder = Attached(jvm, path, *WORK)
    jvm.do("request", "request")
    recorder.stop()
    jvm.do("finish")
    assert calls_of(events_of(path)) == (
        "+serve* +handle* -handle* +leaf -leaf +handle -handle +leaf -leaf +handle -handle* -serve*"
    )
    assert "serve (found running)" in run("trace", path).stdout


def test_a_thread_that_an_earlier_trace_saw_has_its_frames_once(one_traced, start, path):
    jvm = start(one_traced.command("Service", "serve"))
    for _ in range(2):
        recorder = Attached(jvm, path, *WORK)
        jvm.do("request")
        recorder.stop()
        assert set(paths_of(ask("trace", path)["tree"])) == {"serve", "serve handle", "serve leaf"}


def test_attaching_and_detaching_while_threads_run(one_traced, start, path):
    jvm = start(one_traced.command("Service", "spin:3"))
    for options in ([], ["--events", "all"], ["--bounded"]):
        recorder = Attached(jvm, path, *WORK, "--watch", "Service$Cache.hits", *options)
        jvm.do("slowly")
        recorder.stop()
        paths = paths_of(ask("trace", path)["tree"])
        assert paths.pop("pair") and set(paths) == {"pair leaf", "slowly", "slowly doze"}
    jvm.do("join")


def test_a_bounded_trace_accounts_for_every_event(one_traced, path):
    done = record(path, one_traced.command("Service", "threads:200000"), *WORK, "--bounded")
    answer = ask("trace", path)
    assert answer["events"] + answer["dropped"] == 4 * 200000 * 6
    assert set(paths_of(answer["tree"])) == {"pair", "pair leaf"}
    assert (f"lacks {answer['dropped']:,} events" in done.stderr) == (answer["dropped"] > 0)


def test_a_killed_jvm_loses_nothing(one_traced, path):
    command = one_traced.command("Service", "pairs:9000", "halt")
    record(path, command, "--trace", "Service$Work.*,Service.main,Service.mane", status=-9)
    assert counts_of(path) == {LEAF: (18000, 0), PAIR: (9000, 0), "Service.main": (1, 0)}
    assert "no method that was loaded matches Service.mane" in run("trace", path).stderr


def test_what_matches_nothing_is_reported_with_near_matches(one_traced, path):
    near = {
        "subjcet.*": "subject.*",
        "subject.Tour": "subject.Tour.*",
        "Tour.*": "subject.Tour.*",
        "subject.Tuor.*": "subject.Tour.*",
        "subject.Tour.factorail": "subject.Tour.factorial",
        "subject.Tour.Circle.area": "subject.Tour$Circle.area",
        "subject/Tour.run": "subject.Tour.run",
        "Tour.total": "subject.Tour.total",
        "subject.Tour.lable": "subject.Tour.label",
    }
    *patterns, first, second = near
    options = ["--trace", ",".join(patterns), "--watch", first, "--watch", second]
    done = record(path, one_traced.command("subject.Tour"), *options)
    shown = run("trace", path)
    for said in (done.stderr, shown.stderr):
        assert dict(re.findall(r"(\S+); near matches: (.*)", said)) == near
    assert shown.stdout.startswith("Nothing that was traced or watched ran")


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("--events lines", "--events goes with --trace"),
        ("--trace a.* --events line", "'line' will not do"),
        ("--watch entries", "'entries' will not do"),
        ("--watch a.*", "will not do"),
        ("--trace output=a", "will not do"),
        ("--refs --bounded", "--bounded goes with"),
        ("--trace a.* --reads", "--reads goes with --watch"),
    ],
)
def test_wrong_usage(path, words, complaint):
    assert complaint in refusal("record", *words.split(), "-o", path, "--", "true", status=2)


@pytest.fixture(scope="module")
def tour(one_traced, tmp_path_factory):
    path = tmp_path_factory.mktemp("tour") / "tour.hfr"
    options = ["--trace", "subject.*", "--events", "all", "--watch", "subject.Tour.label"]
    record(path, one_traced.command("subject.Tour"), *options)
    return path


def test_the_sections_add_up_the_events(tour):
    answer, events = ask("trace", tour), events_of(tour)

    def total(section):
        return sum(row["count"] for row in answer[section])

    def count(*kinds):
        return sum(event["kind"] in kinds for event in events)

    sections = {"lines": "move", "branches": "branch", "callees": "invoke", "exceptions": "throw"}
    assert all(total(section) == count(kind) for section, kind in sections.items())
    assert total("fields") + total("watched") == count("read", "write")
    assert [
        (row["thrown"]["function"], row["caught"] and row["caught"]["function"])
        for row in answer["exceptions"]
        if row["class"] == "java.lang.ArithmeticException"
    ] == [
        ("subject.Tour$Square.checked", "subject.Tour.exceptions"),
        ("subject.Tour$Square.checked", None),
    ]
    (loop,) = ask("trace", tour, "--method", "*.factorial", "--limit", 1)["branches"]
    assert (loop["taken"], loop["not_taken"]) == (3, 1)
    areas = {row["callee"]: row["count"] for row in answer["callees"] if "area" in row["callee"]}
    assert areas == {"subject.Tour$Square.area": 2, "subject.Tour$Circle.area": 1}
    assert run("trace", tour, "--csv").stdout.startswith("calls,unwinds,total_ns,self_ns,name\n")


def test_a_packed_or_cut_trace_is_read(one_traced, path, tmp_path):
    record(path, one_traced.command("Service", "pairs:20000"), *WORK)
    data = path.read_bytes()
    (tmp_path / "packed").write_bytes(gzip.compress(data, 1))
    assert counts_of(tmp_path / "packed") == counts_of(path)
    path.write_bytes(data[: len(data) // 2])
    assert 0 < counts_of(path)[PAIR][0] < 20000
    assert "cut short" in run("trace", path).stderr


def test_nonsense_in_a_trace_does_no_harm(tour, path):
    data = tour.read_bytes()
    rings = [(part, at) for kind, part, at in hfr.chunks_of(data) if kind == hfr.RING]
    ring, at = rings[1]
    first = at + 16 + 16 + 24
    records = hfr.Body(data[first:][: int.from_bytes(ring[16:20], "little")])
    spots = []
    while records:
        spots.append(first + records.at)
        records.numbers(2)
        size = len(records.string())
        spots += range(first + records.at - size, first + records.at)
    for seed in range(8):
        chance, mutant = random.Random(seed), bytearray(data)
        for spot in chance.sample(spots, 300):
            mutant[spot] = mutant[spot] & 0x80 | chance.choice([0, 1, *range(64, 80), 127])
        path.write_bytes(mutant)
        run("trace", path)
        assert events_of(path)
        assert json.loads(run("export", path, "--format", "chrome").stdout)


def slices_of(timeline):
    """Checks that they nest, and gives their names in the order of their ends."""
    stack, names, now = [], [], 0
    for event in timeline["traceEvents"]:
        if event["ph"] in "BE":
            assert event["ts"] >= now
            now = event["ts"]
        if event["ph"] == "B":
            stack.append(event["name"])
        elif event["ph"] == "E":
            names.append(stack.pop())
            assert names[-1] == event["name"]
    assert not stack
    return names


def test_export_writes_a_timeline(tour, tmp_path):
    output = tmp_path / "timeline.json"
    assert "Wrote" in run("export", tour, "--format", "chrome", "-o", output).stdout
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert output.read_text() == run("export", tour, "--format", "chrome").stdout
    timeline = json.loads(output.read_text())
    ends = [event["function"] for event in events_of(tour) if event["kind"] in ("exit", "unwind")]
    assert slices_of(timeline) == ends
    others = [(event["name"], event.get("args")) for event in timeline["traceEvents"]]
    assert ("thread_name", {"name": "main"}) in others
    assert sum(name == "write subject.Tour.label" for name, _ in others) == 3

    done = run("export", tour, "--format", "chrome", "--limit", 2)
    assert slices_of(json.loads(done.stdout)) == ["subject.Tour.run", "subject.Tour.main"]
    assert f"the longest 2 of {len(ends)} calls" in done.stderr


def test_what_cannot_be_traced_or_exported_is_refused(tour, tmp_path):
    other = SOURCES.parent / "stored/version-1-jvm.hfr.gz"
    assert "has no trace" in refusal("trace", other)
    assert "has no trace" in refusal("export", other, "--format", "chrome", "-o", tmp_path / "t")
    assert not (tmp_path / "t").exists()
    assert "is the input" in refusal("export", tour, "--format", "chrome", "-o", tour)
    assert "needs --format" in refusal("export", tour, status=2)
    assert "does not go with --csv" in refusal("trace", tour, "--events", "--csv", status=2)
