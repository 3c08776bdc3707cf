"""Dumps of live JVMs, against the JVM's own histogram and against VisualVM's library."""

import re
from pathlib import Path

import pytest

from holdfast import ROOT, ask, classes, run
from jvm import read_histogram

VISUALVM = Path("/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar")

# Class objects of classes that were archived but never loaded are in the histogram and not in the
# dump, so they can be compared only with sharing off.
LAYOUTS = [
    (8, "-Xshare:off"),
    (8, "-XX:-UseCompressedOops"),
    (8, "-XX:ObjectAlignmentInBytes=32"),
    (8, "-XX:-UseCompressedClassPointers"),
    (8, "-XX:+UseParallelGC"),
    (8, "-XX:+UseSerialGC -XX:ObjectAlignmentInBytes=16"),
    (17, "-XX:+UseZGC"),
    (17, "-XX:+UseShenandoahGC"),
    (25, "-XX:+UseCompactObjectHeaders"),
    (25, "-XX:+UseCompactObjectHeaders -XX:+UseZGC"),
]


def assert_sizes_equal_histogram(dump, also=()):
    ours = classes(dump, "--unreachable")
    theirs = read_histogram(Path(f"{dump}.txt").read_text())
    varying = {"java.lang.Class", "jdk.internal.vm.StackChunk"}
    fixed = [n for n in theirs if n in ours and not n.endswith("[]") and n not in varying]
    assert len(fixed) > 300 and "Sizes$BusyWorker" in fixed
    assert {n: ours[n]["shallow"] / ours[n]["count"] for n in fixed} == {
        n: theirs[n][1] / theirs[n][0] for n in fixed
    }
    for name in ("Sizes$Empty[]", "float[]", "double[]", "boolean[]", *also):
        assert (ours[name]["count"], ours[name]["shallow"]) == theirs[name], name


@pytest.mark.parametrize("version, flags", LAYOUTS)
def test_shallow_sizes_equal_the_jvms_histogram(java, version, flags):
    java.require(version)
    also = ["java.lang.Class"] * (flags == "-Xshare:off")
    also += ["jdk.internal.vm.StackChunk"] * (java.version >= 21)
    assert_sizes_equal_histogram(java.dump("Sizes", flags=flags), also)


def test_address_gaps_reveal_padding_that_no_table_knows(one_java):
    one_java.require(9)
    source = one_java.folder / "Padded.java"
    source.write_text(
        """
        public class Padded {
            @jdk.internal.vm.annotation.Contended static class Counter { long value; }
            static Object[] counters = new Object[500];
            public static void main(String[] args) throws Exception {
                for (int i = 0; i < counters.length; i++) counters[i] = new Counter();
                Dumps.histogram(args[0] + ".txt");
                Dumps.dump(args[0], true);
            }
        }"""
    )
    one_java.jdk.compile(
        one_java.folder, source, "--add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED"
    )
    dump = one_java.dump("Padded", flags="-XX:-RestrictContended")
    count, size = read_histogram(Path(f"{dump}.txt").read_text())["Padded$Counter"]
    assert classes(dump)["Padded$Counter"]["shallow"] == size > count * 256


def test_summary_names_the_runtime_and_layout(java):
    summary = ask("summary", java.dump("Sizes", flags="-XX:ObjectAlignmentInBytes=32"))
    assert re.match(rf"Java (1\.)?{java.version}\b", summary["runtime"])
    assert (summary["header_size"], summary["reference_size"], summary["alignment"]) == (12, 4, 32)


def test_garbage_is_counted_apart(java):
    dump = java.dump("Leaks", "garbage", flags="-XX:+UseSerialGC -Xmn64m -Xms96m")
    assert classes(dump)["Leaks$Item"]["count"] == 10
    row = classes(dump, "--unreachable")["Leaks$Item"]
    assert (row["count"], row["unreachable_count"]) == (1010, 1000)
    assert "Garbage" in run("summary", dump).stdout


@pytest.mark.parametrize("leak", ["fieldChain", "connections", "tree"])
def test_counts_and_retained_sizes_equal_visualvms(java, one_java, leak):
    if not VISUALVM.exists():
        pytest.skip("VisualVM is not installed")
    dump = java.dump("Leaks", leak)
    one_java.jdk.compile(one_java.folder, ROOT / "bench/peers/VisualVm.java", classpath=VISUALVM)
    said = one_java.jdk.run("-cp", f"{one_java.folder}:{VISUALVM}", "VisualVm", dump)

    # It counts garbage, and leaves out class objects.
    ours = classes(dump, "--unreachable")
    theirs = {n: int(c) for n, c in re.findall(r"^class ([^+\s]+) ([1-9]\d*)$", said, re.M)}
    del theirs["java.lang.Class"]
    assert len(theirs) > 200 and {name: ours[name]["count"] for name in theirs} == theirs

    # Its sizes are the JVM's for plain classes, which is all that the planted objects hold.
    planted = re.findall(r"^object (\S+) (\d+) Leaks\$\S+$", said, re.M)
    assert planted
    for object_id, retained in planted[:8]:
        assert ask("top", dump, object_id)["parent"]["retained"] == int(retained)
