"""The operator's pure helpers: pod states, controller shapes, thresholds, the cache and the rate budget."""

import asyncio
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from temporalio.api.worker.v1 import WorkerHeartbeat
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.manifests import UnknownShape, WorkerDeployment
from pinwatch_operator.collect import releases
from pinwatch_operator.collect.cache import Cache
from pinwatch_operator.collect.deployments import VersionFacts
from pinwatch_operator.collect.memory import Memory
from pinwatch_operator.collect.pace import CONTINUOUS
from pinwatch_operator.collect.pollers import heartbeat_of, read_heartbeats
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.collect.workloads import pod_of
from pinwatch_operator.snapshot.cluster import PodState, Workload
from pinwatch_operator.snapshot.temporal import RECONNECT, Probe, Status
from pinwatch_operator.temporal.abilities import Abilities
from pinwatch_operator.temporal.calls import Budget, Calls, Unreadable
from pinwatch_operator.temporal.clock import ServerClock
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.errors import PinwatchError
from tests.support.snapshots import NOW, WORKFLOWS, ago, build, poller, resource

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
    gone = build(polls=(None, None))
    assert [memory.since_server_restart(gone) < RECONNECT for memory in (restarted, expired)] == [True, False]


def test_a_poller_that_leaves_while_others_stay_listed_means_no_restart():
    memory = Memory()
    memory.note([build(polls=(30, 30))])
    assert memory.since_server_restart(build(polls=(None, None)), [poller("v2", 20)]) == timedelta.max


@pytest.mark.parametrize(
    ("used", "available", "full"), [(2, 0, True), (1, 99, False), (3, -1, False), (0, 0, False)]
)
def test_full_slots(used, available, full):
    beat = WorkerHeartbeat(
        activity_task_slots_info={"current_used_slots": used, "current_available_slots": available}
    )
    assert bool(heartbeat_of(beat).full) is full


async def test_heartbeats_are_described_one_by_one_once_the_list_leaves_them_out():
    class Newer(Calls):
        async def _once(self, method, request, deadline):
            if method == "list_workers":
                return api.ListWorkersResponse(workers=[{"worker_instance_key": "k"}])
            return api.DescribeWorkerResponse(
                worker_info={"worker_heartbeat": {"task_queue": request.worker_instance_key}}
            )

    assert [beat.queue for beat in await read_heartbeats(Newer(SimpleNamespace(namespace="shop")))] == ["k"]


@pytest.mark.parametrize("ahead", [0, 40, -40, 600])
def test_the_servers_clock_is_learnt_from_its_own_polls(monkeypatch, ahead):
    clock, local = ServerClock(), 0
    monkeypatch.setattr("pinwatch_operator.temporal.clock.time", SimpleNamespace(time=lambda: local))
    for local in range(10_000, 10_130, 5):
        last_poll = (local + ahead) // 59 * 59
        clock.saw_servers_own_poll(datetime.fromtimestamp(last_poll, UTC), asked=local)
    assert local + ahead - 5 <= clock.now().timestamp() <= local + ahead


@pytest.mark.parametrize(
    ("version", "supported", "rescues", "upgrades"),
    [
        ("1.28.4", False, False, False),
        ("1.29.7", True, False, False),
        ("1.30.0", True, True, False),
        ("1.31.0-150.0", True, True, True),
        ("", True, True, True),
    ],
)
def test_what_a_server_can_do(version, supported, rescues, upgrades):
    server = Abilities(version)
    assert (server.supported, not server.rescue_obstacle, server.announces_new_builds) == (
        supported,
        rescues,
        upgrades,
    )
    assert server.remembers_former_builds == rescues


def test_a_pod_whose_sidecar_crashes_is_not_down():
    item = pod(state={"waiting": {"reason": "CrashLoopBackOff"}})
    assert Workload(pods=(pod_of(item, NOW, timedelta()),)).down
    item["status"]["containerStatuses"].append({"state": {"running": {}}})
    assert not Workload(pods=(pod_of(item, NOW, timedelta()),)).down


def test_a_failed_probe_stands_until_a_worker_polls():
    memory = Memory()
    memory.note_probe(build(polls=(40, 40)), WORKFLOWS, Probe.NO_POLLER)
    assert [memory.standing_probe(build(polls=(age, 40)), WORKFLOWS) for age in (40, 1)] == [
        Probe.NO_POLLER,
        None,
    ]


async def test_an_old_answer_serves_while_a_new_one_is_read_but_a_new_stamp_waits():
    cache, answers = Cache(background=True), asyncio.Queue()
    answers.put_nowait("first")
    assert await cache.get("key", answers.get, max_age=0) == "first"
    assert await cache.get("key", answers.get, max_age=0) == "first"
    waiting = asyncio.create_task(cache.get("key", answers.get, max_age=0, stamp="changed"))
    asyncio.get_running_loop().call_soon(answers.put_nowait, "second")
    assert await waiting == "second"


async def test_builds_that_were_released_together_all_stay_under_watch(monkeypatch):
    asked = asyncio.Queue()

    async def no_suspects(_, watched):
        asked.put_nowait(len(watched))
        return set()

    monkeypatch.setattr(releases, "_suspects", no_suspects)
    now = datetime.now(UTC)
    versions = {}
    for name in "abc":
        versions[Version(name, "old")] = VersionFacts(Status.DRAINING, last_current=now)
        versions[Version(name, "new")] = VersionFacts(Status.CURRENT, since=now)
    cache, call = Cache(background=True), SimpleNamespace(clock=ServerClock())
    reading = Reading(None, call, cache, CONTINUOUS, Thresholds(), None)
    for _ in range(2):  # The second time, the old answer serves while a new one is fetched.
        assert await releases.ReleaseReader().read(reading, versions) == ()
        assert await asked.get() == 3
        await asyncio.sleep(0)
        cache._entries["suspect builds"].finished -= 60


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
