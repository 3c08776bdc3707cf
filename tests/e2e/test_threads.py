"""`threads`, on stacks planted in live JVMs (java/Leaks.java)."""

from holdfast import ask, run
from running import line_of
from test_live_leaks import ITEMS, LEAKS


def threads(dump, *options):
    return ask("threads", dump, *options)["threads"]


def frame_in(thread, method):
    (frame,) = [frame for frame in thread["frames"] if frame.get("method") == method]
    return frame


def test_a_frame_has_its_locals_and_what_they_retain(java):
    dump = java.dump("Leaks", "local")
    first = threads(dump)[0]
    assert (first["name"], first["state"], first["daemon"]) == ("wörker-世-0", "waiting", True)
    frame = frame_in(first, "hold")
    assert (frame["class"], frame["line"]) == ("Leaks", line_of("holds the backlog", LEAKS))
    backlog = max(frame["locals"], key=lambda local: local["retained"])
    assert (backlog["entry_count"], backlog["shared"]) == (20_000, False)
    assert ITEMS < backlog["retained"] <= frame["retained"] <= first["retained"] < 1.1 * ITEMS
    assert ask("top", dump, frame["id"])["parent"]["retained"] == frame["retained"]
    assert [frame["depth"] for frame in first["frames"]] == list(range(len(first["frames"])))

    main = threads(dump, "mai?")[0]
    assert (main["name"], main["state"], main["daemon"]) == ("main", "runnable", False)
    assert len(threads(dump, "--depth", 2)[0]["frames"]) == 2
    assert not any(thread["out_of_memory"] for thread in threads(dump))
    assert "No thread's name matches" in run("threads", dump, "nobody").stdout


def test_platform_threads_are_listed_singly(one_java):
    answer = ask("threads", one_java.dump("Leaks", "manyThreads"), "wörker*", "--limit", 30)
    assert (answer["count"], len(answer["threads"]), answer["omitted"]["rows"]) == (100, 30, 70)


def test_virtual_threads_are_grouped_by_stack(java):
    java.require(22)
    dump = java.dump("Leaks", "virtualThreads")
    first = threads(dump)[0]
    assert first["virtual"] and first["count"] == 2000
    assert ITEMS < frame_in(first, "hold")["retained"] < first["retained"]
    assert "2,000 virtual threads with this stack" in run("threads", dump).stdout


def test_the_thread_that_ran_out_of_memory_is_first_and_marked(java):
    dump = java.dump("Leaks", "outOfMemory")
    assert [thread["name"] for thread in threads(dump) if thread["out_of_memory"]] == ["main"]
    first = threads(dump)[0]
    events = max(frame_in(first, "outOfMemory")["locals"], key=lambda local: local["retained"])
    assert first["out_of_memory"] and events["shared"]
    assert "RAN OUT OF MEMORY" in run("threads", dump).stdout


def test_other_formats(corpus):
    assert "no threads" in run("threads", corpus / "series-1.heapsnapshot").stdout
    for name in (
        "heapdump.20160404.083909.9480.0002.phd",
        "android-leak_service_binder.hprof",
        "sun_jdk6_18_x64.hprof",
        "jhat-agent-32.hprof",
    ):
        answer = ask("threads", corpus / name)
        assert answer["count"] == ask("summary", corpus / name)["threads"]
        assert "main" in [thread["name"] for thread in answer["threads"]]
        assert run("threads", corpus / name).stdout
