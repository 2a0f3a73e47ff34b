"""`pinwatch restore`. With no kubelet here, a test starts the worker once a Deployment asks for one."""

import asyncio

import pytest

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import FAST, set_current
from tests.support.checking import check, found, run_printed
from tests.support.cli import pinwatch_async
from tests.support.kube import TEMPLATE
from tests.support.operator import Operator
from tests.support.server import TemporalServer

CONFIGURED = {
    "spec": {
        "containers": [{**TEMPLATE["spec"]["containers"][0], "envFrom": [{"secretRef": {"name": "carrier"}}]}]
    }
}


@pytest.fixture(scope="module")
async def temporal(tmp_path_factory):
    # A killed worker is still listed while a restore waits, and its version can soon be deleted.
    settings = {**FAST, "matching.PollerHistoryTTL": "20s"}
    async with TemporalServer(tmp_path_factory.mktemp("temporal"), settings) as server:
        yield server


@pytest.fixture
async def held(fleet, site):
    """A run on v1, whose workers are gone, while v2 is current."""
    fleet.launch("v2")
    old = await fleet.release("v1")
    run = await fleet.sleeper()
    await set_current(fleet.client, fleet.deployment, "v2")
    site.declare(current="v2")
    site.up("v2")
    old.kill()
    return run


async def restore(site, *flags, env=None):
    arguments = ["--deployment", site.deployment, "--build", "v1", "--format", "json", *flags]
    return await pinwatch_async("restore", *arguments, env=env or site.env)


def replicas(site):
    return {item["metadata"]["name"]: item["spec"]["replicas"] for item in site.get("deployments")["items"]}


async def restore_with_pods(fleet, site, name):
    restoring = asyncio.create_task(restore(site, "--yes"))
    await eventually(lambda: restoring.done() or replicas(site).get(name), "the Deployment to ask for a pod")
    # The dead worker is still on the poller list, and must not be taken for the new one.
    assert not restoring.done(), restoring.result()
    await fleet.start("v1")
    return await restoring


async def test_it_scales_up_only_when_told_and_waits_for_the_build_to_serve(fleet, site, held):
    site.scale_to_zero("v1")
    finding = (await check(None, "--kube", "-n", site.namespace, env=site.env)).json["findings"][0]
    plan = await run_printed(finding["commands"][0], site.env)
    for shown in ("example.invalid/parcels:1", "python -m parcels", "Service account: default", "Add --yes"):
        assert shown in plan
    assert replicas(site)["parcels-v1"] == 0

    result = await restore_with_pods(fleet, site, "parcels-v1")
    assert (result.code, result.json["outcome"], result.json["action"], result.json["runs"]) == (
        0,
        "restored",
        "scale",
        1,
    )
    await held.signal("go")
    assert await held.result() == "v1"


async def test_it_recreates_from_the_record_and_the_leftover_is_reported(
    cluster, fleet, site, held, tmp_path
):
    site.cluster.apply(site.child("v1", template=CONFIGURED))
    with Operator(cluster, tmp_path, watchNamespaces=[site.namespace]):
        await eventually(lambda: len(site.records()) == 3, "the records")
    await set_current(fleet.client, fleet.deployment, "")
    cluster.kubectl("delete", "workerdeployments,connections,deployments,pods", "--all", "-n", site.namespace)

    refused = await restore(site, "--yes")
    assert (refused.code, refused.json["missing"], replicas(site)) == (1, ["Secret carrier"], {})

    cluster.apply(site.object("v1", "Secret", "carrier"))
    result = await restore_with_pods(fleet, site, "parcels-v1-restored")
    assert (result.code, result.json["action"]) == (0, "create")
    assert "ownerReferences" not in site.get("deployment", "parcels-v1-restored")["metadata"]
    site.run_pod("v1")
    assert (await restore(site, "--yes")).json["action"] == "wait"
    assert found(await check(None, "--kube", "-n", site.namespace, env=site.env)) == set()

    await held.signal("go")
    await fleet.visible("ExecutionStatus='Completed'")
    leftover = await check(None, "--kube", "-n", site.namespace, env=site.env)
    assert found(leftover) == {("VersionNotRetired", "v1", "restored")}
    await run_printed(leftover.json["findings"][0]["commands"][0], site.env)
    assert replicas(site) == {}


async def test_it_brings_back_a_version_that_was_deleted_from_temporal(fleet, site, held):
    site.scale_to_zero("v1")
    await fleet.delete_version("v1")
    orphaned = await check(None, "--kube", "-n", site.namespace, env=site.env)
    assert found(orphaned) == {("OrphanedPinnedWorkflows", "v1", "version-deleted")}

    # The controller would delete its own Deployment of a version that Temporal does not list.
    result = await restore_with_pods(fleet, site, "parcels-v1-restored")
    assert (result.code, result.json["outcome"], result.json["action"]) == (0, "restored", "create")
    await held.signal("go")
    assert await held.result() == "v1"


async def test_it_says_why_when_it_cannot(cluster, site, held, tmp_path):
    unknown = await restore(site, "--yes")
    assert (
        unknown.code,
        "no Deployment and no record" in unknown.err,
        "known builds: v2" in unknown.err,
    ) == (2, True, True)

    site.scale_to_zero("v1")
    operators_rights = {
        "KUBECONFIG": str(Operator(cluster, tmp_path, watchNamespaces=[site.namespace]).kubeconfig)
    }
    forbidden = await restore(site, env=operators_rights)
    assert (forbidden.code, "cannot patch" in forbidden.err) == (2, True)

    site.run_pod("v1", waiting="ImagePullBackOff")
    stuck = await restore(site, "--yes", "--wait-seconds", "1")
    assert (stuck.code, stuck.json["outcome"]) == (1, "not-serving")
    assert "image cannot be pulled" in stuck.json["message"]
