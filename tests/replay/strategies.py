"""Inputs for the property tests of the loader and the redactor."""

import json

from hypothesis import strategies as st
from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import History

SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def history_with(value):
    """The shortest history, with `value` as its one argument."""
    history = History()
    first = history.events.add(event_id=1, event_type=EventType.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED)
    first.workflow_execution_started_event_attributes.task_queue.name = "shop"
    payload = first.workflow_execution_started_event_attributes.input.payloads.add()
    payload.metadata["encoding"] = b"binary/null" if value is None else b"json/plain"
    if value is not None:
        payload.data = json.dumps(value, separators=(",", ":")).encode()
    second = history.events.add(event_id=2, event_type=EventType.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED)
    second.workflow_task_scheduled_event_attributes.attempt = 1
    return history
