"""Read and write a decoded payload as plain JSON values, without the app's types."""

from __future__ import annotations

import json
from typing import Any

from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError
from temporalio.api.common.v1 import Payload

# What `read_value` and `write_value` raise on a payload in any other encoding.
UNREADABLE = (ValueError, KeyError, RecursionError, DecodeError, json_format.Error)


def _message_class(payload: Payload) -> Any:
    if payload.metadata.get("encoding") != b"binary/protobuf":
        return None
    name = payload.metadata.get("messageType", b"").decode()
    return message_factory.GetMessageClass(descriptor_pool.Default().FindMessageTypeByName(name))


def read_value(payload: Payload) -> Any:
    if cls := _message_class(payload):
        return json_format.MessageToDict(cls.FromString(payload.data))
    return json.loads(payload.data)


def compact_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def write_value(payload: Payload, value: Any) -> None:
    cls = _message_class(payload)
    payload.data = json_format.ParseDict(value, cls()).SerializeToString() if cls else compact_json(value)
