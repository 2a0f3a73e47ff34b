"""States in which no check may find anything."""

from datetime import timedelta

from pinwatch_operator.snapshot.cluster import PodState
from pinwatch_operator.snapshot.namespace import DescribedRun
from pinwatch_operator.snapshot.temporal import Backlog, Status
from tests.support.kube import TEMPLATE
from tests.support.snapshots import (
    ACTIVITIES,
    DAY,
    HOUR,
    MINUTE,
    build,
    child,
    conditions,
    current,
    described,
    poller,
    resource,
    run,
    sample,
    snapshot,
    workload,
)
from tests.unit.states.parts import (
    CONTAINER,
    IN_FLIGHT,
    LABELS,
    MISSING,
    READY,
    STEPS,
    UID,
    applied,
    dead,
    lull,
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
