"""Public JVM dumps, against the figures that their origins state."""

import pytest

from holdfast import ask, classes, only_instance, run, whole_tree
from jvm import read_histogram

# Records of each kind: classes, instances, object arrays, primitive arrays, roots.
RAW_COUNTS = [
    ("sun_jdk5_64bit.hprof", 1, (411, 1036, 454, 1963, 465)),
    ("sun_jdk6_32bit.hprof", 1, (1281, 8664, 2431, 3822, 1495)),
    ("sun_jdk6_18_x32.hprof", 1, (1260, 8518, 2399, 3933, 1473)),
    ("sun_jdk6_18_x64.hprof", 1, (1262, 13831, 3934, 9105, 1552)),
    ("sun_jdk6_30_x64_compressedOops.hprof", 1, (376, 1453, 434, 2088, 471)),
    ("sun_jdk6_30_x64_nocompressedOops.hprof", 1, (376, 1453, 434, 2088, 471)),
    ("sun_jdk6_31_hprofagent_compressedOops.hprof", 1, (377, 1270, 423, 763, 984)),
    ("sun_jdk6_31_hprofagent_compressedOops.hprof", 2, (380, 1297, 425, 784, 991)),
    ("oracle_jdk7_21_hprofagent.hprof", 1, (427, 1841, 480, 884, 1050)),
    ("oracle_jdk7_21_hprofagent.hprof", 2, (429, 1857, 481, 898, 1045)),
    ("oracle_jdk8_05_x64.hprof", 1, (603, 7920, 1752, 4965, 569)),
    ("openjdk_jdk11_04_x64.hprof.gz", 1, (1912, 129433, 8566, 48038, 1710)),
    ("jhat-agent-32.hprof", 1, (361, 1293, 423, 849, 862)),
    ("netbeans-jdk8-64.hprof", 1, (474, 4149, 748, 2891, 453)),
    ("ahat-RI.hprof", 1, (476, 22454, 740, 1348, 1324)),
]
PRIMITIVE_ARRAYS = {f"{t}[]" for t in "boolean char float double byte short int long".split()}


@pytest.mark.parametrize("name, dump, expected", RAW_COUNTS)
def test_every_record_is_accounted_for(corpus, name, dump, expected):
    path, option = corpus / name, f"--dump={dump}"
    summary = ask("summary", path, option)
    rows = ask("classes", path, option, "--unreachable", "--limit", 0)["classes"]
    arrays = sum(row["count"] for row in rows if row["name"].endswith("[]"))
    primitive = sum(row["count"] for row in rows if row["name"] in PRIMITIVE_ARRAYS)
    total = summary["objects"] + summary["unreachable_objects"]
    instances = total - arrays - summary["classes"]
    assert (summary["classes"], instances, arrays - primitive, primitive) == expected[:4]
    assert summary["root_records"] == expected[4]
    assert sum(row["shallow"] for row in rows) == summary["bytes"] + summary["unreachable_bytes"]
    assert sum(part["bytes"] for part in summary["reachability"].values()) == summary["bytes"]
    assert not summary["truncated"] and not summary["warnings"]
    for command in (["leaks", "--threshold=1%"], ["top"], ["why", "java.lang.String"]):
        assert "Next: holdfast" in run(command[0], path, option, *command[1:]).stdout


@pytest.mark.parametrize(
    "name, histogram",
    [
        ("sun_jdk6_18_x32.hprof", "histogram_sun_jdk6_18_x32.txt"),
        ("sun_jdk6_18_x64.hprof", "histogram_sun_jdk6_18_x64.txt"),
        ("sun_jdk6_30_x64_compressedOops.hprof", "sun_jdk6_30_x64_compressedOops.notes.txt"),
        ("sun_jdk6_30_x64_nocompressedOops.hprof", "sun_jdk6_30_x64_nocompressedOops.notes.txt"),
    ],
)
def test_instance_sizes_equal_the_jvms_histogram(corpus, name, histogram):
    ours = classes(corpus / name, "--unreachable")
    theirs = read_histogram((corpus / histogram).read_text())
    shared = [n for n in theirs if n in ours and not n.endswith("[]") and n != "java.lang.Class"]
    assert len(shared) > 70
    assert {n: ours[n]["shallow"] / ours[n]["count"] for n in shared} == {
        n: theirs[n][1] / theirs[n][0] for n in shared
    }


@pytest.mark.parametrize(
    "name, size", [("sun_jdk5_64bit.hprof", 376), ("sun_jdk6_32bit.hprof", 224)]
)
def test_mats_dominator_example(corpus, name, size):
    root = only_instance(corpus / name, "*DominatorTestData$R")
    answer = ask("top", corpus / name, root, "--limit", 0)
    assert (answer["parent"]["retained"], len(answer["objects"])) == (size, 8)
    together = ask("classes", corpus / name, "*DominatorTestData$R", "--together")["together"]
    assert together == {"objects": 13, "retained": size}


def test_mats_reachable_counts(corpus):
    path, like_mat = corpus / "sun_jdk5_64bit.hprof", "--references=all"
    rows = classes(path, like_mat)
    assert rows["java.lang.String"]["count"] == 492
    strings = ask("classes", path, "java.lang.String", "--together", like_mat)
    assert strings["together"]["objects"] == 963

    # MAT drops the boot loader's array classes that have no instances, and adds a boot loader.
    labels = [row.get("label", "") for row in whole_tree(path, like_mat).values()]
    class_names = [label[len("class ") :] for label in labels if label.startswith("class ")]
    dropped = sum(name.endswith("[]") and name not in rows for name in class_names)
    assert len(class_names) - dropped == 383
    assert ask("summary", path, like_mat)["objects"] - dropped + 1 == 2058


def test_hprof_slurps_counts(corpus):
    path = corpus / "netbeans-jdk8-64.hprof"
    rows = classes(path, "--unreachable")
    assert [rows[n]["count"] for n in ("java.lang.String", "char[]", "int[]")] == [1516, 1991, 436]
    roots = ask("summary", path)["roots"]
    kinds = ("thread", "jni-global", "stack-local", "system-class", "monitor")
    assert [roots[kind] for kind in kinds] == [9, 5, 22, 413, 4]
    assert classes(corpus / "jhat-agent-32.hprof", "--unreachable")["char[]"]["count"] == 833


def test_ahats_string_with_no_value(corpus):
    answer = ask("why", corpus / "ahat-RI.hprof", "0x500001a8")
    assert answer["class"] == "java.lang.String"
