"""BuildFailing, `pinwatch halt` and `pinwatch resume`, with Temporal alone."""

import asyncio

import pytest
from temporalio.api.workflowservice import v1 as api

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current, set_ramp
from pinwatch_operator.collect import deployments
from pinwatch_operator.halt.routing import RoutingChanged, carry_out
from pinwatch_operator.halts import Halt, HaltKind
from pinwatch_operator.temporal.calls import Calls
from tests.support.checking import check, found, run_printed, until_found
from tests.support.cli import pinwatch_async
from tests.support.tolls import ramp, routing, start_build, traffic


async def command(fleet, verb, *flags):
    return await pinwatch_async(
        verb, "--deployment", fleet.deployment, "--format", "json", *flags, client=fleet.client
    )


async def condemned(fleet):
    result = await until_found(fleet.client, "BuildFailing")
    return next(finding for finding in result.json["findings"] if finding["check"] == "BuildFailing")


async def test_a_ramp_is_condemned_halted_and_resumed(fleet):
    await ramp(fleet, "activity")
    assert "too little traffic" in (await check(fleet.client)).json["notices"][-1]
    await traffic(fleet, 50)
    finding = await condemned(fleet)
    assert (finding["build_id"], finding["cause"]) == ("v2", "activities-fail")
    assert "ConnectionError: the bank is not there" in finding["message"]
    assert "Add --yes" in await run_printed(finding["commands"][1])
    assert await routing(fleet) == (None, "v1", "v2")

    for _ in range(2):
        halted = await command(fleet, "halt", "--yes")
        assert await routing(fleet) == (Halt("v2", HaltKind.CLEARED, "person"), "v1", None)
    assert halted.json["pinned"]["runs"] >= finding["runs"]
    assert halted.json["commands"][0].startswith("pinwatch rescue")
    assert {await run.result() for run in await traffic(fleet, 10)} == {"paid"}
    assert found(await check(fleet.client)) == {("RolloutHalted", "v2", "ramp-cleared")}

    assert (await command(fleet, "resume")).json["outcome"] == "planned"
    assert (await command(fleet, "resume", "--yes")).code == 0
    await set_ramp(fleet.client, fleet.deployment, "v2", 50)
    assert found(await check(fleet.client)) == set()


async def test_a_current_build_is_rolled_back_only_to_live_workers(fleet):
    good, _ = await asyncio.gather(start_build(fleet, "v1"), start_build(fleet, "v2", "workflow"))
    await set_current(fleet.client, fleet.deployment, "v1")
    await asyncio.gather(*(run.result() for run in await traffic(fleet, 30)))
    await set_current(fleet.client, fleet.deployment, "v2")
    await fleet.sleeper("Pass", id="roamer", task_queue="tolls")
    await fleet.sleeper("Toll", task_queue="tolls")
    await traffic(fleet, 15)
    message = (await condemned(fleet))["message"]
    assert "VaultError: no key for the vault" in message and "a dependency may be the cause" in message
    plan = await command(fleet, "halt")
    assert (plan.json["back_to"], plan.json["at_risk"]["examples"]) == ("v1", ["roamer"])
    assert (await command(fleet, "halt", "--build", "v1", "--yes")).code == 2

    good.kill()

    async def refused():
        result = await command(fleet, "halt")
        return result.code == 1 and result

    assert (await eventually(refused, "the refusal")).json["commands"][0].startswith("pinwatch restore")
    await start_build(fleet, "v1")
    done = await command(fleet, "halt", "--yes")
    assert await routing(fleet) == (Halt("v2", HaltKind.ROLLED_BACK, "person"), "v1", None)
    assert "toll-" in await run_printed(done.json["commands"][-1])


async def test_a_halt_loses_to_a_promotion_and_takes_nothing_from_a_person(fleet):
    await ramp(fleet, "")
    call = Calls(fleet.client, patient=True)
    seen = await deployments.describe_deployment(call, fleet.deployment)
    await set_current(fleet.client, fleet.deployment, "v2")
    with pytest.raises(RoutingChanged):
        await carry_out(call, fleet.deployment, seen, Halt("v2", HaltKind.CLEARED, "operator"))

    person = {"manager_identity": "someone@laptop", "identity": "someone@laptop"}
    await call(
        "set_worker_deployment_manager",
        api.SetWorkerDeploymentManagerRequest(deployment_name=fleet.deployment, **person),
    )
    for verb in ("halt", "resume"):
        result = await command(fleet, verb, "--yes")
        assert (result.code, "someone@laptop" in result.err) == (2, True)
    assert await routing(fleet) == (None, "v2", None)
