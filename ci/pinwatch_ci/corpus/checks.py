"""The checks that `replay` and `patches` make besides replaying: id, severity and remedy, together."""

from pinwatch_core.findings import Check, Severity

_RETIRE = "To remove it, keep its entry in index.yaml and add `retired: {date: YYYY-MM-DD, reason: ...}`."

NO_HISTORIES = Check(
    "NoHistories",
    Severity.CRITICAL,
    "There is no history with a completed task, so nothing was proven.",
    "Check the path or the query, or add histories with `pinwatch capture`.",
)
TYPE_NOT_COVERED = Check(
    "WorkflowTypeNotCovered",
    Severity.CRITICAL,
    "A registered workflow type has no history with a completed task.",
    "Run it once, on a local server if it is new, and add the run with `pinwatch capture`.",
)
ONLY_BROKEN_HISTORIES = Check(
    "OnlyBrokenHistories",
    Severity.INFO,
    "Every history of a workflow type is an accepted break, so the gate no longer protects that type.",
    "Once this build has runs, add them with `pinwatch capture`.",
)
ACTIVITIES_NOT_CHECKED = Check(
    "ActivitiesNotChecked",
    Severity.INFO,
    "A plugin would not say which activities it adds, so an activity that is not registered went unseen.",
    "Give the gate what the plugin needs to configure a worker. A made-up API key is often enough.",
)
FIXTURE_EDITED = Check(
    "FixtureEdited",
    Severity.CRITICAL,
    "A history differs from its checksum in the index, or in the git base.",
    f"Restore it from git: a history records what really ran. {_RETIRE}",
)
FIXTURE_REMOVED = Check(
    "FixtureRemoved",
    Severity.CRITICAL,
    "A history in the index, or in the git base, is gone without a retirement.",
    f"Restore it from git. {_RETIRE}",
)
FIXTURE_NOT_INDEXED = Check(
    "FixtureNotIndexed",
    Severity.INFO,
    "A file in a corpus is not in its index. It is replayed, but it is not protected and may be unredacted.",
    "Move it out of the corpus and add it with `pinwatch capture FILE`.",
)
FIXTURE_REDACTED_AGAIN = Check(
    "FixtureRedactedAgain",
    Severity.INFO,
    "Histories have the events that they have in the git base, with other values.",
    "Nothing, if this change is from `pinwatch capture --again`. It should change no workflow code as well.",
)
PATCH_UNDATED = Check(
    "PatchUndated",
    Severity.WARNING,
    "A patched() or deprecate_patch() call has no retirement date.",
    "Put `# retire: YYYY-MM-DD` on the call's line or the one above: its release plus the run timeout.",
)
PATCH_OVERDUE = Check(
    "PatchOverdue",
    Severity.WARNING,
    "A patch is past its retirement date.",
    "Take the next step that `pinwatch patches --live` allows, or move the date.",
)
PATCH_DATE_TOO_EARLY = Check(
    "PatchDateTooEarly",
    Severity.WARNING,
    "A run that needs the old branch can outlive the retirement date.",
    "Move the date to the one named, or later.",
)
PATCH_UNBOUNDED = Check(
    "PatchWithoutRunTimeout",
    Severity.INFO,
    "Runs that reach a patch have no run timeout, so no date can promise that the old ones have ended.",
    "Set a run timeout, or ask the server with `pinwatch patches --live` before retiring it.",
)
PATCH_SIDE_NOT_COVERED = Check(
    "PatchSideNotCovered",
    Severity.WARNING,
    "No history takes one side of a patch, so replay cannot protect that side.",
    "Add one with `pinwatch capture`: from the old build for the old side, and from this code for the new.",
)

REPLAY_CHECKS = (
    NO_HISTORIES,
    TYPE_NOT_COVERED,
    ONLY_BROKEN_HISTORIES,
    ACTIVITIES_NOT_CHECKED,
    FIXTURE_EDITED,
    FIXTURE_REMOVED,
    FIXTURE_NOT_INDEXED,
    FIXTURE_REDACTED_AGAIN,
)
PATCH_CHECKS = (PATCH_UNDATED, PATCH_OVERDUE, PATCH_DATE_TOO_EARLY, PATCH_UNBOUNDED, PATCH_SIDE_NOT_COVERED)
