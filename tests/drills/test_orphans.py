"""Pinned workflows that lose their workers, and come back without being terminated."""

from tests.drills.waiting import until
from tests.drills.worker import build_of, finish

ORPHANED = "OrphanedPinnedWorkflows"


async def test_11_runs_outlive_their_deleted_worker_deployment(worker, pager):
    build = await worker.release("v1")
    first, second = await worker.pinned_run(), await worker.pinned_run()
    await until(lambda: worker.kube.list("ControllerRevision", [worker.namespace]), "the operator's record")

    await worker.shows("Healthy")

    await worker.leave_git()
    await until(lambda: not worker.application.live(), "the Application to go")
    assert "deletionTimestamp" not in (await worker.live())["metadata"]

    # In the foreground, as Argo CD would delete one that is not protected.
    worker.kubectl("delete", "workerdeployment", worker.name, "--cascade=foreground", "--wait=false")
    await worker.pods_gone(build)
    await worker.record("being-deleted")
    await pager.reports(ORPHANED, build_id=build, cause="worker-deployment-deleted")

    async def deleted():
        return await worker.live() is None

    await until(deleted, "the controller to let the WorkerDeployment go", 600)
    await pager.pages()
    await pager.reports(ORPHANED, build_id=build, cause="worker-deployment-deleted")
    await worker.paste(await worker.finding(ORPHANED, build_id=build, runs=2), "restore", "--yes")
    assert [await finish(first), await finish(second)] == [build, build]
    await pager.resolves(ORPHANED)


async def test_03_restore_and_rescue_each_bring_runs_back(worker, pager):
    old = await worker.release("v1")
    scaled, deleted, moved = [await worker.pinned_run() for _ in range(3)]
    schedule = await worker.schedule(held=True)

    async def open_tick():
        running = (await schedule.describe()).info.running_actions
        return running and worker.client.get_workflow_handle(running[0].workflow_id)

    tick = await until(open_tick, "the schedule to fire")
    assert await until(lambda: build_of(tick), "its run to be pinned") == old
    new = await worker.release("v2")
    await worker.shows("Healthy", record_as="draining")
    assert await pager.pages() == []

    async def strand(cause, *how):
        worker.kubectl(*how, await worker.deployment_of(old))
        await pager.reports(ORPHANED, build_id=old, cause=cause)
        await worker.shows("Degraded", ORPHANED, "Run: pinwatch restore", seconds=30)
        await pager.reports("ScheduleBlocked", cause="run-orphaned")
        assert tick.id in (await worker.finding("ScheduleBlocked"))["message"]
        return await worker.finding(ORPHANED, build_id=old, cause=cause)

    await worker.paste(await strand("scaled-to-zero", "scale", "--replicas=0"), "restore", "--yes")
    assert await finish(scaled) == old
    await worker.notified("is Degraded")
    await pager.resolves(ORPHANED)
    await worker.shows("Healthy", f"{old} Draining")

    finding = await strand("deployment-gone", "delete")
    # The WorkerDeployment forgets the build, which is why Argo CD needs the operator's word.
    await worker.shows("Degraded", "WorkerDeployment worker is Healthy", record_as="version-forgotten")
    await worker.notified("is Degraded", times=2)
    await worker.paste(finding, "restore", "--yes")
    await pager.resolves(ORPHANED)
    await pager.pages()  # Time for the controller to have removed it, if it were going to.
    assert await finish(deleted) == old

    await worker.paste(await strand("deployment-gone", "delete"), "rescue", "--yes")
    assert [await finish(moved), await finish(tick)] == [new, new]
    await pager.resolves(ORPHANED)
    await pager.resolves("ScheduleBlocked")

    async def fired_again():
        latest = await open_tick()
        return latest and latest.id != tick.id and await build_of(latest) == new

    await until(fired_again, "the schedule to fire on the new build")
    await worker.shows("Healthy")
