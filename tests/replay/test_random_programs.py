"""Unchanged code passes, whatever it does and wherever its history ends. Set PROGRAMS for a longer run."""

import asyncio
import contextlib
import json
import os
import random
from datetime import timedelta

import pytest
from temporalio.api.history.v1 import History
from temporalio.api.nexus.v1 import EndpointSpec, EndpointTarget
from temporalio.api.operatorservice.v1 import CreateNexusEndpointRequest
from temporalio.client import WorkflowUpdateStage
from temporalio.exceptions import TemporalError
from temporalio.worker import Worker

from pinwatch_worker.concurrency import for_each
from pinwatch_worker.replay.history.facts import add_event, attributes
from pinwatch_worker.replay.pool import Pool, here
from pinwatch_worker.replay.protocol import Code, Job
from tests.replay.samples import errands
from tests.support import ROOT

pytestmark = [
    pytest.mark.timeout(3600),
    pytest.mark.filterwarnings("ignore::temporalio.workflow.UnfinishedSignalHandlersWarning"),
    pytest.mark.filterwarnings("ignore::temporalio.workflow.UnfinishedUpdateHandlersWarning"),
]

LEAVES = ["activity", "local", "local", "child", "nexus", "sleep", "wait", "other", "note"]
# The longest outlasts the share of a task's timeout for which a local activity may hold it.
SECONDS = [0, 0, 0.01, -0.01, 0.2, 2.2]


def program(chance, depth=0):
    def step():
        name = chance.choice(LEAVES + ["together", "unawaited", *["cancel"] * 5] * (depth < 2))
        if name in LEAVES:
            return [name, chance.choice(SECONDS), chance.randrange(3)]
        if name == "cancel" and chance.random() < 0.7:  # Something slow, cancelled after something quick.
            slow = [chance.choice(LEAVES[:6]), chance.choice(SECONDS[-2:]), chance.randrange(3)]
            return [name, [slow], [[chance.choice(LEAVES), 0.01, 0]][: chance.randrange(4)]]
        return [name, *(program(chance, depth + 1) for _ in range(1 if name == "unawaited" else 2))]

    return [step() for _ in range(chance.randint(0 if depth else 2, 2 if depth else 4))]


async def record(client, seed):
    chance = random.Random(seed)
    handle = await client.start_workflow(
        "Errands",
        program(chance),
        id=f"program-{seed}",
        task_queue="errands",
        task_timeout=timedelta(seconds=2),
        run_timeout=timedelta(seconds=15),
    )
    with contextlib.suppress(TemporalError, TimeoutError):
        async with asyncio.timeout(20):
            for _ in range(chance.randrange(4)):
                if chance.random() < 0.5:
                    await handle.signal("tell", program(chance, 2))
                else:
                    await handle.start_update(
                        "ask", program(chance, 2), wait_for_stage=WorkflowUpdateStage.ACCEPTED
                    )
            if chance.random() < 0.15:
                await handle.cancel()
            await handle.result()
    return (await handle.fetch_history()).events


def moments(events):
    """Each length at which a server could have shown this history."""
    for length, following in enumerate(events):
        in_a_task = hasattr(attributes(following), "workflow_task_completed_event_id")
        if length > 3 and following.HasField("workflow_task_scheduled_event_attributes") and not in_a_task:
            yield length + 1
    yield len(events)


async def test_unchanged_code_passes_at_every_moment(client, monkeypatch):
    target = EndpointTarget(worker=EndpointTarget.Worker(namespace=client.namespace, task_queue="errands"))
    await client.operator_service.create_nexus_endpoint(
        CreateNexusEndpointRequest(spec=EndpointSpec(name="desk", target=target))
    )
    histories = {}

    async def one(seed):
        histories[seed] = await record(client, seed)

    async with Worker(
        client,
        task_queue="errands",
        workflows=[errands.Errands],
        activities=[errands.work],
        nexus_service_handlers=[errands.Desk()],
        debug_mode=True,
    ):
        await for_each(range(int(os.environ.get("PROGRAMS", "30"))), one, at_once=15)

    monkeypatch.chdir(ROOT)
    alarms = {}
    async with Pool(here(Code(modules=(errands.__name__,)))) as pool:
        for seed, events in sorted(histories.items()):
            for length in moments(events):
                result = await pool.run(Job(), History(events=events[:length]).SerializeToString())
                if result.verdict != "pass":
                    alarms.setdefault(seed, (length, result.message()))
    assert alarms == {}


async def test_a_retried_task_is_held_for_a_local_activity_no_longer_than_a_first_one(monkeypatch):
    def completed_after(milliseconds):
        history, steps = History(), json.dumps([["local", 60, 0]]).encode()
        add_event(
            history,
            "workflow_execution_started",
            workflow_type={"name": "Errands"},
            input={"payloads": [{"metadata": {"encoding": b"json/plain"}, "data": steps}]},
            original_execution_run_id=str(milliseconds),
            task_queue={"name": "errands"},
            workflow_task_timeout={"seconds": 10},
        )
        add_event(history, "workflow_task_scheduled", attempt=4, start_to_close_timeout={"seconds": 15})
        add_event(history, "workflow_task_started", scheduled_event_id=2)
        add_event(history, "workflow_task_completed", scheduled_event_id=2, started_event_id=3)
        history.events[3].event_time.FromMilliseconds(
            history.events[2].event_time.ToMilliseconds() + milliseconds
        )
        add_event(history, "workflow_task_scheduled")
        return history.SerializeToString()

    monkeypatch.chdir(ROOT)
    async with Pool(here(Code(modules=(errands.__name__,)))) as pool:
        assert (await pool.run(Job(), completed_after(8000))).verdict == "pass"
        assert (await pool.run(Job(), completed_after(50))).verdict == "fail"
