"""The parcels application on pinwatch_worker, with and without a codec, and as a plain SDK worker."""

import asyncio
import dataclasses
import os
import zlib

from temporalio.api.common.v1 import Payload
from temporalio.common import VersioningBehavior
from temporalio.converter import DataConverter, PayloadCodec
from temporalio.worker import Worker, WorkerDeploymentConfig

from pinwatch_worker import Queue, WorkerApp
from pinwatch_worker.connection import connect
from pinwatch_worker.identity import version_from
from tests.rescue.flavour import FLAVOUR
from tests.rescue.parcels import QUEUE, Parcel, measure, weigh


class StrictCodec(PayloadCodec):
    """Raises on a payload that it did not encode."""

    async def encode(self, payloads):
        return [
            Payload(metadata={"encoding": b"binary/zlib"}, data=zlib.compress(p.SerializeToString()))
            for p in payloads
        ]

    async def decode(self, payloads):
        return [Payload.FromString(zlib.decompress(payload.data)) for payload in payloads]


app = WorkerApp(
    task_queue=QUEUE,
    workflows=[Parcel],
    activities=[weigh, measure],
    extra_queues=[] if FLAVOUR == "next" else [Queue("scales", activities=[weigh])],
)
sealed = dataclasses.replace(app, data_converter=DataConverter(payload_codec=StrictCodec()))


async def plain_worker():
    versioned = WorkerDeploymentConfig(version_from(os.environ), True, VersioningBehavior.PINNED)
    client = await connect()
    await Worker(
        client, task_queue=QUEUE, workflows=[Parcel], activities=[weigh, measure], deployment_config=versioned
    ).run()


if __name__ == "__main__":
    asyncio.run(plain_worker())
