"""Write a state, expect its findings. Every check must have a case in which it fires."""

from dataclasses import replace
from datetime import timedelta

import pytest

from pinwatch_core.pod_template import ConfigReference
from pinwatch_operator.assessment import assess
from pinwatch_operator.checks.catalogue import CHECKS
from pinwatch_operator.collect.builds import as_described
from pinwatch_operator.collect.deployments import VersionFacts
from pinwatch_operator.halts import Halt, HaltKind
from pinwatch_operator.ids import CheckId
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.cluster import Autoscaler, OldObject, PodState
from pinwatch_operator.snapshot.namespace import DescribedRun, Lull, QueueFacts, ScheduleFacts
from pinwatch_operator.snapshot.releases import Fault
from pinwatch_operator.snapshot.temporal import Backlog, Probe, QueueType, Runs, Status, TaskQueue, Unread
from pinwatch_operator.thresholds import Thresholds
from tests.support.kube import LASTING_REFUSAL, PASSING_REFUSALS, TEMPLATE
from tests.support.snapshots import (
    ACTIVITIES,
    DAY,
    HOUR,
    MINUTE,
    NAME,
    WORKFLOWS,
    ago,
    build,
    child,
    comparison,
    conditions,
    current,
    described,
    poller,
    resource,
    run,
    sample,
    snapshot,
    version,
    workload,
)

READY = PodState.READY
UID = "11111111-2222-3333-4444-555555555555"
CONTAINER = TEMPLATE["spec"]["containers"][0]


def dead(**fields):
    return build(polls=(None, None), probe=Probe.NO_POLLER, **fields)


def orphan(pods, **fields):
    return snapshot(dead(workload=pods, **fields), current(), managed=resource())


def unregistered(pods, *others, managed=None, **fields):
    target = build("v3", Status.NOT_REGISTERED, polls=(None, None), runs=0, queues=(), workload=pods)
    return snapshot(target, current(), *others, managed=managed or resource("v3", "NotRegistered"), **fields)


def rollout(age=MINUTE, pods=(READY,), state="Inactive", **fields):
    target = build("v3", Status.INACTIVE, runs=0, workload=workload(*pods, children=[child(age=age)]))
    waiting = conditions("False", "True", "WaitingForPromotion", age=age)
    return snapshot(target, current(), managed=resource("v3", state, **{"conditions": waiting, **fields}))


def settled(*builds, cluster=None, **fields):
    return snapshot(current(), *builds, managed=resource(**fields), cluster=cluster)


def skip_schedule(*builds, running=None, missed=(), **fields):
    state = ScheduleFacts(
        id="sweep",
        task_queue="parcels",
        skips_overlap=True,
        running=running,
        missed=tuple(map(ago, missed)),
        **fields,
    )
    return snapshot(current(), *builds, schedules=(state,))


def retired(status, since=HOUR, runs=0, **fields):
    return build(
        "v1", status, runs=runs, since=ago(since), workload=workload(READY, children=[child(**fields)])
    )


def lull(took, waiting=3):
    finished = (run(age=DAY, closed=ago(DAY - took)),) * 3
    return snapshot(current(), lulls={version("v2"): Lull(Runs.of([run()] * waiting), finished)})


def with_container(**fields):
    return {"spec": {"containers": [{**CONTAINER, **fields}]}}


def applied(template):
    return snapshot(
        current(workload=workload(READY, children=[child(template=template)])), managed=resource()
    )


def waits(*runs, builds=(), total=None, backlog=Unread.SKIPPED, **fields):
    """Nobody polls the queues named labels."""
    queues = {queue: QueueFacts(backlog=backlog) for queue in (LABELS, LABEL_RUNS)}
    return snapshot(*(builds or [current()]), open_runs=sample(*runs, total=total), queues=queues, **fields)


def ticks(*endings, every=MINUTE, **fields):
    recent = tuple(run(age=every // 2, status=ending) for ending in endings)
    return skip_schedule(recent=recent, next_tick=ago(-every // 2), **fields)


def halted(kind, bad):
    identity = Halt("v2", kind, "operator").identity
    blocked = conditions("False", "False", "PlanExecutionFailed")
    managed = resource("v2", "Ramping", conditions=blocked, managerIdentity=identity)
    return snapshot(current("v1"), bad, managed=managed, managers={NAME: identity})


def scaled(replicas):
    scaler = Autoscaler("HorizontalPodAutoscaler", "parcels-x", False, "parcels-hpa")
    return snapshot(
        current(workload=workload(READY, children=[child(autoscaler=scaler)])),
        managed=resource(spec={"replicas": replicas}),
    )


LABELS, LABEL_RUNS = TaskQueue("labels", QueueType.ACTIVITY), TaskQueue("labels", QueueType.WORKFLOW)
RAMPING = build("v2", Status.RAMPING, ramp=50)
ASLEEP = current(workload=workload(children=[child(0)]), scales_from_zero=True, backlog={})
IN_FLIGHT = described(ACTIVITIES, started=True, last_on=version("v2"))
OLD_VERSIONS = [{"buildID": f"old-{n}", "status": "Inactive"} for n in range(75)]
MISSING = (ConfigReference("ConfigMap", "rates", False),)
NON_DETERMINISM = ("cause=WorkflowTaskFailedCauseNonDeterministicError",)
STEPS = {"rollout": {"strategy": "Progressive", "steps": [{"rampPercentage": 5, "pauseDuration": "2h"}]}}
STALLED = [*conditions(), {"type": "Stalled", "status": "True", "reason": "SomethingNew"}]

FIRES = {
    CheckId.ORPHANED: {
        "no-pollers": snapshot(dead(), current()),
        "scaled-to-zero": orphan(workload(children=[child(0)])),
        "deployment-gone": orphan(workload(children=[])),
        "no-pods": orphan(workload()),
        "crash-looping": orphan(workload(PodState.CRASH_LOOPING)),
        "image-pull": orphan(workload(PodState.CANNOT_PULL)),
        "not-serving": orphan(workload(READY)),
        "version-deleted": orphan(workload(children=[]), status=Status.NOT_REGISTERED),
        "worker-deployment-deleted": snapshot(dead(), cluster={}),
    },
    CheckId.CURRENT_NOT_POLLING: {
        "no-pollers": snapshot(current(polls=(91, 91))),
        "crash-looping": snapshot(current(workload=workload(PodState.CRASH_LOOPING)), managed=resource()),
    },
    CheckId.NOT_REGISTERED: {
        "pods-not-running": unregistered(workload(PodState.CRASH_LOOPING)),
        "polling-unversioned": unregistered(workload(READY), strangers=[poller("v3", versioned=False)]),
        "wrong-name": unregistered(workload(READY), strangers=[poller("v3", name="parcels")]),
        "wrong-namespace": unregistered(
            workload(
                READY,
                children=[
                    child(template=with_container(env=[{"name": "TEMPORAL_NAMESPACE", "value": "old"}]))
                ],
            )
        ),
        "server-cap": unregistered(workload(READY), build(), limits=Thresholds(max_versions=2)),
        "controller-cap": unregistered(
            workload(children=[]), managed=resource("v3", "NotRegistered", deprecatedVersions=OLD_VERSIONS)
        ),
        "not-polling": unregistered(workload(READY)),
    },
    CheckId.BUILD_FAILING: {
        fault: snapshot(current("v1"), RAMPING, comparisons=(comparison((20, 20), (0, 20), fault=fault),))
        for fault in Fault
    },
    CheckId.HALTED: {
        "ramp-cleared": halted(HaltKind.CLEARED, build("v2")),
        "ramp-held": halted(HaltKind.HELD, RAMPING),
        "rolled-back": halted(HaltKind.ROLLED_BACK, build("v2")),
        "unfinished": halted(HaltKind.CLEARED, RAMPING),
    },
    CheckId.QUEUE_NOT_SERVED: {
        "no-workers": waits(described(LABELS, pinned="v2")),
        "queue-dropped": waits(
            described(LABEL_RUNS, listed=None), builds=[current(), build(queues=(WORKFLOWS, LABEL_RUNS))]
        ),
        "no-current-build": waits(described(listed=None), builds=[build(status=Status.INACTIVE, runs=0)]),
        "queue-not-polled": waits(described(ACTIVITIES, pinned="v2"), builds=[current(polls=(1, None))]),
        "scaled-to-zero": waits(IN_FLIGHT, builds=[ASLEEP], managed=resource()),
    },
    CheckId.BUSY_OR_DEAD: {
        "work-waits": waits(described(LABELS), described(LABELS, started=True)),
        "silent": snapshot(current(queues=(ACTIVITIES,), pollers=())),
    },
    CheckId.ROUTED_ELSEWHERE: {
        None: snapshot(current(), queues={WORKFLOWS: QueueFacts(current=version("v2", "shop/renamed"))})
    },
    CheckId.AUTOSCALER_CONFLICT: {None: scaled(2)},
    CheckId.SCHEDULE_FAILING: {
        "timed-out": ticks("failed", "terminated", "failed", "timed out", "running"),
        "failed": ticks("completed", "failed", every=DAY),
        "paused-on-failure": ticks("failed", paused_by_failure=True),
    },
    CheckId.UNVERSIONED_POLLERS: {None: snapshot(current(), strangers=[poller(None, versioned=False)])},
    CheckId.SCHEDULE_BLOCKED: {
        "run-orphaned": skip_schedule(dead(), running=run(age=MINUTE), missed=[30]),
        "run-too-long": skip_schedule(build(), running=run(age=2 * HOUR), missed=[900, 600, 300]),
    },
    CheckId.SCHEDULE_OVERDUE: {None: skip_schedule(missed=[6 * MINUTE])},
    CheckId.SCHEDULE_NO_TIMEOUT: {None: skip_schedule(has_timeout=False)},
    CheckId.GATE_FAILED: {
        "failed": rollout(gates=["Completed", "TimedOut"]),
        "hanging": rollout(11 * MINUTE, gates=["Running"]),
    },
    CheckId.ROLLOUT_STALLED: {
        "blocked": settled(conditions=conditions("False", "False", "PlanExecutionFailed")),
        "too-long": rollout(31 * MINUTE, pods=[PodState.NOT_READY]),
        "not-reconciled": settled(metadata={"generation": 2}),
        "template-not-applied": applied(with_container(env=[{"name": "REMOVED", "value": "1"}])),
        "deletion-hangs": settled(metadata={"deletionTimestamp": ago(HOUR)}),
    },
    CheckId.STALE_RAMP: {None: settled(deprecatedVersions=[{"buildID": "v3", "status": "Ramping"}])},
    CheckId.TASKS_FAILING: {
        "non-determinism": snapshot(
            build(), failing=(sample(described(pinned="v1", problems=NON_DETERMINISM)),)
        ),
        "task-failures": snapshot(current(), failing=(sample(described(listed=None, arriving="v2")),)),
    },
    CheckId.NOT_COMPLETING: {None: lull(took=5)},
    CheckId.IDENTITY_MISMATCH: {
        "stale-controller": settled(
            managerIdentity=f"twc/system/{UID}", cluster={"namespace_uids": {"system": "another"}}
        ),
        "taken-over": settled(managerIdentity="temporal-cli:someone@laptop"),
    },
    CheckId.CANNOT_RESTART: {None: settled(build(workload=workload(READY, missing_config=MISSING)))},
    CheckId.DRAINING_TOO_LONG: {None: snapshot(build(since=ago(8 * DAY)))},
    CheckId.NOT_RETIRED: {
        "inactive": settled(retired(Status.INACTIVE, replicas=0, age=2 * DAY)),
        "sunset-overdue": settled(retired(Status.DRAINED, since=2 * HOUR)),
        "restored": settled(retired(Status.DRAINED, restored=True)),
        "no-owner": snapshot(retired(Status.DRAINED), cluster={}),
    },
    CheckId.BUDGET_LOW: {
        "versions": snapshot(*(build(f"v{n}") for n in range(80))),
        "deployments": snapshot(managers={f"shop/{n}": "" for n in range(80)}),
        "task-queues": snapshot(current(), limits=Thresholds(max_queues=1)),
        "old-versions": settled(deprecatedVersions=OLD_VERSIONS[:60]),
    },
    CheckId.DEPRECATED_KIND: {
        None: settled(
            cluster={"old_objects": (OldObject("TemporalConnection", KubeName("shop", "old"), {}),)}
        )
    },
    CheckId.RESCUE_INCOMPLETE: {
        None: snapshot(current(), half_moved={version("v1"): Runs.of([run(build_id="v2")])})
    },
}

QUIET = {
    "work that has only just begun to wait": waits(described(LABELS, waited=MINUTE)),
    "an activity that a person has paused": waits(described(LABELS, paused=True)),
    "a long backlog that is being worked off": waits(described(ACTIVITIES, pinned="v2")),
    "a queue with an unversioned worker": snapshot(
        current(),
        open_runs=sample(described(LABELS)),
        strangers=[poller(None, queue=LABELS, versioned=False)],
    ),
    "a backlog that closed runs left behind": waits(backlog=Backlog(3, timedelta(hours=1))),
    "a long activity on a build with pods": waits(IN_FLIGHT, managed=resource()),
    "an autoscaler that has the replicas to itself": scaled(None),
    "a schedule that failed twice and tries again soon": ticks("completed", "failed", "failed"),
    "a daily schedule that has recovered": ticks("failed", "failed", "failed", "completed", every=DAY),
    "a failing run that has since recovered": snapshot(build(), failing=(sample(DescribedRun(run=run())),)),
    "a webhook's mirror, digest, requests and sidecar": applied(
        {
            "spec": {
                "containers": [
                    {"name": "proxy", "image": "proxy"},
                    {
                        **CONTAINER,
                        "image": "mirror.invalid:5000/parcels:1@sha256:00",
                        "resources": {"requests": {"cpu": 1}},
                    },
                ]
            }
        }
    ),
    "a webhook's variable, under the controller's hash": applied(
        {
            "metadata": {"annotations": {"temporal.io/pod-template-spec-hash": "0"}},
            **with_container(env=[{"name": "TRACER", "value": "1"}]),
        }
    ),
    "runs that have always taken long": lull(took=HOUR),
    "too few runs that do not complete": lull(took=5, waiting=2),
    "ticks that passed during a pause": skip_schedule(missed=[HOUR], has_note=True),
    "a healthy draining version": settled(build(workload=workload(READY))),
    "a dead version that holds nothing": snapshot(dead(runs=0), current()),
    "an activity-only build": snapshot(current(polls=(None, 40))),
    "a dead build that is ramped to nothing": snapshot(dead(runs=0, status=Status.RAMPING, ramp=0)),
    "a target that is still starting": unregistered(
        workload(PodState.STARTING, children=[child(age=9 * MINUTE)])
    ),
    "an unversioned worker that has stopped": snapshot(
        current(), strangers=[poller(None, 200, versioned=False)]
    ),
    "an unversioned worker before the first release": snapshot(
        build(status=Status.INACTIVE, runs=0), strangers=[poller(None, versioned=False)]
    ),
    "a schedule that skips behind a slow run": skip_schedule(
        build(), running=run(age=10 * MINUTE), missed=[400, 300, 200]
    ),
    "a schedule that is a little late": skip_schedule(missed=[MINUTE]),
    "a gate under way": rollout(gates=["Running"]),
    "a gate that passed": rollout(gates=["Completed"]),
    "a long rollout within its own pauses": rollout(HOUR, state="Ramping", spec=STEPS),
    "a manual rollout": rollout(DAY, spec={"rollout": {"strategy": "Manual"}}),
    "a newer controller's Ready with Progressing": settled(
        conditions=conditions("True", "True", "WaitingForPollers")
    ),
    "a newer controller's deployment.template": settled(
        spec={"template": None, "deployment": {"template": TEMPLATE}}
    ),
    "defaults and injected variables": applied(
        with_container(imagePullPolicy="Always", env=[{"name": "TEMPORAL_TLS", "value": "true"}])
    ),
    "the controller's own identity": settled(
        managerIdentity=f"twc/system/{UID}", cluster={"namespace_uids": {"system": UID}}
    ),
    "the controller's older identity": settled(managerIdentity="twc/system"),
    "missing config on a version with no runs": settled(
        build(runs=0, workload=workload(READY, missing_config=MISSING))
    ),
    "a sunset under way": settled(retired(Status.DRAINED, since=2 * HOUR, replicas=0)),
    "a restored Deployment that holds runs": settled(retired(Status.DRAINED, runs=1, restored=True)),
    "drained versions that the server can delete": snapshot(
        *(dead(build_id=f"v{n}", status=Status.DRAINED, runs=0) for n in range(100))
    ),
}


def found(state, previous=()):
    return {(finding.check, finding.cause) for finding in assess(state, previous).findings}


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
