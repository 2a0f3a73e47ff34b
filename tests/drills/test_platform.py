"""Faults in what every worker shares."""

import asyncio
import contextlib
import subprocess

from temporalio.service import RPCError

from tests.drills.worker import build_of, result_of, until


async def run(command):
    await asyncio.to_thread(subprocess.run, command, shell=True, check=True)


async def test_07_a_database_restart_loses_no_timer_and_pages_nobody(stage, worker, pager):
    build = await worker.release("v1")
    schedule = await worker.schedule()
    # Timers that fall due before, during and after the outage.
    sleepers = [await worker.start(sleep=seconds) for seconds in (2, 5, 10, 15, 20, 30, 45, 60)]
    await until(lambda: build_of(sleepers[-1]), "the runs to be pinned")

    await run(stage.restart_database)

    async def actions():
        with contextlib.suppress(RPCError):
            return (await schedule.describe()).info.num_actions
        return 0

    await until(actions, "Temporal to answer again")
    assert [await result_of(sleeper) for sleeper in sleepers] == [build] * len(sleepers)
    fired = await actions()

    async def fires_on():
        return await actions() > fired + 2

    await until(fires_on, "the schedule to go on firing")
    await worker.release("v2")
    assert await pager.pages() == []


async def test_06_a_recreated_controller_namespace_is_noticed_and_mended(stage, worker, pager):
    await worker.release("v1")
    await run(stage.recreate_controller)
    await pager.reports("ManagerIdentityMismatch", cause="stale-controller")  # Before any release hits it.

    worker.sync(image=worker.image("v2"))
    assert await worker.health("stale-generation") == "Progressing"
    await worker.status_when(
        lambda status: any("ManagerIdentity" in condition["message"] for condition in status["conditions"]),
        "the controller to be refused",
    )
    assert await worker.health("identity-refused") == "Degraded"

    await worker.paste(await worker.finding("ManagerIdentityMismatch"), "temporal")
    new = await worker.target_is("Current")
    assert await worker.builds_serving(2) == {new}
    await pager.resolves("ManagerIdentityMismatch")
