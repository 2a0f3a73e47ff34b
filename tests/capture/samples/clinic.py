"""Workflows that test, validate and pass on private values in the ways that real code does."""

import asyncio
import base64
import dataclasses
import enum
import hashlib
import json
import os
import pickle
import re
import uuid
import zlib
from datetime import date, datetime, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address
from typing import Any

from temporalio import activity, workflow

with workflow.unsafe.imports_passed_through():
    from pydantic import BaseModel, Field, HttpUrl, PastDate, field_validator, model_validator
    from temporalio.api.common.v1 import Payload
    from temporalio.contrib.pydantic import PydanticPayloadConverter
    from temporalio.converter import CompositePayloadConverter, DataConverter, EncodingPayloadConverter

    from pinwatch_worker import WorkerApp

with workflow.unsafe.sandbox_unrestricted():
    API_KEY = os.environ.get("CLINIC_API_KEY", "")
    # As if read from a mounted secret: the code never names these variables.
    TOKEN, TENANT = os.environ.get("STERCES_CINILC"[::-1], ",").split(",")

SHORT = {"start_to_close_timeout": timedelta(seconds=30)}


@activity.defn
async def echo(value: Any) -> Any:
    return value


async def send(value):
    return await workflow.execute_activity(echo, value, **SHORT)


@workflow.defn
class Tests:
    """Each test of a value is a branch."""

    @workflow.run
    async def run(self, p: dict) -> None:
        born = date.fromisoformat(p["born"])
        passed = [
            p["ssn"].startswith("078"),
            p["email"].endswith("@corp.example"),
            "urgent" in p["note"].lower(),
            born.year == 1961,
            datetime.strptime(p["seen"], "%d/%m/%Y").year > 1900,  # noqa: DTZ007
            2500 < Decimal(p["fee"]) < 2600,
            40 <= p["age"] < 45,
            p["account"] % 2 == 0,
            p["doctor"] == p["referrer"],
            p["due"] > workflow.time() + 3600,
            re.fullmatch(r"[A-C]{2}-[1-3]\d{5}", p["ward"]),
            json.loads(p["extra"])["insured"] is True,
        ]
        if all(passed):
            for _ in range(p["visits"]):
                await send(p["ssn"][-4:])


class Signup(BaseModel):
    site: HttpUrl
    home: IPv4Address
    office: IPv6Address
    network: IPv4Network
    id: uuid.UUID
    iban: str = Field(pattern=r"^(DE|NO)\d+$")
    card: str
    income: int = Field(ge=50000, le=60000)
    share: Decimal = Field(gt=0, lt=1, decimal_places=6)
    born: PastDate
    start: datetime
    end: datetime

    @field_validator("iban")
    @classmethod
    def has_check_digits(cls, iban):
        assert int("".join(str(int(char, 36)) for char in iban[4:] + iban[:4])) % 97 == 1
        return iban

    @field_validator("card")
    @classmethod
    def passes_luhn(cls, card):
        doubled = (sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(card[::-1]))
        assert sum(doubled) % 10 == 0
        return card

    @model_validator(mode="after")
    def ends_after_it_starts(self):
        assert self.start < self.end
        return self


@workflow.defn
class Validates:
    @workflow.run
    async def run(self, signup: Signup) -> str:
        return await send(signup.site.host)


@workflow.defn
class Sends:
    @workflow.run
    async def run(self, p: dict) -> None:
        await send(
            {"key": API_KEY, "phone": re.sub(r"\D", "", p["phone"]), "name": p["name"].strip().upper()}
        )
        await send(base64.b64encode(f"{p['name']}:{TOKEN}".encode()).decode())
        await send([TENANT, str(workflow.uuid4()), workflow.now().isoformat(), p["cents"] * 2])
        await workflow.execute_activity(echo, None, start_to_close_timeout=timedelta(seconds=p["due_in"]))


@workflow.defn
class Idle:
    @workflow.run
    async def run(self) -> None:
        pass


@workflow.defn
class Derives:
    """Its ids and its checks are computed from its input, in ways that no pseudonym survives."""

    @workflow.run
    async def run(self, p: dict) -> None:
        for number in range(1, 4):
            await workflow.execute_child_workflow(Idle.run, id=f"{p['email']}/{number}")
        await workflow.execute_child_workflow(Idle.run, id=hashlib.sha256(p["email"].encode()).hexdigest())
        await workflow.execute_child_workflow(Idle.run, id=f"visit-{workflow.uuid4()}")
        await workflow.execute_local_activity(echo, None, activity_id=p["email"][:7], **SHORT)
        total, ticket = p["count"] * p["cents"], str(workflow.uuid4())
        if await send(total) == total and await send(ticket) == ticket:
            await asyncio.sleep(0.01)


class Diagnosis(enum.StrEnum):
    ASTHMA = "asthma"
    DIABETES = "diabetes"


class Chart(BaseModel):
    diagnosis: Diagnosis
    smoker: bool
    region: str
    pin: str


@workflow.defn
class Admits:
    @workflow.run
    async def run(self, chart: Chart) -> None:
        await send(chart.diagnosis)
        if zlib.crc32(chart.pin.encode()) == 3421780262:
            await asyncio.sleep(0.01)


class Scan:
    def __init__(self, patient, taken):
        self.patient, self.taken = patient, taken


class Pickling(EncodingPayloadConverter):
    encoding = "binary/pickle"

    def to_payload(self, value):
        if type(value).__name__ == "Scan":
            data = zlib.compress(pickle.dumps(vars(value)))
            return Payload(metadata={"encoding": self.encoding.encode()}, data=data)
        return None

    def from_payload(self, payload, type_hint=None):
        return Scan(**pickle.loads(zlib.decompress(payload.data)))


class Converter(CompositePayloadConverter):
    def __init__(self):
        super().__init__(Pickling(), *PydanticPayloadConverter().converters.values())


@workflow.defn
class Reads:
    @workflow.run
    async def run(self, scan: Scan) -> str:
        return f"{scan.patient} in {scan.taken.year}"


WORKFLOWS = [Tests, Validates, Sends, Idle, Derives, Admits, Reads]
converter = dataclasses.replace(DataConverter.default, payload_converter_class=Converter)
app = WorkerApp(task_queue="clinic", workflows=WORKFLOWS, activities=[echo], data_converter=converter)
