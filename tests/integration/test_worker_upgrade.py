"""Upgrade on continue-as-new."""

import pytest
from temporalio.client import WorkflowUpdateStage
from temporalio.common import WorkerDeploymentVersion

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current, set_ramp
from pinwatch_core import visibility

HOUR = 3600


@pytest.fixture
async def two_builds(fleet):
    second = fleet.launch("v2")
    await fleet.release("v1")
    await second.ready()
    return fleet


async def lands_on(fleet, build):
    await fleet.visible(visibility.pinned_to(WorkerDeploymentVersion(fleet.deployment, build)))


async def test_an_idle_run_wakes_and_follows_each_release(two_builds):
    fleet = two_builds
    ledger = await fleet.sleeper("Ledger", 7, 0.5, False)
    for build in ("v2", "v1"):
        await set_current(fleet.client, fleet.deployment, build)
        await lands_on(fleet, build)
    await ledger.signal("close")
    assert await ledger.result() == ["v1", 7]


async def test_a_running_update_finishes_first_and_its_effect_is_carried(two_builds):
    fleet = two_builds
    ledger = await fleet.sleeper("Ledger", 7, 0.5, False)
    update = await ledger.start_update("add_slowly", 5, wait_for_stage=WorkflowUpdateStage.ACCEPTED)
    await set_current(fleet.client, fleet.deployment, "v2")
    await eventually(lambda: ledger.execute_update("hold", True), "the run to learn of v2")
    await ledger.execute_update("hold", False)
    await ledger.signal("unblock")

    assert await update.result() == 12
    await lands_on(fleet, "v2")
    await ledger.signal("close")
    assert await ledger.result() == ["v2", 12]


async def test_it_waits_for_a_safe_point_and_remembers_the_flag(two_builds):
    fleet = two_builds
    ledger = await fleet.sleeper("Ledger", 0, HOUR, True)
    assert not await ledger.execute_update("hold", True)
    await set_ramp(fleet.client, fleet.deployment, "v2", 100)
    await eventually(lambda: ledger.execute_update("hold", True), "the run to learn of the ramp")
    await set_ramp(fleet.client, fleet.deployment, "", 0)

    assert await ledger.execute_update("hold", True)
    assert (await ledger.describe()).run_id == ledger.first_execution_run_id
    await ledger.execute_update("hold", False)
    await fleet.visible("ExecutionStatus='ContinuedAsNew'")


async def test_an_old_run_continues_as_new_and_a_wait_can_time_out(fleet):
    await fleet.release("v1")
    assert await (await fleet.run("Patient", 0)).result() == [1, False]
