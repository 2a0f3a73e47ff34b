"""Builds that have work and no workers."""

from collections import defaultdict
from collections.abc import Iterator

from pinwatch_core import visibility
from pinwatch_core.text import plural, span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom, counted
from pinwatch_operator.liveness import Liveness, liveness, queues_that_are, work_waits
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import PodState, Workload
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Build, QueueType, Runs, Status, TaskQueue

_POD_WORDS = {
    PodState.READY: "its pods are ready but do not serve",
    PodState.STARTING: "its pods are starting",
    PodState.NOT_READY: "its pods run but never become ready",
    PodState.CRASH_LOOPING: "its pods are crash-looping",
    PodState.CANNOT_PULL: "its image cannot be pulled",
    PodState.CANNOT_START: "its pods cannot start",
}


def orphaned_runs(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, build in snapshot.builds():
        if not (build.runs and build.runs.count):
            continue
        endpoint, version = namespace.endpoint, build.version
        if liveness(build, snapshot.thresholds) is Liveness.DEAD:
            cause, why = why_no_workers(snapshot, build)
            by_override = build.status in (Status.DRAINED, Status.INACTIVE)
            note = (
                f" Temporal lists the version as {build.status}, which overlooks runs pinned by override."
                * by_override
            )
            yield Symptom(
                message=f"{counted(snapshot, build.runs)} cannot move: build {version.build_id} has no "
                f"workers; {why}.{note}",
                about=version,
                namespace=endpoint.namespace,
                cause=cause,
                runs=build.runs,
                commands=(
                    *_pod_command(build),
                    *commands.restore(endpoint, version),
                    *commands.rescue(namespace, version),
                )
                or (commands.list_runs(endpoint, version),),
            )
            continue
        for queue in queues_that_are(Liveness.DEAD, build, snapshot.thresholds):
            held = build.runs_by_queue.get(queue.name) if queue.type is QueueType.WORKFLOW else None
            if held and held.count:
                yield _unpolled(namespace, build, queue, held, f"{counted(snapshot, held)} cannot move")
            elif not build.routed and work_waits(build, queue):
                yield _backlog(namespace, build, queue)


def current_not_polling(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, build in snapshot.builds():
        taken = namespace.taken_from(build)
        if not build.routed or build.ramp == 0 or (taken and len(taken) == len(build.queues or ())):
            continue
        if liveness(build, snapshot.thresholds) is not Liveness.DEAD:
            dead = queues_that_are(Liveness.DEAD, build, snapshot.thresholds)
            yield from (_backlog(namespace, build, queue) for queue in dead if work_waits(build, queue))
            continue
        cause, why = why_no_workers(snapshot, build)
        waiting = sum(backlog.count for backlog in (build.backlog or {}).values())
        share = "New runs" if build.status is Status.CURRENT else "Some new runs"
        share = f"{build.ramp:g}% of new runs" if build.ramp else share
        yield Symptom(
            message=f"{share} go to build {build.version.build_id}, which has no workers; {why}."
            + f" Waiting now: {plural(waiting, 'task')}." * bool(waiting),
            about=build.version,
            namespace=namespace.endpoint.namespace,
            cause=cause,
            runs=build.runs if build.holds_runs else Runs(waiting),
            commands=(*_pod_command(build), *commands.restore(namespace.endpoint, build.version))
            or (commands.describe_deployment(namespace.endpoint, build.version.deployment_name),),
        )


def _backlog(namespace: NamespaceState, build: Build, queue: TaskQueue) -> Symptom:
    waiting = (build.backlog or {})[queue]
    return _unpolled(
        namespace,
        build,
        queue,
        Runs(waiting.count),
        f"{plural(waiting.count, 'task')} waited for up to {span(waiting.age)}",
    )


def _unpolled(namespace: NamespaceState, build: Build, queue: TaskQueue, runs: Runs, effect: str) -> Symptom:
    on_queue = ("--query", f"TaskQueue={visibility.literal(queue.name)}")
    stopped_groups = build.workload and len(build.workload.groups) > 1
    return Symptom(
        message=f"Build {build.version.build_id} runs, but nothing polls its {queue}, where {effect}.",
        about=build.version,
        namespace=namespace.endpoint.namespace,
        subject=str(queue),
        cause="queue-not-polled",
        runs=runs,
        commands=(
            commands.describe_queue(namespace.endpoint, queue.name, build.version),
            *_pod_command(build),
            *(commands.restore(namespace.endpoint, build.version) if stopped_groups else ()),
            *(commands.rescue(namespace, build.version, *on_queue) if runs.examples else ()),
        ),
    )


def why_no_workers(snapshot: Snapshot, build: Build) -> tuple[str, str]:
    cluster, workload, name = snapshot.cluster, build.workload, build.version.deployment_name
    if workload and workload.pods:
        return why_pods_fail(workload)
    managed = cluster.managed.get(name) if cluster else None
    if cluster and (cluster.lacks(name) or (managed and managed.resource.metadata.deletion_timestamp)):
        or_elsewhere = "" if workload else ", or is in another cluster"
        return "worker-deployment-deleted", f"its WorkerDeployment was deleted{or_elsewhere}"
    if build.status is Status.NOT_REGISTERED:
        return "version-deleted", "the version was deleted from Temporal"
    if workload:
        return why_pods_fail(workload)
    if not build.last_poll():
        return "no-pollers", "none has polled in the last few minutes"
    return "no-pollers", f"none has polled for {span(build.silence())}"


def why_pods_fail(workload: Workload) -> tuple[str, str]:
    if pod := workload.best_pod:
        return pod.state.value, _POD_WORDS[pod.state] + f" ({pod.detail})" * bool(pod.detail)
    if not workload.children:
        return "deployment-gone", "its Deployment is gone"
    if any(child.replicas for child in workload.children):
        return "no-pods", f"its Deployment {workload.children[0].name} has no pods"
    return "scaled-to-zero", f"its Deployment {workload.children[0].name} is scaled to zero"


def _pod_command(build: Build) -> tuple[str, ...]:
    return (commands.describe_pods(build.version),) if build.workload and build.workload.pods else ()


def unversioned_pollers(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace in snapshot.namespaces:
        strangers = defaultdict(set)
        for poller in snapshot.polling(namespace.pollers):
            if not poller.versioned:
                strangers[poller.queue.name].add(poller.identity)
        for queue, identities in sorted(strangers.items()):
            if current := namespace.current_on(queue):
                yield Symptom(
                    message=f"{plural(len(identities), 'worker')} on versioned queue {queue} with "
                    "versioning off: "
                    f"{', '.join(sorted(identities)[:5])}.",
                    about=current.version.deployment_name,
                    namespace=namespace.endpoint.namespace,
                    subject=f"queue {queue}",
                    commands=(commands.describe_queue(namespace.endpoint, queue),),
                )
