"""A plain SDK application that uses most of what a workflow can do. The mutants are edits of this file."""

import asyncio
import enum
import uuid
from dataclasses import dataclass, field
from datetime import date, timedelta

from temporalio import activity, workflow
from temporalio.common import RetryPolicy, SearchAttributeKey
from temporalio.exceptions import ActivityError, ApplicationError

STAGE = SearchAttributeKey.for_keyword("Stage")
SHORT = {"start_to_close_timeout": timedelta(seconds=30), "retry_policy": RetryPolicy(maximum_attempts=1)}


class Tier(enum.StrEnum):
    PLAIN = "plain"
    GOLD = "gold"


@dataclass
class Line:
    sku: str
    quantity: int
    cents: int


@dataclass
class Order:
    id: uuid.UUID
    email: str
    name: str
    phone: int
    card: str
    born: str
    tier: Tier
    lines: list[Line]
    gift: bool = False
    coupon: str = ""
    contacts: dict[str, str] = field(default_factory=dict)


@dataclass
class Charge:
    card: str
    cents: int
    coupon: str


@activity.defn
async def normalise(email: str) -> str:
    return email.lower()


@activity.defn
async def reserve(sku: str) -> str:
    return f"hold-{sku}"


@activity.defn
async def screen(name: str, phone: int) -> bool:
    return True


@activity.defn
async def charge(payment: Charge) -> str:
    if payment.coupon == "stolen":
        raise ApplicationError(f"card {payment.card} is blocked", {"card": payment.card}, type="Blocked")
    return f"receipt-{payment.card}"


@activity.defn
async def notify(email: str, text: str) -> None:
    pass


ACTIVITIES = [normalise, reserve, screen, charge, notify]


@workflow.defn
class Gift:
    @workflow.run
    async def run(self, name: str) -> str:
        return f"wrapped for {name}"


@workflow.defn
class Checkout:
    def __init__(self) -> None:
        self.approved = False
        self.address = "unknown"
        self.notes: list[str] = []

    @workflow.signal
    def approve(self) -> None:
        self.approved = True

    @workflow.signal
    def note(self, text: str) -> None:
        self.notes.append(text)

    @workflow.update
    def move(self, address: str) -> str:
        previous, self.address = self.address, address
        return previous

    @workflow.query
    def waiting(self) -> bool:
        return not self.approved

    @workflow.run
    async def run(self, order: Order) -> dict:
        email = await workflow.execute_local_activity(normalise, order.email, **SHORT)
        await workflow.execute_activity(reserve, order.lines[0].sku, **SHORT)
        await workflow.execute_activity(reserve, order.lines[1].sku, **SHORT)
        if workflow.patched("screening"):  # retire: 2999-01-01
            await workflow.execute_activity(screen, args=[order.name, order.phone], **SHORT)
        workflow.upsert_search_attributes([STAGE.value_set("waiting")])
        await workflow.wait_condition(lambda: self.approved, timeout=timedelta(days=1))
        date.fromisoformat(order.born)
        total = sum(line.quantity * line.cents for line in order.lines)
        if order.tier is Tier.GOLD:
            total -= total // 10
        try:
            receipt = await workflow.execute_activity(
                charge, Charge(order.card, total, order.coupon), **SHORT
            )
        except ActivityError as error:
            raise ApplicationError(f"no payment from {order.name}", type="Declined") from error
        await asyncio.sleep(0.01)
        if order.gift:
            await workflow.execute_child_workflow(Gift.run, order.name, id=f"gift-{email}-{workflow.uuid4()}")
        workflow.upsert_memo({"paid": total})
        await workflow.execute_activity(notify, args=[email, f"card ending {order.card[-4:]}"], **SHORT)
        if total < 0:
            return {"refund": -total}
        return {"receipt": receipt, "address": self.address, "order": order.id}


@workflow.defn
class Subscription:
    @workflow.run
    async def run(self, email: str, months: int) -> str:
        for month in range(months):
            await workflow.execute_activity(notify, args=[email, f"month {month}"], **SHORT)
        if months > 1:
            workflow.continue_as_new(args=[email, 1])
        return "ended"
