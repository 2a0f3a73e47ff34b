import enum
import uuid
from datetime import date
from decimal import Decimal

from pydantic import BaseModel
from temporalio import activity


class Currency(enum.StrEnum):
    EUR = "EUR"
    USD = "USD"


class Item(BaseModel):
    text: str
    amount: Decimal


class Invoice(BaseModel):
    id: uuid.UUID
    payer: str
    due: date
    currency: Currency
    instalments: int
    items: list[Item]


class Posting(BaseModel):
    account: str
    amount: Decimal


@activity.defn
async def validate(invoice: Invoice) -> bool:
    return True


@activity.defn
async def post(posting: Posting) -> str:
    return f"entry for {posting.account}"
