"""CI's check of skipped tests, on the reports of real pytest runs."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "scripts/check-skips"
TESTS = """
import pytest

def test_other():
    pass

@pytest.mark.parametrize("name", {reasons})
def test_it(name):
    if reason := {reasons}[name]:
        pytest.skip(reason)
"""


@pytest.mark.parametrize(
    "reasons, passes",
    [
        ({"jdk17": "this machine allows no namespaces"}, True),
        ({"jdk17": "needs JDK 21", "jdk25": ""}, True),
        ({"jdk17": "needs JDK 21"}, False),
        ({"jdk17-one": "needs JDK 21", "jdk25-another": ""}, False),
        ({"jdk17": "VisualVM is not installed", "jdk25": ""}, False),
    ],
)
def test_only_excused_skips_pass(reasons, passes, tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS.format(reasons=reasons))
    run = [sys.executable, "-B", "-m", "pytest", "--junitxml=results.xml"]
    subprocess.run(run, cwd=tmp_path, check=True, capture_output=True)
    checked = subprocess.run([sys.executable, CHECK, tmp_path / "results.xml"], capture_output=True)
    assert (checked.returncode == 0) == passes
    assert (b"test_it" in checked.stdout) != passes
