"""What each release had must stay. Never change its files in stored/: add what the next adds."""

import re

import pytest

from holdfast import ROOT
from installed import output_of
from surface import STORED, surface

# These were accepted and did nothing. The changelog has the upgrade step.
WITHDRAWN = {"1.0-surface.txt": {"summary --limit", "redact --limit"}}


@pytest.fixture(scope="module")
def current():
    return surface()


@pytest.mark.parametrize("release", sorted(STORED.glob("*-surface.txt")), ids=lambda p: p.name)
def test_flags_json_keys_and_symbols_remain(release, current):
    assert set(release.read_text().splitlines()) - current == WITHDRAWN.get(release.name, set())


@pytest.mark.parametrize("release", sorted(STORED.glob("*-api.c.txt")), ids=lambda p: p.name)
def test_prototypes_layouts_and_constants_remain(release, installation):
    assert output_of(installation.compile(release, "-std=c11", "-xc")) == "compatible\n"


def test_the_manual_has_every_json_key_and_flag(current):
    manual = "".join(path.read_text() for path in (ROOT / "docs").rglob("*.md"))
    quoted = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    names = {re.search(r"(--.*|[\w-]+(?= \w+$))", line)[0] for line in current if " " in line}
    assert {name for name in names - quoted if not name.startswith("omitted_")} == set()
