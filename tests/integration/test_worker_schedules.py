"""Only the current build writes schedules, and only when they changed."""

import asyncio
import dataclasses
import logging
import os
from datetime import timedelta

from temporalio.api.common.v1 import Payload
from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleIntervalSpec, ScheduleSpec
from temporalio.common import WorkerDeploymentVersion
from temporalio.converter import DataConverter, PayloadCodec
from temporalio.service import RPCError

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current
from pinwatch_worker import DeclaredSchedule
from pinwatch_worker.schedules import keep_schedules, write_schedule


class Salting(PayloadCodec):
    """Like encryption, gives other bytes each time."""

    async def encode(self, payloads):
        return [
            Payload(metadata={"encoding": b"salt"}, data=os.urandom(8) + p.SerializeToString())
            for p in payloads
        ]

    async def decode(self, payloads):
        return [Payload.FromString(payload.data[8:]) for payload in payloads]


def declared(days, argument="a", **options):
    action = ScheduleActionStartWorkflow("Parcel", {"x": argument}, id="sweep", task_queue="parcels")
    spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(timedelta(days=days))])
    return DeclaredSchedule("sweep", Schedule(action=action, spec=spec), **options)


async def stored(client):
    try:
        return (await client.get_schedule_handle("sweep").describe()).schedule
    except RPCError:
        return None


async def runs_every(client, days):
    schedule = await stored(client)
    return schedule and schedule.spec.intervals[0].every.days == days


async def test_a_build_writes_once_it_is_current_and_keeps_a_pause(fleet):
    client = fleet.client
    new = fleet.launch("v2", env={"PARCELS_DAYS": "200"})
    old = await fleet.start("v1", env={"PARCELS_DAYS": "100"})
    await new.ready()
    assert await stored(client) is None

    await set_current(client, fleet.deployment, "v1")
    await eventually(lambda: runs_every(client, 100), "v1's schedule")
    await client.get_schedule_handle("sweep").pause(note="on hold")
    await set_current(client, fleet.deployment, "v2")
    await eventually(lambda: runs_every(client, 200), "v2's schedule")

    restarted = await fleet.start("v1", env={"PARCELS_DAYS": "100"})
    state = (await stored(client)).state
    assert (state.paused, state.note) == (True, "on hold")
    assert await runs_every(client, 200)
    assert [worker.output.count("schedule sweep") for worker in (old, new, restarted)] == [1, 1, 0]


async def test_only_a_change_is_written_even_through_a_codec(temporal):
    converter = dataclasses.replace(DataConverter.default, payload_codec=Salting())
    client = await temporal.new_namespace(data_converter=converter)
    steps = [declared(100), declared(100), declared(100, "b"), declared(200, "b"), declared(200, "b")]
    assert [await write_schedule(client, step) for step in steps] == [
        *("created", "unchanged", "updated", "updated", "unchanged")
    ]


async def test_an_app_can_have_its_schedule_created_paused(client):
    async def elsewhere(namespace):
        return namespace == client.namespace

    await write_schedule(client, declared(100, create_paused=elsewhere))
    assert (await stored(client)).state.paused


async def test_nothing_is_written_when_it_cannot_tell_who_is_current(client, caplog):
    version = WorkerDeploymentVersion("never/registered", "v1")
    with caplog.at_level(logging.WARNING):
        keeper = asyncio.create_task(
            keep_schedules(client, [declared(100)], version, timedelta(seconds=0.05))
        )
        await eventually(lambda: caplog.text.count("not written") > 1, "two attempts")
        keeper.cancel()
    assert await stored(client) is None
