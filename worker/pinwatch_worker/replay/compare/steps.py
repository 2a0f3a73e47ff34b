"""Put recorded events and the commands that code emits into one form, so that they can be compared."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from temporalio.api.history.v1 import History

from pinwatch_worker.replay.runner.probe import Emitted

CHANGE_VERSION = "TemporalChangeVersion"


class Aspect(NamedTuple):
    """Data that Temporal does not check on replay, and where an event and a command keep it."""

    label: str
    event: str
    command: str
    inherited: bool = False  # The server fills in what the command leaves out.

    def values(self, event: Any, command: Any) -> tuple[Any, Any]:
        path = self.command
        if path == _INDEXED and isinstance(command.search_attributes, Mapping):
            path = "search_attributes"  # Older SDKs have the map itself there.
        return attrgetter(self.event)(event), attrgetter(path)(command)


@dataclass(frozen=True, eq=False)
class Kind:
    phrase: str  # With {} for the name.
    event: str
    command: str
    name: tuple[str, str] | None = None  # As (path in the event, path in the command), like `key`.
    key: tuple[str, str] | None = None  # Pairs an event with its command. Without one, order does.
    aspects: tuple[Aspect, ...] = ()
    closes: bool = False


_ARGUMENTS = Aspect("arguments", "input.payloads", "arguments")
_QUEUE = Aspect("task queue", "task_queue.name", "task_queue", inherited=True)
_INDEXED = "search_attributes.indexed_fields"
_TYPE = ("workflow_type.name", "workflow_type")
_TARGET = "workflow_execution.workflow_id"

KINDS = (
    Kind(
        "activity {}",
        "activity_task_scheduled",
        "schedule_activity",
        ("activity_type.name", "activity_type"),
        ("activity_id", "activity_id"),
        (_ARGUMENTS, _QUEUE),
    ),
    Kind(
        "a timer",
        "timer_started",
        "start_timer",
        key=("timer_id", "seq"),
        aspects=(Aspect("length", "start_to_fire_timeout", "start_to_fire_timeout"),),
    ),
    Kind(
        "child workflow {}",
        "start_child_workflow_execution_initiated",
        "start_child_workflow_execution",
        _TYPE,
        ("workflow_id", "workflow_id"),
        (
            Aspect("arguments", "input.payloads", "input"),
            _QUEUE,
            Aspect("search attributes", _INDEXED, _INDEXED),
            Aspect("memo", "memo.fields", "memo"),
        ),
    ),
    Kind(
        "a signal to another workflow",
        "signal_external_workflow_execution_initiated",
        "signal_external_workflow_execution",
        aspects=(
            Aspect("name", "signal_name", "signal_name"),
            Aspect("recipient", _TARGET, _TARGET, inherited=True),
            Aspect("recipient", _TARGET, "child_workflow_id", inherited=True),
            Aspect("arguments", "input.payloads", "args"),
        ),
    ),
    Kind(
        "a Nexus operation",
        "nexus_operation_scheduled",
        "schedule_nexus_operation",
        aspects=tuple(Aspect(part, part, part) for part in ("endpoint", "service", "operation", "input")),
    ),
    Kind(
        "a search attribute update",
        "upsert_workflow_search_attributes",
        "upsert_workflow_search_attributes",
        aspects=(Aspect("values", _INDEXED, _INDEXED),),
    ),
    Kind(
        "a memo update",
        "workflow_properties_modified",
        "modify_workflow_properties",
        aspects=(Aspect("values", "upserted_memo.fields", "upserted_memo.fields"),),
    ),
    Kind(
        "the end of an update",
        "workflow_execution_update_completed",
        "update_response",
        key=("meta.update_id", "protocol_instance_id"),
        aspects=(
            Aspect("failure", "outcome.failure", "rejected"),
            Aspect("result", "outcome.success.payloads", "completed"),
        ),
    ),
    Kind("the cancellation of a timer", "timer_canceled", "cancel_timer"),
    Kind("the cancellation of an activity", "activity_task_cancel_requested", "request_cancel_activity"),
    Kind(
        "the workflow's completion",
        "workflow_execution_completed",
        "complete_workflow_execution",
        aspects=(Aspect("result", "result.payloads", "result"),),
        closes=True,
    ),
    Kind(
        "the workflow's failure",
        "workflow_execution_failed",
        "fail_workflow_execution",
        aspects=(Aspect("type", "failure", "failure"),),
        closes=True,
    ),
    Kind(
        "continue-as-new",
        "workflow_execution_continued_as_new",
        "continue_as_new_workflow_execution",
        aspects=(
            _ARGUMENTS,
            _QUEUE,
            Aspect("workflow type", *_TYPE, inherited=True),
            Aspect("search attributes", _INDEXED, _INDEXED, inherited=True),
            Aspect("memo", "memo.fields", "memo", inherited=True),
        ),
        closes=True,
    ),
    Kind(
        "the workflow's cancellation", "workflow_execution_canceled", "cancel_workflow_execution", closes=True
    ),
)
_BY_EVENT = {f"{kind.event}_event_attributes": kind for kind in KINDS}
_BY_COMMAND = {kind.command: kind for kind in KINDS}
# A command that is cancelled within the task that made it never reaches the server.
_CANCELS = {
    "cancel_timer": ("start_timer", "seq"),
    "request_cancel_activity": ("schedule_activity", "seq"),
    "cancel_child_workflow_execution": ("start_child_workflow_execution", "child_workflow_seq"),
    "cancel_signal_workflow": ("signal_external_workflow_execution", "seq"),
    "request_cancel_nexus_operation": ("schedule_nexus_operation", "seq"),
}


@dataclass(eq=False)
class Step:
    kind: Kind
    body: Any
    task: int
    event: int = 0  # 0 on a command.
    where: str = ""
    cancelled: bool = False

    def _read(self, paths: tuple[str, str] | None) -> str:
        return str(attrgetter(paths[0 if self.event else 1])(self.body)) if paths else ""

    @property
    def key(self) -> tuple[Kind, str]:
        return self.kind, self._read(self.kind.key)

    @property
    def phrase(self) -> str:
        return self.kind.phrase.format(self._read(self.kind.name))


def recorded_steps(history: History) -> list[Step]:
    steps, task = [], 0
    for event in history.events:
        name = event.WhichOneof("attributes") or ""
        if name == "workflow_task_completed_event_attributes":
            task = event.workflow_task_completed_event_attributes.started_event_id
        elif kind := _BY_EVENT.get(name):
            body = getattr(event, name)
            # The SDK's core makes this update by itself, after a patch marker.
            if kind.event.startswith("upsert") and CHANGE_VERSION in body.search_attributes.indexed_fields:
                continue
            steps.append(Step(kind, body, task, event.event_id))
    return steps


def emitted_steps(commands: Iterable[Emitted]) -> list[Step]:
    """What the server would have been sent, in its order."""
    steps: list[Step] = []
    started: dict[tuple[str, int], Step] = {}
    unsent: set[Step] = set()
    for command, task, where in commands:
        name = command.WhichOneof("variant")
        body = getattr(command, name)
        if name in _CANCELS:
            target, sequence = _CANCELS[name]
            if cancelled := started.get((target, getattr(body, sequence))):
                cancelled.cancelled = True
                if cancelled.task == task:
                    unsent.add(cancelled)
                    continue
        if name in _BY_COMMAND and not (name == "update_response" and body.HasField("accepted")):
            steps.append(Step(_BY_COMMAND[name], body, task, where=where))
            started[name, getattr(body, "seq", 0)] = steps[-1]
    return sorted(
        (step for step in steps if step not in unsent), key=lambda step: (step.task, step.kind.closes)
    )


def paired(recorded: Sequence[Step], emitted: Sequence[Step]) -> Iterator[tuple[Step | None, Step]]:
    """Each command, with the event that recorded it if there is one."""
    waiting: dict[tuple[Kind, str], deque[Step]] = defaultdict(deque)
    for step in recorded:
        waiting[step.key].append(step)
    for step in emitted:
        events = waiting.get(step.key)
        yield events.popleft() if events else None, step
