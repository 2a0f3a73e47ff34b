"""Small workflows, each with one change that NEW switches on.

A docstring gives the verdict that the change must get, and words of the message. Each run is sent the signal
or update `approve` whenever it waits for that. `python changes.py ADDRESS NAMESPACE FOLDER` records them all.
"""

import asyncio
import contextlib
import dataclasses
import logging.config
from builtins import set as bag  # Under its own name, every history here would be tried with ten hash seeds.
from datetime import timedelta
from typing import NotRequired, TypedDict

from temporalio import activity, workflow
from temporalio.common import Priority, RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, FailureError

NEW = False
LIMIT = {"start_to_close_timeout": timedelta(seconds=30)}
DAY = timedelta(days=1)
logging.config.dictConfig({"version": 1})  # It switches the SDK's loggers off.


@activity.defn
async def step(seconds, data) -> None:
    await asyncio.sleep(seconds)


def remote(data=None, **options):
    return workflow.start_activity(step, args=[0, data], **LIMIT, **options)


def local(seconds=0.0):
    return workflow.start_local_activity(step, args=[seconds, None], **LIMIT)


async def child(name="child", **options):
    identity = f"{workflow.info().workflow_id}-{name}"
    return await workflow.start_child_workflow("Absent", id=identity, task_queue="nowhere", **options)


async def cancel_other(name):
    with contextlib.suppress(FailureError):
        await workflow.get_external_workflow_handle(name).cancel()


@dataclasses.dataclass
class Payment:
    payees: dict
    if NEW:
        note: str = ""


class Order(TypedDict):
    payees: dict[str, int]
    refund_to: "NotRequired[str | None]"
    if NEW:
        currency: str


@dataclasses.dataclass
class Batch:
    orders: list[Order] | None


def order(**changes):
    return {"payees": {"a": 1}} | ({"currency": "EUR", **changes} if NEW else {})


@activity.defn
async def submit(one: Order, either: Order | dict | None = None) -> None: ...


class Case:
    approvals = 0
    waiting = False

    @workflow.signal
    def approve(self) -> None:
        self.approvals, self.waiting = self.approvals + 1, False

    @workflow.update(name="approve")
    def approve_by_update(self) -> None:
        self.approve()

    @workflow.query
    def waits(self) -> bool:
        return self.waiting

    async def approval(self, *, dropped=False):
        if not dropped:
            known, self.waiting = self.approvals, True
            await workflow.wait_condition(lambda: self.approvals > known)

    async def idle(self):
        self.waiting = None
        await workflow.wait_condition(lambda: False)


CASES = {}


def case(body):
    """Makes a workflow type of a function."""

    async def run(self):
        return None if workflow.info().continued_run_id else await body(self)

    run.__annotations__ = body.__annotations__
    run.__qualname__ = f"{body.__name__}.run"
    members = {"run": workflow.run(run), "__doc__": body.__doc__, "__module__": __name__}
    CASES[body.__name__] = workflow.defn(type(body.__name__, (Case,), members))
    return CASES[body.__name__]


@case
async def wait_dropped_before_a_local_activity(self):
    """drift: local activity step: the code no longer waits for WorkflowExecutionSignaled"""
    await remote()
    await self.approval(dropped=NEW)
    await local()
    await remote()


@case
async def wait_dropped_before_a_slow_local_activity(self):
    """drift: no longer waits for WorkflowExecutionSignaled"""
    await self.approval(dropped=NEW)
    await local(3)


@case
async def wait_for_an_update_dropped(self):
    """drift: no longer waits for WorkflowExecutionUpdateAccepted"""
    await remote()
    await self.approval(dropped=NEW)
    await local()
    await self.idle()


@case
async def wait_dropped_before_cancelling_another(self):
    """drift: the cancellation of another workflow: the code no longer waits"""
    await self.approval(dropped=NEW)
    await cancel_other("hold")


@case
async def wait_dropped_before_cancelling_a_child(self):
    """drift: the cancellation of another workflow: the code no longer waits"""
    held = await child()
    await self.approval(dropped=NEW)
    held.cancel()
    await self.idle()


@case
async def wait_for_a_local_activity_dropped(self):
    """drift: no longer waits for local activity step"""
    checking = local()
    if not NEW:
        await checking
    await remote()


@case
async def another_workflow_cancelled(self):
    """drift: recipient changed"""
    await cancel_other("b" if NEW else "a")


@case
async def another_child_cancelled(self):
    """drift: recipient changed"""
    children = [await child("a"), await child("b")]
    children[NEW].cancel()
    await self.idle()


@case
async def another_timer_cancelled(self):
    """drift: the cancellation of a timer: target changed"""
    timers = [asyncio.create_task(asyncio.sleep(9999)) for _ in range(2)]
    await remote()
    timers[NEW].cancel()
    await self.idle()


@case
async def another_activity_cancelled(self):
    """drift: the cancellation of an activity: target changed"""
    waiting = {"cancellation_type": workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED}
    calls = [remote(task_queue="nowhere", **waiting) for _ in range(2)]
    await remote()
    calls[NEW].cancel()


@case
async def cancel_added_to_an_open_run(self):
    """fail: the cancellation of a timer, which the history does not have"""
    timer = asyncio.create_task(asyncio.sleep(9999))
    await self.approval()
    if NEW:
        timer.cancel()
    await self.idle()


@case
async def child_cancel_added_to_an_open_run(self):
    """fail: the cancellation of another workflow, which the history does not have"""
    held = await child()
    if NEW:
        held.cancel()
    await self.idle()


@case
async def local_activity_added_to_an_open_run(self):
    """fail: local activity step, which the history does not have"""
    await self.approval()
    if NEW:
        await local()
    await self.idle()


@case
async def activity_added_after_tasks_without_commands(self):
    """fail: activity step, which the history does not have"""
    await self.approval()
    await self.approval()
    if NEW:
        await remote()
    await self.idle()


@case
async def open_run_now_ends(self):
    """fail: the workflow's completion, which the history does not have"""
    await self.approval()
    if not NEW:
        await self.idle()


@case
async def open_run_now_crashes(self):
    """fail: raised KeyError"""
    await self.approval()
    if NEW:
        raise KeyError
    await self.idle()


@case
async def parent_close_policy(self):
    """drift: parent close policy changed"""
    await child(**{} if NEW else {"parent_close_policy": workflow.ParentClosePolicy.ABANDON})


@case
async def id_reuse_policy(self):
    """drift: id reuse policy changed"""
    await child(**{"id_reuse_policy": WorkflowIDReusePolicy.REJECT_DUPLICATE} if NEW else {})


@case
async def cron_schedule(self):
    """drift: cron schedule changed"""
    await child(cron_schedule="0 * * * *" if NEW else "0 0 * * *")


@case
async def priority(self):
    """drift: priority changed"""
    await child(priority=Priority(1 + NEW))


@case
async def timeouts_of_a_child(self):
    """pass"""
    await child(run_timeout=DAY * (1 + NEW), retry_policy=RetryPolicy(maximum_attempts=1 + NEW))


@case
async def next_run_loses_its_queue(self):
    """drift: continue-as-new: task queue changed"""
    workflow.continue_as_new(task_queue=None if NEW else "nowhere")


@case
async def next_run_loses_its_memo(self):
    """drift: continue-as-new: memo changed"""
    workflow.continue_as_new(memo=None if NEW else {"owner": "other"})


@case
async def next_run_loses_its_timeout(self):
    """drift: continue-as-new: run timeout changed"""
    workflow.continue_as_new(run_timeout=None if NEW else DAY)


@case
async def next_run_gets_a_task_timeout(self):
    """drift: continue-as-new: task timeout changed"""
    workflow.continue_as_new(task_timeout=timedelta(seconds=50) if NEW else None)


@case
async def next_run_spells_out_what_it_inherits(self):
    """pass"""
    workflow.upsert_memo({"added": 1})
    workflow.continue_as_new(task_queue="changes" if NEW else None, task_timeout=DAY)


@case
async def timer_beyond_what_the_server_keeps(self):
    """pass"""
    self.waiting = None
    await asyncio.sleep(200 * 365 * 86400)


@case
async def failure_details(self):
    """drift: failure's details changed"""
    raise ApplicationError("declined", 1 + NEW)


@case
async def field_added_to_a_class_in_a_map(self):
    """pass"""
    await remote({"payments": [Payment({"a": 1})]})


@case
async def entry_added_to_a_map_in_a_class(self):
    """drift: arguments changed at [1].payees.*"""
    await remote(Payment({"a": 1} | ({f"zq{NEW}": 2} if NEW else {})))


@case
async def fields_added_to_a_typed_dict(self) -> Order:
    """pass"""
    await workflow.execute_activity(submit, args=[order(refund_to=None), None], **LIMIT)
    await remote(Batch([order()]))
    return order()


@case
async def optional_key_of_a_typed_dict_is_set(self):
    """drift: arguments changed at [0].refund_to"""
    await workflow.execute_activity(submit, args=[order(refund_to="b"), None], **LIMIT)


@case
async def entry_added_to_a_map_in_a_typed_dict(self):
    """drift: arguments changed at [0].payees.b"""
    await workflow.execute_activity(submit, args=[order(payees={"a": 1, "b": 2}), None], **LIMIT)


@case
async def entry_added_to_what_may_be_a_map(self):
    """drift: arguments changed at [1].currency"""
    await workflow.execute_activity(submit, args=[order(refund_to=None), order()], **LIMIT)


@case
async def set_in_a_payload(self):
    """pass"""
    await remote({"tags": bag("abcdefg"), "numbers": bag([8, 0] if NEW else [0, 8])})


@case
async def member_added_to_a_set(self):
    """drift: arguments changed"""
    await remote(bag("abcd" if NEW else "abc"))


@case
async def text_becomes_bytes(self):
    """drift: arguments changed at encoding"""
    await remote(b"1" if NEW else 1)


async def record(address, namespace, folder):
    from temporalio.client import Client
    from temporalio.worker import Worker

    client = await Client.connect(address, namespace=namespace)

    async def one(name):
        options = {"task_queue": "changes", "memo": {"owner": "me"}, "task_timeout": timedelta(seconds=3)}
        handle = await client.start_workflow(name, id=f"{name}-{folder.name}", **options)
        handle = client.get_workflow_handle(handle.id, run_id=handle.result_run_id)
        while not (state := await handle.describe()).close_time:
            if state.history_length > 3 and not state.raw_description.HasField("pending_workflow_task"):
                waits = await handle.query("waits")
                if waits is None and not (await handle.describe()).raw_description.pending_activities:
                    break
                if waits:
                    await (handle.execute_update if "update" in name else handle.signal)("approve")
            await asyncio.sleep(0.2)
        (folder / f"{name}.json").write_text((await handle.fetch_history()).to_json())

    async with Worker(
        client, task_queue="changes", workflows=CASES.values(), activities=[step, submit], debug_mode=True
    ):
        slots = asyncio.Semaphore(6)

        async def in_turn(name):
            async with slots:
                await one(name)

        await asyncio.gather(*map(in_turn, CASES))


if __name__ == "__main__":
    import os
    import pathlib
    import sys

    asyncio.run(record(sys.argv[1], sys.argv[2], pathlib.Path(sys.argv[3])))
    os._exit(0)  # The oldest SDK's threads can abort an interpreter that is shutting down.
