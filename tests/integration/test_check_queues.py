"""Each queue judged on its own evidence, and work that waits where nobody serves."""

import asyncio
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from temporalio.api.workflowservice import v1 as api
from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleIntervalSpec, ScheduleSpec

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import FAST, set_current
from pinwatch_core import visibility
from pinwatch_operator.access import Access
from pinwatch_operator.assessment import assess
from pinwatch_operator.collect import pollers, runs
from pinwatch_operator.scan import Scanner
from pinwatch_operator.snapshot.temporal import Probe, Runs
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.thresholds import Thresholds
from tests.support.checking import check, found, run_printed, until_found
from tests.support.cli import pinwatch_async
from tests.support.courier import launch_courier, registered
from tests.support.server import TemporalServer
from tests.support.workers import Fleet

QUICK = ("--threshold", "silent-after=8s", "--threshold", "unserved-after=3s")


@pytest.fixture(scope="module")
async def temporal(tmp_path_factory):
    """It takes no heartbeats, like an older server, and can pause runs."""
    settings = {**FAST, "frontend.WorkerHeartbeatsEnabled": False, "frontend.WorkflowPauseEnabled": True}
    async with TemporalServer(tmp_path_factory.mktemp("temporal"), settings) as server:
        yield server


def by_subject(result, check_id):
    return {f["subject"]: f for f in result.json["findings"] if f["check"] == check_id}


async def test_one_dead_queue_of_a_live_build_is_named_with_its_own_runs(fleet):
    doomed = launch_courier(fleet, "v1", "returns")
    launch_courier(fleet, "v1")
    await registered(fleet, "v1", 4)
    await set_current(fleet.client, fleet.deployment, "v1")
    stranded = [await fleet.sleeper(task_queue="returns") for _ in range(3)]
    await fleet.sleeper()
    await Calls(fleet.client)(
        "pause_workflow_execution",
        api.PauseWorkflowExecutionRequest(
            workflow_id=stranded[0].id, identity="test", reason="an incident", request_id="1"
        ),
    )
    await fleet.visible("ExecutionStatus='Paused'")
    assert (await check(fleet.client)).code == 0

    doomed.kill()
    (finding,) = (await until_found(fleet.client, "OrphanedPinnedWorkflows")).json["findings"]
    assert (finding["subject"], finding["cause"], finding["runs"]) == (
        "workflow queue returns",
        "queue-not-polled",
        3,
    )
    for command in finding["commands"]:
        await run_printed(command)


async def test_busy_activity_workers_warn_idle_nexus_workers_are_fine_and_dead_ones_page(fleet, tmp_path):
    with (
        Fleet(fleet.client, tmp_path, "shop/labels") as labels,
        Fleet(fleet.client, tmp_path, "shop/tracking") as tracking,
    ):
        printer = launch_courier(labels, "l1", "labels", only="activities", slots=1)
        launch_courier(tracking, "t1", "tracking", only="nexus")
        await fleet.release("v1")
        await set_current(fleet.client, labels.deployment, "l1")
        await set_current(fleet.client, tracking.deployment, "t1")
        path = tmp_path / "finish"
        errands = [await fleet.run("Errand", "wait_for_file", [str(path)], "labels") for _ in range(3)]
        result = await until_found(fleet.client, "WorkersBusyOrDead", *QUICK)
        assert (found(result), result.json["unknown"]) == ({("WorkersBusyOrDead", "l1", "work-waits")}, [])

        path.touch()
        await asyncio.gather(*(errand.result() for errand in errands))
        printer.kill()
        await asyncio.to_thread(printer.popen.wait)
        await fleet.run("Errand", "whoami", [], "labels")
        result = await until_found(fleet.client, "QueueNotServed", *QUICK)
        assert found(result) == {("QueueNotServed", "l1", "queue-not-polled")}


async def test_work_that_waits_where_nobody_serves(fleet):
    fleet.launch("v2")
    await fleet.release("v1", "wide")
    await fleet.sleeper()
    await fleet.sleeper("Errand", "whoami", [], "lables", id="misspelt")
    await set_current(fleet.client, fleet.deployment, "v2", ignore_missing_task_queues=True)
    await fleet.run(id="dropped", task_queue="returns")
    await fleet.run(task_queue="later", start_delay=timedelta(hours=1))
    await (await fleet.run(task_queue="abandoned")).terminate()
    action = ScheduleActionStartWorkflow(
        "Parcel", id="pay", task_queue="old-name", execution_timeout=timedelta(seconds=1)
    )
    spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(timedelta(seconds=2))])
    schedule = await fleet.client.create_schedule("payroll", Schedule(action=action, spec=spec))
    assert not by_subject(await check(fleet.client), "QueueNotServed")

    result = await until_found(fleet.client, "ScheduleFailing", *QUICK)
    assert by_subject(result, "ScheduleFailing")["schedule payroll"]["cause"] == "timed-out"
    waits = by_subject(result, "QueueNotServed")
    assert {subject: (f["cause"], f.get("examples")) for subject, f in waits.items()} == {
        "activity queue lables": ("no-workers", ["misspelt"]),
        "workflow queue returns": ("queue-dropped", ["dropped"]),
        "workflow queue old-name": ("no-workers", None),
    }
    assert "schedule payroll" in waits["workflow queue old-name"]["message"]
    for command in {command for finding in result.json["findings"] for command in finding["commands"]}:
        await run_printed(command)
    await schedule.delete()

    narrowed = await check(fleet.client, *QUICK, "--deployment", fleet.deployment)
    assert {finding["subject"] for finding in narrowed.json["findings"]} == {
        "activity queue lables",
        "workflow queue returns",
    }
    assert (await check(fleet.client, "--deployment", "shop/tpyo")).code == 2
    assert (
        "(critical, cause: queue-dropped)" in (await pinwatch_async("check", *QUICK, client=fleet.client)).out
    )


async def test_a_rare_waiting_run_is_found_among_many_with_few_calls(fleet, temporal):
    launch_courier(fleet, "v1")
    await fleet.release("v1", env={"PARCELS_QUEUE": "errands"})
    await fleet.sleeper("Errand", "whoami", [], "nowhere", task_queue="errands")
    for _ in range(5):
        await asyncio.gather(*(fleet.run() for _ in range(50)))
    await fleet.visible(visibility.PINNED, 251)
    scanner = Scanner(
        Access(temporal.address, (fleet.client.namespace,)),
        Thresholds(unserved_after=timedelta(milliseconds=1)),
    )
    assert [finding.subject for finding in assess(await scanner.scan()).findings] == [
        "activity queue nowhere"
    ]
    (reader,) = scanner.readers.values()
    assert reader.call.made["describe_workflow_execution"] < 30


async def test_a_queue_that_another_deployment_has_taken(fleet, tmp_path):
    launch_courier(fleet, "v1")
    await registered(fleet, "v1", 2)
    await set_current(fleet.client, fleet.deployment, "v1")
    with Fleet(fleet.client, tmp_path, "shop/renamed") as renamed:
        launch_courier(renamed, "v1")
        await registered(renamed, "v1", 2)
        await set_current(fleet.client, renamed.deployment, "v1")
        (finding,) = (await until_found(fleet.client, "QueueRoutedElsewhere")).json["findings"]
    assert (finding["deployment"], "shop/renamed" in finding["message"]) == (fleet.deployment, True)
    await run_printed(finding["commands"][0])


@pytest.mark.parametrize("minutes", [10, -10])
async def test_a_wrong_clock_on_this_machine_changes_no_verdict(fleet, temporal, monkeypatch, minutes):
    worker = launch_courier(fleet, "v1")
    await set_current(fleet.client, fleet.deployment, "v1")
    wrong = SimpleNamespace(time=lambda: time.time() + 60 * minutes)
    monkeypatch.setattr("pinwatch_operator.temporal.clock.time", wrong)
    monkeypatch.setattr("pinwatch_operator.collect.pollers.time", wrong)

    async def findings():
        limits = Thresholds(silent_after=timedelta(seconds=8))
        scanner = Scanner(Access(temporal.address, (fleet.client.namespace,)), limits)
        return [finding.check for finding in assess(await scanner.scan()).findings]

    assert await findings() == []
    worker.kill()
    assert await eventually(findings, "the dead build") == ["CurrentBuildNotPolling"]


@pytest.mark.slow
async def test_the_frontends_refusal_of_a_query_is_no_sign_of_life(tmp_path):
    async with TemporalServer(tmp_path, {**FAST, "system.disallowQuery": True}) as server:
        with Fleet(await server.client(), tmp_path) as fleet:
            launch_courier(fleet, "v1")
            await set_current(fleet.client, fleet.deployment, "v1")
            run = await fleet.sleeper()
            with pytest.raises(Exception, match="not allowed"):
                await run.query("any")
            held, _ = await runs.newest(Calls(fleet.client), visibility.PINNED, 1)
            assert (
                await pollers.probe(Calls(fleet.client), Runs.of(held), timedelta(seconds=5)) is Probe.REFUSED
            )
