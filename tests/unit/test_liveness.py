from datetime import timedelta

import pytest

from pinwatch_operator.liveness import Liveness, abandoned_queues, liveness
from pinwatch_operator.snapshot.cluster import PodState
from pinwatch_operator.snapshot.temporal import Backlog, Heartbeat, Probe, QueueType, Unread
from pinwatch_operator.thresholds import Thresholds
from tests.support.snapshots import ACTIVITIES, WORKFLOWS, ago, build, child, version, workload

ALIVE, DEAD, ASLEEP, UNSURE = Liveness
NO_POLLER, NO_ANSWER = Probe.NO_POLLER, Probe.NO_ANSWER


def beat(*full, age=10):
    return (Heartbeat("parcels", version("v1"), ago(age), frozenset(full)),)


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
    "pollers unreadable": (build(pollers=Unread.FAILED), UNSURE),
    "Temporal has just restarted": (
        build(polls=(None, None), probe=NO_POLLER, server_just_back=True),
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


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        pytest.param({"heartbeats": beat()}, [ACTIVITIES], id="its worker has free slots and does not poll"),
        pytest.param({"heartbeats": beat(QueueType.ACTIVITY)}, [], id="its worker's slots are full"),
        pytest.param({}, [], id="no heartbeats, and the same queue's workflows are polled"),
        pytest.param({"heartbeats": beat(), "backlog": {}}, [], id="nothing waits"),
        pytest.param({"heartbeats": beat(), "server_just_back": True}, [], id="Temporal has just restarted"),
    ],
)
def test_a_silent_activity_queue(fields, expected):
    state = build(polls=(1, None), **{"backlog": waiting(ACTIVITIES, 60), **fields})
    assert abandoned_queues(state, Thresholds()) == expected
