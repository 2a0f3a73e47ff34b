"""Redaction with no workflow code: what the walk, the pseudonyms and the guard do by themselves."""

import asyncio
import json
import re
import string
import unicodedata
import uuid
from collections import Counter
from datetime import date, datetime, timedelta
from ipaddress import ip_address
from random import Random

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from temporalio.api.common.v1 import Payload, WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import HistoryEvent

from pinwatch_ci.corpus.redaction import walk
from pinwatch_ci.corpus.redaction.draft import Policy
from pinwatch_ci.corpus.redaction.origins import Origins
from pinwatch_ci.corpus.redaction.pseudonyms import Pseudonyms
from pinwatch_ci.corpus.redaction.request import Redaction, Withheld
from pinwatch_ci.corpus.redaction.trial import Observed, Trial
from pinwatch_ci.corpus.redaction.vocabulary import Vocabulary
from pinwatch_worker.replay.history.descriptors import is_map, is_repeated
from pinwatch_worker.replay.history.facts import attributes, read_facts
from pinwatch_worker.replay.protocol import Job, Result
from tests.replay.strategies import JSON, history_with

seeded = settings(derandomize=True, deadline=None, max_examples=60)


class Content:
    """A judge whose code accepts anything and sends nothing."""

    async def observe(self, history):
        return Observed(Result("pass"), {}, {})

    def progress(self):
        pass


def redact(history, *, key="key", run="run", names=(), literals=(), converter=None, **fields):
    vocabulary = Vocabulary()
    vocabulary.add_names(names)
    vocabulary.add_literals(literals)
    queue = attributes(history.events[0]).task_queue.name
    rules = Policy(vocabulary, Redaction(key, **fields), Pseudonyms(key), run, queue)
    origins = Origins(history, read_facts(history, Job()), vocabulary)
    trial = Trial(
        history, Result("pass"), rules, origins, walk.Walker(history, vocabulary, converter), Content()
    )
    return asyncio.run(trial.finish({})).history


def argument(history):
    return attributes(history.events[0]).input.payloads[0]


def scrubbed(value, **options):
    return json.loads(argument(redact(history_with(value), **options)).data or "null")


def shape(value):
    if isinstance(value, list):
        return [shape(item) for item in value]
    if isinstance(value, dict):
        return [shape(item) for item in value.values()]
    return value if isinstance(value, bool) else type(value)


@seeded
@given(JSON)
def test_json_keeps_its_shape(value):
    assert shape(scrubbed(value)) == shape(value)


@seeded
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
    assert decoded != value or not isinstance(value, date | datetime | uuid.UUID)


@seeded
@given(st.ip_addresses().filter(lambda address: not str(address).endswith(":")))
@example(ip_address("::ffff:10.0.0.1"))
def test_addresses_are_still_addresses(address):
    assert ip_address(scrubbed(str(address))) != address


@seeded
@given(st.text(st.characters(min_codepoint=128, exclude_categories=["Cs"]), min_size=1))
def test_no_character_outside_ascii_survives(text):
    assert json.dumps(scrubbed({text: [f"dear {text}!"]}), ensure_ascii=False).isascii()


@pytest.mark.parametrize("password", ["!@#$%^&*", ":-)", "a#&@/b", "p^w|x"])
def test_symbols_are_replaced_unless_they_only_separate(password):
    assert re.sub(r"\w", "", scrubbed(password)) != re.sub(r"\w", "", password)


def test_short_ids_in_one_field_never_collide():
    ids = [str(number) for number in range(100, 700)] + [f"A-{number}-17" for number in range(100, 700)]
    assert len(set(scrubbed(ids))) == len(ids)


def test_a_known_short_value_says_nothing_of_the_same_value_elsewhere():
    rows = [scrubbed({"a": "F", "b": "F", "c": "M"}, names="abc", run=str(run)) for run in range(200)]
    assert sum(row["a"] == row["b"] for row in rows) < 25  # By chance, 8.
    assert max(Counter(row["a"] for row in rows).values()) < 25
    assert max(Counter((ord(row["c"]) - ord(row["a"])) % 26 for row in rows).values()) < 25


def test_one_key_gives_a_long_value_one_pseudonym_in_every_history():
    value = "jo@mail.example"
    assert scrubbed([value], run="1") == [scrubbed(value, run="2")] != [scrubbed(value, key="another")]


def test_keys_stay_where_the_code_names_them_and_values_only_if_they_are_literals():
    new = scrubbed({"orderId": "mark", "alice": "gold"}, names=["order_id", "mark"], literals=["gold"])
    assert "alice" not in new and new["orderId"] != "mark" and "gold" in new.values()


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({"keep": ["city"]}, ["Oslo", "Bonn", True]),
        ({"keep": ["home.city"]}, ["Oslo", True]),
        ({"keep": ["home"]}, [True]),
        ({"keep": ["city"], "never_keep": ["home"]}, ["Bonn"]),
    ],
)
def test_named_fields(fields, kept):
    value = {"home": {"city": "Oslo", "own": True}, "work": {"city": "Bonn"}}
    new = scrubbed(value, names=["home", "work", "city", "own"], **fields)
    found = [new["home"]["city"], new["work"]["city"], new["home"]["own"]]
    assert [each for each in found if each in ("Oslo", "Bonn", True)] == kept


def test_a_converter_may_open_its_own_format():
    class Reversing:
        def to_plain(self, payload):
            return json.loads(payload.data[:0:-1])

        def from_plain(self, value, payload):
            return b"\xff" + json.dumps(value).encode()[::-1]

    history = history_with("")
    argument(history).CopyFrom(
        Payload(metadata={"encoding": b"binary/x"}, data=Reversing().from_plain(["zqname"], None))
    )
    assert Reversing().to_plain(argument(redact(history, converter=Reversing()))) == scrubbed(["zqname"])


class Planter:
    """Puts a new value of its own in every field that can be reached, and in every shape of payload."""

    def __init__(self, seed):
        self.chance, self.planted = Random(seed), {}

    def text(self, place):
        letters, digits = (
            "".join(self.chance.choices(kind, k=10)) for kind in (string.ascii_lowercase, string.digits)
        )
        value = self.chance.choice(
            [
                letters,
                f"{letters}@mail.example",
                f"{digits[:3]}-{digits[3:5]}-{digits[5:]}",
                "".join(self.chance.choices("प्रिया🤰🇮🇷Ⓙⓞⓗ王芳", k=8)),
            ]
        )
        self.planted[value.partition("@")[0]] = place
        return value

    def number(self, place):
        self.planted[str(value := self.chance.randrange(10**8, 10**9))] = place
        return value

    def payload(self, payload, place):
        text = self.text(place)
        shapes = [
            ("json/plain", lambda: json.dumps(text).encode()),
            (
                "json/plain",
                lambda: json.dumps({text: [{"a": self.number(place)}, self.number(place) + 0.5]}).encode(),
            ),
            ("json/plain", lambda: json.dumps([json.dumps({"inner": text})], ensure_ascii=False).encode()),
            ("json/protobuf", lambda: json.dumps({"workflowId": text}).encode()),
            ("binary/protobuf", WorkflowExecution(workflow_id=text).SerializeToString),
            ("binary/plain", text.encode),
            ("binary/plain", lambda: b"\xff\x00" + text.encode()),
            ("text/xml", f"<a b='{text}'/>".encode),
        ]
        encoding, data = self.chance.choice(shapes)
        payload.data = data()
        payload.metadata["encoding"] = encoding.encode()
        payload.metadata["messageType"] = WorkflowExecution.DESCRIPTOR.full_name.encode()
        payload.metadata[self.text(place)] = self.text(place).encode()

    def plant(self, message, place="", depth=0):
        name = message.DESCRIPTOR.name
        if name == "Payload":
            self.payload(message, place)
        elif name in ("Duration", "Timestamp"):
            message.seconds = self.number(place)
        for field in message.DESCRIPTOR.fields if name not in ("Payload", "Duration", "Timestamp") else ():
            value, place = getattr(message, field.name), f"{name}.{field.name}"
            if is_map(field) and field.message_type.fields_by_name["value"].message_type:
                self.plant(value[self.text(place)], f"{place}.*", depth + 1)
            elif is_map(field):
                value[self.text(place)] = self.text(place)
            elif field.message_type:
                if depth < 4:
                    self.plant(value.add() if is_repeated(field) else value, place, depth + 1)
            elif field.type not in (Field.TYPE_BOOL, Field.TYPE_ENUM):
                new = (
                    self.text(place)
                    if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES)
                    else self.number(place)
                )
                new = new.encode() if field.type == Field.TYPE_BYTES else new
                value.append(new) if is_repeated(field) else setattr(message, field.name, new)


# What docs/capture.md says always stays, by the name of its field.
STAYS = re.compile(
    r".*(run_id|namespace|namespace_id|build_id|event_id|version|deployment_name|series_name|binary_checksum)"
    r"|(Workflow|Activity)Type\.name|.*\.(endpoint|endpoint_id|service|operation|marker_name|sdk_name)"
    r"|SearchAttributes\.indexed_fields|.*(attempt|attempts|flags|history_size_bytes|counter|revision_number)"
    r"|ResetPointInfo\.first_workflow_task_completed_id"
)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_planted_in_any_field_of_any_event_survives(seed):
    history, planter = history_with(""), Planter(seed)
    for field in HistoryEvent.DESCRIPTOR.fields:
        if field.message_type and field.name != "event_time":
            event = history.events.add(event_id=len(history.events) + 1)
            kind = f"EVENT_TYPE_{field.name.removesuffix('_event_attributes').upper()}"
            event.event_type = EventType.Value(kind) if kind in EventType.keys() else 1  # noqa: SIM118
            planter.plant(
                getattr(event, field.name).add() if is_repeated(field) else getattr(event, field.name)
            )

    def survivors(history):
        text = unicodedata.normalize("NFC", everything(history))
        return {place for value, place in planter.planted.items() if value in text}

    assert len(planter.planted) > 1000 and len(survivors(history)) > 200
    left = survivors(redact(history))
    assert {place for place in left if not STAYS.fullmatch(place) or "maximum" in place} == set()


def everything(message):
    parts = []
    for field, value in message.ListFields():
        items = [*value, *value.values()] if is_map(field) else value if is_repeated(field) else [value]
        for item in items:
            if isinstance(item, bytes):
                escaped = re.sub(
                    rb"(\\+u[0-9a-f]{4})+",
                    lambda found: json.loads(b'"' + re.sub(rb"\\+", rb"\\", found[0]) + b'"').encode(),
                    item,
                )
                parts.append(escaped.decode(errors="replace"))
            else:
                parts.append(
                    everything(item) if field.message_type and not isinstance(item, str) else str(item)
                )
    return "\n".join(parts)


@pytest.mark.parametrize(
    ("value", "leak"),
    [
        ("078-05-1120", "078051120"),
        ("my number is 4111 1111 1111 1111.", "card:4111-1111-1111-1111"),
        ("Zqsurname", "dear ZQSURNAME"),
        ("Zqsurname", "xxzqsurnamexx"),
        (4915123456789, "+49 151 234 567 89"),
    ],
)
def test_the_guard_withholds_a_value_that_the_walk_misses(value, leak, monkeypatch):
    history = history_with(value)
    attributes(history.events[0]).cron_schedule = leak
    redact(history)
    treatment = walk.treatment
    monkeypatch.setattr(
        walk, "treatment", lambda field: "stays" if field.name == "cron_schedule" else treatment(field)
    )
    with pytest.raises(
        Withheld, match=r"input\[0\] would still stand in WorkflowExecutionStarted.cron_schedule"
    ):
        redact(history)


def test_the_guard_withholds_a_queue_that_is_named_after_a_customer():
    history = history_with("zqtenant")
    attributes(history.events[0]).task_queue.name = "orders-zqtenant"
    with pytest.raises(Withheld, match="task_queue"):
        redact(history)
    redact(history, keep=["input[0]"])


def test_the_guard_is_quiet_about_the_name_of_a_librarys_handler():
    history = history_with("")
    event = history.events.add(event_id=3, event_type=EventType.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED)
    event.workflow_execution_signaled_event_attributes.signal_name = "__temporal_workflow_stream_publish"
    assert redact(history).events[2] == event


def test_the_guard_is_quiet_when_pseudonyms_equal_other_values_by_chance():
    days = [str(date(2020, 1, 1) + timedelta(day)) for day in range(2000)]
    numbers = list(range(100_000, 900_000, 200))
    new = scrubbed([days, numbers])
    assert set(new[0]) & set(days) and not any(map(str.__eq__, days, new[0]))
