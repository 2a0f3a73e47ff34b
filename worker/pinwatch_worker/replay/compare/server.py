"""Fill in what the server and the SDK's core do to a command, which is no change in the code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf.duration_pb2 import Duration
from temporalio.api.enums.v1 import ParentClosePolicy, WorkflowIdReusePolicy

from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.steps import Pair, Step

_LONGEST = Duration(seconds=100 * 365 * 86400)
_LONGEST_TASK = Duration(seconds=120)
# A run that continues sooner than this after its start is delayed until then.
_SHORTEST_RUN = Duration(seconds=1)
_WITH_NAMESPACE = (kinds.CHILD, kinds.SIGNAL, kinds.CANCEL_WORKFLOW)
_nanoseconds = Duration.ToNanoseconds


def as_the_server_would(pairs: Sequence[Pair], recorded: Sequence[Step], start: Any, namespace: str) -> None:
    """`start` holds the attributes of the first event, and `namespace` is the one that the code was told."""
    for event, command in pairs:
        kind, body, given = command.kind, command.body, command.given
        if kind is kinds.TIMER and body.start_to_fire_timeout.seconds >= _LONGEST.seconds:
            _limit(event, command, "length", _LONGEST)
        elif kind is kinds.CHILD:
            given["parent close policy"] = (
                body.parent_close_policy or ParentClosePolicy.PARENT_CLOSE_POLICY_TERMINATE
            )
            given["id reuse policy"] = (
                body.workflow_id_reuse_policy
                or WorkflowIdReusePolicy.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
            )
        elif kind is kinds.SIGNAL and getattr(body, "child_workflow_id", None):
            given["recipient"] = body.child_workflow_id
        elif kind is kinds.CANCEL_WORKFLOW and command.target:
            given["recipient's run"] = event.body.workflow_execution.run_id
        elif kind is kinds.CONTINUE_AS_NEW:
            _continued(event, command, start, recorded)
        # An export need not say which namespace it is from, so the run's own is taken to be the same.
        if kind in _WITH_NAMESPACE and _value(command, "namespace") in (None, "", namespace):
            given["namespace"] = event.body.namespace


def _value(step: Step, label: str) -> Any:
    return step.value(next(aspect for aspect in step.kind.aspects if aspect.label == label))


def _limit(event: Step, command: Step, label: str, *limits: Duration) -> None:
    """A limit of zero is none. Older servers had fewer limits, and recorded the value as it came."""
    if (asked := _value(command, label)) != _value(event, label):
        command.given[label] = min(filter(_nanoseconds, (asked, *limits)), key=_nanoseconds, default=asked)


def _continued(event: Step, command: Step, start: Any, recorded: Sequence[Step]) -> None:
    """What continue-as-new leaves out is taken from this run."""
    given = command.given
    inherited = {
        "workflow type": start.workflow_type.name,
        "task queue": start.task_queue.name,
        "run timeout": start.workflow_run_timeout,
        "task timeout": start.workflow_task_timeout,
    }
    for label, value in inherited.items():
        if _value(command, label) in ("", Duration()):
            given[label] = value
    if not _value(event, "versioning behaviour"):  # Server 1.31 acts on it, but leaves it out of the event.
        given["versioning behaviour"] = 0
    longest = filter(_nanoseconds, (start.workflow_execution_timeout, _LONGEST))
    if _nanoseconds(_value(command, "run timeout")) or _nanoseconds(start.workflow_execution_timeout):
        _limit(event, command, "run timeout", *longest)
    _limit(event, command, "task timeout", _LONGEST_TASK, event.body.workflow_run_timeout)
    asked, delay = _value(command, "start delay") or Duration(), event.body.backoff_start_interval
    if _nanoseconds(asked) <= _nanoseconds(delay) <= _nanoseconds(_SHORTEST_RUN):
        given["start delay"] = delay
    for label, first, kind in (
        ("memo", start.memo.fields, kinds.MEMO_UPDATE),
        ("search attributes", start.search_attributes.indexed_fields, kinds.ATTRIBUTE_UPDATE),
    ):
        if not _value(command, label):
            updated = {key for step in recorded if step.kind is kind for key in _value(step, "values")}
            given[label] = _carried_over(_value(event, label), first, updated)


def _carried_over(recorded: Mapping[str, Any], first: Mapping[str, Any], updated: set[str]) -> dict[str, Any]:
    """A value that the run updated is compared at that update."""
    return {
        key: recorded[key] if key in updated else first[key]
        for key in recorded
        if key in updated or key in first
    }
