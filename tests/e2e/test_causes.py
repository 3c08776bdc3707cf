"""Each known cause, planted in a live JVM beside a healthy twin."""

import re

import pytest

from holdfast import ask, run

MIB = 1 << 20
OUTBOX = 'static Causes.SERVICES["mail"]["smtp"] -> Causes$Mailer.outbox -> '

# The cause, and what each suspect's holder begins with.
PLANTED = {
    "threadLocal": ("thread-local", 'static Causes.HISTORY, a ThreadLocal of thread "pool-1'),
    "twoThreadLocals": (
        "thread-local",
        "static Causes.HISTORY, a ThreadLocal of threads such as",
        "static Causes.AUDIT, a ThreadLocal of threads such as",
    ),
    "threadLocalArrays": ("thread-local", "static Causes.SCRATCH, a ThreadLocal"),
    "threadLocalEach": ("thread-local", "static Causes.FORMATTERS[*] -> Causes$Formatter.buffer"),
    "executor": ("executor-queue", OUTBOX + "ThreadPoolExecutor.workQueue"),
    "singleExecutor": ("executor-queue", OUTBOX),
    "scheduler": ("executor-queue", OUTBOX + "ThreadPoolExecutor.workQueue"),
    "forkJoin": ("executor-queue", OUTBOX + "ForkJoinPool."),
    "lostExecutor": ("executor-queue", 'thread "pool-1-thread-1"'),
    "stuckTimer": ("executor-queue", "static Causes.timer"),
    "cancelledTasks": ("cancelled-tasks", "static Causes.timeouts"),
    "cancelledTimerTasks": ("cancelled-tasks", "static Causes.timer"),
    "tasksForLater": ("scheduled-tasks", "static Causes.timeouts"),
    "stalledConsumer": ("stalled-consumer", "static Causes.shipper -> Causes$Shipper.outgoing"),
    "staticQueue": ("stalled-consumer", "static Causes.INBOX"),
    "futureWithCallbacks": ("pending-future", "static Causes.STOPPED"),
    "unansweredCalls": ("pending-future", "static Causes.CALLS"),
    "manyListeners": ("listeners", "static Causes.BUS -> Causes$Bus.listeners"),
    "listeners": ("listeners", "static Causes.BUS -> Causes$Bus.listeners"),
    "weakMap": ("weak-map", "static Causes.DETAILS"),
    "ownWeakMap": ("weak-map", "static Causes.SIDE_TABLE"),
    "heldKeys": ("held-keys", "static Causes.DETAILS"),
    "staleEntries": ("stale-entries", "static Causes.DETAILS"),
    "reloaded": ("class-loader", "static Causes.REGISTRY"),
    "loaderPerRule": ("class-loader", "static Causes.RULES"),
    "keptLoaders": ("class-loader", "static Causes.RULES"),
    "classPerRule": ("generated-classes", "static Causes.RULE_LOADER"),
    "closedLoader": ("class-loader", "static Causes.lastPlugin"),
    "orphanedLoader": ("class-loader", "static Causes.REGISTRY[*]"),
    "finalizers": ("finalizer-backlog", "the finalizer queue"),
    "directBuffers": (
        "direct-buffers",
        "static Causes.CHANNELS",
        "static Causes.SPARES",
    ),
    "activity": ("destroyed-activity", "static Causes.lastScreen"),
}


def suspects(java, planted, twin="leaky"):
    return ask("leaks", java.dump("Causes", planted, twin))["suspects"]


def others(suspect):
    return [other["holder"] for other in suspect["other_holders"]]


@pytest.mark.parametrize("planted", PLANTED)
def test_a_cause_is_named_with_its_holder(java, planted):
    cause, *holders = PLANTED[planted]
    found = [suspect for suspect in suspects(java, planted) if "cause" in suspect]
    assert [suspect["cause"]["name"] for suspect in found] == [cause] * len(holders)
    for suspect, holder in zip(found, holders):
        assert suspect["holder"].startswith(holder)


@pytest.mark.parametrize("planted", PLANTED)
def test_the_healthy_twin_is_not_accused(java, planted):
    assert [s["cause"] for s in suspects(java, planted, "healthy") if "cause" in s] == []


STALL = r"is waiting in java.util.concurrent.Semaphore.acquireUninterruptibly \S+, called from "
EVIDENCE = {
    "executor": rf'Its one worker is busy: thread "pool-1-thread-1" {STALL}Causes.lambda\$flood',
    "forkJoin": rf"Its one worker is busy: .* {STALL}Causes.lambda\$flood",
    "stalledConsumer": rf'Its consumer thread "Thread-0" {STALL}Causes\$Shipper.send .*\.ship ',
    "cancelledTasks": r"In a sample of its 50,000 tasks, (8[5-9]|9[0-5])% are cancelled",
    "cancelledTimerTasks": r"In a sample of its 9,999 tasks, all are cancelled",
    "unansweredCalls": r"futures, all are pending",
    "listeners": r"Nothing else keeps 2,000 of them",
    "reloaded": r"2 loaders \(Causes\$PluginLoader\) with 2 classes",
    "loaderPerRule": r"600 loaders \(Causes\$RuleLoader\) with 600 classes",
    "keptLoaders": r"3,000 loaders \(Causes\$RuleLoader\) with 3,000 classes",
    "classPerRule": r"2,500 classes with names like Causes\$Rule0",
    "ownWeakMap": r"The key is held by Causes\$Details.owner",
    "heldKeys": r"The keys are held by static Causes.OWNERS\[\*\]",
}


@pytest.mark.parametrize("planted", EVIDENCE)
def test_the_evidence_is_what_was_planted(java, planted):
    assert re.search(EVIDENCE[planted], suspects(java, planted)[0]["cause"]["evidence"])


@pytest.mark.parametrize(
    "planted", ["stalledConsumer", "staticQueue", "unansweredCalls", "manyListeners", "ownWeakMap"]
)
def test_a_look_alike_is_a_suspect_without_a_cause(java, planted):
    [suspect] = suspects(java, planted, "healthy")
    assert "cause" not in suspect


def test_the_text_says_why_and_how_to_fix(one_java):
    dump = one_java.dump("Causes", "weakMap", "leaky")
    cause = ask("leaks", dump)["suspects"][0]["cause"]
    assert cause["evidence"] == "The key is held by Causes$Details.owner."
    text = run("leaks", dump).stdout
    assert f"why:  {cause['why']} {cause['evidence']}\n" in text
    assert f"fix:  {cause['fix']}\n" in text


def test_off_heap_bytes_are_charged_once_to_their_holders(java):
    """Slices keep one of the twelve spare buffers, so letting go of the spares frees eleven."""
    assert [s["off_heap"] for s in suspects(java, "directBuffers")] == [40 * MIB, 11 * MIB]


def test_a_backlog_names_the_finalizer_that_is_stuck(java):
    [backlog] = suspects(java, "finalizers")
    assert "Causes$Handle.finalize (Causes.java:" in backlog["cause"]["evidence"]


def test_letting_go_of_loaders_claims_only_those_that_would_go(java):
    """The third plugin's loader is held as such, and so its table stays."""
    stale = suspects(java, "reloaded")[0]
    assert stale["references"] == [{"class": "Causes", "field": "REGISTRY", "static": True}]
    assert stale["retained"] == pytest.approx(2 * 2_000_000, rel=0.02)


def test_every_pin_of_a_loader_is_listed(java):
    [closed] = suspects(java, "closedLoader")
    assert others(closed) == ['static Causes.CURRENT, a ThreadLocal of thread "main"']
    assert "references" not in closed, "clearing a ThreadLocal's field leaves its value"


def test_independent_holders_are_listed(java):
    [items] = suspects(java, "sharedItems")
    assert {items["holder"], *others(items)} == {
        f"static Causes.CATALOG -> Causes$Catalog.{field}" for field in ("inOrder", "byNumber")
    }
    assert {reference["field"] for reference in items["references"]} == {"inOrder", "byNumber"}
    assert 0 < items["freed_by_one"] < items["retained"] / 4
    [shared] = suspects(java, "sharedList")
    assert {holder.split(" ->")[0] for holder in (shared["holder"], *others(shared))} == {
        "static Causes.first",
        "static Causes.second",
        "static Causes$Elsewhere.third",
    }
    assert shared["freed_by_one"] <= 24 and len(shared["references"]) == 3
    for planted in ("sharedItems", "sharedList"):
        assert [others(s) for s in suspects(java, planted, "healthy")] == [[]]


def test_why_names_all_the_owners_of_a_class(java):
    lines = run("why", java.dump("Causes", "sharedItems", "leaky"), "Item").stdout.splitlines()
    assert lines[1].startswith("Most are held by both ")
    assert "Catalog.inOrder" in lines[1] and "Catalog.byNumber" in lines[1]


def test_listeners_in_node(node_snapshot):
    assert ask("leaks", node_snapshot("listeners"))["suspects"][0]["cause"]["name"] == "listeners"
    assert "cause" not in ask("leaks", node_snapshot("moduleMap"))["suspects"][0]


def test_fail_over(one_java):
    dump = one_java.dump("Causes", "threadLocal", "leaky")
    size = ask("leaks", dump)["suspects"][0]["retained"]
    failed = run("leaks", dump, "--fail-over", size - 1, status=3)
    assert "static Causes.HISTORY" in failed.stderr and "over the limit" in failed.stderr
    assert "static Causes.HISTORY" in failed.stdout
    assert run("leaks", dump, "--fail-over", size).stderr == ""
    run("leaks", one_java.dump("Causes", "threadLocal", "healthy"), "--fail-over", "1M")


def test_fail_over_counts_what_is_off_the_heap(one_java):
    run("leaks", one_java.dump("Causes", "directBuffers", "leaky"), "--fail-over=30M", status=3)
