"""A small application whose builds differ by the variable FLAVOUR, so that one file plays every build."""

import asyncio
import os
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.exceptions import ApplicationError

with workflow.unsafe.imports_passed_through():
    from tests.rescue.flavour import FLAVOUR

QUEUE = "parcels"


@activity.defn
async def weigh(grams: int) -> str:
    return os.environ["TEMPORAL_WORKER_BUILD_ID"]


@activity.defn(name="measure")
async def measure(grams: int) -> str:
    return "measured"


@workflow.defn
class Parcel:
    """`kind` says how the run meets the flavour "next", which is compatible with the plain kind only."""

    def __init__(self) -> None:
        self.orders: list[str] = []

    @workflow.signal
    def order(self, what: str) -> None:
        if what == "poison" and FLAVOUR == "next":
            raise KeyError("poison")
        self.orders.append(what)

    @workflow.run
    async def run(self, kind: str) -> str:
        changed = FLAVOUR == "next" and kind
        if not changed:
            workflow.set_signal_handler("legacy", lambda: None)
        await self.weigh(
            measure if changed == "incompatible" else weigh, 100 if changed == "drifting" else 1, kind
        )
        if changed == "eager":
            await self.weigh(weigh, 1, kind)
        while True:
            await workflow.wait_condition(lambda: bool(self.orders))
            what = self.orders.pop(0)
            if what == "finish":
                return await self.weigh(weigh, 1, "plain")
            if what == "stop":
                return "stopped"
            if what == "fail":
                raise ApplicationError("lost")
            if what == "bug" and FLAVOUR != "next":
                raise KeyError("bug")
            if what == "child":
                await workflow.start_child_workflow(
                    Parcel.run,
                    "plain",
                    id=f"{workflow.info().workflow_id}-child",
                    parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                )
            if what == "renew":
                await asyncio.sleep(0)
                workflow.continue_as_new(kind)

    async def weigh(self, how, grams: int, kind: str) -> str:
        queue = "scales" if kind == "heavy" else None
        return await workflow.execute_activity(
            how, grams, task_queue=queue, start_to_close_timeout=timedelta(seconds=30)
        )
