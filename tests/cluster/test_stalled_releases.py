"""Releases that never register or never finish, with real workers and a server that really has a cap."""

import pytest

from pinwatch.local.temporal import FAST
from tests.support.checking import check, found, run_printed, until_found
from tests.support.kube import TEMPLATE, condition
from tests.support.server import TemporalServer
from tests.support.workers import Fleet

UNREGISTERED = "BuildIdNotRegistered"


@pytest.fixture(scope="module")
async def temporal(tmp_path_factory):
    settings = {**FAST, "matching.maxVersionsInDeployment": 2}
    async with TemporalServer(tmp_path_factory.mktemp("temporal"), settings) as server:
        yield server


@pytest.fixture(autouse=True)
async def serving(fleet, site):
    await fleet.release("v1")
    site.declare(current="v1")
    site.up("v1")


def flags(site, *more):
    return "--kube", "-n", site.namespace, "--threshold", "unregistered-after=0s", *more


async def unregistered(site, build, *more):
    site.up(build)
    site.status(targetVersion={"buildID": build, "status": "NotRegistered"})
    return found(await until_found(None, UNREGISTERED, *flags(site, *more), env=site.env))


async def test_workers_that_register_under_another_name(fleet, site, tmp_path):
    with Fleet(fleet.client, tmp_path, "elsewhere/parcels") as misnamed:
        await misnamed.start("v2")
        assert await unregistered(site, "v2") == {(UNREGISTERED, "v2", "wrong-name")}


async def test_workers_that_use_another_temporal_namespace(temporal, fleet, site, tmp_path):
    other = await temporal.new_namespace()
    both = (
        "--namespace",
        fleet.client.namespace,
        "--namespace",
        other.namespace,
        "--address",
        temporal.address,
    )
    with Fleet(other, tmp_path, fleet.deployment) as astray:
        await astray.start("v2")
        assert (UNREGISTERED, "v2", "wrong-namespace") in await unregistered(site, "v2", *both)


async def test_the_servers_cap_on_versions(fleet, site):
    await fleet.start("v2")
    refused = fleet.launch("v3")
    await refused.wait_for(lambda: "maximum" in refused.output, "the server to refuse a third version")
    await refused.wait_for(lambda: "has 2 other versions" in refused.output, "the worker to say why")
    assert await unregistered(site, "v3", "--threshold", "max-versions=2") == {
        (UNREGISTERED, "v3", "server-cap"),
        ("VersionBudgetLow", None, "versions"),
    }


async def test_a_blocked_rollout_and_a_template_that_was_never_applied(site):
    assert found(await check(None, *flags(site), env=site.env)) == set()

    container = {**TEMPLATE["spec"]["containers"][0], "args": ["--new"]}
    site.up("v1", template={"spec": {"containers": [container]}})
    result = await check(None, *flags(site), env=site.env)
    assert found(result) == {("RolloutStalled", "v1", "template-not-applied")}

    site.status(
        conditions=[condition(kind, "False", "AuthSecretInvalid") for kind in ("Ready", "Progressing")]
    )
    result = await check(None, *flags(site), env=site.env)
    assert found(result) == {("RolloutStalled", "v1", "blocked")}
    assert "AuthSecretInvalid" in await run_printed(result.json["findings"][0]["commands"][0], site.env)
