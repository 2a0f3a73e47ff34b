"""Every form in which people save a history loads to the same one, and bad input names its cause."""

import base64
import contextlib
import json
import re

import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given
from hypothesis import strategies as st
from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.client import WorkflowHistory

from pinwatch_ci.corpus.exports.loader import load_history
from pinwatch_ci.corpus.exports.message_json import message_reader
from pinwatch_ci.corpus.histories import Files
from pinwatch_ci.corpus.index import parse_index
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.history.descriptors import is_map, is_repeated
from pinwatch_worker.replay.protocol import MAX_HISTORY_BYTES, Refusal
from tests.replay.strategies import JSON, history_with


@pytest.fixture(scope="module")
def history(exported):
    return History(events=WorkflowHistory.from_json("", (exported / "gift.json").read_text()).events)


def with_payloads(value, change):
    if isinstance(value, list):
        return [with_payloads(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    if "encoding" in value.get("metadata", ()):
        metadata = {key: base64.b64decode(item).decode() for key, item in value["metadata"].items()}
        return change(value, metadata, json.loads(base64.b64decode(value.get("data", "")) or "null"))
    return {key: with_payloads(item, change) for key, item in value.items()}


def shorthand(document):
    short = with_payloads(document, lambda full, metadata, data: full if "type" in metadata else data)
    return json.loads(json.dumps(short), object_hook=lambda found: found.get("payloads", found))


def old_enums(text):
    return re.sub(
        r'"(?:EVENT_TYPE|TASK_QUEUE_KIND)_(\w+)"', lambda m: f'"{m[1].title().replace("_", "")}"', text
    )


def dumped(history, **options):
    return json.dumps(MessageToDict(history, **options), indent=1)


def events(history):
    return MessageToDict(history)["events"]


FORMS = {
    "cli": dumped,
    "snake case": lambda h: dumped(h, preserving_proto_field_name=True),
    "integer enums": lambda h: dumped(h, use_integers_for_enums=True),
    "old enum names": lambda h: old_enums(dumped(h)),
    "wrapped": lambda h: json.dumps({"history": MessageToDict(h), "nextPageToken": None}),
    "bare array": lambda h: json.dumps(events(h)),
    "array of one history": lambda h: json.dumps([MessageToDict(h)]),
    "descending": lambda h: json.dumps(events(h)[::-1]),
    "an event on each line": lambda h: "\n".join(map(json.dumps, events(h))),
    "fields of a newer server": lambda h: json.dumps([{**event, "novel": {"a": 1}} for event in events(h)]),
    "shorthand": lambda h: json.dumps(shorthand(events(h))),
    "decoded": lambda h: json.dumps(
        with_payloads(events(h), lambda _, meta, data: {"metadata": meta, "data": data})
    ),
    "byte order mark": lambda h: dumped(h).encode("utf-8-sig"),
    "utf-16 with CRLF": lambda h: dumped(h).replace("\n", "\r\n").encode("utf-16"),
}


def as_bytes(data):
    return data if isinstance(data, bytes) else data.encode()


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_history_that_the_sdk_reads(form, history):
    assert load_history(as_bytes(FORMS[form](history))) == history


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda h: b"", "the file is empty"),
        (lambda h: dumped(h)[:3000], "truncated"),
        (lambda h: "Progress:\n  ID Time", "it is not JSON"),
        (lambda h: b"\x1f\x8b\x08\xff\xfe", "not JSON text"),
        (lambda h: "version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (lambda h: '{"events": []}', "no events"),
        (lambda h: '{"name": "package"}', "not a history"),
        (lambda h: "[" * 100_000, "nested too deeply"),
        (lambda h: json.dumps(events(h)[1:]), "event 1 is missing"),
        (lambda h: json.dumps(events(h)[:4] + events(h)[5:]), "event 5 is missing"),
        (lambda h: json.dumps(events(h)[:1]), "every event after the first is missing"),
        (lambda h: dumped(h).replace('"taskQueue"', '"queue"', 1), "event 1 names no task queue"),
        (lambda h: json.dumps([MessageToDict(h)] * 2), "holds 2 histories"),
        (lambda h: json.dumps({"history": MessageToDict(h), "nextPageToken": "abc"}), "only one page"),
        (lambda h: dumped(h).replace("TIMER_STARTED", "NOVEL"), "a type that this SDK does not know"),
        (
            lambda h: dumped(h).replace('"eventId": "3"', '"eventId": "three"'),
            "entry 3 .* eventId is malformed",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(spoil, words, history):
    with pytest.raises(Refusal, match=words):
        load_history(as_bytes(spoil(history)))


@given(JSON, st.sampled_from(["cli", "snake case", "shorthand", "decoded", "descending", "utf-16 with CRLF"]))
def test_any_payload_survives_any_form(value, form):
    if form == "shorthand" and '"payloads"' in json.dumps(value):
        return  # The test's own writer cannot tell that from a list of payloads.
    original = history_with(value)
    assert load_history(as_bytes(FORMS[form](original))) == original


@given(st.data(), JSON)
def test_a_damaged_field_loads_or_is_refused_but_never_crashes(history, data, junk):
    document = place = events(history)[:12]
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not (isinstance(place[key], dict | list) and place[key] and data.draw(st.integers(0, 3))):
            break
        place = place[key]
    place[key] = junk
    with contextlib.suppress(Refusal):
        loaded = load_history(json.dumps(document).encode())
        assert loaded.events[0].event_type == EventType.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED


async def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_HISTORY_BYTES + 1)
    seen = []

    async def look(history):
        seen.append((history.data, history.unreadable))

    await Files.under([tmp_path]).each(look, type("OneRunner", (), {"size": 1}), "")
    assert seen == [(b"", "it is larger than the limit of 256 MB")]


ENTRY = "format: 1\nhistories:\n- {file: a.json, sha256: '1'"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a corpus index"),
        ("format: 3", "upgrade pinwatch"),
        ("format: 1\nhistories: [", "cannot read"),
        ("format: 1\na: &a [x, x]\nb: [*a, *a]", "no aliases"),
        ("format: 1\nhistories: " + "[" * 100_000, "nest"),
        (ENTRY + ", retired: yes}", "needs a `date` and a `reason`"),
        (ENTRY + ", retired: {date: 01/02/2027, reason: gone}}", "write it as YYYY-MM-DD"),
        (ENTRY + ", retierd: {}}", "`retierd`: an index has no such field"),
        (ENTRY + ", sha256: '2'}", "repeats a key"),
        (ENTRY + "}\n- {file: a.json, sha256: '1'}", "listed twice"),
        (ENTRY.replace("a.json", "../a.json") + "}", "outside the corpus"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_index_is_refused_with_its_cause(text, words):
    with pytest.raises(PinwatchError, match=re.escape(words)):
        parse_index(text.encode(), "index.yaml")


def filled(message, depth=0):
    """With every field set. Of the fields in a oneof, the last one stays."""
    for field in message.DESCRIPTOR.fields if depth < 5 else ():
        fill(message, field, depth)
    return message


def fill(message, field, depth):
    def scalar(field):
        if field.enum_type:
            return field.enum_type.values[-1].number
        return {field.TYPE_STRING: "x", field.TYPE_BYTES: b"x/y", field.TYPE_BOOL: True}.get(field.type, 7)

    value = getattr(message, field.name)
    if is_map(field):
        key, item = field.message_type.fields
        if item.message_type:
            filled(value[scalar(key)], 0)
        else:
            value[scalar(key)] = scalar(item)
    elif not field.message_type:
        value.append(scalar(field)) if is_repeated(field) else setattr(message, field.name, scalar(field))
    elif field.message_type.name != "Any":
        inner = value.add() if is_repeated(field) else value
        filled(inner, 0 if field.message_type.name == "Payload" else depth + 1).SetInParent()


@pytest.mark.parametrize("field", list(HistoryEvent.DESCRIPTOR.fields), ids=lambda field: field.name)
def test_no_field_is_read_otherwise_than_by_protobuf(field):
    fill(event := HistoryEvent(), field, 0)
    assert HistoryEvent(**message_reader(HistoryEvent.DESCRIPTOR)(MessageToDict(event))) == event
