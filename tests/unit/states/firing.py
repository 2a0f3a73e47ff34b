"""For each check and cause, a state in which it fires."""

from pinwatch_operator.halts import HaltKind
from pinwatch_operator.ids import CheckId
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.snapshot.cluster import OldObject, PodState
from pinwatch_operator.snapshot.namespace import QueueFacts
from pinwatch_operator.snapshot.releases import Fault
from pinwatch_operator.snapshot.temporal import Runs, Status
from pinwatch_operator.thresholds import Thresholds
from tests.support.snapshots import (
    ACTIVITIES,
    DAY,
    HOUR,
    MINUTE,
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
from tests.unit.states.parts import (
    ASLEEP,
    IN_FLIGHT,
    LABEL_RUNS,
    LABELS,
    MISSING,
    NON_DETERMINISM,
    OLD_VERSIONS,
    RAMPING,
    READY,
    UID,
    applied,
    dead,
    halted,
    lull,
    orphan,
    retired,
    rollout,
    scaled,
    settled,
    skip_schedule,
    ticks,
    unregistered,
    waits,
    with_container,
)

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
