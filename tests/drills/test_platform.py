"""Faults in what every worker shares."""

import asyncio
import contextlib
import subprocess

from temporalio.service import RPCError

from tests.drills.application import Application
from tests.drills.waiting import until
from tests.drills.worker import build_of, result_of
from tests.support.cli import pinwatch_async

CONTROLLER = "temporal-worker-controller"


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
    await worker.shows("Healthy")
    assert await pager.pages() == []


async def test_06_a_recreated_controller_namespace_is_noticed_and_mended(stage, worker, pager):
    await worker.release("v1")
    # Argo CD puts back all that was in it.
    await asyncio.to_thread(stage.kubectl, "delete", "namespace", CONTROLLER)
    await pager.reports("ManagerIdentityMismatch", cause="stale-controller")  # Before any release hits it.
    await Application(stage, CONTROLLER).shows(
        "Healthy", f"Deployment {CONTROLLER}-manager is Healthy", seconds=300
    )

    await worker.sync(image=worker.image("v2"))
    await worker.status_when(
        lambda status: any("ManagerIdentity" in condition["message"] for condition in status["conditions"]),
        "the controller to be refused",
    )
    await worker.shows("Degraded", record_as="identity-refused")

    await worker.paste(await worker.finding("ManagerIdentityMismatch"), "temporal")
    new = await worker.target_is("Current")
    assert await worker.builds_serving(2) == {new}
    await pager.resolves("ManagerIdentityMismatch")
    await worker.shows("Healthy")


async def test_14_a_missing_operator_is_not_healthy_and_holds_back_no_edit(stage, worker):
    await worker.release("v1")
    await worker.shows("Healthy")
    operator, file = Application(stage, "pinwatch-operator"), "manifests/operator/values.yaml"

    async def give_operator(image):
        assert (await pinwatch_async("bump", file, image, cwd=worker.repository.folder)).code == 0
        await operator.has_synced(worker.repository, worker.repository.push("Change the operator"))

    await give_operator(stage.operator_image.partition("@")[0] + "@sha256:" + "1" * 64)
    try:
        await operator.shows("Progressing")
        (application,) = worker.repository.read(worker.application_file)
        application["metadata"]["labels"] = {"team": "drills"}
        worker.repository.write(worker.application_file, application)
        await worker.release("v2")
        assert worker.application.live()["metadata"]["labels"] == {"team": "drills"}
        # Its last word lasts five minutes, and Argo CD looks again every three.
        await worker.shows("Degraded", seconds=540)
    finally:
        await give_operator(stage.operator_image)
    await worker.shows("Healthy")
