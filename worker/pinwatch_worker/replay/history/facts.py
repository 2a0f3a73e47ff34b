"""What a history says about itself, read without any workflow code."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from temporalio.api.enums.v1 import EventType, VersioningBehavior
from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_worker.replay.protocol import HistoryFacts, Job

PATCH_MARKER = "core_patch"
PATCH_MARKERS = (PATCH_MARKER, "Version")  # How each SDK notes that code asked about a patch.
LOCAL_ACTIVITY_MARKER = "core_local_activity"
CLOSING = {
    EventType.Value(f"EVENT_TYPE_WORKFLOW_EXECUTION_{how}")
    for how in ("COMPLETED", "FAILED", "TIMED_OUT", "CANCELED", "TERMINATED", "CONTINUED_AS_NEW")
}
# For telling routes apart, a loop that turned this often is like any longer one.
_TURNS_THAT_COUNT = 3
_NO_CHANGE = {
    EventType.Value(f"EVENT_TYPE_WORKFLOW_{name}")
    for name in (
        "TASK_SCHEDULED",
        "TASK_STARTED",
        "TASK_FAILED",
        "TASK_TIMED_OUT",
        "EXECUTION_OPTIONS_UPDATED",
    )
}


def attributes(event: HistoryEvent) -> Any:
    """The one attributes message that an event has, or None on an event that this SDK may ignore."""
    name = event.WhichOneof("attributes")
    return name and getattr(event, name)


def kind_of(event: HistoryEvent) -> str:
    """Such as "timer_fired"."""
    return (event.WhichOneof("attributes") or "").removesuffix("_event_attributes")


def causes(failure: Any) -> list[Any]:
    """A failure, and then each one that lies behind it."""
    return [failure, *(causes(failure.cause) if failure.HasField("cause") else ())]


def event_name(event: HistoryEvent) -> str:
    return _type_name(event.event_type)


@functools.cache
def _type_name(event_type: EventType.ValueType) -> str:
    return EventType.Name(event_type).removeprefix("EVENT_TYPE_").title().replace("_", "")


def add_event(history: History, name: str, **fields: Any) -> int:
    """Append a made-up event, such as "timer_fired", at the time of the one before. Returns its id."""
    time = history.events[-1].event_time if history.events else {"seconds": 1}
    event = history.events.add(
        event_id=len(history.events) + 1,
        event_time=time,
        event_type=f"EVENT_TYPE_{name.upper()}",
        **{f"{name}_event_attributes": fields},
    )
    return event.event_id


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def build_of(task: Any) -> str:
    """The build that completed a workflow task. Servers have recorded it in three places."""
    return str(
        task.deployment_version.build_id
        or task.worker_deployment_version.partition(".")[2]
        or task.worker_version.build_id
    )


def patch_of(marker: Any) -> tuple[str, bool] | None:
    """A patch marker's id, and whether it is deprecated."""
    if marker.marker_name != PATCH_MARKER:
        return None
    with contextlib.suppress(ValueError, LookupError, TypeError):  # Replay says what is wrong with it.
        if "patch-data" in marker.details:
            data = json.loads(marker.details["patch-data"].payloads[0].data)
            return str(data["id"]), bool(data["deprecated"])
    return None


class LocalActivity(NamedTuple):
    seq: int
    activity_id: str
    activity_type: str


def local_activity_of(marker: Any) -> LocalActivity | None:
    if marker.marker_name == LOCAL_ACTIVITY_MARKER and "data" in marker.details:
        with contextlib.suppress(ValueError, LookupError, TypeError):  # Replay says what is wrong with it.
            data = json.loads(marker.details["data"].payloads[0].data)
            return LocalActivity(int(data["seq"]), str(data["activity_id"]), str(data["activity_type"]))
    return None


def last_change(events: Sequence[HistoryEvent]) -> int:
    """Tasks that fail or wait, and changed options, alter nothing that the code would see."""
    return next(event.event_id for event in reversed(events) if event.event_type not in _NO_CHANGE)


def _is_pinned(task: Any, override: Any) -> bool:
    """An override that pins a run can be taken off again, so only one that unpins it counts."""
    unpinned = (
        override.auto_upgrade or override.behavior == VersioningBehavior.VERSIONING_BEHAVIOR_AUTO_UPGRADE
    )
    return task.versioning_behavior == VersioningBehavior.VERSIONING_BEHAVIOR_PINNED and not unpinned


def read_facts(history: History, job: Job) -> HistoryFacts:
    first, last = history.events[0], history.events[-1]
    start = first.workflow_execution_started_event_attributes
    facts = HistoryFacts(
        workflow_type=start.workflow_type.name,
        workflow_id=start.workflow_id or job.workflow_id,
        namespace=job.namespace or start.parent_workflow_namespace,
        fingerprint=digest(start.original_execution_run_id, last.event_id, last.event_time.ToNanoseconds()),
        events=len(history.events),
        last_change=last_change(history.events),
        started=first.event_time.seconds,
        run_timeout=start.workflow_run_timeout.seconds or start.workflow_execution_timeout.seconds,
    )
    queues, task, previous, override = set(), None, "", start.versioning_override
    moves: Counter[tuple[str, str]] = Counter()
    for event in history.events:
        kind: str = event.WhichOneof("attributes") or ""
        if kind == "workflow_task_completed_event_attributes":
            facts.completed_tasks += 1
            task, facts.failing = event, False
        elif kind == "workflow_task_failed_event_attributes":
            facts.failing = True
        if kind.startswith("workflow_task"):
            continue
        step, body = kind, attributes(event)
        if kind == "activity_task_scheduled_event_attributes":
            queues.add(body.task_queue.name)
            step = body.activity_type.name
        elif kind == "marker_recorded_event_attributes":
            if patch := patch_of(body):
                facts.patches[patch[0]] = patch[1]
            step = patch[0] if patch else ((local := local_activity_of(body)) and local.activity_type) or kind
        elif kind == "start_child_workflow_execution_initiated_event_attributes":
            facts.namespace = facts.namespace or body.namespace
            step = body.workflow_type.name
        elif kind == "workflow_execution_options_updated_event_attributes":
            if body.unset_versioning_override or body.HasField("versioning_override"):
                override = body.versioning_override
        elif kind == "workflow_execution_signaled_event_attributes":
            step = body.signal_name
        elif kind == "workflow_execution_update_accepted_event_attributes":
            step = body.accepted_request.input.name
        if moves[previous, step] < _TURNS_THAT_COUNT:
            moves[previous, step] += 1
            facts.route_ends = event.event_id
        previous = step
    facts.route = digest(facts.workflow_type, sorted(moves.items()))
    facts.pinned = task is not None and _is_pinned(attributes(task), override)
    facts.build = build_of(attributes(task)) if task else ""
    facts.namespace = facts.namespace or "default"
    facts.activity_queues = sorted(queues)
    return facts
