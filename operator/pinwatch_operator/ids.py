"""Check ids. Each is also an alert's name and a RUNBOOK heading, so they are stable API."""

from enum import StrEnum


class CheckId(StrEnum):
    ORPHANED = "OrphanedPinnedWorkflows"
    CURRENT_NOT_POLLING = "CurrentBuildNotPolling"
    NOT_REGISTERED = "BuildIdNotRegistered"
    UNVERSIONED_POLLERS = "UnversionedPollers"
    BUILD_FAILING = "BuildFailing"
    HALTED = "RolloutHalted"
    QUEUE_NOT_SERVED = "QueueNotServed"
    BUSY_OR_DEAD = "WorkersBusyOrDead"
    ROUTED_ELSEWHERE = "QueueRoutedElsewhere"
    AUTOSCALER_CONFLICT = "AutoscalerConflict"
    SCHEDULE_FAILING = "ScheduleFailing"
    SCHEDULE_BLOCKED = "ScheduleBlocked"
    SCHEDULE_OVERDUE = "ScheduleOverdue"
    SCHEDULE_NO_TIMEOUT = "ScheduleHasNoTimeout"
    GATE_FAILED = "GateFailed"
    ROLLOUT_STALLED = "RolloutStalled"
    STALE_RAMP = "StaleRamp"
    TASKS_FAILING = "WorkflowTasksFailing"
    NOT_COMPLETING = "WorkNotCompleting"
    IDENTITY_MISMATCH = "ManagerIdentityMismatch"
    CANNOT_RESTART = "VersionCannotRestart"
    DRAINING_TOO_LONG = "VersionDrainingTooLong"
    NOT_RETIRED = "VersionNotRetired"
    BUDGET_LOW = "VersionBudgetLow"
    DEPRECATED_KIND = "DeprecatedKind"
    RESCUE_INCOMPLETE = "RescueIncomplete"


SCHEDULE_CHECKS = (
    CheckId.SCHEDULE_BLOCKED,
    CheckId.SCHEDULE_OVERDUE,
    CheckId.SCHEDULE_NO_TIMEOUT,
    CheckId.SCHEDULE_FAILING,
    CheckId.QUEUE_NOT_SERVED,
)
