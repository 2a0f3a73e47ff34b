"""What goes wrong between Git and the cluster."""

import asyncio
import time

from tests.drills.waiting import until
from tests.drills.worker import SHORTEST_RAMP, finish
from tests.support.helm import of_kind


async def test_15_a_fix_gets_past_a_migration_that_fails_or_hangs(worker):
    application = worker.application
    good = await worker.release("v1")

    await worker.stage_values(image=worker.image("v2"), migration={"command": ["false"]})
    await worker.push()
    await until(lambda: application.operation.get("retryCount"), "the migration to fail")
    await worker.root.shows("Degraded", f"Application {worker.namespace} is Degraded: The sync fails")
    await worker.notified("does not sync")
    assert await worker.builds_serving(2) == {good}
    fixed = await worker.release("v3", migration={"command": ["true"]})
    assert fixed.startswith("v3-")

    await worker.stage_values(image=worker.values["image"].partition("@")[0] + "@sha256:" + "1" * 64)
    await worker.push()
    await until(lambda: "ImagePull" in worker.kubectl("get", "pods"), "the migration to hang")
    await worker.stage_values(image=worker.image("v4"))
    commit = await worker.push()
    assert application.operation["phase"] == "Running"
    application.call("DELETE", "/operation")  # What `argocd app terminate-op` sends.
    await application.has_synced(worker.repository, commit)
    assert (await worker.target_is("Current")).startswith("v4-")
    await worker.shows("Healthy")


async def test_16_a_rename_that_is_reverted_leaves_the_queue_with_the_other_name(worker, pager):
    await worker.release("v1")
    temporal = worker.values["temporal"]
    await worker.sync(temporal=temporal | {"workerDeploymentNames": {worker.namespace: "renamed"}})
    worker.name = "renamed"
    await worker.target_is("Current")
    await worker.sync(temporal=temporal)
    worker.name = "worker"

    finding = await worker.finding("QueueRoutedElsewhere")
    assert finding["deployment"] == worker.deployment and "renamed" in finding["message"]
    await pager.reports("QueueRoutedElsewhere")

    again = await worker.release("v2")
    await pager.reports("QueueRoutedElsewhere", deployment=f"{worker.namespace}/renamed")
    assert await worker.builds_serving(2) == {again}
    await worker.shows("Healthy")
    worker.kubectl("delete", "workerdeployment", "renamed", "--cascade=foreground", "--wait=false")
    await pager.resolves("QueueRoutedElsewhere")


async def test_17_four_versions_at_rest_stay_healthy(worker, pager):
    runs = []
    for number in range(1, 5):
        await worker.release(f"v{number}")
        runs.append(await worker.pinned_run())
    await worker.shows("Healthy")

    seen, end = set(), time.monotonic() + 120
    while time.monotonic() < end:
        seen.add(worker.application.health())
        await asyncio.sleep(2)
    assert seen == {"Healthy"}
    assert len({await finish(run) for run in runs}) == 4
    assert await pager.pages() == []


async def test_18_a_worker_deployment_that_is_refused_does_not_hold_back_its_fix(worker):
    objects = worker.render(image=worker.image("v1"), rollout=SHORTEST_RAMP)
    (step,) = of_kind(objects, "WorkerDeployment")[0]["spec"]["rollout"]["steps"]
    step["pauseDuration"] = "1s"
    worker.declare(plain=True)
    worker.repository.write(worker.file, *objects)
    await worker.push()
    await worker.shows("Degraded", "the sync could not create it")

    step["pauseDuration"] = "30s"
    worker.repository.write(worker.file, *objects)
    await worker.application.has_synced(worker.repository, await worker.push())
    await worker.shows("Healthy", " Current")
