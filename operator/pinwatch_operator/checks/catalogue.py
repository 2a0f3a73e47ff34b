"""Every check, with its severity and remedy. Critical means that work has stopped."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pinwatch_core.findings import Severity
from pinwatch_operator.checks import (
    budget,
    identity,
    progress,
    registration,
    retirement,
    rollouts,
    schedules,
    workers,
)
from pinwatch_operator.checks.problem import Problem
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot import Snapshot


@dataclass(frozen=True)
class Check:
    id: CheckId
    severity: Severity
    find: Callable[[Snapshot], Iterable[Problem]]
    summary: str
    remedy: str
    needs_cluster: bool = False


CHECKS = (
    Check(
        CheckId.ORPHANED,
        Severity.CRITICAL,
        workers.orphaned_runs,
        "Runs are pinned to a build that has no workers.",
        "Bring the build's own workers back with restore, which carries no replay risk. If that cannot be "
        "done, "
        "move the runs with rescue. Both only print their plan until you add --yes. Do not terminate the "
        "runs.",
    ),
    Check(
        CheckId.CURRENT_NOT_POLLING,
        Severity.CRITICAL,
        workers.current_not_polling,
        "New work goes to a build or queue that has no workers.",
        "Get the build's pods running again, or release a build that works. Waiting work then starts by "
        "itself.",
    ),
    Check(
        CheckId.TASKS_FAILING,
        Severity.CRITICAL,
        progress.tasks_failing,
        "Workflow tasks keep failing on a build.",
        "Read the failure, release a fix, and move the runs to it with rescue. They stay open meanwhile.",
    ),
    Check(
        CheckId.SCHEDULE_BLOCKED,
        Severity.CRITICAL,
        schedules.blocked,
        "A schedule skips every tick behind a run that does not end.",
        "Get the named run moving. Cancelling it does not help while it has no worker.",
    ),
    Check(
        CheckId.SCHEDULE_OVERDUE,
        Severity.CRITICAL,
        schedules.overdue,
        "A schedule should have fired, and has nothing running.",
        "Check the server's worker service and the schedule's catch-up window, then trigger the missed run.",
    ),
    Check(
        CheckId.NOT_REGISTERED,
        Severity.WARNING,
        registration.unregistered_builds,
        "The target build has not registered with Temporal.",
        "Fix the named cause and release again. The current build keeps serving meanwhile.",
        needs_cluster=True,
    ),
    Check(
        CheckId.UNVERSIONED_POLLERS,
        Severity.WARNING,
        workers.unversioned_pollers,
        "A worker polls a versioned queue with versioning off.",
        "Stop that worker or turn its versioning on. It takes all new work if the current version is ever "
        "unset.",
    ),
    Check(
        CheckId.GATE_FAILED,
        Severity.WARNING,
        rollouts.gate_failed,
        "The gate of the target build failed or hangs.",
        "Read the gate's failure and release a fixed build, or revert. Removing the gate lets the bad "
        "build through.",
        needs_cluster=True,
    ),
    Check(
        CheckId.ROLLOUT_STALLED,
        Severity.WARNING,
        rollouts.rollout_stalled,
        "A rollout is blocked, overdue or was never applied.",
        "Read the WorkerDeployment's conditions and events, and fix the named cause in Git.",
        needs_cluster=True,
    ),
    Check(
        CheckId.STALE_RAMP,
        Severity.WARNING,
        rollouts.stale_ramp,
        "A superseded build still takes new work.",
        "Clear the ramp with this command, which speaks as the controller so that it stays the manager.",
        needs_cluster=True,
    ),
    Check(
        CheckId.NOT_COMPLETING,
        Severity.WARNING,
        progress.not_completing,
        "Runs start on the current build but, unlike before, none completes.",
        "See what the oldest run waits for, most often a failing activity. Then fix forward or revert.",
    ),
    Check(
        CheckId.IDENTITY_MISMATCH,
        Severity.WARNING,
        identity.identity_mismatch,
        "The controller is no longer the deployment's manager.",
        "Unset the identity. The controller claims it again at its next routing change.",
        needs_cluster=True,
    ),
    Check(
        CheckId.CANNOT_RESTART,
        Severity.WARNING,
        retirement.cannot_restart,
        "A version in use refers to a ConfigMap or Secret that is gone.",
        "Put the object back from Git before a pod restarts, and protect it from pruning.",
        needs_cluster=True,
    ),
    Check(
        CheckId.RESCUE_INCOMPLETE,
        Severity.WARNING,
        progress.rescue_incomplete,
        "A rescue was begun and not finished.",
        "Run the rescue again with --yes. It picks up where it stopped.",
    ),
    Check(
        CheckId.DRAINING_TOO_LONG,
        Severity.WARNING,
        retirement.draining_too_long,
        "An old version has held runs for a long time.",
        "Let such workflows upgrade on continue-as-new, or move these runs with rescue.",
    ),
    Check(
        CheckId.NOT_RETIRED,
        Severity.WARNING,
        retirement.not_retired,
        "A Deployment with no runs will not be removed by the controller.",
        "Delete the Deployment.",
        needs_cluster=True,
    ),
    Check(
        CheckId.BUDGET_LOW,
        Severity.WARNING,
        budget.budget_low,
        "A cap on versions, deployments or queues is near.",
        "Retire what is no longer used. At the cap, the next release never registers.",
    ),
    Check(
        CheckId.DEPRECATED_KIND,
        Severity.WARNING,
        retirement.deprecated_kinds,
        "A TemporalWorkerDeployment or TemporalConnection is still in use.",
        "Create a WorkerDeployment or Connection of the same name, which adopts its children; then delete "
        "the old one.",
        needs_cluster=True,
    ),
    Check(
        CheckId.SCHEDULE_NO_TIMEOUT,
        Severity.INFO,
        schedules.without_timeout,
        "One stuck run would block a Skip schedule for ever.",
        "Give the schedule's workflow an execution timeout, unless its runs must never be cut short.",
    ),
)
