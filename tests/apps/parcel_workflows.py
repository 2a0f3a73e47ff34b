"""A small application that has nothing to do with renewals."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy, VersioningBehavior

from pinwatch_worker import Upgrade


def build():
    return workflow.info().get_current_deployment_version().build_id


@workflow.defn
class Parcel:
    """Sleeps until it is told to go, and says which build finished it."""

    def __init__(self):
        self.released = False

    @workflow.signal
    def go(self):
        self.released = True

    @workflow.run
    async def run(self) -> str:
        await workflow.wait_condition(lambda: self.released)
        return await workflow.execute_activity("whoami", start_to_close_timeout=timedelta(seconds=20))


@workflow.defn(versioning_behavior=VersioningBehavior.AUTO_UPGRADE)
class Roaming:
    @workflow.run
    async def run(self) -> None:
        await workflow.wait_condition(lambda: False)


@workflow.defn
class Errand:
    """Runs one activity, once."""

    @workflow.run
    async def run(self, name: str, args: list, queue: str | None) -> str:
        return await workflow.execute_activity(
            name,
            args=args,
            task_queue=queue,
            start_to_close_timeout=timedelta(hours=1),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )


@workflow.defn
class Stubborn:
    """Retries one activity for ever."""

    @workflow.run
    async def run(self, name: str, args: list) -> str:
        return await workflow.execute_activity(name, args=args, start_to_close_timeout=timedelta(hours=1))


@workflow.defn
class Guardian:
    @workflow.run
    async def run(self, child: str, args: list) -> None:
        await workflow.execute_child_workflow(child, args=args)


@workflow.defn
class Hog:
    """Holds a workflow slot for as long as its local activity waits."""

    @workflow.run
    async def run(self, path: str) -> None:
        await workflow.execute_local_activity(
            "wait_for_file", path, start_to_close_timeout=timedelta(hours=1)
        )


@workflow.defn
class Buggy:
    @workflow.run
    async def run(self, message: str) -> None:
        raise RuntimeError(message)


@workflow.defn
class Ledger:
    """Lives for ever, and upgrades whenever it is not held."""

    @workflow.init
    def __init__(self, total: int, check_seconds: float, held: bool):
        self.total, self.held = total, held
        self.closed = self.unblocked = False
        self.upgrade = Upgrade(check_every=timedelta(seconds=check_seconds))

    @workflow.run
    async def run(self, total: int, check_seconds: float, held: bool) -> list:
        await self.upgrade.wait(
            lambda: self.closed,
            carry=lambda: [self.total, check_seconds, self.held],
            safe=lambda: not self.held,
        )
        return [build(), self.total]

    @workflow.update
    async def add_slowly(self, amount: int) -> int:
        await workflow.wait_condition(lambda: self.unblocked)
        await asyncio.sleep(0.2)
        self.total += amount
        return self.total

    @workflow.update
    def hold(self, held: bool) -> bool:
        self.held = held
        return self.upgrade.due

    @workflow.signal
    def unblock(self):
        self.unblocked = True

    @workflow.signal
    def close(self):
        self.closed = True


@workflow.defn
class Patient:
    """Gives up after a time-out, or continues as new by age."""

    @workflow.run
    async def run(self, generation: int) -> list:
        upgrade = Upgrade(check_every=timedelta(seconds=0.3), max_run_age=timedelta(seconds=1))
        timeout = timedelta(seconds=0.1) if generation else None
        met = await upgrade.wait(
            lambda: False, carry=lambda: [generation + 1], timeout=timeout, safe=lambda: not generation
        )
        return [generation, met]
