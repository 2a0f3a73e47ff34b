"""What becomes of each field of an event. A field that is not listed here is replaced or dropped."""

from __future__ import annotations

import functools
import re
from typing import Any, Literal

from google.protobuf.descriptor import FieldDescriptor as Field

from pinwatch_worker.replay.history.descriptors import is_map

# How a value is replaced:
#   value       by a pseudonym
#   key         likewise; it is a key of a map
#   name        likewise, unless the code knows it: a signal, an update, a failure's type, a task queue
#   command id  by what the code now makes, since replay checks it: the id of a child, an activity or a timer
#   setting     by a pseudonym, unless it is a default or a literal
#   seconds     likewise, in any unit of time
#   limit       likewise, but rounded up, since `patches` reads from it how long a run can live
#   identity    by nothing
Role = Literal["value", "key", "name", "command id", "setting", "seconds", "limit", "identity"]
Treatment = Role | Literal["stays", "dropped", "map", "message"]

# Made by the server or the SDK, or the same for every run of a build.
BOOKKEEPING = re.compile(
    r"(.*_)?(run_id|namespace|namespace_id|build_id|deployment_name|deployment_version|event_id|event_version)"
    r"|pinned_version|series_name|binary_checksum|sdk_name|sdk_version|marker_name|endpoint_id"
    r"|event_time|version|task_id|attempt|history_size_bytes|build_id_redirect_counter|(core|lang)_used_flags"
    r"|first_workflow_task_completed_id|nonfirst_local_activity_execution_attempts|(.*_)?revision_number"
)
PAYLOAD_FORMAT = ("encoding", "messageType", "type")  # The keys of a payload's metadata that stay.
# Names of code, which replay looks up.
_CODE_NAMES = re.compile(r"(Workflow|Activity)Type\.name|\w+\.(endpoint|service|operation)")
# Replay never reads them, so they need no pseudonym.
_UNREAD = re.compile(r"stack_trace|(attached_)?request_id")
_NAMES = re.compile(
    r"\w+\.(signal_name|non_retryable_error_types|source)|Input\.name|\w+FailureInfo\.type"
    r"|TaskQueue\.(normal_)?name"
)
_COMMAND_IDS = re.compile(
    r"ActivityTaskScheduledEventAttributes\.activity_id|TimerStartedEventAttributes\.timer_id"
    r"|StartChildWorkflowExecutionInitiatedEventAttributes\.workflow_id"
)

# The entries in the markers of each SDK. These say which patch, local activity or side effect a marker is.
MARKER_BOOKKEEPING = {
    "core_patch": {"patch-data"},
    "Version": {"change-id", "changeId", "version", "version-search-attribute-updated", "upsertSA"},
    "LocalActivity": {"activityId", "type", "time", "meta"},
    "SideEffect": {"side-effect-id"},
    "MutableSideEffect": {"side-effect-id", "id", "skipCount", "mutable-side-effect-call-counter"},
}
MARKER_VALUES = {"data", "input", "result"}
GO_LOCAL_ACTIVITY_DATA = {"ActivityID", "ActivityType", "ReplayTime", "Attempt", "Backoff"}


@functools.cache
def treatment(field: Any) -> Treatment:
    full_name = f"{field.containing_type.name}.{field.name}"
    kind = field.message_type.full_name if field.message_type else ""
    if is_map(field):
        return "map"
    if kind == "google.protobuf.Duration":
        return "limit" if field.name.endswith(("run_timeout", "execution_timeout")) else "seconds"
    if kind and not kind.startswith("google."):
        return "message"
    if field.type in (Field.TYPE_BOOL, Field.TYPE_ENUM) or kind == "google.protobuf.Empty":
        return "stays"
    if BOOKKEEPING.fullmatch(field.name) or _CODE_NAMES.fullmatch(full_name):
        return "stays"
    # Any other time is computed from a duration, and would give that away.
    if kind or field.type == Field.TYPE_BYTES or _UNREAD.fullmatch(field.name):
        return "dropped"
    if field.type != Field.TYPE_STRING:
        return "setting"
    if field.name == "identity":
        return "identity"
    return (
        "command id"
        if _COMMAND_IDS.fullmatch(full_name)
        else "name"
        if _NAMES.fullmatch(full_name)
        else "value"
    )
