from datetime import timedelta

import pytest

from pinwatch_operator.liveness import Liveness, liveness, queue_liveness
from pinwatch_operator.snapshot.cluster import Pod, PodState, Workload
from pinwatch_operator.snapshot.temporal import Backlog, Heartbeat, Probe, QueueType, TaskQueue, Unread
from pinwatch_operator.thresholds import Thresholds
from tests.support.snapshots import ACTIVITIES, WORKFLOWS, ago, build, child, poller, version, workload

ALIVE, UNSURE, ASLEEP, BUSY_OR_DEAD, DEAD = Liveness
NO_POLLER, NO_ANSWER = Probe.NO_POLLER, Probe.NO_ANSWER

JUST_NOW = timedelta(seconds=5)
RETURNS, NEXUS = TaskQueue("returns", QueueType.WORKFLOW), TaskQueue("parcels", QueueType.NEXUS)


def beat(*full, age=10, serves=(), running=True):
    return (
        Heartbeat("parcels", version("v1"), ago(age), frozenset(full), frozenset({*full, *serves}), running),
    )


def waiting(queue, seconds):
    return {queue: Backlog(3, timedelta(seconds=seconds))}


CASES = {
    "an idle worker looks a minute old": (build(polls=(59, 59)), ALIVE),
    "silence past the long poll": (build(polls=(91, 95)), DEAD),
    "no longer listed": (build(polls=(None, None)), DEAD),
    "still listed, but the server knows of no open poll": (build(polls=(30, 50), probe=NO_POLLER), DEAD),
    "a probe that is answered outweighs everything": (
        build(polls=(200, None), probe=Probe.ANSWERED, workload=workload()),
        ALIVE,
    ),
    "a probe that only times out proves nothing": (build(polls=(30, 30), probe=NO_ANSWER), UNSURE),
    "unless workflow tasks pile up": (
        build(polls=(30, 30), probe=NO_ANSWER, backlog=waiting(WORKFLOWS, 20)),
        DEAD,
    ),
    "activity slots full": (build(polls=(30, None)), ALIVE),
    "workflow slots full, activities polled since": (build(polls=(100, 30), probe=NO_POLLER), ALIVE),
    "workflow slots full, activities polled now": (build(polls=(30, 2), probe=NO_POLLER), ALIVE),
    "all slots full, says the heartbeat": (build(polls=(200, 200), heartbeats=beat(*QueueType)), ALIVE),
    "a killed worker's last heartbeat": (build(polls=(200, 200), heartbeats=beat(*QueueType, age=150)), DEAD),
    "killed while its activity slots were full": (
        build(polls=(30, 200), probe=NO_POLLER, heartbeats=beat(QueueType.ACTIVITY)),
        DEAD,
    ),
    "the server refuses the probe of a dead build": (build(polls=(91, 91), probe=Probe.REFUSED), DEAD),
    "the server refuses the probe of a live build": (build(polls=(40, 40), probe=Probe.REFUSED), ALIVE),
    "unlisted at once, having said goodbye": (
        build(polls=(None, None), since_server_restart=JUST_NOW, heartbeats=beat(running=False)),
        DEAD,
    ),
    "Nexus alone": (build(queues=(NEXUS,), pollers=(poller("v1", 40, NEXUS),)), ALIVE),
    "activities alone, silent, with no heartbeats": (
        build(queues=(ACTIVITIES,), polls=(None, 200)),
        BUSY_OR_DEAD,
    ),
    "activities alone, and its heartbeats have stopped": (
        build(queues=(ACTIVITIES,), polls=(None, 200), sends_heartbeats=True),
        DEAD,
    ),
    "activities alone, and a restart has lost the heartbeats": (
        build(
            queues=(ACTIVITIES,),
            pollers=(),
            sends_heartbeats=True,
            since_server_restart=timedelta(seconds=45),
        ),
        BUSY_OR_DEAD,
    ),
    "activities alone, heartbeats unreadable": (
        build(queues=(ACTIVITIES,), pollers=(), heartbeats=Unread.FAILED),
        UNSURE,
    ),
    "one process with two queues, of which one was probed": (
        build(
            queues=(WORKFLOWS, RETURNS),
            pollers=(poller("v1", 30), poller("v1", 40, RETURNS)),
            probe=NO_POLLER,
        ),
        DEAD,
    ),
    "a sidecar crash-loops beside a worker that polls": (
        build(workload=Workload(pods=(Pod("p", PodState.CRASH_LOOPING, partly_running=True),))),
        ALIVE,
    ),
    "pollers unreadable": (build(pollers=Unread.FAILED), UNSURE),
    "Temporal has just restarted": (
        build(polls=(None, None), probe=NO_POLLER, since_server_restart=JUST_NOW),
        UNSURE,
    ),
    "pods gone, though still listed": (build(workload=workload(), probe=NO_ANSWER), DEAD),
    "pods gone, yet polled from elsewhere": (build(workload=workload(), polled_without_pods=True), ALIVE),
    "its only pod is restarting": (
        build(polls=(30, 30), probe=NO_POLLER, workload=workload(PodState.STARTING)),
        UNSURE,
    ),
    "one of two pods crash-loops": (build(workload=workload(PodState.CRASH_LOOPING, PodState.READY)), ALIVE),
    "scaled from zero, no work": (
        build(workload=workload(children=[child(0)]), scales_from_zero=True, backlog={}),
        ASLEEP,
    ),
    "scaled from zero, work just came": (
        build(workload=workload(), scales_from_zero=True, backlog=waiting(WORKFLOWS, 30)),
        ASLEEP,
    ),
    "scaled from zero, never woken": (
        build(workload=workload(), scales_from_zero=True, backlog=waiting(WORKFLOWS, 300)),
        DEAD,
    ),
    "scaled from zero, backlog unreadable": (build(workload=workload(), scales_from_zero=True), UNSURE),
}


@pytest.mark.parametrize(("state", "expected"), CASES.values(), ids=CASES)
def test_liveness(state, expected):
    assert liveness(state, Thresholds()) is expected


def apart(workflows, activities, **fields):
    """Each type has a process of its own."""
    pollers = (
        poller("v1", workflows, identity="one"),
        poller("v1", activities, ACTIVITIES, identity="other"),
    )
    return build(pollers=pollers, **fields)


QUEUES = {
    "one process, with its activity slots full": (build(polls=(1, 200)), ALIVE, ALIVE),
    "for so long that it is no longer listed": (build(polls=(1, None)), ALIVE, BUSY_OR_DEAD),
    "but its heartbeat shows activities": (
        build(polls=(1, None), heartbeats=beat(serves=[QueueType.ACTIVITY])),
        ALIVE,
        ALIVE,
    ),
    "the workflow process died": (apart(200, 1), DEAD, ALIVE),
    "the workflow process has just died": (apart(30, 30, probe=NO_POLLER), DEAD, ALIVE),
    "the activity process is silent": (apart(1, 200), ALIVE, BUSY_OR_DEAD),
    "and only the other sends heartbeats": (
        apart(1, 200, heartbeats=beat(serves=[QueueType.WORKFLOW]), sends_heartbeats=True),
        ALIVE,
        DEAD,
    ),
    "an answer speaks for the workflow queue alone": (
        apart(200, 200, probe=Probe.ANSWERED, sends_heartbeats=True),
        ALIVE,
        DEAD,
    ),
}


@pytest.mark.parametrize(("state", "workflows", "activities"), QUEUES.values(), ids=QUEUES)
def test_each_queue_is_judged_on_its_own(state, workflows, activities):
    assert [queue_liveness(state, queue, Thresholds()) for queue in state.queues] == [workflows, activities]
