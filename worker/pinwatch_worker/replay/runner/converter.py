"""The team's data converter, changed so that replay learns from it and stores nothing through it."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.converter import DataConverter

from pinwatch_worker.replay.compare.shapes import UNKNOWN, shape_of
from pinwatch_worker.replay.history.payloads import read_value
from pinwatch_worker.replay.runner.guesses import GUESSED
from pinwatch_worker.replay.runner.observation import Watching


def for_replay(converter: DataConverter) -> DataConverter:
    changes: dict[str, Any] = {}
    if isinstance(converter.payload_converter_class, type):  # The SDK also takes a function that makes one.
        changes["payload_converter_class"] = _watched(converter.payload_converter_class)
    if storage := getattr(converter, "external_storage", None):
        changes["external_storage"] = dataclasses.replace(storage, driver_selector=lambda *_: None)
    return dataclasses.replace(converter, **changes)


def _watched(original: type) -> type:
    class Watched(original):  # type: ignore[misc]
        def to_payloads(self, values: Sequence[Any]) -> list[Payload]:
            payloads: list[Payload] = super().to_payloads(values)
            if (shapes := Watching.current.shapes) is not None and len(payloads) == len(values):
                for payload, value in zip(payloads, values, strict=True):
                    # This runs inside the team's code, which must not notice. No shape is the strictest.
                    with contextlib.suppress(Exception):
                        _, hint = Watching.current.hints.get(id(value), (None, None))
                        shape = shape_of(value, read_value(payload), hint)
                        # The same JSON may also have been sent as a map, which a class must not excuse.
                        shapes[payload.data] = shape if shapes.get(payload.data, shape) == shape else UNKNOWN
            return payloads

        def from_payloads(self, payloads: Sequence[Payload], type_hints: Any = None) -> Any:
            if (guess := Watching.current.guess) and list(payloads) == [GUESSED]:
                return [guess.value(type_hints[0] if type_hints else Any)]
            try:
                return super().from_payloads(payloads, type_hints)
            except Exception as error:  # For a signal, the SDK only logs this.
                Watching.current.undecoded.append((list(payloads), error))
                raise

    return Watched
