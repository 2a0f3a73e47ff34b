"""What becomes of findings when a read fails, a check raises, or someone waives one."""

from dataclasses import replace

import pytest

from pinwatch_operator.assessment import assess
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.temporal import Probe, Runs
from tests.support.snapshots import (
    DAY,
    NAME,
    ago,
    build,
    child,
    current,
    resource,
    snapshot,
    version,
    workload,
)
from tests.unit.states.parts import (
    dead,
    found,
    orphan,
)


@pytest.mark.parametrize(
    ("gap", "kept"),
    [
        ({}, True),
        ({"namespace": "shop", "deployment": NAME, "build_id": "v1"}, True),
        ({"namespace": "another"}, False),
        ({"build_id": "v2"}, False),
        ({"checks": (CheckId.SCHEDULE_OVERDUE,)}, False),
    ],
)
def test_a_failed_read_keeps_the_findings_that_it_leaves_in_doubt(gap, kept):
    before = assess(snapshot(dead())).findings
    assert bool(found(snapshot(gaps=[Gap(subject="", cause="", **gap)]), before)) is kept


def test_a_check_that_raises_is_unknown_and_the_others_go_on():
    broken = snapshot(dead(), half_moved={version("v1"): Runs(1)})
    assert found(broken) == {(CheckId.ORPHANED, "no-pollers")}
    assert [gap.checks for gap in assess(broken).gaps] == [(CheckId.RESCUE_INCOMPLETE,)]


def test_a_build_in_doubt_is_unknown_and_keeps_its_finding():
    doubtful = snapshot(build(polls=(30, 30), probe=Probe.NO_ANSWER))
    assert (found(doubtful), len(assess(doubtful).gaps)) == (set(), 1)
    assert found(doubtful, assess(snapshot(dead())).findings) == {(CheckId.ORPHANED, "no-pollers")}


@pytest.mark.parametrize(("reason", "waived"), [("rescue is booked", True), (" ", False)])
def test_a_waiver_needs_a_reason_and_covers_one_check(reason, waived):
    annotations = {f"pinwatch.io/waive-{CheckId.ORPHANED}": reason}
    state = snapshot(
        dead(since=ago(8 * DAY)), current(), managed=resource(metadata={"annotations": annotations})
    )
    on_child = orphan(workload(children=[replace(child(0), annotations=annotations)]))
    assert (CheckId.DRAINING_TOO_LONG, None) in found(state)
    assert [len(assess(each).waived) for each in (state, on_child)] == [waived, waived]
