"""Workflows that a careless move would harm, each in its own way. The flavour "next" is the changed build."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.common import RawValue, RetryPolicy, VersioningBehavior
from temporalio.exceptions import ApplicationError

with workflow.unsafe.imports_passed_through():
    from tests.rescue.flavour import FLAVOUR

NEXT = FLAVOUR == "next"
MINUTE = {"start_to_close_timeout": timedelta(minutes=1)}


@dataclass
class Charge:
    cents: int
    if NEXT:
        currency: str


@activity.defn
async def pay() -> str:
    return "paid"


@activity.defn
async def charge(what: Charge) -> None:
    raise ApplicationError("the bank is down")


@activity.defn
async def notify() -> None:
    raise ApplicationError("the mail server is down")


class Approvable:
    approved = False

    @workflow.signal
    def approve(self) -> None:
        self.approved = True

    @workflow.signal
    def note(self) -> None: ...

    async def approval(self) -> str:
        await workflow.wait_condition(lambda: self.approved)
        return FLAVOUR

    def take_anything(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.approved = True


@workflow.defn
class Plain(Approvable):
    @workflow.run
    async def run(self) -> str:
        return await self.approval()


@workflow.defn
class Pays(Approvable):
    @workflow.run
    async def run(self) -> str:
        await self.approval()
        return await workflow.execute_activity(pay, **MINUTE)


@workflow.defn
class AnySignal(Approvable):
    @workflow.run
    async def run(self) -> str:
        workflow.set_dynamic_signal_handler(self.take_anything)
        return await self.approval()


@workflow.defn
class AnySignalLater:
    """A signal that has no handler yet is kept for the dynamic one."""

    @workflow.signal
    def approve(self) -> None:
        self.received: list[str] = []
        workflow.set_dynamic_signal_handler(self.receive)

    def receive(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.received.append(name)

    @workflow.run
    async def run(self) -> list[str]:
        await workflow.wait_condition(lambda: hasattr(self, "received"))
        await workflow.sleep(0.01)
        return self.received


@workflow.defn
class AnyUpdate(Approvable):
    @workflow.run
    async def run(self) -> str:
        workflow.set_dynamic_update_handler(self.take_anything)
        return await self.approval()


@workflow.defn
class Rejects(Approvable):
    @workflow.run
    async def run(self) -> str:
        await self.approval()
        if NEXT:
            raise ApplicationError("rejected")
        return FLAVOUR


@workflow.defn
class Impatient(Approvable):
    """The changed build replays, and goes on as soon as any handler runs."""

    @workflow.run
    async def run(self) -> str:
        began = workflow.now()
        await workflow.wait_condition(lambda: self.approved or (NEXT and workflow.now() > began))
        return await workflow.execute_local_activity(pay, **MINUTE)


@workflow.defn
class Hasty(Approvable):
    """The changed build has lost the wait."""

    @workflow.run
    async def run(self) -> str:
        if not NEXT:
            await self.approval()
        return await workflow.execute_local_activity(pay, **MINUTE)


@workflow.defn
class Charges:
    @workflow.run
    async def run(self) -> None:
        retry = RetryPolicy(initial_interval=timedelta(hours=1), maximum_attempts=3)
        what = Charge(1, "EUR") if NEXT else Charge(1)
        await workflow.execute_activity(charge, what, retry_policy=retry, **MINUTE)


@workflow.defn
class Notifies:
    @workflow.run
    async def run(self) -> None:
        retry = RetryPolicy(initial_interval=timedelta(hours=1))
        await workflow.execute_activity("notify", retry_policy=retry, **MINUTE)


@workflow.defn(versioning_behavior=VersioningBehavior.AUTO_UPGRADE if NEXT else VersioningBehavior.PINNED)
class Roams(Approvable):
    @workflow.run
    async def run(self) -> str:
        return await self.approval()


@workflow.defn
class Buggy(Approvable):
    @workflow.run
    async def run(self) -> str:
        await asyncio.sleep(0.01)
        if not NEXT:
            raise KeyError("bug")
        return await self.approval()


WORKFLOWS = [Plain, Pays, AnySignal, AnySignalLater, AnyUpdate, Rejects, Impatient]
WORKFLOWS += [Hasty, Charges, Notifies, Roams, Buggy]
ACTIVITIES = [pay, charge, *([] if NEXT else [notify])]
