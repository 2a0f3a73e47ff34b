"""Where a waiting task will go, and whether anyone is there to take it. Pure."""

from datetime import datetime, timedelta

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.liveness import Liveness, queue_liveness
from pinwatch_operator.snapshot.namespace import DescribedRun, NamespaceState
from pinwatch_operator.snapshot.temporal import Build, QueueType, Status, TaskQueue, Unread
from pinwatch_operator.thresholds import Thresholds


def destination(namespace: NamespaceState, run: DescribedRun, queue: TaskQueue) -> Version | None:
    """None means an unversioned worker. A pinned run keeps to its build only on that build's queues."""
    if run.pinned_to:
        build = namespace.builds.get(run.pinned_to)
        # Of a version that Temporal has deleted, only the run's own queue is known.
        if (queue in build.queues) if build and build.queues else (queue.name == run.run.task_queue):
            return run.pinned_to
    return namespace.queues[queue].current if queue in namespace.queues else None


def served(
    namespace: NamespaceState, queue: TaskQueue, version: Version | None, now: datetime, limits: Thresholds
) -> Liveness:
    """`liveness` for a queue on which work waits, sharpened by what described runs have under way there."""
    if queue not in namespace.queues:
        return Liveness.UNSURE
    build = namespace.builds.get(version) if version else None
    if not build or isinstance(build.pollers, Unread):
        build = _stand_in(namespace, queue, version, now)
    verdict = queue_liveness(build, queue, limits)
    sample = namespace.open_runs
    under_way = [
        task
        for run in sample.described
        for task in run.tasks
        if task.started and task.queue == queue and task.last_on in (None, version)
    ]
    if verdict is Liveness.BUSY_OR_DEAD and any(
        now - task.since <= limits.silent_after for task in under_way
    ):
        return Liveness.ALIVE
    # A worker that is only busy has tasks in hand.
    idle = not under_way and (sample.complete or not (version or build.pollers))
    return (
        Liveness.DEAD
        if verdict is Liveness.BUSY_OR_DEAD and idle and queue.type is QueueType.ACTIVITY
        else verdict
    )


def _stand_in(namespace: NamespaceState, queue: TaskQueue, version: Version | None, now: datetime) -> Build:
    """Unversioned workers, or those of a deployment that was not read, as a build with this one queue."""
    beats = [
        beat for beat in namespace.heartbeats if beat.queue == queue.name and version in (None, beat.version)
    ]
    return Build(
        version=version or Version("", ""),
        status=Status.UNKNOWN,
        seen=now,
        queues=(queue,),
        pollers=tuple(
            poller
            for poller in namespace.queues[queue].pollers
            if (poller.version if poller.versioned else None) == version
        ),
        # A worker with versioning off may still name a version, but not one that has registered.
        heartbeats=tuple(beat for beat in beats if version or beat.version not in namespace.builds),
        since_server_restart=timedelta() if namespace.server_just_back else timedelta.max,
    )
