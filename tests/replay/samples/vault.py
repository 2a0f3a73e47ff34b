"""Pydantic models, an interceptor, and a codec that binds each payload to its workflow."""

import dataclasses
import enum
import os
import uuid
import zlib
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from temporalio import activity, workflow

with workflow.unsafe.imports_passed_through():
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from pydantic import BaseModel
    from temporalio.api.common.v1 import Payload
    from temporalio.contrib.pydantic import pydantic_data_converter
    from temporalio.converter import PayloadCodec, WithSerializationContext
    from temporalio.worker import Interceptor, WorkflowInboundInterceptor

    from pinwatch_worker import WorkerApp

SHORT = {"start_to_close_timeout": timedelta(seconds=30)}


class Rail(enum.Enum):
    SEPA = "sepa"
    SWIFT = "swift"


class Transfer(BaseModel):
    id: uuid.UUID
    holder: str
    born: date
    sent: datetime
    hold: timedelta
    amount: Decimal
    rail: Rail
    speed: Literal["normal", "instant"]
    country: str


@activity.defn
async def book(transfer: Transfer, fee: Decimal, context: list[str]) -> bytes:
    return f"statement of {transfer.holder}".encode()


@workflow.defn
class Pay:
    @workflow.run
    async def run(self, transfer: Transfer) -> int:
        info = workflow.info()
        context = [info.workflow_id, info.namespace, info.task_queue]
        await workflow.execute_local_activity(book, args=[transfer, Decimal(0), context], **SHORT)
        if zlib.crc32(transfer.country.encode()) == 2004245913:
            await workflow.sleep(0.01)
        statement = await workflow.execute_activity(
            book, args=[transfer, transfer.amount / 100, context], **SHORT
        )
        return len(statement)


class Sealing(PayloadCodec, WithSerializationContext):
    def __init__(self, bound_to=b""):
        self.bound_to = bound_to

    def with_context(self, context):
        return Sealing(f"{context.namespace}/{context.workflow_id}/{type(context).__name__}".encode())

    async def encode(self, payloads):
        def seal(payload, nonce):
            data = AESGCM(bytes(16)).encrypt(nonce, payload.SerializeToString(), self.bound_to)
            return Payload(metadata={"encoding": b"binary/encrypted"}, data=nonce + data)

        return [seal(payload, os.urandom(12)) for payload in payloads]

    async def decode(self, payloads):
        return [
            Payload.FromString(AESGCM(bytes(16)).decrypt(p.data[:12], p.data[12:], self.bound_to))
            for p in payloads
        ]


class Pausing(Interceptor):
    """Adds a timer, so that no history replays without it."""

    def workflow_interceptor_class(self, input):
        class Pause(WorkflowInboundInterceptor):
            async def execute_workflow(self, input):
                await workflow.sleep(0.01)
                return await super().execute_workflow(input)

        return Pause


converter = dataclasses.replace(pydantic_data_converter, payload_codec=Sealing())
app = WorkerApp(
    task_queue="vault", workflows=[Pay], activities=[book], data_converter=converter, interceptors=[Pausing()]
)
