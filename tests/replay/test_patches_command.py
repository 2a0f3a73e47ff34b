from datetime import date, timedelta

import pytest

from pinwatch_ci.corpus.index import today
from pinwatch_ci.gate.patch_calls import find_patches
from tests.replay.recording import SHOP, edited
from tests.support.cli import pinwatch

DATED = "  # retire: 2999-01-01"


def patches(project, source, *arguments, **options):
    (project / "shop.py").write_text(source)
    result = pinwatch(
        "patches", "--workflows", "shop", "--format", "json", *arguments, cwd=project, **options
    )
    return result, sorted(finding["check"] for finding in result.json["findings"])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('workflow.patched("a")  # retire: 2030-01-02', ("a", False, date(2030, 1, 2))),
        (
            '# Retire after 2030-01-02,\n# with luck.\nworkflow.deprecate_patch(id="a")',
            ("a", True, date(2030, 1, 2)),
        ),
        ('from temporalio.workflow import patched as p\nNAME = "a"\np(NAME)', ("a", False, None)),
        ('x = 1  # retire: 2030-01-02\nworkflow.patched(f"a{x}")', (None, False, None)),
        ('workflow.patched("a")  # retire: 2030-13-45', ("a", False, None)),
    ],
)
def test_patches_are_found_in_source(source, expected):
    assert [(patch.id, patch.deprecated, patch.retire) for patch in find_patches({"f.py": source})] == [
        expected
    ]


CLASSES = """
ID = "module"
class A:
    ID = "a"
    def run(self): workflow.patched({})
class B:
    ID = "b"
class Later(A):
    OTHER = "later"
class Ids(enum.Enum):
    ONE = "one"
"""


@pytest.mark.parametrize(
    ("source", "ids"),
    [
        (CLASSES.format("self.ID"), ["a"]),
        (CLASSES.format("self.ID").replace("OTHER", "ID"), ["a", "later"]),
        (CLASSES.format("B.ID"), ["b"]),
        (CLASSES.format("Later.ID"), ["a"]),
        (CLASSES.format("ID"), ["module"]),
        (CLASSES.format("Ids.ONE.value"), ["one"]),
        (CLASSES.format("order.ID"), [None]),
        ("ID = 'module'\ndef ask(ID): workflow.patched(ID)", [None]),
        ("from shop.one import ID\nworkflow.patched(ID)", ["first"]),
        ("from shop import two\nworkflow.patched(two.ID)", ["second"]),
        ("from library import ID\nworkflow.patched(ID)", [None]),
        ("workflow.patched(*ids)", [None]),
        ("workflow.patched(**options)", [None]),
    ],
)
def test_a_constant_is_looked_up_as_python_would(source, ids):
    sources = {"shop/flows.py": source, "shop/one.py": "ID = 'first'", "shop/two.py": "ID = 'second'"}
    assert [patch.id for patch in find_patches(sources)] == ids


def test_a_patch_that_only_replay_meets_is_unknown(project):
    source = edited(
        SHOP, 'if workflow.patched("screening"):', 'if getattr(workflow, "patched")("screening"):'
    )
    result, _ = patches(project, source, "histories")
    assert (result.code, "cannot be read from the source" in result.out) == (2, True)


def test_a_dated_patch_with_both_sides_is_quiet_and_a_server_says_what_comes_next(project, shop):
    result, found = patches(project, SHOP, "--live", client=shop)
    assert (result.code, found) == (0, [])
    (row,) = result.json["patches"]
    assert (row["old_histories"], row["new_histories"], row["can_deprecate"]) == (1, 5, "now")
    assert row["can_remove"].startswith("once deprecated, and after 20")
    assert row["can_remove"].endswith("(1 open run)")


def test_a_new_patch_lacks_a_date_and_a_side_and_must_wait_for_open_runs(project, shop):
    source = edited(SHOP, "        email = await", '        workflow.patched("new")\n        email = await')
    result, found = patches(project, source, "--live", client=shop)
    assert (result.code, found) == (1, ["PatchSideNotCovered", "PatchUndated"])
    assert "time out after 30 days" in result.out
    assert result.json["patches"][0]["can_deprecate"].startswith("after 20")


def test_a_date_must_outlast_the_run_timeout_and_must_not_pass(project):
    source = edited(SHOP, DATED, f"  # retire: {today() - timedelta(days=2)}")
    source = edited(
        source, "        for month in", f'        workflow.patched("endless"){DATED}\n        for month in'
    )
    found = patches(project, source)[1]
    assert found == ["PatchDateTooEarly", "PatchOverdue", "PatchSideNotCovered", "PatchWithoutRunTimeout"]
