"""Version records, and the restore that is planned from them."""

import json

import pytest

from pinwatch_operator.assessment import assess
from pinwatch_operator.records import Record
from pinwatch_operator.restore.plan import RestoreAction, plan_restore
from pinwatch_operator.sinks.recorder import is_needed, wanted_records
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.temporal import Status
from pinwatch_worker.errors import PinwatchError
from tests.support import ROOT
from tests.support.snapshots import NAME, ago, build, child, current, resource, snapshot, version, workload

RECORD = Record(deployment=NAME, temporal_namespace="shop", build_id="v1", manifest=child().manifest)
WATCH = Record(deployment=NAME, temporal_namespace="shop", connection={"hostPort": "temporal:7233"})
# As pinwatch 0.1.0 wrote them. Every later release must go on reading these.
STORED, STORED_VERSION = json.loads((ROOT / "tests/fixtures/released/records.json").read_text())


def test_the_first_releases_records_are_read_and_not_written_again():
    state = snapshot(build(workload=workload(children=[child()])), managed=resource())
    records = [Record.from_revision(each) for each in (STORED, STORED_VERSION)]
    assert records == [WATCH, RECORD] == list(wanted_records(state.cluster))
    assert [record.to_revision() for record in records] == [STORED, STORED_VERSION]


def test_a_build_is_restored_from_the_first_releases_record():
    state = snapshot(
        current(), managed=resource(), cluster={"records": (Record.from_revision(STORED_VERSION),)}
    )
    (plan,) = plan_restore(state.cluster, version("v1"), Status.DRAINING, None)
    assert (plan.action, plan.programs[0]["image"]) == (RestoreAction.CREATE, "example.invalid/parcels:1")


@pytest.mark.parametrize(
    ("part", "change", "words"),
    [
        ("data", {"formatVersion": 2}, "format is 2"),
        ("data", {"connection": {"hostPort": "elsewhere:1"}}, "does not match"),
        ("metadata", {"namespace": "another-team"}, "does not match"),
    ],
)
def test_a_newer_or_altered_record_is_refused(part, change, words):
    with pytest.raises(PinwatchError, match=words):
        Record.from_revision({**STORED, part: {**STORED[part], **change}})


@pytest.mark.parametrize(
    ("record", "builds", "gaps", "needed"),
    [
        pytest.param(RECORD, [build(runs=1)], [], True, id="runs are pinned"),
        pytest.param(RECORD, [build(runs=0), current(runs=1)], [], False, id="only another build has runs"),
        pytest.param(RECORD, [current("v1", workload=None)], [], True, id="it is current"),
        pytest.param(
            RECORD, [], [Gap(subject="", cause="", namespace="shop")], True, id="runs could not be read"
        ),
        pytest.param(RECORD, [], [], False, id="the version is deleted and holds nothing"),
        pytest.param(WATCH, [], [], True, id="a version's record still needs the namespace watched"),
    ],
)
def test_a_record_is_kept_while_a_run_could_need_it(record, builds, gaps, needed):
    state = snapshot(*builds, cluster={"records": (RECORD, WATCH)}, gaps=gaps)
    assert is_needed(record, assess(state), state.cluster) is needed


@pytest.mark.parametrize(
    ("children", "status", "managed", "action"),
    [
        pytest.param(
            [child(0)],
            Status.DRAINING,
            resource(),
            RestoreAction.SCALE,
            id="the controller leaves a draining version alone",
        ),
        pytest.param([child(2)], Status.DRAINING, resource(), RestoreAction.WAIT, id="already up"),
        pytest.param(
            [child(0)],
            Status.DRAINED,
            resource(),
            RestoreAction.CREATE,
            id="the controller would scale it down again",
        ),
        pytest.param(
            [child(1)], Status.INACTIVE, resource(), RestoreAction.CREATE, id="up, but not for long"
        ),
        pytest.param(
            [child(0)],
            Status.NOT_REGISTERED,
            resource(),
            RestoreAction.CREATE,
            id="the controller would delete it",
        ),
        pytest.param(
            [child(0)], Status.UNKNOWN, resource(), RestoreAction.CREATE, id="Temporal is out of reach"
        ),
        pytest.param(
            [child(0)],
            Status.CURRENT,
            resource(spec={"replicas": 0}),
            RestoreAction.CREATE,
            id="held at zero",
        ),
        pytest.param(
            [child(0)],
            Status.DRAINING,
            resource(metadata={"deletionTimestamp": ago(1)}),
            RestoreAction.CREATE,
            id="its owner is going",
        ),
        pytest.param([], Status.DRAINING, None, RestoreAction.CREATE, id="only the record is left"),
        pytest.param(
            [child(0, restored=True)], Status.DRAINED, None, RestoreAction.SCALE, id="restored before"
        ),
    ],
)
def test_restore_picks_a_deployment_that_will_stay_up(children, status, managed, action):
    state = snapshot(
        build(workload=workload(children=children)), managed=managed, cluster={"records": (RECORD,)}
    )
    assert [plan.action for plan in plan_restore(state.cluster, version("v1"), status, None)] == [action]


def test_each_worker_group_has_its_own_record_and_its_own_restore():
    groups = [child(group="parse"), child(group="workflows")]
    whole = snapshot(build(workload=workload(children=groups)), managed=resource())
    records = tuple(record for record in wanted_records(whole.cluster) if record.build_id)
    assert len({record.subject for record in records}) == 2
    left = snapshot(
        build(workload=workload(children=groups[1:])), managed=resource(), cluster={"records": records}
    )
    plans = plan_restore(left.cluster, version("v1"), Status.DRAINING, None)
    assert [(plan.name, plan.action) for plan in plans] == [
        ("parcels-parse-restored", RestoreAction.CREATE),
        ("parcels-workflows", RestoreAction.WAIT),
    ]
