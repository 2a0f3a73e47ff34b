"""Does a queue of a build have workers? Pure rules over what a scan saw, and the only place that says so.

Presence in the poller list proves little: a dead worker stays there for five minutes, a live idle one looks
a minute old, and one whose slots of a type are full stops polling that type. So each queue and type is
judged on its own, by the first of these that applies:

1. A worker answered a probe on it, or sent a heartbeat that shows it at work there: alive.
2. The cluster runs no pod of the build: dead, or asleep if an autoscaler will wake it.
3. It was polled lately, and no probe says otherwise: alive.
4. The process that polled it still polls the queue's other type: alive, with its slots full.
5. Otherwise a workflow queue is dead, since workflow tasks are short. An activity or Nexus task can hold a
   slot for hours, so such a queue is dead only if the build's workers are known to send heartbeats.

A queue that only the processes of a dead workflow queue polled is dead with it.
"""

from datetime import timedelta
from enum import StrEnum

from pinwatch_operator.snapshot.temporal import Build, Probe, QueueType, TaskQueue, Unread
from pinwatch_operator.thresholds import Thresholds

# An idle worker starts a new poll within this time.
_LONG_POLL = timedelta(seconds=65)
# The server's own window for "no poller seen recently".
_NO_POLLER_WINDOW = timedelta(seconds=20)
# An idle poller takes a task within milliseconds.
_LONG_WAIT = timedelta(seconds=5)


class Liveness(StrEnum):
    """A build has the first of these that one of its queues has."""

    ALIVE = "alive"
    UNSURE = "unsure"  # A later look will tell.
    ASLEEP = "asleep"  # At zero on purpose, with an autoscaler to wake it.
    BUSY_OR_DEAD = "busy-or-dead"  # Temporal has no sign that tells the two apart.
    DEAD = "dead"


def liveness(build: Build, limits: Thresholds) -> Liveness:
    if not build.queues:
        unlisted = Liveness.UNSURE if isinstance(build.queues, Unread) else Liveness.DEAD
        return Liveness.ALIVE if build.answered else _with_cluster(build, unlisted, limits)
    verdicts = {queue: queue_liveness(build, queue, limits) for queue in build.queues}
    if any(verdicts[queue] is Liveness.UNSURE for queue in build.workflow_queues):
        return Liveness.UNSURE
    return min(verdicts.values(), key=list(Liveness).index)


def queue_liveness(build: Build, queue: TaskQueue, limits: Thresholds) -> Liveness:
    if _probe_of(build, queue) is Probe.ANSWERED:
        return Liveness.ALIVE
    verdict = _by_signs(build, queue, limits)
    if verdict is not Liveness.DEAD and _died_with_another(build, queue, verdict, limits):
        verdict = Liveness.DEAD
    return _with_cluster(build, verdict, limits)


def queues_that_are(verdict: Liveness, build: Build, limits: Thresholds) -> list[TaskQueue]:
    return [queue for queue in build.queues or () if queue_liveness(build, queue, limits) is verdict]


def worth_probing(build: Build, queue: TaskQueue | None = None) -> bool:
    """Without a queue, whether any workflow queue is."""
    queues = [queue] if queue else build.workflow_queues
    return build.pods_down or not queues or any(build.silence(each) > build.patience for each in queues)


def work_waits(build: Build, queue: TaskQueue, longer_than: timedelta = _LONG_WAIT) -> bool:
    return bool(build.backlog and queue in build.backlog and build.backlog[queue].age > longer_than)


def _with_cluster(build: Build, verdict: Liveness, limits: Thresholds) -> Liveness:
    podless = build.pods_down and not (build.polled_without_pods or build.answered)
    if build.scales_from_zero and (podless or verdict is not Liveness.ALIVE):
        if isinstance(build.backlog, Unread):
            return Liveness.UNSURE
        if all(waiting.age < limits.start_grace for waiting in build.backlog.values()):
            return Liveness.ASLEEP
    if podless:
        return Liveness.DEAD
    if verdict in (Liveness.DEAD, Liveness.BUSY_OR_DEAD) and (build.pods_starting or build.server_just_back):
        return Liveness.UNSURE
    return verdict


def _probe_of(build: Build, queue: TaskQueue) -> Probe | None:
    probe = build.probes.get(queue.name) if queue.type is QueueType.WORKFLOW else None
    return None if probe is Probe.REFUSED else probe


def _by_signs(build: Build, queue: TaskQueue, limits: Thresholds) -> Liveness:
    if isinstance(build.pollers, Unread):
        return Liveness.UNSURE
    probe, silent = _probe_of(build, queue), build.silence(queue) > limits.silent_after
    if probe is Probe.ANSWERED or not (probe or silent):
        return Liveness.ALIVE
    for beat in build.heartbeats or ():
        recent = beat.queue == queue.name and beat.running and build.seen - beat.time <= limits.silent_after
        # A killed worker's last heartbeat stays recent for a while, so against a probe only full slots count.
        if recent and queue.type in (beat.full if probe else beat.serves):
            return Liveness.ALIVE
    # A run with a task waiting never gets the server's "no poller" answer, but the wait says as much.
    piles_up = build.silence(queue) > _NO_POLLER_WINDOW and work_waits(build, queue)
    if probe is Probe.NO_ANSWER and not (silent or piles_up):
        return Liveness.UNSURE
    own = build.identities(queue)
    beside = [
        poller
        for poller in build.pollers
        if poller.queue != queue
        and poller.queue.name == queue.name
        and build.seen - poller.last_poll <= limits.silent_after
    ]
    if any(p.identity in own and (not probe or _outlived(build, p.queue, queue)) for p in beside):
        return Liveness.ALIVE
    # A restart of the server loses the heartbeats, until each worker sends its next.
    would_show = build.sends_heartbeats and build.since_server_restart > limits.silent_after
    if queue.type is QueueType.WORKFLOW and (own or not beside):
        return Liveness.DEAD
    if build.heartbeats is Unread.FAILED:
        return Liveness.UNSURE
    return Liveness.DEAD if would_show else Liveness.BUSY_OR_DEAD


def _outlived(build: Build, queue: TaskQueue, other: TaskQueue) -> bool:
    """Whether `queue` was polled after an idle worker would have polled `other` again."""
    silence = build.silence(queue)
    return silence <= build.patience or (
        silence < timedelta.max and silence + _LONG_POLL < build.silence(other)
    )


def _died_with_another(build: Build, queue: TaskQueue, verdict: Liveness, limits: Thresholds) -> bool:
    own = build.identities(queue)
    for other in build.workflow_queues:
        same_processes = own <= build.identities(other) if own else verdict is Liveness.BUSY_OR_DEAD
        if (
            same_processes
            and other != queue
            and not _outlived(build, queue, other)
            and _by_signs(build, other, limits) is Liveness.DEAD
        ):
            return True
    return False
