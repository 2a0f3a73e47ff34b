"""The comparison's tables and pure parts."""

import dataclasses
import json
from pathlib import Path

import pydantic
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from temporalio.api.history.v1 import HistoryEvent
from temporalio.contrib.pydantic import pydantic_data_converter

from pinwatch_worker.replay import sdk
from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.shapes import shape_of
from pinwatch_worker.replay.compare.values import Known, differences
from pinwatch_worker.replay.protocol import NOT_RECORDED
from pinwatch_worker.replay.seeds import may_have_sets
from tests.support import ROOT


def test_every_field_of_every_command_is_compared_or_harmless():
    assert kinds.unlisted(sdk.COMMAND) == []


def test_a_command_or_field_that_a_later_sdk_adds_is_noticed():
    pool = descriptor_pool.DescriptorPool()

    def add(file):
        for dependency in file.dependencies:
            add(dependency)
        proto = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        for message in proto.message_type:
            if message.name in ("WorkflowCommand", "StartTimer", "NamespacedWorkflowExecution"):
                message.field.add(name="later", number=999, type="TYPE_STRING", label="LABEL_OPTIONAL")
        pool.Add(proto)

    add(sdk.COMMAND.file)
    assert sorted(kinds.unlisted(pool.FindMessageTypeByName(sdk.COMMAND.full_name))) == [
        "later",
        "request_cancel_external_workflow_execution.workflow_execution.later",
        "signal_external_workflow_execution.workflow_execution.later",
        "start_timer.later",
    ]


def has_path(message, path):
    first, _, rest = path.partition(".")
    field = message.fields_by_name.get(first)
    return bool(field) and (not rest or has_path(field.message_type, rest))


def test_the_tables_name_only_fields_that_exist():
    for kind in kinds.KINDS:
        for aspect in kind.aspects:
            assert not aspect.command or has_path(sdk.COMMAND, f"{kind.command}.{aspect.command}")
            assert has_path(HistoryEvent.DESCRIPTOR, f"{kind.event}_event_attributes.{aspect.event}")
    assert [p for paths in kinds.HARMLESS.values() for p in paths if not has_path(sdk.COMMAND, p)] == []


def test_the_docs_list_what_is_harmless():
    page = (ROOT / "docs/replay.md").read_text()
    assert [reason for reason in kinds.HARMLESS if f"| {reason}" not in page] == []


def test_sdk_internals_have_one_home():
    marks = (
        "temporalio.bridge",
        "__temporal_workflow_definition",
        "__temporal_activity_definition",
        "WorkflowInstanceDetails",
        "workflow_sandbox import _",
        "_Definition",
    )
    sources = [file for top in ("src", "worker", "operator", "ci") for file in (ROOT / top).rglob("*.py")]
    assert [file for file in sources if any(mark in file.read_text() for mark in marks)] == [
        Path(sdk.__file__)
    ]


@dataclasses.dataclass(frozen=True)
class Line:
    sku: str
    note: str = ""


class Model(pydantic.BaseModel, extra="allow"):
    cents: int = 1
    tags: set[str] = set()
    new_field: int = pydantic.Field(0, serialization_alias="fresh")


@pytest.mark.parametrize(
    ("recorded", "value", "places"),
    [
        ({"sku": "a"}, Line("a"), []),
        ({"sku": "a"}, {"sku": "a", "note": ""}, [".*"]),
        ({"sku": "b"}, Line("a"), [".sku"]),
        ({"sku": "a", "gone": 1}, Line("a"), [".*"]),
        ([{"sku": "b"}, {"sku": "a"}], {Line("a"), Line("b")}, []),
        (["b", "a"], ["a", "b"], ["[0]", "[1]"]),
        (["b", "a", "a"], {"a", "b"}, ["[0]"]),
        ({"cents": 1, "tags": ["c", "a", "b"]}, Model(tags={"a", "b", "c"}), []),
        ({"cents": 1}, Model(payee="x"), [".*"]),
        ({"a": 1}, pydantic.RootModel[dict[str, int]]({"a": 1, "root": 2}), [".*"]),
        ({"a": {"sku": "a"}}, pydantic.RootModel[dict[str, Line]]({"a": Line("a")}), []),
        ({"7": {"sku": "a"}}, {7: Line("a")}, []),
        ({"key": NOT_RECORDED}, {"key": "anything"}, []),
        (1, True, [""]),
    ],
)
def test_only_a_class_may_gain_a_field_and_only_a_set_may_change_its_order(recorded, value, places):
    before, after = pydantic_data_converter.payload_converter.to_payloads([recorded, value])
    known = Known({after.data: shape_of(value, json.loads(after.data))})
    assert [each.place for each in differences(before, after, known)] == places


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("for x in set(y): ...", True),
        ("for x in {'a', 'b'}: ...", True),
        ("class A:\n    tags: typing.FrozenSet[str]", True),
        ("extra = a.keys() - b", True),
        ("shard = hash(name) % 3", True),
        ("for name in model.model_fields_set: ...", True),
        ("ok = state in {'a', 'b'}", False),
        ("done.set(); KEY.value_set(1)", False),
    ],
)
def test_signs_of_a_set(source, expected):
    assert may_have_sets(source) == expected
