"""A worker whose build can be bad in each of the ways that a release is halted for, as TOLLS_FAULT says."""

import os
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.common import VersioningBehavior
from temporalio.exceptions import ApplicationError

from pinwatch_worker import WorkerApp

with workflow.unsafe.sandbox_unrestricted():
    FAULT = os.environ.get("TOLLS_FAULT")
FAULTS = ("workflow", "first task", "later task", "activity", "unregistered activity", "auto-upgrade")


@activity.defn
async def charge() -> None:
    if FAULT == "activity":
        raise ConnectionError("the bank is not there")


@workflow.defn
class Toll:
    @workflow.run
    async def run(self) -> str:
        if FAULT == "workflow":
            raise ApplicationError("no key for the vault", type="VaultError")
        if FAULT == "first task":
            raise KeyError("lane")
        name = "charge_twice" if FAULT == "unregistered activity" else "charge"
        await workflow.execute_activity(name, start_to_close_timeout=timedelta(seconds=10))
        if FAULT == "later task":
            raise KeyError("receipt")
        return "paid"


@workflow.defn(versioning_behavior=VersioningBehavior.AUTO_UPGRADE)
class Pass:
    @workflow.run
    async def run(self) -> None:
        if FAULT == "auto-upgrade":
            raise KeyError("a field that older runs lack")
        await workflow.wait_condition(lambda: False)


app = WorkerApp(task_queue="tolls", workflows=[Toll, Pass], activities=[charge])
