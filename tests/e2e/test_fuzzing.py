"""Each input with which scripts/fuzz has found a fault, run through its target again."""

import gzip
import json

import pytest

from assistant import request
from holdfast import ROOT
from installed import BUILD, output_of

FINDINGS = sorted((ROOT / "tests/fuzz/findings").glob("*/*.gz"))
CALL = {"name": "top", "arguments": {"file": "node.gz"}}
REQUESTS = {
    "words": "\0show\nValues$Collected.linkedList[0]",
    "protocol": json.dumps(request("tools/call", **CALL)) + "\n",
    "tools": json.dumps(CALL),
}


def replay(target, data, folder):
    program = BUILD / "tests/fuzz/replay"
    if not program.exists():
        pytest.skip("this build has no tests")
    (path := folder / "input").write_bytes(data)
    assert output_of(program, target, path) == "1 passed\n"


@pytest.mark.parametrize("finding", FINDINGS, ids=lambda path: path.stem)
def test_a_finding_stays_mended(finding, tmp_path):
    replay(finding.parent.name, gzip.decompress(finding.read_bytes()), tmp_path)


@pytest.mark.parametrize("target", REQUESTS)
def test_a_target_of_requests_finds_its_subjects(target, tmp_path):
    replay(target, REQUESTS[target].encode(), tmp_path)
