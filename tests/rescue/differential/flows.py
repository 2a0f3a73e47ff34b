"""A workflow that carries out a generated program. Its activities note their effects in the file LEDGER."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ApplicationError

with workflow.unsafe.imports_passed_through():
    from tests.rescue.differential.programs import CHANGED, HOLDING, WAITS, case

OPTIONS = {
    "start_to_close_timeout": timedelta(seconds=30),
    "retry_policy": RetryPolicy(initial_interval=timedelta(seconds=4), backoff_coefficient=1),
}


@dataclass
class Order:
    place: float
    held: bool = False
    cents: int = 1


@dataclass(kw_only=True)
class FullerOrder(Order):
    currency: str


async def perform(order):
    if order.held and HOLDING:
        if activity.info().is_local:
            await asyncio.Future()
        raise ApplicationError("not yet")
    with open(os.environ["LEDGER"], "a") as ledger:  # noqa: PTH123
        ledger.write(f"{activity.info().workflow_id} {order.place} {order.cents}\n")
    return order.cents


@activity.defn
async def pay(order: Order) -> int:
    return await perform(order)


@activity.defn
async def unregistered(order: Order) -> int:
    return await perform(order)


@activity.defn
async def needs_field(order: FullerOrder if CHANGED else Order) -> int:
    return await perform(order)


@workflow.defn
class Child:
    released = False

    @workflow.signal
    def release(self) -> None:
        self.released = True

    @workflow.run
    async def run(self) -> None:
        await workflow.wait_condition(lambda: self.released)


@workflow.defn
class Program:
    def __init__(self) -> None:
        self.inputs, self.log = [], []

    @workflow.signal
    def go(self, place: int) -> None:
        self.inputs.append(place)

    @workflow.signal
    def noise(self) -> None: ...

    @workflow.update
    def decide(self, place: int) -> None:
        self.inputs.append(place)

    def anything(self, name: str, arguments: Sequence[RawValue]) -> None:
        """Takes whatever comes, under any name, for the input that the run is waiting for."""
        self.log.append(name)
        self.inputs.append(self.waits_at)

    @workflow.run
    async def run(self, seed: int, start: int, log: list) -> list:
        self.case, self.log, self.waits_at = case(seed), log, None
        blocks = self.case.new if CHANGED else self.case.old
        for block in blocks:
            if block.place <= start or (block.kind == "patched" and not workflow.patched("added")):
                continue
            if block.kind == "continue":
                await workflow.wait_condition(workflow.all_handlers_finished)
                workflow.continue_as_new(args=[seed, block.place, self.log])
            if block.twist == "patched_alike" and workflow.patched("alike"):
                pass
            if block.twist == "extra_handler":
                workflow.set_query_handler("log", lambda: self.log)
            await (self.wait(block) if block.kind in WAITS else self.step(block))
            self.log.append(block.place)
            if block.place == self.case.stop and self.case.arrives == "bug" and HOLDING:
                raise KeyError("the old build's bug")
            if block.twist == "fail_after":
                raise ApplicationError("the new build rejects this")
            if block.twist == "crash_after":
                raise KeyError("the new build's bug")
        return self.log

    async def wait(self, block):
        self.waits_at = block.place
        if block.kind == "dynamic_signal":
            workflow.set_dynamic_signal_handler(self.anything)
        if block.kind == "dynamic_update":
            workflow.set_dynamic_update_handler(self.anything)
        if block.kind == "child":
            child = await workflow.start_child_workflow(
                Child.run, id=f"child-{block.place}-{workflow.info().workflow_id}"
            )
        workflow.upsert_memo({"at": block.place})
        began = workflow.now()
        if block.twist == "drop_wait":
            return
        if block.kind == "child":
            await child
        elif block.kind == "cancel_request":
            with contextlib.suppress(asyncio.CancelledError):
                await workflow.wait_condition(lambda: False)
        else:
            on_clock = block.twist == "wait_on_clock"
            await workflow.wait_condition(
                lambda: block.place in self.inputs or (on_clock and workflow.now() > began)
            )

    async def step(self, block):
        held = block.place == self.case.stop
        order = Order(block.place, held, 100 if block.twist == "other_arguments" else 1)
        if held:
            workflow.upsert_memo({"at": block.place})
        if block.kind in ("activity", "patched"):
            name = self.case.change if held and self.case.change in ("needs_field", "unregistered") else "pay"
            if block.twist == "needs_field":
                order = FullerOrder(**vars(order), currency="EUR")
            self.log.append(await workflow.execute_activity(name, order, **OPTIONS))
        elif block.kind == "local":
            if held:
                await workflow.sleep(0.001)  # Ends the task, so that the memo is written.
            self.log.append(await workflow.execute_local_activity(pay, order, **OPTIONS))
        elif block.kind == "timer":
            await workflow.sleep(8 if held else 0.01)
        elif block.kind == "patch":
            self.log.append(workflow.patched(f"old-{block.place}"))
        elif block.kind == "withdrawn":
            reminder = asyncio.create_task(workflow.sleep(3600))
            await workflow.execute_activity(pay, order, **OPTIONS)
            reminder.cancel()
        elif block.kind == "cancel":
            with contextlib.suppress(Exception):
                await workflow.get_external_workflow_handle("nobody").cancel()
