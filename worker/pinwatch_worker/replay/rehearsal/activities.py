"""Whether an activity in flight could run on this code, with the arguments that were recorded for it."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadConverter

from pinwatch_worker.replay.protocol import Problem


def find(registered: Mapping[str | None, Any], name: str) -> Any:
    """A dynamic activity, which takes every name that has no function of its own, has the name None."""
    return registered.get(name) or registered.get(None)


def argument_problem(
    definition: Any, payloads: Sequence[Payload], converter: PayloadConverter
) -> Problem | None:
    """Does what a worker does before it calls the function. The codec has been applied already."""
    if not definition.name:
        return None
    function, types = definition.fn, definition.arg_types
    # A method that was found on its class, and not on an instance, still takes `self`.
    signature = inspect.signature(function)
    count = len(payloads) + (next(iter(signature.parameters), "") == "self")
    try:
        signature.bind(*[None] * count)
    except TypeError as error:
        return Problem(f"activity {definition.name} is in flight with arguments that no longer fit: {error}")
    try:
        converter.from_payloads(payloads, types if types and len(types) == len(payloads) else None)
    except Exception as error:
        summary = f"activity {definition.name} is in flight with arguments that no longer decode"
        return Problem(summary, f"{type(error).__name__}: {error}"[:300])
    return None
