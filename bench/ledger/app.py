import dataclasses
import zlib

from temporalio.api.common.v1 import Payload
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import PayloadCodec

from bench.ledger.flows import Accrue, Settle
from bench.ledger.models import post, validate
from pinwatch_worker import WorkerApp

ZLIB = {"encoding": b"binary/zlib"}


class Compress(PayloadCodec):
    async def encode(self, payloads):
        return [Payload(metadata=ZLIB, data=zlib.compress(p.SerializeToString())) for p in payloads]

    async def decode(self, payloads):
        return [Payload.FromString(zlib.decompress(p.data)) if p.metadata == ZLIB else p for p in payloads]


plain = WorkerApp(
    task_queue="ledger",
    workflows=[Settle, Accrue],
    activities=[validate, post],
    data_converter=pydantic_data_converter,
)
packed = dataclasses.replace(
    plain, data_converter=dataclasses.replace(pydantic_data_converter, payload_codec=Compress())
)
