"""Every check, with its severity and remedy. Critical means that work has stopped."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pinwatch_core.findings import Check, Severity
from pinwatch_operator.checks import (
    budget,
    identity,
    progress,
    queues,
    registration,
    releases,
    retirement,
    rollouts,
    schedules,
    workers,
)
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot import Snapshot


@dataclass(frozen=True)
class ScanCheck(Check):
    find: Callable[[Snapshot], Iterable[Symptom]]
    needs_cluster: bool = False


CHECKS = (
    ScanCheck(
        CheckId.ORPHANED,
        Severity.CRITICAL,
        "Runs are pinned to a build that has no workers.",
        "Bring the build's own workers back with restore, which carries no replay risk. If that cannot be "
        "done, move the runs with rescue. Both only print their plan until you add --yes. Do not terminate "
        "the runs.",
        workers.orphaned_runs,
    ),
    ScanCheck(
        CheckId.CURRENT_NOT_POLLING,
        Severity.CRITICAL,
        "New work goes to a build or queue that has no workers.",
        "Get the build's pods running again, or release a build that works. Waiting work then starts by "
        "itself.",
        workers.current_not_polling,
    ),
    ScanCheck(
        CheckId.BUILD_FAILING,
        Severity.CRITICAL,
        "A new build does clearly worse than the one before.",
        "Read the failure, then halt the release. The command only prints its plan until you add --yes.",
        releases.build_failing,
    ),
    ScanCheck(
        CheckId.HALTED,
        Severity.CRITICAL,
        "A release has been halted.",
        "Release a fix or a revert, and rescue the runs that are pinned to the halted build.",
        releases.rollout_halted,
    ),
    ScanCheck(
        CheckId.TASKS_FAILING,
        Severity.CRITICAL,
        "Workflow tasks keep failing on a build.",
        "Read the failure, and stop sending work to the named build. Runs that are not pinned then recover; "
        "move pinned ones to a good build with rescue. All stay open meanwhile.",
        progress.tasks_failing,
    ),
    ScanCheck(
        CheckId.QUEUE_NOT_SERVED,
        Severity.CRITICAL,
        "Work waits on a task queue that nobody serves.",
        "Start a worker on the named queue, or release a build that has it. The waiting work then goes on.",
        queues.not_served,
    ),
    ScanCheck(
        CheckId.SCHEDULE_FAILING,
        Severity.CRITICAL,
        "A schedule's runs fail or time out.",
        "Read the last run's failure and mend its cause, then trigger the schedule if the work cannot wait.",
        schedules.failing,
    ),
    ScanCheck(
        CheckId.SCHEDULE_BLOCKED,
        Severity.CRITICAL,
        "A schedule skips every tick behind a run that does not end.",
        "Get the named run moving. Cancelling it does not help while it has no worker.",
        schedules.blocked,
    ),
    ScanCheck(
        CheckId.SCHEDULE_OVERDUE,
        Severity.CRITICAL,
        "A schedule should have fired, and has nothing running.",
        "Check the server's worker service and the schedule's catch-up window, then trigger the missed run.",
        schedules.overdue,
    ),
    ScanCheck(
        CheckId.NOT_REGISTERED,
        Severity.WARNING,
        "The target build has not registered with Temporal.",
        "Fix the named cause and release again. The current build keeps serving meanwhile.",
        registration.unregistered_builds,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.UNVERSIONED_POLLERS,
        Severity.WARNING,
        "A worker polls a versioned queue with versioning off.",
        "Stop that worker or turn its versioning on. It takes all new work if the current version is ever "
        "unset.",
        workers.unversioned_pollers,
    ),
    ScanCheck(
        CheckId.BUSY_OR_DEAD,
        Severity.WARNING,
        "A queue is not polled, and its workers may be busy or dead.",
        "Look at its workers: restart them if they are gone, or add more if they are busy.",
        queues.busy_or_dead,
    ),
    ScanCheck(
        CheckId.ROUTED_ELSEWHERE,
        Severity.WARNING,
        "A current build's task queue sends its work to another deployment.",
        "Decide which deployment owns the queue. Retire the other, and release the owner again.",
        queues.routed_elsewhere,
    ),
    ScanCheck(
        CheckId.AUTOSCALER_CONFLICT,
        Severity.WARNING,
        "An autoscaler and the controller both set a Deployment's replicas.",
        "Delete the autoscaler with this command, or take replicas out of the WorkerDeployment.",
        retirement.autoscaler_conflict,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.GATE_FAILED,
        Severity.WARNING,
        "The gate of the target build failed or hangs.",
        "Read the gate's failure and release a fixed build, or revert. Removing the gate lets the bad "
        "build through.",
        rollouts.gate_failed,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.ROLLOUT_STALLED,
        Severity.WARNING,
        "A rollout is blocked, overdue or was never applied.",
        "Read the WorkerDeployment's conditions and events, and fix the named cause in Git.",
        rollouts.rollout_stalled,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.STALE_RAMP,
        Severity.WARNING,
        "A superseded build still takes new work.",
        "Clear the ramp with this command, which speaks as the controller so that it stays the manager.",
        rollouts.stale_ramp,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.NOT_COMPLETING,
        Severity.WARNING,
        "Runs start on the current build but, unlike before, none completes.",
        "See what the oldest run waits for, most often a failing activity. Then fix forward or revert.",
        progress.not_completing,
    ),
    ScanCheck(
        CheckId.IDENTITY_MISMATCH,
        Severity.WARNING,
        "The controller is no longer the deployment's manager.",
        "Unset the identity. The controller claims it again at its next routing change.",
        identity.identity_mismatch,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.CANNOT_RESTART,
        Severity.WARNING,
        "A version in use refers to a ConfigMap or Secret that is gone.",
        "Put the object back from Git before a pod restarts, and protect it from pruning.",
        retirement.cannot_restart,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.RESCUE_INCOMPLETE,
        Severity.WARNING,
        "A rescue was begun and not finished.",
        "Run the rescue again with --yes. It picks up where it stopped.",
        progress.rescue_incomplete,
    ),
    ScanCheck(
        CheckId.DRAINING_TOO_LONG,
        Severity.WARNING,
        "An old version has held runs for a long time.",
        "Let such workflows upgrade on continue-as-new, or move these runs with rescue.",
        retirement.draining_too_long,
    ),
    ScanCheck(
        CheckId.NOT_RETIRED,
        Severity.WARNING,
        "A Deployment with no runs will not be removed by the controller.",
        "Delete the Deployment.",
        retirement.not_retired,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.BUDGET_LOW,
        Severity.WARNING,
        "A cap on versions, deployments or queues is near.",
        "Retire what is no longer used. At the cap, the next release never registers.",
        budget.budget_low,
    ),
    ScanCheck(
        CheckId.DEPRECATED_KIND,
        Severity.WARNING,
        "A TemporalWorkerDeployment or TemporalConnection is still in use.",
        "Create a WorkerDeployment or Connection of the same name, which adopts its children; then delete "
        "the old one.",
        retirement.deprecated_kinds,
        needs_cluster=True,
    ),
    ScanCheck(
        CheckId.SCHEDULE_NO_TIMEOUT,
        Severity.INFO,
        "One stuck run would block a Skip schedule for ever.",
        "Give the schedule's workflow an execution timeout, unless its runs must never be cut short.",
        schedules.without_timeout,
    ),
)
