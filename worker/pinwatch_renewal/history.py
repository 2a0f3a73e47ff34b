"""What a closed run was told. The routes of 0.1.0 kept no receipts, so its history is the only record."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from temporalio.client import WorkflowHistory
from temporalio.converter import DataConverter

from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Decision, Supersede
from pinwatch_renewal.domain.receipts import Receipt


def receipts_in(history: WorkflowHistory, address: Address) -> Iterator[Receipt]:
    read = DataConverter.default.payload_converter.from_payloads
    for event in history.events:
        signal, at = (
            event.workflow_execution_signaled_event_attributes,
            event.event_time.ToMicroseconds() / 1e6,
        )
        # A signal that does not decode was sent by hand, and the run would have dropped it too.
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            if signal.signal_name == "decide":
                (decision,) = read(signal.input.payloads, [Decision])
                yield Receipt(address, at, replace(decision, received_at=decision.received_at or at))
            elif signal.signal_name == "supersede":
                (message,) = read(signal.input.payloads, [Supersede])
                yield Receipt(address, at, supersede=message)
