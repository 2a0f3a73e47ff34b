"""Build snapshots by hand, for table tests of the checks."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from temporalio.common import WorkerDeploymentVersion

from pinwatch_core.manifests import WorkerDeployment
from pinwatch_operator.access import Endpoint
from pinwatch_operator.records import GROUP_LABEL, Manifest
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import Child, ClusterState, Managed, Pod, PodState, Workload
from pinwatch_operator.snapshot.namespace import DescribedRun, NamespaceState, PendingTask, QueueFacts, Sample
from pinwatch_operator.snapshot.releases import BadRun, BuildComparison, Fault, Outcomes
from pinwatch_operator.snapshot.temporal import Build, ListedRun, Poller, QueueType, Runs, Status, TaskQueue
from pinwatch_operator.thresholds import Thresholds
from tests.support.kube import TEMPLATE

NOW = datetime(2030, 1, 1, tzinfo=UTC)
NAME = "shop/parcels"
ENDPOINT = Endpoint("temporal:7233", "shop")
WORKFLOWS, ACTIVITIES = TaskQueue("parcels", QueueType.WORKFLOW), TaskQueue("parcels", QueueType.ACTIVITY)
MINUTE, HOUR, DAY = 60, 3600, 86400


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def version(build_id, name=NAME):
    return WorkerDeploymentVersion(name, build_id)


def poller(build_id, age=1, queue=WORKFLOWS, versioned=True, name=NAME, identity="1@host"):
    return Poller(queue, identity, ago(age), version(build_id, name) if build_id else None, versioned)


def run(workflow_id="parcel-1", age=HOUR, build_id="v1", **fields):
    return ListedRun(
        workflow_id, "run", "Parcel", "parcels", ago(age), version(build_id) if build_id else None, **fields
    )


def described(
    queue=WORKFLOWS, waited=10 * MINUTE, listed="v1", pinned=None, arriving=None, problems=(), **task
):
    """A run with one pending task."""
    activity = "print_label" if queue.type is QueueType.ACTIVITY else ""
    return DescribedRun(
        run=run(build_id=listed, problems=problems),
        pinned_to=pinned and version(pinned),
        arriving_at=arriving and version(arriving),
        tasks=(PendingTask(queue=queue, since=ago(waited), activity=activity, **task),),
    )


def comparison(new, old, share=0.5, root="", fault=Fault.FAILED):
    """`new` and `old` each hold how many runs went bad, and how many there were."""
    outcomes = tuple(Outcomes(completed=total - bad, failed=bad) for bad, total in (new, old))
    sides = [True] * new[0] + [False] * (old[0] if share else 0)
    return BuildComparison(
        new=version("v2"),
        old=version("v1"),
        since=ago(2 * HOUR),
        step_since=ago(2 * HOUR),
        share=share,
        bad=tuple(BadRun(run(f"parcel-{n}", root=root), side, fault) for n, side in enumerate(sides)),
        new_runs=outcomes[0],
        old_runs=outcomes[1],
        by_type={"Parcel": outcomes},
    )


def sample(*runs, total=None):
    return Sample(total or len(runs), runs)


def child(replicas=1, age=HOUR, template=TEMPLATE, group=None, **fields):
    selector = {"matchLabels": {"a": "b"}}
    spec = {
        "selector": selector,
        "template": {**template, "metadata": {**template.get("metadata", {}), "labels": {"a": "b"}}},
    }
    name, labels = f"parcels-{group or 'x'}", {"a": "b", **({GROUP_LABEL: group} if group else {})}
    manifest = Manifest.of({"metadata": {"name": name, "labels": labels}, "spec": spec})
    return Child(name=name, replicas=replicas, created=ago(age), manifest=manifest, **fields)


def workload(*states, children=None, **fields):
    pods = tuple(Pod(f"pod-{n}", state) for n, state in enumerate(states))
    return Workload(children=(child(),) if children is None else tuple(children), pods=pods, **fields)


def build(build_id="v1", status=Status.DRAINING, *, polls=(1, 1), runs=1, probe=None, **fields):
    """`polls` is the age of the last workflow poll and of the last activity poll."""
    pollers = tuple(
        poller(build_id, age, q)
        for age, q in zip(polls, (WORKFLOWS, ACTIVITIES), strict=True)
        if age is not None
    )
    defaults = {
        "queues": (WORKFLOWS, ACTIVITIES),
        "pollers": pollers,
        "since": ago(HOUR),
        "probes": {"parcels": probe} if probe else {},
    }
    held = Runs.of(run(f"parcel-{n}", build_id=build_id) for n in range(runs))
    return Build(version=version(build_id), status=status, seen=NOW, runs=held, **{**defaults, **fields})


def current(build_id="v2", **fields):
    return build(build_id, Status.CURRENT, **{"runs": 0, "workload": workload(PodState.READY), **fields})


def conditions(ready="True", progressing="False", reason="RolloutComplete", age=HOUR, generation=1):
    shared = {"reason": reason, "observedGeneration": generation, "lastTransitionTime": ago(age)}
    return [
        {"type": "Ready", "status": ready, **shared},
        {"type": "Progressing", "status": progressing, **shared},
    ]


def resource(target="v2", state="Current", *, metadata=None, spec=None, gates=(), **status):
    options = {"connectionRef": {"name": "temporal"}, "temporalNamespace": ENDPOINT.namespace}
    waiting = (
        conditions() if state == "Current" else conditions("False", "True", "WaitingForPromotion", age=MINUTE)
    )
    runs = [{"workflowID": "test-gate", "status": gate, "taskQueue": "parcels"} for gate in gates]
    return {
        "metadata": {
            "name": "parcels",
            "namespace": "shop",
            "generation": 1,
            "creationTimestamp": ago(DAY),
            **(metadata or {}),
        },
        "spec": {
            "workerOptions": options,
            "rollout": {"strategy": "AllAtOnce"},
            "template": TEMPLATE,
            **(spec or {}),
        },
        "status": {
            "targetVersion": {"buildID": target, "status": state, "testWorkflows": runs},
            "conditions": waiting,
            **status,
        },
    }


def snapshot(*builds, managed=None, cluster=None, limits=None, gaps=(), strangers=(), **fields):
    """There is a cluster if `managed`, a WorkerDeployment, or `cluster`, more of its fields, is given."""
    state = None
    if managed or cluster is not None:
        state = ClusterState(
            managed={NAME: Managed(WorkerDeployment.parse(managed), ENDPOINT, {"hostPort": "temporal:7233"})}
            if managed
            else {},
            workloads={b.version: b.workload for b in builds if b.workload},
            **(cluster or {}),
        )
    else:
        builds = [replace(b, workload=None) for b in builds]
    pollers = (*(p for b in builds for p in b.pollers or ()), *strangers)
    routes = {queue: b.version for b in builds if b.status is Status.CURRENT for queue in b.queues or ()}
    queues = {
        queue: QueueFacts(pollers=tuple(p for p in pollers if p.queue == queue), current=routes.get(queue))
        for queue in (WORKFLOWS, ACTIVITIES, *(p.queue for p in pollers))
    }
    fields = {"managers": {NAME: ""}, **fields, "queues": queues | fields.get("queues", {})}
    namespace = NamespaceState(endpoint=ENDPOINT, builds={b.version: b for b in builds}, **fields)
    return Snapshot(
        now=NOW, thresholds=limits or Thresholds(), namespaces=(namespace,), cluster=state, gaps=tuple(gaps)
    )
