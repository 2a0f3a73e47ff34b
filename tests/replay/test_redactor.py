"""Properties of the pseudonyms, and of the walk that applies them to a history."""

import json
import string
import uuid
from datetime import date, datetime, timedelta

from google.protobuf.descriptor import FieldDescriptor
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from temporalio.api.common.v1 import Payload, WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.converter import DataConverter

from pinwatch_ci.corpus.redaction.pseudonyms import Pseudonyms
from pinwatch_ci.corpus.redaction.scrub import Scrubber
from pinwatch_ci.corpus.redaction.vocabulary import Vocabulary
from pinwatch_worker.replay.history.descriptors import is_map, is_repeated
from tests.replay.strategies import JSON, history_with

WORDS = st.text(string.ascii_letters + string.digits, min_size=1, max_size=12)


def scrubber(key="key", names=()):
    vocabulary = Vocabulary()
    vocabulary.add(names)
    return Scrubber(Pseudonyms(key), vocabulary)


def argument(history):
    return history.events[0].workflow_execution_started_event_attributes.input.payloads[0]


def scrubbed(value, **options):
    return json.loads(argument(scrubber(**options).history(history_with(value))).data or "null")


def shape(value):
    if isinstance(value, list):
        return [shape(item) for item in value]
    if isinstance(value, dict):
        return [(len(key), shape(item)) for key, item in value.items()]
    return len(value) if isinstance(value, str) else value if isinstance(value, bool) else type(value)


@given(JSON)
def test_json_keeps_its_shape(value):
    assert shape(scrubbed(value)) == shape(value)


@given(WORDS, WORDS)
def test_pseudonyms_survive_joining_and_changes_of_case(first, second):
    assert scrubbed(f"{first} @ {second}".upper()) == f"{scrubbed(first)} @ {scrubbed(second)}".upper()


@given(st.integers())
def test_a_number_and_its_text_get_one_pseudonym(number):
    assert str(scrubbed(number)) == scrubbed(str(number))


def test_short_ids_never_collide():
    names = Pseudonyms("key")
    ids = [str(number) for number in range(2000)] + [a + b for a in string.ascii_lowercase for b in "ab1"]
    assert len({names.word(each) for each in ids}) == len(ids)


@given(st.text(st.characters(categories=["L", "Nd"]), min_size=10))
def test_no_word_of_any_script_survives_and_keys_give_different_pseudonyms(word):
    value = {word: [f"dear {word}!"]}
    assert word not in json.dumps(scrubbed(value), ensure_ascii=False)
    assert scrubbed(value) != scrubbed(value, key="another")


@given(
    st.dates()
    | st.datetimes()
    | st.times()
    | st.uuids(version=4)
    | st.timedeltas(timedelta(0), timedelta(9999))
)
def test_typed_values_still_decode(value):
    adapter = TypeAdapter(type(value))
    decoded = adapter.validate_python(scrubbed(adapter.dump_python(value, mode="json")))
    if isinstance(value, date | datetime | uuid.UUID):
        assert decoded != value


def test_keys_stay_only_where_the_code_names_them():
    assert [*scrubbed({"orderId": 1, "alice": 2}, names=["order_id"])] == ["orderId", scrubbed("alice")]


def test_other_encodings_are_redacted_or_become_noise():
    history = history_with("")
    argument(history).CopyFrom(
        Payload(metadata={"encoding": b"binary/x", "owner": b"zqname"}, data=b"<a>zqname</a>")
    )
    scrubbing = scrubber()
    assert "zqname" not in str(scrubbing.history(history))
    assert scrubbing.unread == ["WorkflowExecutionStarted.input[0]"]

    message = WorkflowExecution(workflow_id="zqname")
    metadata = {"encoding": b"binary/protobuf", "messageType": message.DESCRIPTOR.full_name.encode()}
    argument(history).CopyFrom(Payload(metadata=metadata, data=message.SerializeToString()))
    payload = argument(scrubber(names=["workflow_id"]).history(history))
    assert DataConverter.default.payload_converter.from_payload(payload).workflow_id == scrubbed("zqname")


def plant(message, depth=0):
    """Fill every text field that can be reached."""
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if is_map(field):
            if field.message_type.fields_by_name["value"].message_type:
                plant(value["name"], depth + 1)
            elif isinstance(message, Payload):
                value["name"] = b"zq name"
            elif field.message_type.fields_by_name["value"].type == FieldDescriptor.TYPE_STRING:
                value["name"] = "zq name"
        elif field.message_type:
            if depth < 5:
                plant(value.add() if is_repeated(field) else value, depth + 1)
        elif field.type == FieldDescriptor.TYPE_BYTES:
            setattr(message, field.name, b"zq name")
        elif field.type == FieldDescriptor.TYPE_STRING:
            value.append("zq name") if is_repeated(field) else setattr(message, field.name, "zq name")


def test_only_structure_is_left_in_any_field_of_any_event():
    history = history_with("")
    for field in HistoryEvent.DESCRIPTOR.fields:
        if field.message_type and not is_repeated(field):
            plant(getattr(history.events.add(event_id=len(history.events) + 1), field.name))
    left = {
        line.split(":")[0].strip()
        for line in str(scrubber().history(history)).splitlines()
        if "zq name" in line
    }
    routing = {
        name for name in left if name.endswith(("run_id", "namespace", "namespace_id", "build_id", "version"))
    }
    assert left - routing == {
        *(
            "name",
            "marker_name",
            "endpoint",
            "service",
            "operation",
        ),  # Types of workflows and activities, and so on.
        *(
            "deployment_name",
            "worker_deployment_name",
            "series_name",
            "binary_checksum",
            "sdk_name",
            "source",
        ),
        *("cron_schedule", "non_retryable_error_types"),
    }
