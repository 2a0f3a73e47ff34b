"""Does a build have workers? Pure rules over what a scan saw.

Presence in the poller list proves nothing: a dead worker stays there for five minutes, a live idle one looks
a minute old, and one with full slots stops polling altogether.
"""

from __future__ import annotations

from datetime import timedelta
from enum import StrEnum

from pinwatch_operator.snapshot.cluster import PodState
from pinwatch_operator.snapshot.temporal import Build, Heartbeat, Probe, QueueType, TaskQueue, Unread
from pinwatch_operator.thresholds import Thresholds

# An idle worker starts a new poll within this time.
_LONG_POLL = timedelta(seconds=65)
# The server's own window for "no poller seen recently".
_NO_POLLER_WINDOW = timedelta(seconds=20)
# An idle poller takes a task within milliseconds.
_LONG_WAIT = timedelta(seconds=5)


class Liveness(StrEnum):
    ALIVE = "alive"
    DEAD = "dead"
    ASLEEP = "asleep"  # At zero on purpose, with an autoscaler to wake it.
    UNSURE = "unsure"


def liveness(build: Build, limits: Thresholds) -> Liveness:
    if build.probe is Probe.ANSWERED:
        return Liveness.ALIVE
    if build.scales_from_zero:
        if isinstance(build.backlog, Unread):
            return Liveness.UNSURE
        if all(waiting.age < limits.start_grace for waiting in build.backlog.values()):
            return Liveness.ASLEEP
    if build.pods_down and not build.polled_without_pods:
        return Liveness.DEAD
    verdict = _by_polls(build, limits)
    starting = build.workload is not None and any(
        pod.state is PodState.STARTING for pod in build.workload.pods
    )
    if verdict is Liveness.DEAD and (starting or build.server_just_back):
        return Liveness.UNSURE
    return verdict


def worth_probing(build: Build) -> bool:
    return build.pods_down or build.silence(type=QueueType.WORKFLOW) > build.patience


def _by_polls(build: Build, limits: Thresholds) -> Liveness:
    if isinstance(build.pollers, Unread):
        return Liveness.UNSURE
    full = {kind for beat in _recent(build, limits) for kind in beat.full}
    if QueueType.WORKFLOW in full or (full and build.probe is not Probe.NO_POLLER):
        return Liveness.ALIVE
    if build.silence() > limits.silent_after:
        return Liveness.DEAD
    if not build.probe:
        return Liveness.ALIVE
    if build.probe is Probe.NO_ANSWER and not _workflow_tasks_pile_up(build):
        return Liveness.UNSURE
    # Nobody takes workflow tasks. If activities were polled for after that, the workflow slots are full.
    workflow, activity = (build.last_poll(type=kind) for kind in (QueueType.WORKFLOW, QueueType.ACTIVITY))
    outlived = activity is not None and (workflow is None or activity - workflow > _LONG_POLL)
    polls_now = build.silence(type=QueueType.ACTIVITY) <= build.patience
    return Liveness.ALIVE if outlived or polls_now else Liveness.DEAD


def _workflow_tasks_pile_up(build: Build) -> bool:
    """A run with a task waiting never gets the server's "no poller" answer, but the wait says as much."""
    waits = [
        waiting.age for queue, waiting in (build.backlog or {}).items() if queue.type is QueueType.WORKFLOW
    ]
    return build.silence(type=QueueType.WORKFLOW) > _NO_POLLER_WINDOW and any(
        age > _LONG_WAIT for age in waits
    )


def _recent(build: Build, limits: Thresholds) -> list[Heartbeat]:
    return [beat for beat in build.heartbeats if build.seen - beat.time <= limits.silent_after]


def silent_queues(build: Build, limits: Thresholds) -> list[TaskQueue]:
    return [q for q in build.queues or () if build.silence(name=q.name, type=q.type) > limits.silent_after]


def abandoned_queues(build: Build, limits: Thresholds) -> list[TaskQueue]:
    """Queues of a live build on which work waits for a worker that is absent, not merely busy."""

    def saturated(queue: TaskQueue) -> bool:
        if beats := [beat for beat in _recent(build, limits) if beat.queue == queue.name]:
            return any(queue.type in beat.full for beat in beats)
        # SDKs that send no heartbeats: one worker normally polls both types of a queue.
        return build.silence(name=queue.name) <= limits.silent_after

    waiting = {queue for queue, backlog in (build.backlog or {}).items() if backlog.age > _LONG_WAIT}
    if build.server_just_back or isinstance(build.pollers, Unread):
        return []
    return [queue for queue in silent_queues(build, limits) if queue in waiting and not saturated(queue)]
