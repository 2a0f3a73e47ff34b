"""A workflow that pays by a local activity once it is approved. Its argument names what it does then."""

import enum
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ApplicationError

MINUTE = {"start_to_close_timeout": timedelta(minutes=1)}


class Method(enum.Enum):
    CARD = 1
    CASH = 2


@dataclass(frozen=True)
class Receipt:
    paid: bool
    status: str
    cents: int
    method: Method
    at: datetime
    lines: list[tuple[str, float]]
    earlier: "Receipt | None"


async def pay(result_type=None):
    return await workflow.execute_local_activity("pay", result_type=result_type, **MINUTE)


async def uses_every_field():
    receipt = await pay(Receipt)
    if not receipt.paid or receipt.status != "ok" or receipt.cents < 100:
        raise ApplicationError("declined")
    due = receipt.at + timedelta(days=receipt.cents)
    prices = {name.upper(): price * 2 for name, price in receipt.lines}
    await workflow.execute_activity("ship", args=[receipt.method.name, f"{due}", prices], **MINUTE)


async def reads_a_map():
    answer = await pay(dict[str, Any])
    if answer["fees"][0]["cents"] + 1 > 500 and answer.get("note").startswith("x"):
        return f"{answer['total']:.2f}"
    return answer


async def parses_a_text():
    return str(uuid.UUID(await pay(str)))


async def polls():
    while not await pay(bool):
        pass


async def crashes():
    await pay()
    raise KeyError


async def crashes_after_the_second():
    await pay()
    await crashes()


async def reads_a_lost_field():
    return (await pay(Receipt)).total


async def crashes_on_one_branch():
    receipt = await pay(Receipt)
    if receipt.paid and receipt.status == "ok":
        raise KeyError


async def crashes_in_a_new_patch():
    await pay()
    if workflow.patched("new"):
        raise KeyError


async def always_fails():
    raise ApplicationError("paid" if await pay(bool) else "declined")


async def no_longer_pays():
    await workflow.wait_condition(lambda: False)


@workflow.defn
class Payment:
    approved = False

    @workflow.signal
    def approve(self) -> None:
        self.approved = True

    @workflow.run
    async def run(self, case: str) -> Any:
        await workflow.wait_condition(lambda: self.approved)
        return await globals()[case]()
