import re
import runpy
import textwrap

import pytest

from pinwatch_operator.checks import rollouts
from pinwatch_operator.snapshot.temporal import Status
from tests.support import ROOT
from tests.support.snapshots import build, current, snapshot, version

GENERATED = runpy.run_path(str(ROOT / "docs/generate.py"))["GENERATED"]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize("name", GENERATED)
def test_generated_files_are_current(name):
    assert (ROOT / name).read_text() == GENERATED[name](), "run `make docs`"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_example_of_a_new_check_works():
    example = re.search(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.S)[1]
    module = dict(vars(rollouts))
    exec(textwrap.dedent(example), module)
    check = module["ramp_left_at_100"]
    (symptom,) = check(snapshot(current(), build("v3", Status.RAMPING, ramp=100)))
    assert symptom.about == version("v3")
    assert not list(check(snapshot(current(), build("v3", Status.RAMPING, ramp=50))))
