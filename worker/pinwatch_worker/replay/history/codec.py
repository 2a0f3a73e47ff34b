"""Apply an app's codec to the payloads of a history, each under the context that the SDK would give it."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any

from google.protobuf.message import Message
from temporalio import converter
from temporalio.api.common.v1 import Payload, Payloads
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.common import RawValue

from pinwatch_worker.replay.history.descriptors import is_map, is_repeated, leads_to
from pinwatch_worker.replay.history.facts import attributes
from pinwatch_worker.replay.protocol import HistoryFacts

# The SDK sends these past the codec.
_NEVER_ENCODED = {"search_attributes", "header"}
_may_be_encoded = leads_to(
    lambda field: field.message_type is Payload.DESCRIPTOR, closed=lambda field: field.name in _NEVER_ENCODED
)


class Codec:
    def __init__(self, data_converter: converter.DataConverter) -> None:
        stores = bool(getattr(data_converter, "external_storage", None))
        self.active = stores or data_converter.payload_codec is not None
        self.needs_context = stores or hasattr(data_converter.payload_codec, "with_context")
        self._converter = dataclasses.replace(
            data_converter, payload_converter_class=converter.DefaultPayloadConverter
        )

    async def decode(
        self, history: History, facts: HistoryFacts, only: Collection[int] | None = None
    ) -> set[int]:
        """Decode in place, and return the ids of the events that had encoded payloads."""
        encoded = set()
        for event, payloads, coder in self._payloads(history, facts, only):
            values = await coder.decode(payloads, [RawValue] * len(payloads))
            if [value.payload for value in values] != list(payloads):
                encoded.add(event.event_id)
                _replace(payloads, [value.payload for value in values])
        return encoded

    async def encode(self, history: History, facts: HistoryFacts, only: Collection[int]) -> None:
        for _, payloads, coder in self._payloads(history, facts, only):
            if coder.payload_codec:
                _replace(payloads, await coder.payload_codec.encode(list(payloads)))

    def _payloads(
        self, history: History, facts: HistoryFacts, only: Collection[int] | None
    ) -> Iterator[tuple[HistoryEvent, Any, converter.DataConverter]]:
        for event in history.events if self.active else ():
            if only is None or event.event_id in only:
                for payloads in _sequences(event):
                    context = self.needs_context and _context(event, history, facts)
                    yield (
                        event,
                        payloads,
                        self._converter.with_context(context) if context else self._converter,
                    )


def _replace(payloads: Any, new: list[Payload]) -> None:
    if isinstance(payloads, list):
        payloads[0].CopyFrom(new[0])
    else:
        copies = Payloads(payloads=new)
        del payloads[:]
        payloads.extend(copies.payloads)


def _sequences(message: Any) -> Iterator[Any]:
    """Each group of payloads that a codec sees in one call."""
    if isinstance(message, Payload):
        yield [message]
    elif isinstance(message, Payloads):
        yield from [message.payloads] if message.payloads else ()
    else:
        for field, value in message.ListFields():
            if not _may_be_encoded(field):
                continue
            if field.name == "details" and is_map(field):  # A marker: the rest is the SDK's bookkeeping.
                children = [value["result"]] if "result" in value else []
            else:
                children = value.values() if is_map(field) else value if is_repeated(field) else [value]
            for child in children:
                if isinstance(child, Message):
                    yield from _sequences(child)


def _context(event: HistoryEvent, history: History, facts: HistoryFacts) -> converter.SerializationContext:
    name, body = event.WhichOneof("attributes") or "", attributes(event)
    if name.startswith(("activity_task", "marker")):
        return _activity_context(body, history, facts, local=name.startswith("marker"))
    workflow_id = facts.workflow_id
    if name.startswith("start_child"):
        workflow_id = body.workflow_id
    elif name.startswith(("child_workflow", "signal_external")):
        workflow_id = body.workflow_execution.workflow_id
    return converter.WorkflowSerializationContext(namespace=facts.namespace, workflow_id=workflow_id)


def _activity_context(
    body: Any, history: History, facts: HistoryFacts, *, local: bool
) -> converter.SerializationContext:
    if local:
        marker = converter.default().payload_converter.from_payloads(body.details["data"].payloads)[0]
        activity_id, activity_type = marker["activity_id"], marker["activity_type"]
        queue = attributes(history.events[0]).task_queue.name
    else:
        if scheduled := getattr(body, "scheduled_event_id", 0):
            body = attributes(history.events[scheduled - 1])
        activity_id, activity_type, queue = body.activity_id, body.activity_type.name, body.task_queue.name
    known: dict[str, Any] = {
        "namespace": facts.namespace,
        "workflow_id": facts.workflow_id,
        "workflow_type": facts.workflow_type,
        "activity_id": activity_id,
        "activity_type": activity_type,
        "activity_task_queue": queue,
        "is_local": local,
    }
    # The SDK has added fields to this context from release to release.
    fields = dataclasses.fields(converter.ActivitySerializationContext)
    return converter.ActivitySerializationContext(
        **{f.name: known[f.name] for f in fields if f.name in known}
    )
