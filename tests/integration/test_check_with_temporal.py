"""`pinwatch check` with Temporal alone, against real workers. The commands that it prints are run too."""

import asyncio
import signal
import time
from datetime import timedelta

import pytest
from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleIntervalSpec, ScheduleSpec
from temporalio.common import PinnedVersioningOverride, WorkerDeploymentVersion

from pinwatch.local.processes import eventually, free_port
from pinwatch.local.temporal import FAST, set_current, set_ramp
from pinwatch_core import visibility
from pinwatch_operator.access import Access
from pinwatch_operator.collect.pollers import read_queue
from pinwatch_operator.scan import Scanner
from pinwatch_operator.snapshot.temporal import QueueType, TaskQueue
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.thresholds import Thresholds
from tests.support.checking import check, found, run_printed, until_found
from tests.support.cli import pinwatch_async
from tests.support.courier import launch_courier
from tests.support.server import TemporalServer
from tests.support.workers import Fleet

QUICK = ("--threshold", "silent-after=8s")


@pytest.fixture(scope="module")
async def temporal(tmp_path_factory):
    """Forgets a dead worker after ten seconds, as a stock server does after five minutes."""
    async with TemporalServer(
        tmp_path_factory.mktemp("temporal"), {**FAST, "matching.PollerHistoryTTL": "10s"}
    ) as server:
        yield server


async def test_a_draining_build_is_fine_until_its_workers_die(fleet):
    fleet.launch("v2")
    old = await fleet.release("v1")
    sleepers = [await fleet.sleeper(id=f"parcel-{n}") for n in range(3)]
    await fleet.sleeper("Roaming")
    await set_current(fleet.client, fleet.deployment, "v2")

    healthy = await check(fleet.client)
    assert (healthy.code, healthy.json["findings"], healthy.json["unknown"]) == (0, [], [])
    table = {
        row["build_id"]: (row["status"], row["pollers"], row["runs"]) for row in healthy.json["versions"]
    }
    assert table == {"v1": ("Draining", 1, 3), "v2": ("Current", 1, 0)}

    old.kill()
    result = await until_found(fleet.client, "OrphanedPinnedWorkflows")
    (finding,) = result.json["findings"]
    assert result.code == 1
    assert (finding["deployment"], finding["build_id"], finding["runs"]) == (fleet.deployment, "v1", 3)
    assert finding["examples"] == ["parcel-0", "parcel-1", "parcel-2"]

    await fleet.start("v1")
    assert (await check(fleet.client)).code == 0
    await sleepers[0].signal("go")
    assert await sleepers[0].result() == "v1"


async def test_runs_are_found_on_a_deleted_version_and_on_an_inactive_one(fleet):
    fleet.launch("v2")
    never_promoted = fleet.launch("we'ird <b>")
    old = await fleet.release("v1")
    await fleet.sleeper()
    await never_promoted.ready()
    override = PinnedVersioningOverride(WorkerDeploymentVersion(fleet.deployment, "we'ird <b>"))
    await fleet.sleeper(versioning_override=override)
    await set_current(fleet.client, fleet.deployment, "v2")
    old.kill()
    never_promoted.kill()

    await fleet.delete_version("v1")
    result = await check(fleet.client)
    assert found(result) == {
        ("OrphanedPinnedWorkflows", "v1", "version-deleted"),
        ("OrphanedPinnedWorkflows", "we'ird <b>", "no-pollers"),
    }
    assert sum("Inactive, which overlooks" in finding["message"] for finding in result.json["findings"]) == 1


async def test_a_build_id_that_cannot_be_searched_for_is_still_found(fleet):
    build = 'v"1\n\\'
    worker = await fleet.release(build)
    await fleet.sleeper(id="one\n::error::two")
    assert (await check(fleet.client)).json["versions"][0]["runs"] == 1
    worker.kill()
    await until_found(fleet.client, "OrphanedPinnedWorkflows")
    text = (await pinwatch_async("check", client=fleet.client)).out
    assert "one\\n::error::two" in text
    assert "\n::error" not in text


async def test_the_oldest_of_many_runs_is_named(fleet):
    worker = await fleet.release("v1")
    await fleet.sleeper(id="the-oldest")
    worker.kill()
    override = PinnedVersioningOverride(WorkerDeploymentVersion(fleet.deployment, "v1"))
    for _ in range(6):
        await asyncio.gather(*(fleet.run(versioning_override=override) for _ in range(40)))
    await fleet.visible(visibility.PINNED, 241)
    result = await until_found(fleet.client, "OrphanedPinnedWorkflows", *QUICK)
    finding = result.json["findings"][0]
    assert (finding["runs"], finding["examples"][0]) == (241, "the-oldest")


async def test_the_number_of_calls_does_not_grow_with_the_number_of_runs(fleet, temporal):
    async def calls_with(total):
        await asyncio.gather(
            *(fleet.run() for _ in range(total - (await fleet.client.count_workflows()).count))
        )
        await fleet.visible(visibility.PINNED, total)
        scanner = Scanner(Access(temporal.address, (fleet.client.namespace,)), Thresholds())
        ((_, build),) = (await scanner.scan()).builds()
        assert build.runs.count == total
        return sum(reader.call.made.total() for reader in scanner.readers.values())

    await fleet.release("v1")
    # A probe, or a call that the server asks to repeat, may add a few.
    assert await calls_with(2) + 10 >= await calls_with(200)


async def test_a_current_or_ramping_build_with_no_workers_and_no_runs_to_probe(fleet):
    ramping = fleet.launch("v2")
    current = await fleet.release("v1")
    await set_ramp(fleet.client, fleet.deployment, "v2", 10)
    current.kill()
    ramping.kill()
    await fleet.run()

    async def both():
        return len(found(await check(fleet.client, *QUICK))) == 2

    await eventually(both, "both builds to be reported")
    assert found(await check(fleet.client, *QUICK)) == {
        ("CurrentBuildNotPolling", b, "no-pollers") for b in ("v1", "v2")
    }


async def test_a_queue_is_reported_only_when_work_waits_and_nobody_polls_it(fleet, tmp_path):
    labels = await fleet.start("v1", "labels")
    await fleet.release("v1")
    assert found(await check(fleet.client, *QUICK)) == set()
    labels.kill()
    await fleet.run("Errand", "whoami", [], "labels")
    result = await until_found(fleet.client, "CurrentBuildNotPolling", *QUICK)
    (finding,) = result.json["findings"]
    assert (finding["cause"], finding["subject"]) == ("queue-not-polled", "activity queue labels")
    await run_printed(finding["commands"][0])


@pytest.mark.parametrize(
    ("slots", "workflow"), [("max_concurrent_activities", "Errand"), ("max_concurrent_workflow_tasks", "Hog")]
)
async def test_full_slots_are_not_a_dead_worker(fleet, tmp_path, slots, workflow):
    await fleet.release("v1", env={"PARCELS_FEW": slots})
    await fleet.sleeper()
    path = str(tmp_path / "finish")

    async def polls_for_activities():
        return (await read_queue(Calls(fleet.client), TaskQueue("parcels", QueueType.ACTIVITY))).pollers

    await eventually(polls_for_activities, "the worker to be listed before its slots fill")
    for _ in range(4):
        await fleet.run(workflow, *([path] if workflow == "Hog" else ["wait_for_file", [path], None]))

    async def listed():
        query = f"WorkflowType='{workflow}' AND {visibility.VERSION} IS NOT NULL"
        return (await fleet.client.count_workflows(query)).count

    # A Hog is listed on its build once its task is renewed, after 8 s. Only QUICK's silence is as short.
    await eventually(listed, "a run that holds a slot to be listed")

    async def looked_past_the_silence():
        assert found(await check(fleet.client, *QUICK)) == set()
        waiting = tmp_path / "finish.waiting"
        return waiting.exists() and time.time() - waiting.stat().st_mtime > 12

    await eventually(looked_past_the_silence, "the slots to have been full for a while")


async def test_an_unversioned_worker_on_a_versioned_queue(fleet, tmp_path):
    await fleet.release("v1")
    with Fleet(fleet.client, tmp_path, deployment="") as laptop:
        await laptop.start("", flags=["--unversioned"])
        (finding,) = (await until_found(fleet.client, "UnversionedPollers")).json["findings"]
        assert str(laptop.processes[0].popen.pid) in await run_printed(finding["commands"][0])


async def test_failing_tasks_are_blamed_on_the_ramping_build_and_its_command_mends_them(fleet):
    launch_courier(fleet, "v2")  # It lacks the workflow Roaming.
    await fleet.release("v1")
    await fleet.sleeper()
    roaming = await fleet.sleeper("Roaming", id="old")
    await set_ramp(fleet.client, fleet.deployment, "v2", 100)
    await roaming.signal("wake")
    await fleet.run("Roaming", id="new")
    await fleet.visible(f"{visibility.PROBLEMS} IS NOT NULL", 2)
    (finding,) = (await check(fleet.client)).json["findings"]
    assert (finding["check"], finding["build_id"], finding["examples"]) == (
        "WorkflowTasksFailing",
        "v2",
        ["old", "new"],
    )
    show, withdraw = finding["commands"]
    assert "Roaming" in await run_printed(show)
    await run_printed(f"{withdraw} --yes")
    await fleet.visible(f"{visibility.PROBLEMS} IS NOT NULL", 0)


async def test_work_that_used_to_complete_and_no_longer_does(fleet):
    patience = ("--threshold", "not-completing-after=2s")
    fleet.launch("v2")
    await fleet.release("v1")
    for _ in range(3):
        await fleet.sleeper("Ledger", 0, 3600, True)
    # Ledgers have never completed, so their staying open is no news.
    await asyncio.gather(*[(await fleet.run(start_signal="go")).result() for _ in range(3)])
    await set_current(fleet.client, fleet.deployment, "v2")
    stuck = [await fleet.sleeper() for _ in range(3)]

    (finding,) = (await until_found(fleet.client, "WorkNotCompleting", *patience)).json["findings"]
    assert (finding["build_id"], finding["runs"]) == ("v2", 3)
    await run_printed(finding["commands"][0])
    await stuck[0].signal("go")
    await fleet.visible("ExecutionStatus='Completed'", 4)
    assert found(await check(fleet.client, *patience)) == set()


async def test_a_schedule_behind_an_orphan(fleet):
    fleet.launch("v2")
    old = await fleet.release("v1")
    action = ScheduleActionStartWorkflow("Parcel", id="sweep", task_queue="parcels")
    spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(timedelta(seconds=1))])
    await fleet.client.create_schedule("sweep", Schedule(action=action, spec=spec))
    await fleet.visible(visibility.PINNED)
    await set_current(fleet.client, fleet.deployment, "v2")

    alive = await until_found(fleet.client, "ScheduleHasNoTimeout")
    assert (alive.code, len(alive.json["findings"])) == (0, 1)
    await run_printed(alive.json["findings"][0]["commands"][0])
    slow = await until_found(fleet.client, "ScheduleBlocked", "--threshold", "schedule-blocked-after=1s")
    assert ("ScheduleBlocked", "v1", "run-too-long") in found(slow)

    old.kill()
    result = await until_found(fleet.client, "ScheduleBlocked")
    assert ("ScheduleBlocked", "v1", "run-orphaned") in found(result)
    assert "behind run sweep-" in result.json["findings"][1]["message"]


async def test_what_cannot_be_read_is_unknown_and_never_clean(fleet, temporal):
    cases = {
        "Namespace tpyo is not found": ["--namespace", "tpyo"],
        "cannot connect": ["--address", f"127.0.0.1:{free_port()}"],
        "is it the right one": [],
    }
    for words, flags in cases.items():
        result = await check(fleet.client, *flags)
        assert (result.code, result.json["findings"]) == (2, [])
        assert words in result.json["unknown"][0]["cause"]

    await fleet.release("v1")
    mixed = await check(fleet.client, "--namespace", "tpyo", "--namespace", fleet.client.namespace)
    assert (mixed.code, len(mixed.json["unknown"]), len(mixed.json["versions"])) == (2, 1, 1)

    temporal.process.signal(signal.SIGSTOP)
    try:
        frozen = await check(fleet.client)
    finally:
        temporal.process.signal(signal.SIGCONT)
    assert frozen.code == 2
