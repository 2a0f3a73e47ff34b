"""`pinwatch check --kube` against a real API server. The commands that it prints are run too."""

import pytest
from temporalio.api.workflowservice.v1 import SetWorkerDeploymentManagerRequest
from temporalio.client import WorkflowFailureError
from temporalio.common import PinnedVersioningOverride, WorkerDeploymentVersion

from pinwatch.local.temporal import set_current, set_ramp
from pinwatch_worker.gate import GATE_WORKFLOW
from tests.support.checking import check, found, run_printed, until_found
from tests.support.cluster import minimal_crd
from tests.support.kube import TEMPLATE, Site, condition, settled
from tests.support.workers import Fleet

ORPHANED = "OrphanedPinnedWorkflows"


async def look(site, *flags):
    return await check(None, "--kube", "-n", site.namespace, *flags, env=site.env)


async def paste(site, result, index=0):
    return await run_printed(result.json["findings"][0]["commands"][index], site.env)


@pytest.fixture
async def old(fleet, site):
    """The worker of v1, which holds a run while v2 is current."""
    fleet.launch("v2")
    worker = await fleet.release("v1")
    await fleet.sleeper(id="held")
    await set_current(fleet.client, fleet.deployment, "v2")
    site.declare(current="v2")
    site.up("v1")
    site.up("v2")
    return worker


async def test_pods_are_read_past_the_first_page(site, old):
    # Pods are listed by name, so v2's comes last.
    site.cluster.apply(*(site.pod("v1", number) for number in range(1, 120)))
    versions = (await look(site)).json["versions"]
    assert {row["build_id"]: row["ready_pods"] for row in versions} == {"v1": 1, "v2": 1}


async def test_each_cause_of_an_orphan_is_named(site, old):
    healthy = await look(site)
    assert (healthy.code, healthy.json["findings"], healthy.json["unknown"]) == (0, [], [])
    assert [(row["build_id"], row["ready_pods"]) for row in healthy.json["versions"]] == [
        ("v2", 1),
        ("v1", 1),
    ]

    old.kill()
    site.run_pod("v1", ready=False)
    restarting = await look(site)
    assert found(restarting) == set()

    site.run_pod("v1")
    result = await look(site)
    assert found(result) == {(ORPHANED, "v1", "not-serving")}
    assert "parcels-v1-0" in await paste(site, result)
    site.run_pod("v1", waiting="CrashLoopBackOff")
    assert found(await look(site)) == {(ORPHANED, "v1", "crash-looping")}
    site.delete("deployment", "parcels-v1")
    site.delete("pod", "parcels-v1-0")
    assert found(await look(site)) == {(ORPHANED, "v1", "deployment-gone")}

    site.declare(annotations={f"pinwatch.io/waive-{ORPHANED}": "moving them on Monday"})
    waived = await look(site)
    assert (waived.code, waived.json["waived"][0]["reason"]) == (0, "moving them on Monday")


async def test_a_version_that_scales_from_zero_is_left_alone_until_work_waits(cluster, fleet, site, old):
    cluster.apply(minimal_crd("keda.sh/v1alpha1", "ScaledObject"))
    await cluster.crds_served()
    spec = {"scaleTargetRef": {"name": "parcels-v1"}, "minReplicaCount": 0, "triggers": []}
    cluster.apply(site.object("keda.sh/v1alpha1", "ScaledObject", "v1", spec=spec))
    old.kill()
    site.scale_to_zero("v1")
    impatient = ("--kube", "-n", site.namespace, "--threshold", "start-grace=1s")
    assert (await check(None, *impatient, env=site.env)).code == 0

    await fleet.client.get_workflow_handle("held").signal("go")
    assert found(await until_found(None, ORPHANED, *impatient, env=site.env)) == {
        (ORPHANED, "v1", "scaled-to-zero")
    }


async def test_config_that_an_old_version_needs(cluster, site, old):
    container = {**TEMPLATE["spec"]["containers"][0], "envFrom": [{"configMapRef": {"name": "rates"}}]}
    site.up("v1", template={"spec": {"containers": [container]}})
    result = await look(site, "--threshold", "draining-too-long-after=1s")
    assert found(result) == {("VersionCannotRestart", "v1", None), ("VersionDrainingTooLong", "v1", None)}
    await paste(site, result)
    assert "held" in await run_printed(result.json["findings"][1]["commands"][0])
    cluster.apply(site.object("v1", "ConfigMap", "rates"))
    assert found(await look(site)) == set()


async def test_a_failed_gate_comes_with_its_reason(fleet, site):
    await fleet.release("v1")
    await fleet.start("v2", env={"PARCELS_GATE": "raise"})
    pinned = PinnedVersioningOverride(WorkerDeploymentVersion(fleet.deployment, "v2"))
    gate = await fleet.run(
        GATE_WORKFLOW, id=f"test-{fleet.deployment}:v2-parcels", versioning_override=pinned
    )
    with pytest.raises(WorkflowFailureError):
        await gate.result()
    site.declare(current="v1")
    site.up("v1")
    site.up("v2")
    run = {
        "workflowID": gate.id,
        "runID": gate.first_execution_run_id,
        "status": "Failed",
        "taskQueue": "parcels",
    }
    waiting = [
        condition("Ready", "False", "WaitingForPromotion"),
        condition("Progressing", "True", "WaitingForPromotion"),
    ]
    site.status(
        targetVersion={"buildID": "v2", "status": "Inactive", "testWorkflows": [run]}, conditions=waiting
    )

    result = await look(site)
    assert found(result) == {("GateFailed", "v2", "failed")}
    assert "the database is down" in result.json["findings"][0]["message"]
    await paste(site, result)


async def test_a_stale_ramp_and_a_stale_identity_are_fixed_by_their_commands(cluster, fleet, site):
    fleet.launch("v2")
    await fleet.release("v1")
    await set_ramp(fleet.client, fleet.deployment, "v2", 25)
    uid = cluster.get("namespace", site.namespace)["metadata"]["uid"]
    identity = f"controller/{site.namespace}/{uid}"
    await fleet.client.workflow_service.set_worker_deployment_manager(
        SetWorkerDeploymentManagerRequest(
            namespace=fleet.client.namespace,
            deployment_name=fleet.deployment,
            manager_identity=identity,
            identity="local",
        )
    )
    site.declare(current="v1")
    site.status(managerIdentity=identity)
    site.up("v1")
    site.up("v2")

    result = await look(site)
    assert found(result) == {("StaleRamp", "v2", None)}
    await paste(site, result)
    assert found(await look(site)) == set()

    site.status(managerIdentity=identity.replace(uid, "0" * 8 + uid[8:]))
    result = await look(site)
    assert found(result) == {("ManagerIdentityMismatch", None, "stale-controller")}
    await paste(site, result)


async def test_a_worker_released_with_versioning_off(fleet, site, tmp_path):
    await fleet.release("v1")
    site.declare(current="v1")
    site.up("v1")
    site.up("v2")
    site.status(targetVersion={"buildID": "v2", "status": "NotRegistered"})
    assert found(await look(site)) == set()
    with Fleet(fleet.client, tmp_path, deployment="") as unversioned:
        await unversioned.start("", flags=["--unversioned"])
        flags = ("--kube", "-n", site.namespace, "--threshold", "unregistered-after=1s")
        result = await until_found(None, "UnversionedPollers", *flags, env=site.env)
    assert ("BuildIdNotRegistered", "v2", "polling-unversioned") in found(result)


async def test_one_broken_worker_deployment_does_not_hide_the_others(cluster, fleet, site, old):
    old.kill()
    site.scale_to_zero("v1")
    _, undecodable = Site(cluster, fleet.client, site.namespace, "odd").resources(
        sunset={"deleteDelay": "7d"}
    )
    _, unconnected = Site(cluster, fleet.client, site.namespace, "lost").resources()
    unconnected["spec"]["workerOptions"]["connectionRef"]["name"] = "nowhere"
    cluster.apply(undecodable, unconnected)
    result = await look(site)
    assert (result.code, found(result)) == (1, {(ORPHANED, "v1", "scaled-to-zero")})
    causes = " ".join(unknown["cause"] for unknown in result.json["unknown"])
    assert "no day unit" in causes
    assert "no Connection named nowhere" in causes


async def test_it_covers_every_temporal_namespace_or_those_named(
    cluster, temporal, fleet, site, old, tmp_path
):
    east = Site(cluster, await temporal.new_namespace(), site.namespace, "east")
    with Fleet(east.client, tmp_path, east.deployment) as workers:
        await workers.release("v1")
    connection, resource = east.resources()
    cluster.apply(resource, connection, east.child("v1", 0))
    east.status(**settled("v1"))

    everywhere = await look(site)
    assert [(f["check"], f["namespace"]) for f in everywhere.json["findings"]] == [
        ("CurrentBuildNotPolling", east.client.namespace)
    ]
    assert (await look(site, "--namespace", fleet.client.namespace)).code == 0


async def test_an_empty_or_unreachable_cluster_is_not_a_pass(site, tmp_path):
    assert (await look(site)).code == 2
    absent = await check(None, "--kube", env={"KUBECONFIG": str(tmp_path / "none")})
    assert (absent.code, absent.json["findings"], len(absent.json["unknown"])) == (2, [], 1)
