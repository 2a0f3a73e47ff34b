"""Write what a command holds into its event, as if the server had just recorded it."""

from __future__ import annotations

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure

from pinwatch_worker.replay.compare.steps import Step


def record_afresh(event: Any, command: Step) -> None:
    """`event` is an event's attributes. Only fields that the comparison reads are touched."""
    for aspect in command.kind.aspects:
        new = command.value(aspect)
        if not (new.ListFields() if isinstance(new, Message) else new):
            continue
        if (old := attrgetter(aspect.event)(event)) == new:
            continue
        if isinstance(new, str | int):
            owner, _, name = aspect.event.rpartition(".")
            setattr(attrgetter(owner)(event) if owner else event, name, new)
        elif isinstance(new, Failure):  # Only its type: the stack trace would name this machine's files.
            if new.HasField("application_failure_info"):
                old.application_failure_info.type = new.application_failure_info.type
        elif isinstance(old, Message):
            old.CopyFrom(new)
        elif isinstance(new, Mapping):
            copies = {key: payload.SerializeToString() for key, payload in new.items()}
            old.clear()
            for key, data in copies.items():
                old[key].ParseFromString(data)
        else:
            del old[:]
            old.extend([new] if isinstance(new, Payload) else new)
