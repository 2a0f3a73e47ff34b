"""Each step of the move, its refusals, and its undoing."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current
from pinwatch_renewal import move as move_module
from pinwatch_renewal import search_attributes
from pinwatch_renewal.move import Move
from pinwatch_renewal.ports import Refused
from tests.support.renewal import DEPLOYMENT, Renewals

SCHEDULES = ("renewal-scan", "renewal-retry-sweep", "renewal-health-sweep")


async def paused(client):
    return [(await client.get_schedule_handle(name).describe()).schedule.state.paused for name in SCHEDULES]


@pytest.fixture
async def renewals(client, tmp_path):
    async with Renewals(client, tmp_path) as running:
        await running.schedules_written(await running.worker())
        yield running


@pytest.fixture
async def new(temporal):
    return await temporal.new_namespace()


async def test_prepare_and_route_refuse_until_the_target_can_serve(renewals, new, monkeypatch):
    async def namespace(*arguments):
        result = await renewals.command("namespace", *arguments)
        return result.code, result.err

    move = Move(renewals.settings, renewals.client, renewals.services.routing)
    code, message = await namespace("prepare", "mistyped")
    assert (code, "not found" in message) == (2, True)
    assert not await search_attributes.usable(new)
    assert await namespace("prepare", new.namespace) == (0, "")
    assert await search_attributes.usable(new)
    assert (await paused(renewals.client), await paused(new)) == ([False] * 3, [True] * 3)

    code, message = await namespace("route", "all", new.namespace)
    assert (code, "no live current build" in message) == (1, True)
    worker = await renewals.worker(client=new, current=False)
    with pytest.raises(Refused, match="no live current build"):
        await move.route("*", new.namespace, "test")
    await set_current(new, DEPLOYMENT, "v1")
    with pytest.raises(Refused, match="in the past"):
        await move.route("*", new.namespace, "test", datetime.now(UTC) - timedelta(hours=1))

    assert (await namespace("route", "P-1", new.namespace))[0] == 2
    assert await namespace("route", "property:P-1", new.namespace, "--at", "2999-01-01T00:00Z") == (0, "")
    with pytest.raises(Refused, match="new work still goes"):
        await move.unprepare(new.namespace)
    await move.route("property:P-1", renewals.client.namespace, "test", datetime(2999, 1, 1, tzinfo=UTC))
    with pytest.raises(Refused, match="owns the schedules"):
        await move.unprepare(renewals.client.namespace)

    worker.kill()
    assert await namespace("prepare", "--undo", new.namespace) == (0, "")
    with pytest.raises(Refused, match="not prepared"):
        await move.route("*", new.namespace, "test")
    await move.prepare(new.namespace)
    # Temporal goes on listing the dead worker. Only the age of its last poll gives it away.
    monkeypatch.setattr(move_module, "_LIVE_SECONDS", 5)

    async def seen_as_dead():
        return not next(each for each in await move.status() if each.namespace == new.namespace).live_build

    await eventually(seen_as_dead, "the last poll to age")
    with pytest.raises(Refused, match="no live current build"):
        await move.route("*", new.namespace, "test")


async def test_retire_refuses_while_anything_is_left_and_keeps_a_persons_pause(renewals, new):
    old, routing = renewals.client, renewals.services.routing
    move = Move(renewals.settings, old, routing)
    await renewals.schedules_written(await renewals.worker(client=new))
    assert await paused(new) == [True] * 3, "a worker outside the owning namespace creates them paused"
    with pytest.raises(Refused, match=r"new work still goes .*: \*"):
        await move.retire(old.namespace, new.namespace, 0)

    renewals.pms.put("L-1")
    handle = old.get_workflow_handle((await renewals.services.intake.outreach("L-1")).workflow_id)
    await renewals.until("L-1", phase="offer_sent")
    await move.route("*", new.namespace, "test")

    async def refusal(words):
        with pytest.raises(Refused) as refused:
            await move.retire(old.namespace, new.namespace, 0)
        return words in str(refused.value)

    await eventually(lambda: refusal("has open runs: 1"), "the run to be counted")
    await handle.terminate()
    await eventually(lambda: refusal("has unfinished cycles: 1"), "the run to close")
    assert (await renewals.command("wrap-up", "L-1", "cancelled")).code == 0

    async def empty():
        return not (await old.count_workflows("ExecutionStatus='Running'")).count

    await handle.result()
    await eventually(empty, "the run count")
    retiring = asyncio.create_task(move.retire(old.namespace, new.namespace, 1))
    while not retiring.done():
        await routing.enter(old.namespace)  # As a late decision does, before its run can be counted.
    with pytest.raises(Refused, match="was used in the last 1 s"):
        retiring.result()
    assert await paused(new) == [True] * 3

    await old.get_schedule_handle("renewal-scan").pause(note="during an audit")
    await move.retire(old.namespace, new.namespace, 0)
    assert (await paused(old), await paused(new)) == ([True] * 3, [True, False, False])
    await new.get_schedule_handle("renewal-retry-sweep").pause()
    await move.retire(old.namespace, new.namespace, 0)
    assert await paused(new) == [True, True, False]
    for step in (move.route("*", old.namespace, "test"), move.prepare(old.namespace)):
        with pytest.raises(Refused, match="is retired"):
            await step
    assert (await handle.fetch_history()).events


async def test_status_does_not_pass_over_a_namespace_that_it_cannot_read(renewals):
    await renewals.services.routing.enter("deleted")
    result = await renewals.command("namespace", "status", "--format", "json")
    unknown = {each["namespace"]: bool(each["unknown"]) for each in result.json["namespaces"]}
    assert (result.code, unknown) == (2, {"deleted": True, renewals.client.namespace: False})
