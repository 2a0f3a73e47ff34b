"""The workflow through which rescue asks a build whether runs replay on its code.

The question and the answer travel in headers. Arguments and results would pass through the app's codec,
whose key the person on call does not have.
"""

from __future__ import annotations

import json
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.api.common.v1 import Header, Payload
from temporalio.common import RetryPolicy, VersioningBehavior

with workflow.unsafe.imports_passed_through():
    from pinwatch_worker.errors import PinwatchError
    from pinwatch_worker.replay.protocol import PROOF_WORKFLOW

PROOF_ACTIVITY = "pinwatch.proof"
ANSWER_SIGNAL = "pinwatch.proof.answer"
PROOF_TIMEOUT = timedelta(minutes=10)
_HEADER = "pinwatch-proof"
_FORMAT = 1


@workflow.defn(name=PROOF_WORKFLOW, versioning_behavior=VersioningBehavior.PINNED)
class ProofWorkflow:
    @workflow.run
    async def run(self) -> None:
        await workflow.execute_activity(
            PROOF_ACTIVITY,
            schedule_to_start_timeout=timedelta(minutes=1),
            start_to_close_timeout=PROOF_TIMEOUT,
            heartbeat_timeout=timedelta(seconds=20),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )


def to_header(**message: Any) -> Header:
    data = json.dumps({"format": _FORMAT, **message}).encode()
    return Header(fields={_HEADER: Payload(metadata={"encoding": b"json/plain"}, data=data)})


def from_header(header: Header) -> dict[str, Any]:
    message: dict[str, Any] = json.loads(header.fields[_HEADER].data)
    if message["format"] > _FORMAT:
        raise PinwatchError(f"the proof has format {message['format']}, but this pinwatch reads {_FORMAT}")
    return message
