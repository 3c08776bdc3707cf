"""Each input with which scripts/fuzz has found a fault, run through its target again."""

import gzip

import pytest

from holdfast import ROOT
from installed import BUILD, output_of

FINDINGS = sorted((ROOT / "tests/fuzz/findings").glob("*/*.gz"))


@pytest.mark.parametrize("finding", FINDINGS, ids=lambda path: path.stem)
def test_a_finding_stays_mended(finding, tmp_path):
    replay = BUILD / "tests/fuzz/replay"
    if not replay.exists():
        pytest.skip("this build has no tests")
    (path := tmp_path / finding.stem).write_bytes(gzip.decompress(finding.read_bytes()))
    assert output_of(replay, finding.parent.name, path) == "1 passed\n"
