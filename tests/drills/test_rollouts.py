"""Releases that go wrong on the way in."""

from tests.drills.waiting import until
from tests.drills.worker import ENDLESS_RAMP, SHORTEST_RAMP, build_of, result_of


async def test_01_a_failed_gate_stops_the_rollout(worker, pager):
    await worker.sync(image=worker.image("v1"))
    await worker.shows("Progressing", record_as="waiting-for-pollers")
    good = await worker.target_is("Current")
    await worker.shows("Healthy", record_as="current")

    await worker.sync(image=worker.image("v2", fault="gate"))
    status = await worker.status_when(
        lambda status: any(
            run["status"] == "Failed" for run in status["targetVersion"].get("testWorkflows", [])
        ),
        "the gate to fail",
    )
    bad = status["targetVersion"]["buildID"]
    await worker.shows(
        "Degraded", f"GateFailed: the gate of build {bad}", record_as="gate-failed", seconds=30
    )
    assert "dependencies_answer" in (await worker.finding("GateFailed", build_id=bad))["message"]
    await pager.reports("GateFailed", build_id=bad)
    assert await worker.builds_serving() == {good}

    fixed = await worker.release("v3")
    assert await worker.builds_serving() == {fixed}
    await worker.shows("Healthy", record_as="fixed-forward")
    await pager.resolves("GateFailed")


async def test_02_a_pod_deleted_during_the_ramp_loses_no_workflow(worker, pager):
    await worker.release("v1")
    await worker.sync(image=worker.image("v2"), rollout=ENDLESS_RAMP)
    new = await worker.target_is("Ramping")
    await worker.shows("Progressing", f"{new} Ramping at 50%", seconds=30)
    # The controller adds the share later, and Argo CD sees that at the operator's next word, a minute on.
    await worker.shows("Progressing", "takes 50% of new runs", record_as="ramping", seconds=90)

    async def busy_on_the_new_build():
        run = await worker.start(work=20)  # Longer than the drain, so it cannot simply finish.
        return await until(lambda: build_of(run), "the run to be pinned") == new and run

    run = await until(busy_on_the_new_build, "a run on the ramping build")
    (pod,) = await worker.children("Pod", new)
    worker.kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false")

    assert await result_of(run) == new
    events = (await run.fetch_history()).events
    assert max(event.activity_task_started_event_attributes.attempt for event in events) > 1
    assert await pager.pages() == []


async def test_05_overtaken_versions_are_gone_or_reported(worker, pager):
    first = await worker.release("v1", sunset={"scaledownDelay": "5s", "deleteDelay": "5s"})
    await worker.sync(image=worker.image("v2"), rollout=ENDLESS_RAMP)
    ramped = await worker.target_is("Ramping")
    await worker.sync(image=worker.image("v3"), rollout={"strategy": "Manual"})
    never_promoted = await worker.target_is("Inactive")
    await worker.shows("Suspended", record_as="manual")
    last = await worker.release("v4", rollout=SHORTEST_RAMP)

    await worker.status_when(
        lambda status: [old["buildID"] for old in status["deprecatedVersions"]] == [never_promoted],
        f"{first} and {ramped} to be deleted",
    )
    await worker.shows("Healthy", record_as="inactive-leftover")
    left = await worker.finding("VersionNotRetired", "--threshold=retire-slack=1s", build_id=never_promoted)
    assert left["cause"] == "inactive"
    assert await worker.builds_serving() == {last}
    assert await pager.pages() == []


async def test_09_a_worker_with_versioning_off_never_registers(worker):
    await worker.release("v1")
    plain = ["python", "-c", "import asyncio, drill_app; asyncio.run(drill_app.unversioned())"]
    await worker.sync(image=worker.image("v2"), command=plain, probes={"enabled": False})
    build = await worker.target_is("NotRegistered")

    soon = "--threshold=unregistered-after=20s"
    await worker.finding("BuildIdNotRegistered", soon, build_id=build, cause="polling-unversioned")
    await worker.finding("UnversionedPollers")
    await worker.shows("Progressing", "not yet registered", record_as="not-registered")


async def test_10_a_revert_in_the_ramp_leaves_the_bad_build_its_share(worker, pager):
    good = await worker.release("v1")
    good_image = worker.values["image"]
    await worker.sync(image=worker.image("v2"), rollout=ENDLESS_RAMP)
    bad = await worker.target_is("Ramping")

    plan = await worker.plan(worker.render(), worker.render(image=good_image), "--kube")
    assert [finding["check"] for finding in plan["findings"]] == ["RevertDuringRollout"]
    await worker.sync(image=good_image)
    await worker.target_is("Current")
    await pager.reports("StaleRamp", build_id=bad)
    await worker.shows("Degraded", "StaleRamp", record_as="stale-ramp", seconds=30)
    assert await worker.builds_serving() == {good, bad}

    await worker.paste(await worker.finding("StaleRamp", build_id=bad), "temporal")
    await pager.resolves("StaleRamp")
    await worker.status_when(
        lambda status: all(old["status"] != "Ramping" for old in status["deprecatedVersions"]),
        "the ramp to end",
    )
    await worker.shows("Healthy", record_as="ramp-cleared")
    assert await worker.builds_serving() == {good}

    # The controller is still in charge, and the remedy that plan names works too.
    await worker.sync(image=worker.image("v3"))
    await worker.target_is("Ramping")
    await worker.sync(image=good_image, rollout={**ENDLESS_RAMP, "gate": {"workflowType": ""}})

    async def only_good():
        return await worker.builds_serving() == {good}

    await until(only_good, "a revert without the gate to clear the ramp")


async def test_each_version_gets_an_autoscaler_and_one_left_behind_is_reported(worker):
    await worker.release("v1", autoscaling={"enabled": True, "minReplicas": 1, "maxReplicas": 2})
    await worker.pinned_run()
    await worker.release("v2")

    async def scaled():
        scalers = await worker.kube.list("HorizontalPodAutoscaler", [worker.namespace])
        versions = {child["metadata"]["name"] for child in await worker.children()}
        return len(versions) == 2 and versions == {each["spec"]["scaleTargetRef"]["name"] for each in scalers}

    await until(scaled, "an autoscaler for each version")
    await worker.shows("Healthy", "WorkerResourceTemplate worker is Healthy", record_as="autoscaled")

    # The controller owns the template, so Argo CD does not prune it.
    await worker.sync(autoscaling={"enabled": False})
    await worker.paste(await worker.finding("AutoscalerConflict"), "kubectl")

    async def gone():
        return not await worker.kube.list("HorizontalPodAutoscaler", [worker.namespace])

    await until(gone, "the autoscalers to go")
    await worker.shows("Healthy")
