"""Write a state, expect its findings. Every check must have a case in which it fires."""

from datetime import timedelta

import pytest

from pinwatch_operator.assessment import assess
from pinwatch_operator.checks.catalogue import CHECKS
from pinwatch_operator.collect.builds import as_described
from pinwatch_operator.collect.deployments import VersionFacts
from pinwatch_operator.halts import HaltKind
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot.temporal import Backlog, Status
from tests.support.kube import LASTING_REFUSAL, PASSING_REFUSALS
from tests.support.snapshots import (
    DAY,
    HOUR,
    MINUTE,
    ago,
    build,
    conditions,
    current,
    described,
    sample,
    snapshot,
    workload,
)
from tests.unit.states.firing import FIRES
from tests.unit.states.parts import (
    RAMPING,
    READY,
    STALLED,
    UID,
    applied,
    dead,
    found,
    halted,
    settled,
    waits,
    with_container,
)
from tests.unit.states.quiet import QUIET


@pytest.mark.parametrize(
    ("check", "cause"), [(check, cause) for check, cases in FIRES.items() for cause in cases]
)
def test_it_fires_with_its_cause_and_a_command(check, cause):
    findings = [finding for finding in assess(FIRES[check][cause]).findings if finding.check == check]
    assert [finding.cause for finding in findings] == [cause]
    assert findings[0].commands


@pytest.mark.parametrize("state", QUIET.values(), ids=QUIET)
def test_it_stays_quiet(state):
    assessment = assess(state)
    assert (assessment.findings, assessment.gaps) == ((), ())


def test_every_check_is_in_the_catalogue_and_has_a_failing_example():
    assert {check.id for check in CHECKS} == set(CheckId) == set(FIRES)


@pytest.mark.parametrize(
    ("state", "check"),
    [
        (applied(with_container(image="example.invalid/parcels:2")), CheckId.ROLLOUT_STALLED),
        (waits(total=9000, backlog=Backlog(3, timedelta(hours=1))), CheckId.QUEUE_NOT_SERVED),
        (snapshot(dead(runs=0, status=Status.RAMPING)), CheckId.CURRENT_NOT_POLLING),
        (halted(HaltKind.HELD, RAMPING), CheckId.HALTED),
        (settled(conditions=STALLED), CheckId.ROLLOUT_STALLED),
        (settled(build("v3", Status.RAMPING, ramp=5, runs=0, workload=workload(READY))), CheckId.STALE_RAMP),
        (
            settled(managerIdentity=f"old/system/{UID}", cluster={"controller": "new/system"}),
            CheckId.IDENTITY_MISMATCH,
        ),
    ],
)
def test_other_ways_to_the_same_finding(state, check):
    assert {check_id for check_id, _ in found(state)} == {check}


@pytest.mark.parametrize(
    ("failing", "blamed", "verbs"),
    [
        pytest.param(described(listed=None, arriving="v3"), "v3", ["halt"], id="a first task"),
        pytest.param(described(listed="v2", arriving="v3"), "v3", ["halt"], id="auto-upgrade"),
        pytest.param(described(listed="v3", pinned="v3"), "v3", ["halt", "rescue"], id="pinned"),
        pytest.param(described(listed="v3", arriving="v2"), "v2", [], id="back from a withdrawn build"),
        pytest.param(described(listed="v2", pinned="v2"), "v2", [], id="with nowhere to go yet"),
    ],
)
def test_a_failing_task_is_blamed_on_the_build_that_runs_it(failing, blamed, verbs):
    state = snapshot(current(), build("v3", Status.RAMPING, ramp=50), failing=(sample(failing, total=40),))
    (finding,) = assess(state).findings
    assert (finding.build_id, finding.runs, len(finding.commands)) == (blamed, 40, 1 + len(verbs))
    assert all(verb in command for verb, command in zip(verbs, finding.commands[1:], strict=True))


@pytest.mark.parametrize(
    ("refusal", "age", "causes"),
    [
        *((refusal, 30, []) for refusal in PASSING_REFUSALS),
        *((refusal, 3 * MINUTE, ["blocked"]) for refusal in PASSING_REFUSALS),
        (LASTING_REFUSAL, 30, ["blocked"]),
    ],
)
def test_the_controller_gets_a_moment_to_try_again(refusal, age, causes):
    reason, message = refusal
    blocked = [each | {"message": message} for each in conditions("False", "False", reason, age=age)]
    assert [finding.cause for finding in assess(settled(conditions=blocked)).findings] == causes


@pytest.mark.parametrize(
    ("own", "age", "causes"),
    [
        (Status.DRAINED, 2 * HOUR, ["sunset-overdue"]),
        (Status.DRAINED, MINUTE, []),
        (Status.DRAINING, 2 * HOUR, []),
    ],
)
def test_a_drained_version_that_its_deployment_still_calls_draining(own, age, causes):
    listed = build(runs=0, since=ago(DAY), workload=workload(READY))
    described = as_described(listed, VersionFacts(own, ago(age), queues=listed.queues))
    assert [finding.cause for finding in assess(settled(described)).findings] == causes
