"""The parcel worker. Variables make it misbehave in the ways that the tests need."""

import asyncio
import contextlib
import os
import time
from datetime import timedelta
from pathlib import Path

from temporalio import activity
from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleIntervalSpec, ScheduleSpec

from pinwatch_worker import DeclaredSchedule, Queue, WorkerApp
from tests.apps.parcel_workflows import (
    Buggy,
    Errand,
    Guardian,
    Hog,
    Ledger,
    Parcel,
    Patient,
    Roaming,
    Stubborn,
)

WORKFLOWS = [Parcel, Roaming, Errand, Hog, Buggy, Ledger, Patient, Stubborn, Guardian]


@activity.defn
def whoami() -> str:
    return os.environ.get("TEMPORAL_WORKER_BUILD_ID", "unversioned")


@activity.defn
async def wait_for_file(path: str) -> str:
    Path(f"{path}.waiting").touch()
    while not Path(path).exists():
        await asyncio.sleep(0.1)
    return "finished"


@activity.defn
async def block_loop(path: str) -> None:
    Path(f"{path}.waiting").touch()
    while not Path(path).exists():
        time.sleep(0.1)


@activity.defn
async def ignore_cancellation(path: str) -> None:
    Path(f"{path}.waiting").touch()
    while True:
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(60)


def database_answers():
    if os.environ.get("PARCELS_GATE") == "raise":
        raise ConnectionError("the database is down")


async def carrier_answers():
    return os.environ.get("PARCELS_GATE") != "false"


ACTIVITIES = [whoami, wait_for_file, block_loop, ignore_cancellation]
SLOTS = dict.fromkeys(os.environ.get("PARCELS_FEW", "").split(), 2)
sweep = Schedule(
    action=ScheduleActionStartWorkflow("Parcel", id="sweep", task_queue="parcels"),
    spec=ScheduleSpec(
        intervals=[ScheduleIntervalSpec(timedelta(days=int(os.environ.get("PARCELS_DAYS", 300))))]
    ),
)

app = WorkerApp(
    task_queue=os.environ.get("PARCELS_QUEUE", "parcels"),
    workflows=WORKFLOWS,
    activities=ACTIVITIES,
    worker_options=SLOTS,
    gate_checks=[database_answers, carrier_answers],
    schedules=[DeclaredSchedule("sweep", sweep)] if "PARCELS_DAYS" in os.environ else [],
)
wide = WorkerApp(
    task_queue="parcels",
    workflows=WORKFLOWS,
    activities=ACTIVITIES,
    extra_queues=[
        Queue("returns", workflows=[Parcel], activities=[whoami]),
        Queue("labels", activities=ACTIVITIES),
    ],
)
labels = WorkerApp(task_queue="labels", activities=ACTIVITIES, worker_options=SLOTS)
# Temporal refuses to be polled on a queue whose name is this long, which is fatal to that SDK worker.
doomed = WorkerApp(
    task_queue="parcels", workflows=WORKFLOWS, extra_queues=[Queue("x" * 2000, activities=[whoami])]
)
