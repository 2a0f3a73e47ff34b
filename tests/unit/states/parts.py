"""Short ways to write the states that checks are tried on."""

from pinwatch_core.pod_template import ConfigReference
from pinwatch_operator.assessment import assess
from pinwatch_operator.halts import Halt
from pinwatch_operator.snapshot.cluster import Autoscaler, PodState
from pinwatch_operator.snapshot.namespace import Lull, QueueFacts, ScheduleFacts
from pinwatch_operator.snapshot.temporal import Probe, QueueType, Runs, Status, TaskQueue, Unread
from tests.support.kube import TEMPLATE
from tests.support.snapshots import (
    ACTIVITIES,
    DAY,
    HOUR,
    MINUTE,
    NAME,
    ago,
    build,
    child,
    conditions,
    current,
    described,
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


def found(state, previous=()):
    return {(finding.check, finding.cause) for finding in assess(state, previous).findings}
