"""The operator's pure helpers: pod states, controller shapes, thresholds, the cache and the rate budget."""

import asyncio
import time
from datetime import timedelta

import pytest

from pinwatch_core.manifests import UnknownShape, WorkerDeployment
from pinwatch_operator.collect.cache import Cache
from pinwatch_operator.collect.memory import Memory
from pinwatch_operator.collect.workloads import pod_of
from pinwatch_operator.snapshot.cluster import PodState
from pinwatch_operator.snapshot.temporal import Probe
from pinwatch_operator.temporal.calls import Budget, Unreadable
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.errors import PinwatchError
from tests.support.snapshots import NOW, ago, build, resource

LABELS = {"temporal.io/deployment-name": "parcels", "temporal.io/build-id": "v1"}


def pod(phase="Running", ready="False", since=10, state=None, **metadata):
    return {
        "metadata": {
            "name": "p",
            "namespace": "shop",
            "labels": LABELS,
            "creationTimestamp": ago(9999).isoformat(),
            **metadata,
        },
        "status": {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": ago(since).isoformat()}],
            "containerStatuses": [{"restartCount": 4, "state": state or {}}],
        },
    }


@pytest.mark.parametrize(
    ("item", "state"),
    [
        (pod(ready="True"), PodState.READY),
        (pod(state={"terminated": {"exitCode": 1}}), PodState.STARTING),
        (pod(state={"terminated": {"exitCode": 1}}, since=200), PodState.CRASH_LOOPING),
        (pod(state={"waiting": {"reason": "CrashLoopBackOff"}}), PodState.CRASH_LOOPING),
        (pod("Pending", state={"waiting": {"reason": "ErrImagePull"}}), PodState.CANNOT_PULL),
        (pod("Pending", since=200), PodState.CANNOT_START),
        (pod(since=200), PodState.NOT_READY),
        (pod("Failed"), None),
        (pod(ready="True", deletionTimestamp="soon"), None),
    ],
)
def test_pod_states(item, state):
    found = pod_of(item, NOW, timedelta(minutes=2))
    assert (found and found.state) == state


def test_newer_shapes_are_read_or_called_unknown():
    options = {
        "temporalNamespace": "shop",
        "connectionRef": {"objectRef": {"kind": "ClusterConnection", "name": "all"}},
    }
    spec = WorkerDeployment.parse(
        resource(spec={"workerOptions": options, "deployment": {"replicas": 3}})
    ).spec
    assert (
        spec.worker_options.connection_ref.kind,
        spec.worker_options.connection_ref.name,
        spec.replicas,
    ) == ("ClusterConnection", "all", 3)
    for odd in (resource(spec={"workerGroups": [{}]}), {"metadata": {"name": "no-spec"}}):
        with pytest.raises(UnknownShape):
            WorkerDeployment.parse(odd)


def test_thresholds():
    assert Thresholds.parse(["max-versions=5", "silent-after=2m"]) == Thresholds(
        max_versions=5, silent_after=timedelta(minutes=2)
    )
    for mistake in ("nope=1s", "silent-after=7d", "max-versions=many", "silent-after"):
        with pytest.raises(PinwatchError):
            Thresholds.parse([mistake])


def test_pollers_that_vanish_at_once_mean_a_restart_and_not_a_death():
    restarted, expired = Memory(), Memory()
    restarted.note([build(polls=(30, 30))])
    expired.note([build(polls=(299, 299))])
    assert [memory.server_just_back(build(polls=(None, None))) for memory in (restarted, expired)] == [
        True,
        False,
    ]


def test_a_failed_probe_stands_until_a_worker_polls():
    memory = Memory()
    memory.note_probe(build(polls=(40, 40)), Probe.NO_POLLER)
    assert [memory.standing_probe(build(polls=(age, 40))) for age in (40, 1)] == [Probe.NO_POLLER, None]


async def test_an_old_answer_serves_while_a_new_one_is_read_but_a_new_stamp_waits():
    cache, answers = Cache(background=True), asyncio.Queue()
    answers.put_nowait("first")
    assert await cache.get("key", answers.get, max_age=0) == "first"
    assert await cache.get("key", answers.get, max_age=0) == "first"
    waiting = asyncio.create_task(cache.get("key", answers.get, max_age=0, stamp="changed"))
    asyncio.get_running_loop().call_soon(answers.put_nowait, "second")
    assert await waiting == "second"


async def test_a_failed_refresh_is_not_hidden_behind_the_old_answer():
    cache = Cache(background=True)

    async def fail():
        raise Unreadable("refused")

    assert await cache.get("key", lambda: asyncio.sleep(0, "good"), max_age=0) == "good"
    with pytest.raises(Unreadable, match="refused"):
        await cache.get("key", fail, max_age=0, urgent=True)


async def test_the_budget_lets_no_more_through_than_its_burst_and_rate():
    budget, started = Budget(rate=200, burst=10), time.monotonic()
    await asyncio.gather(*(budget.take() for _ in range(50)))
    assert 10 + 200 * (time.monotonic() - started) + 1 >= 50
