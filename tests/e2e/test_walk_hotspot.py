"""Walks of a dump, beside HotSpot's own FollowReferences and IterateThroughHeap: see c/proof.h."""

from collections import Counter

import pytest

from installed import C_SOURCES, WARNINGS, output_of

CLASS, FIELD, ELEMENT, LOADER, SIGNERS, DOMAIN, INTERFACE, STATIC, CONSTANT, SUPER = range(1, 11)
JNI_GLOBAL, SYSTEM_CLASS, MONITOR, STACK_LOCAL, JNI_LOCAL, THREAD, OTHER = range(21, 28)
INTERNAL = 68
FROM_ROOTS, COUNTING_FROM_START, ITERATING = range(3)
EVERYTHING = (FROM_ROOTS, 1, 0, 0)
LAST_PLANTED_CLASS, MARKED, HOLDER = 5, 3, 9


def read_rows(text):
    """The rows of each trial, and under None those that belong to none."""
    trials, rows = {None: []}, None
    for line in text.splitlines():
        what, *words = line.split()
        row = (what, *(int(word) if word.lstrip("-").isdigit() else word for word in words))
        if what == "trial":
            rows = trials[row[1:]] = []
        else:
            (trials[None] if what in ("class", "method") else rows).append(row)
    return trials


class HotSpot:
    """Its rows, with fields and methods named as Holdfast names them."""

    def __init__(self, text):
        self.raw = read_rows(text)
        facts = self.raw.pop(None)
        self.classes = {row[1]: row[2:] for row in facts if row[0] == "class"}
        self.methods = {
            row[1]: f"{row[2][1:-1].replace('/', '.')}.{row[3]}"
            for row in facts
            if row[0] == "method"
        }
        self.class_of = {
            row[1]: row[2] for row in self.raw[EVERYTHING] if row[0] in ("reference", "field")
        }
        self.trials = {trial: list(map(self.named, rows)) for trial, rows in self.raw.items()}

    def interfaces(self, tag):
        parent, direct = self.classes[tag][:2]
        direct = {int(word) for word in str(direct).split(",")} - {0}
        return direct.union(*map(self.interfaces, direct | {parent} - {0}))

    def fields(self, tag):
        parent, _, *names = self.classes[tag]
        return (self.fields(parent) if parent else []) + [f"{tag}.{name}" for name in names]

    def field_name(self, kind, tag, class_tag, index):
        """JVMTI counts the fields of all interfaces, and then those from Object down."""
        owner = tag if kind == STATIC else class_tag or self.class_of[tag]
        before = sum(len(self.classes[interface]) - 2 for interface in self.interfaces(owner))
        return self.fields(owner)[index - before]

    def named(self, row):
        what, *numbers = row
        if what in ("reference", "field") and numbers[2] in (FIELD, STATIC):
            return (*row[:-1], self.field_name(numbers[2], *numbers[:2], row[-1]))
        if what == "reference" and numbers[2] in (STACK_LOCAL, JNI_LOCAL):
            return (*row[:-1], self.methods[row[-1]])
        if what == "string":
            return (*row[:-1], "x" + bytes.fromhex(row[-1][1:]).decode("utf-16-be").encode().hex())
        return row

    def comparable(self, rows):
        """Without what a dump does not record, and what changed between the dump and the walk."""
        contents = {row[-1] for row in self.trials[EVERYTHING] if row[0] == "array" and row[1]}

        def is_comparable(what, tag, *rest):
            if what in ("reference", "field") and tag in self.classes and tag > LAST_PLANTED_CLASS:
                return False
            if what == "reference" and rest[1] in (STACK_LOCAL, JNI_LOCAL):
                return rest[7] == HOLDER
            if what == "reference":
                return rest[1] not in (INTERFACE, CONSTANT, INTERNAL, SYSTEM_CLASS, OTHER)
            if what == "string":
                return tag or rest[1].startswith("x" + b"planted".hex())
            return what != "array" or tag or rest[1] in contents

        return Counter(row for row in rows if is_comparable(*row))


@pytest.fixture(scope="module")
def client(installation):
    return installation.compile(C_SOURCES / "proof_client.c")


@pytest.fixture(scope="module")
def walks(java, client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proof")
    agent, dump = folder / "agent.so", folder / "planted.hprof"
    headers = (java.jdk.home / "bin/javac").resolve().parents[1] / "include"
    output_of(
        *["cc", *WARNINGS, "-shared", "-fPIC", "-isystem", headers, "-isystem", headers / "linux"],
        *[C_SOURCES / "proof_agent.c", "-o", agent],
    )
    theirs = java.jdk.run(f"-agentpath:{agent}", "-Xmx96m", "-cp", java.folder, "Planted", dump)
    return HotSpot(theirs), read_rows(output_of(client, dump))


def test_every_walk_reports_what_hotspots_does(walks):
    hotspot, ours = walks
    assert len(hotspot.trials) == 58
    for trial, rows in hotspot.trials.items():
        expected, found = hotspot.comparable(rows), hotspot.comparable(ours[trial])
        assert (list(expected - found), list(found - expected)) == ([], []), trial


def test_the_comparison_covers_every_kind_type_and_filter(walks):
    hotspot, _ = walks
    rows = hotspot.comparable(hotspot.trials[EVERYTHING])
    assert {row[3] for row in rows if row[0] == "reference"} == {
        *[CLASS, FIELD, ELEMENT, LOADER, SIGNERS, DOMAIN, STATIC, SUPER],
        *[JNI_GLOBAL, STACK_LOCAL, JNI_LOCAL, THREAD],
    }
    assert {row[4] for row in rows if row[0] == "field"} == set("ZBCSIJFD")
    assert {row[3][0] for row in rows if row[0] == "array"} == set("ZBCSIJFD")
    assert sum(row[0] == "string" and row[1] > 0 for row in rows) == 5
    for (_, _, skip, class_tag), rows in hotspot.trials.items():
        hides_all = skip & 0xC == 0xC or skip & 0x30 == 0x30 or class_tag == MARKED
        if hides_all or skip in (0, 4, 8, 16, 32) and not class_tag:
            assert (list(hotspot.comparable(rows)) == [("status", 0)]) == hides_all
