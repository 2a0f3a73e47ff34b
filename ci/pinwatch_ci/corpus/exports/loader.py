"""Read a history in any form that people save, and refuse those on which the SDK's replayer would hang."""

import contextlib
import json
from typing import Any

from google.protobuf.json_format import ParseError
from google.protobuf.message import DecodeError
from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_ci.corpus.exports.message_json import message_reader
from pinwatch_worker.replay.history.structure import check_structure
from pinwatch_worker.replay.protocol import Refusal

_MALFORMED = (ValueError, TypeError, AttributeError, OverflowError, KeyError, ParseError)


def load_history(data: bytes) -> History:
    try:
        history = _from_json(data)
    except (RecursionError, DecodeError) as error:
        raise Refusal("it is nested too deeply to be a history") from error
    if len(history.events) > 1 and history.events[0].event_id > history.events[-1].event_id:
        history = History(events=reversed(history.events))
    check_structure(history)
    return history


def _from_json(data: bytes) -> History:
    history = History()
    read = message_reader(HistoryEvent.DESCRIPTOR)
    for position, event in enumerate(_events(_document(data)), 1):
        try:
            history.events.add(**read(event))
        except _MALFORMED as error:
            raise Refusal(f"entry {position} is not a history event: {_malformed(event)}") from error
    return history


def _malformed(event: Any) -> str:
    """Names the field and not its value, which may be private."""
    if not isinstance(event, dict):
        return "it is not a JSON object"
    for name, value in event.items():
        try:
            HistoryEvent(**message_reader(HistoryEvent.DESCRIPTOR)({name: value}))
        except _MALFORMED:
            return f"{name} is malformed"
    return "its fields contradict each other"


def _document(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        text = error.doc.strip()
        if not text:
            raise Refusal("the file is empty") from error
        if text.startswith("version https://git-lfs"):
            raise Refusal("it is a Git LFS pointer; run `git lfs pull`") from error
        if error.msg == "Extra data":
            with contextlib.suppress(ValueError):
                return [json.loads(line) for line in text.split("\n") if line.strip()]
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            raise Refusal(f"the JSON is truncated at line {error.lineno}; export it again") from error
        raise Refusal(f"it is not JSON: {error.msg} at line {error.lineno}, column {error.colno}") from error
    except ValueError as error:
        raise Refusal(f"it is not JSON text in UTF-8 or UTF-16: {error}") from error


def _events(document: Any) -> list[Any]:
    if isinstance(document, list):
        if not (document and isinstance(document[0], dict) and {"events", "history"} & document[0].keys()):
            return document
        if len(document) > 1:
            raise Refusal(f"it holds {len(document)} histories; save each in a file of its own")
        return _events(document[0])
    if isinstance(document, dict):
        if document.get("nextPageToken") or document.get("next_page_token"):
            raise Refusal("it is only one page of a history: it has a nextPageToken")
        for wrapper in ("events", "history"):
            if wrapper in document:
                return _events(document[wrapper] or [])
    raise Refusal('it is JSON but not a history: there is no "events" list')
