"""What is compared in each command, and the one list of what may differ.

A command of the Python SDK becomes an event in the history. Each `Kind` here says which, and where the two
keep the same data. Every field of every command must be named in a Kind or in `HARMLESS`. A command that
sets any other field gets no verdict, and a test fails as soon as the SDK has one.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple


class Aspect(NamedTuple):
    """Data that Temporal does not check on replay, with its path in the event and in the command."""

    label: str  # Part of the digest of an accepted difference, so it must not change.
    event: str
    command: str


@dataclass(frozen=True, eq=False)
class Kind:
    phrase: str  # With {} for the name.
    event: str
    command: str
    name: tuple[str, str] | None = None  # As (path in the event, path in the command), like `key`.
    key: tuple[str, str] | None = None  # Pairs an event with its command. Without one, order does.
    aspects: tuple[Aspect, ...] = ()
    closes: bool = False


def _same(label: str, path: str) -> Aspect:
    return Aspect(label, path, path)


_ARGUMENTS = Aspect("arguments", "input.payloads", "arguments")
_QUEUE = Aspect("task queue", "task_queue.name", "task_queue")
_PRIORITY = _same("priority", "priority")
_INDEXED = "search_attributes.indexed_fields"
_ATTRIBUTES = _same("search attributes", _INDEXED)
_MEMO = Aspect("memo", "memo.fields", "memo")
_TYPE = ("workflow_type.name", "workflow_type")
_RECIPIENT = (
    _same("recipient", "workflow_execution.workflow_id"),
    _same("recipient's run", "workflow_execution.run_id"),
    Aspect("namespace", "namespace", "workflow_execution.namespace"),
)


def _failure(label: str, event: str, command: str) -> tuple[Aspect, ...]:
    parts = {"details": "details.payloads", "retry delay": "next_retry_delay", "category": "category"}
    return (
        Aspect(label, event, command),
        *(
            Aspect(f"failure's {part}", *(f"{at}.application_failure_info.{path}" for at in (event, command)))
            for part, path in parts.items()
        ),
    )


ACTIVITY = Kind(
    "activity {}",
    "activity_task_scheduled",
    "schedule_activity",
    ("activity_type.name", "activity_type"),
    ("activity_id", "activity_id"),
    (_ARGUMENTS, _QUEUE, _PRIORITY, Aspect("session", "session_options", "")),  # Python has no sessions.
)
# Its event is a marker, whose data has these fields.
LOCAL_ACTIVITY = Kind(
    "local activity {}",
    "marker_recorded",
    "schedule_local_activity",
    ("activity_type", "activity_type"),
    ("activity_id", "activity_id"),
)
TIMER = Kind(
    "a timer",
    "timer_started",
    "start_timer",
    key=("timer_id", "seq"),
    aspects=(_same("length", "start_to_fire_timeout"),),
)
CHILD = Kind(
    "child workflow {}",
    "start_child_workflow_execution_initiated",
    "start_child_workflow_execution",
    _TYPE,
    ("workflow_id", "workflow_id"),
    (
        Aspect("arguments", "input.payloads", "input"),
        _QUEUE,
        _ATTRIBUTES,
        _MEMO,
        _PRIORITY,
        _same("namespace", "namespace"),
        _same("parent close policy", "parent_close_policy"),
        _same("id reuse policy", "workflow_id_reuse_policy"),
        _same("cron schedule", "cron_schedule"),
        _same("versioning override", "versioning_override"),
    ),
)
SIGNAL = Kind(
    "a signal to another workflow",
    "signal_external_workflow_execution_initiated",
    "signal_external_workflow_execution",
    aspects=(_same("name", "signal_name"), *_RECIPIENT, Aspect("arguments", "input.payloads", "args")),
)
NEXUS = Kind(
    "a Nexus operation",
    "nexus_operation_scheduled",
    "schedule_nexus_operation",
    aspects=tuple(_same(part, part) for part in ("endpoint", "service", "operation", "input")),
)
ATTRIBUTE_UPDATE = Kind(
    "a search attribute update",
    "upsert_workflow_search_attributes",
    "upsert_workflow_search_attributes",
    aspects=(_same("values", _INDEXED),),
)
MEMO_UPDATE = Kind(
    "a memo update",
    "workflow_properties_modified",
    "modify_workflow_properties",
    aspects=(_same("values", "upserted_memo.fields"),),
)
UPDATE_START = Kind(
    "the acceptance of an update",
    "workflow_execution_update_accepted",
    "update_response",
    key=("protocol_instance_id", "protocol_instance_id"),
)
UPDATE_END = Kind(
    "the end of an update",
    "workflow_execution_update_completed",
    "update_response",
    key=("meta.update_id", "protocol_instance_id"),
    aspects=(
        *_failure("failure", "outcome.failure", "rejected"),
        Aspect("result", "outcome.success.payloads", "completed"),
    ),
)
CANCEL_TIMER = Kind(
    "the cancellation of a timer",
    "timer_canceled",
    "cancel_timer",
    aspects=(Aspect("target", "started_event_id", "seq"),),
)
CANCEL_ACTIVITY = Kind(
    "the cancellation of an activity",
    "activity_task_cancel_requested",
    "request_cancel_activity",
    aspects=(Aspect("target", "scheduled_event_id", "seq"),),
)
CANCEL_NEXUS = Kind(
    "the cancellation of a Nexus operation",
    "nexus_operation_cancel_requested",
    "request_cancel_nexus_operation",
    aspects=(Aspect("target", "scheduled_event_id", "seq"),),
)
CANCEL_WORKFLOW = Kind(
    "the cancellation of another workflow",
    "request_cancel_external_workflow_execution_initiated",
    "request_cancel_external_workflow_execution",
    aspects=_RECIPIENT,
)
# It has no event of its own: the local activity's marker says that it was cancelled.
CANCEL_LOCAL_ACTIVITY = Kind("the cancellation of a local activity", "", "request_cancel_local_activity")
COMPLETION = Kind(
    "the workflow's completion",
    "workflow_execution_completed",
    "complete_workflow_execution",
    aspects=(Aspect("result", "result.payloads", "result"),),
    closes=True,
)
FAILURE = Kind(
    "the workflow's failure",
    "workflow_execution_failed",
    "fail_workflow_execution",
    aspects=_failure("type", "failure", "failure"),
    closes=True,
)
CONTINUE_AS_NEW = Kind(
    "continue-as-new",
    "workflow_execution_continued_as_new",
    "continue_as_new_workflow_execution",
    aspects=(
        _ARGUMENTS,
        _QUEUE,
        Aspect("workflow type", *_TYPE),
        _ATTRIBUTES,
        _MEMO,
        _same("run timeout", "workflow_run_timeout"),
        _same("task timeout", "workflow_task_timeout"),
        _same("start delay", "backoff_start_interval"),
        _same("versioning behaviour", "initial_versioning_behavior"),
    ),
    closes=True,
)
CANCELLATION = Kind(
    "the workflow's cancellation",
    "workflow_execution_canceled",
    "cancel_workflow_execution",
    aspects=(_same("details", "details.payloads"),),
    closes=True,
)
KINDS = tuple(value for value in list(vars().values()) if isinstance(value, Kind))


class Cancel(NamedTuple):
    """A command that names an earlier one by its number."""

    number: str
    target: Kind
    kind: Kind | None  # What is recorded if the target had been sent. A signal cannot be called back.


CANCELS = {
    "cancel_timer": Cancel("seq", TIMER, CANCEL_TIMER),
    "request_cancel_activity": Cancel("seq", ACTIVITY, CANCEL_ACTIVITY),
    "request_cancel_local_activity": Cancel("seq", LOCAL_ACTIVITY, CANCEL_LOCAL_ACTIVITY),
    "cancel_child_workflow_execution": Cancel("child_workflow_seq", CHILD, CANCEL_WORKFLOW),
    "cancel_signal_workflow": Cancel("seq", SIGNAL, None),
    "request_cancel_nexus_operation": Cancel("seq", NEXUS, CANCEL_NEXUS),
}
# Fields that decide which step a command is, or whom it is for.
_READ_IN_PAIRING = (
    *(f"{kind.command}.seq" for kind in (ACTIVITY, LOCAL_ACTIVITY, CHILD, SIGNAL, NEXUS, CANCEL_WORKFLOW)),
    *(f"{command}.{cancel.number}" for command, cancel in CANCELS.items()),
    "update_response.accepted",
    f"{SIGNAL.command}.child_workflow_id",
)


def _each(kinds: tuple[Kind, ...], *fields: str) -> tuple[str, ...]:
    return tuple(f"{kind.command}.{field}" for kind in kinds for field in fields)


_CALLS = (ACTIVITY, LOCAL_ACTIVITY, NEXUS)
# Each reason is a row of the table in docs/replay.md.
HARMLESS = {
    "Timeouts and retry policies of activities, children and Nexus operations": (
        *_each(_CALLS, "schedule_to_close_timeout", "schedule_to_start_timeout", "start_to_close_timeout"),
        *_each((ACTIVITY, LOCAL_ACTIVITY, CHILD), "retry_policy"),
        *_each((ACTIVITY,), "heartbeat_timeout"),
        *_each((LOCAL_ACTIVITY,), "local_retry_threshold", "attempt", "original_schedule_time"),
        *_each((CHILD,), "workflow_execution_timeout", "workflow_run_timeout", "workflow_task_timeout"),
    ),
    "Headers": (
        *_each((ACTIVITY, LOCAL_ACTIVITY, CHILD, SIGNAL, CONTINUE_AS_NEW), "headers"),
        *_each((NEXUS,), "nexus_header"),
    ),
    "Summaries, labels and the reason for a cancellation": (
        "user_metadata",
        "event_group_markers",
        "cancel_child_workflow_execution.reason",
        *_each((CANCEL_WORKFLOW,), "reason"),
    ),
    "Patch markers": ("set_patch_marker.patch_id", "set_patch_marker.deprecated"),
    "The versioning intent": _each((ACTIVITY, CHILD, CONTINUE_AS_NEW), "versioning_intent"),
    "What no history records": (
        "respond_to_query",
        *_each((LOCAL_ACTIVITY,), "arguments", "include_arguments_in_marker", "local_activity_origin"),
        *_each((*_CALLS, CHILD), "cancellation_type"),
        *_each((ACTIVITY,), "do_not_eagerly_execute"),
        *_each((CONTINUE_AS_NEW,), "retry_policy"),
    ),
}


def unlisted(command: Any) -> list[str]:
    """The paths in this descriptor of the SDK's command that are neither compared nor harmless."""
    listed = {*_READ_IN_PAIRING, *(path for paths in HARMLESS.values() for path in paths)}
    for kind in KINDS:
        paths = [pair[1] for pair in (kind.name, kind.key) if pair] + [a.command for a in kind.aspects]
        listed.update(f"{kind.command}.{path}" for path in paths)

    def walk(message: Any, prefix: str) -> Iterator[str]:
        for field in message.fields:
            path = prefix + field.name
            if path in listed:
                continue
            if not any(other.startswith(f"{path}.") for other in listed):
                yield path
            elif not field.message_type.GetOptions().map_entry:  # Older SDKs have a bare map for attributes.
                yield from walk(field.message_type, f"{path}.")

    return list(walk(command, ""))
