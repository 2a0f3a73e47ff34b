"""Tell a history that was redacted again from one that was put in its place."""

from temporalio.api.history.v1 import HistoryEvent

from pinwatch_ci.corpus.exports.loader import load_history
from pinwatch_worker.replay.history.facts import attributes, patch_of
from pinwatch_worker.replay.protocol import Refusal


def same_run(old: bytes, new: bytes) -> bool:
    """Whether two files have the same events, times, run id, types and patches, whatever their values."""
    try:
        first, second = (list(map(_outline, load_history(data).events)) for data in (old, new))
    except Refusal:
        return False
    return first == second


def _outline(event: HistoryEvent) -> list[object]:
    outline: list[object] = [event.event_type, event.event_time.ToNanoseconds()]
    body = attributes(event)
    for field, value in body.ListFields() if body else ():
        if field.name.endswith(("event_id", "original_execution_run_id", "marker_name")):
            outline += field.name, value
        elif field.name in ("workflow_type", "activity_type"):
            outline.append(value.name)
    return [*outline, hasattr(body, "marker_name") and patch_of(body)]
