"""A workflow that does whatever its argument says, so that random programs can be run on a real server."""

import asyncio
import contextlib
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, FailureError

with workflow.unsafe.imports_passed_through():
    import nexusrpc.handler

LIMIT = {"start_to_close_timeout": timedelta(seconds=30)}
ONCE_MORE = RetryPolicy(initial_interval=timedelta(milliseconds=20), maximum_attempts=2)


@activity.defn
async def work(seconds: float) -> float:
    await asyncio.sleep(abs(seconds))
    if seconds < 0:
        raise ApplicationError("no")
    return seconds


@nexusrpc.handler.service_handler
class Desk:
    @nexusrpc.handler.sync_operation
    async def ask(self, _: nexusrpc.handler.StartOperationContext, seconds: float) -> float:
        return await asyncio.sleep(abs(seconds), seconds)


@workflow.defn
class Errands:
    def __init__(self) -> None:
        self.news = 0

    @workflow.signal
    async def tell(self, steps: list) -> None:
        self.news += 1
        await self.each(steps)

    @workflow.update
    async def ask(self, steps: list) -> int:
        await self.tell(steps)
        return self.news

    @workflow.run
    async def run(self, steps: list) -> int:
        await self.each(steps)
        return self.news

    async def each(self, steps: list) -> None:
        for name, *arguments in steps:
            with contextlib.suppress(FailureError, asyncio.TimeoutError):
                await getattr(self, f"do_{name}")(*arguments)

    async def do_activity(self, seconds: float, on_cancel: int) -> None:
        kind = workflow.ActivityCancellationType(on_cancel)
        await workflow.execute_activity(
            work, seconds, cancellation_type=kind, retry_policy=ONCE_MORE, **LIMIT
        )

    async def do_local(self, seconds: float, on_cancel: int) -> None:
        await workflow.execute_local_activity(
            work,
            seconds,
            cancellation_type=workflow.ActivityCancellationType(on_cancel),
            retry_policy=ONCE_MORE,
            local_retry_threshold=timedelta(milliseconds=1 if on_cancel else 100),
            **LIMIT,
        )

    async def do_child(self, seconds: float, on_cancel: int) -> None:
        kind = workflow.ChildWorkflowCancellationType(on_cancel)
        child = await workflow.start_child_workflow(
            Errands.run, [["sleep", seconds, 0]], cancellation_type=kind
        )
        await child.signal(Errands.tell, [])
        await child

    async def do_nexus(self, seconds: float, on_cancel: int) -> None:
        desk = workflow.create_nexus_client(service="Desk", endpoint="desk")
        kind = workflow.NexusOperationCancellationType(on_cancel)
        await desk.execute_operation("ask", seconds, cancellation_type=kind)

    async def do_sleep(self, seconds: float, _: int) -> None:
        await workflow.sleep(abs(seconds))

    async def do_wait(self, seconds: float, _: int) -> None:
        known = self.news
        await workflow.wait_condition(lambda: self.news > known, timeout=abs(seconds) + 0.01)

    async def do_other(self, _: float, which: int) -> None:
        other = workflow.get_external_workflow_handle("nobody")
        await (other.cancel() if which else other.signal("tell"))

    async def do_note(self, seconds: float, which: int) -> None:
        if workflow.patched(f"note-{which}"):
            workflow.upsert_memo({"seconds": seconds})

    async def do_together(self, *branches: list) -> None:
        await asyncio.gather(*map(self.each, branches))

    async def do_unawaited(self, steps: list) -> None:
        self.last = asyncio.create_task(self.each(steps))

    async def do_cancel(self, steps: list, after: list) -> None:
        task = asyncio.create_task(self.each(steps))
        await asyncio.sleep(0)
        await self.each(after)
        for _ in range(2):
            task.cancel()
            await asyncio.sleep(0)
        await workflow.wait([task])
