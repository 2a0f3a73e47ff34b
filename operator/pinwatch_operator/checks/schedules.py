"""Schedules that have stopped firing, or could."""

from __future__ import annotations

from collections.abc import Iterator

from pinwatch_core.text import span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.problem import Problem
from pinwatch_operator.liveness import Liveness, liveness
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.namespace import NamespaceState, ScheduleFacts
from pinwatch_operator.snapshot.temporal import Runs

# Skipping a tick now and then is what the Skip policy is for.
_TICKS_BEHIND_A_LIVE_RUN = 3


def _schedules(snapshot: Snapshot) -> Iterator[tuple[NamespaceState, ScheduleFacts]]:
    return ((namespace, schedule) for namespace in snapshot.namespaces for schedule in namespace.schedules)


def _describe(namespace: NamespaceState, schedule: ScheduleFacts) -> str:
    return commands.temporal(namespace.endpoint, "schedule", "describe", "--schedule-id", schedule.id)


def blocked(snapshot: Snapshot) -> Iterator[Problem]:
    for namespace, schedule in _schedules(snapshot):
        run, endpoint = schedule.running, namespace.endpoint
        if not (run and schedule.skips_overlap and schedule.missed):
            continue
        build = namespace.builds.get(run.version) if run.version else namespace.current_on(run.task_queue)
        age = snapshot.now - run.started
        fixes: tuple[str, ...]
        if build and liveness(build, snapshot.thresholds) is Liveness.DEAD:
            cause, why = "run-orphaned", f"whose build {build.version.build_id} has no workers"
            fixes = commands.restore(endpoint, build.version), commands.rescue(endpoint, build.version)
        elif (
            age > snapshot.thresholds.schedule_blocked_after
            and len(schedule.missed) >= _TICKS_BEHIND_A_LIVE_RUN
        ):
            cause, why = "run-too-long", f"which has been open for {span(age)}"
            fixes = (commands.describe_run(endpoint, run.workflow_id),)
        else:
            continue
        yield Problem(
            message=f"Schedule {schedule.id} has skipped every tick for "
            f"{span(snapshot.now - schedule.missed[0])}, "
            f"behind run {run.workflow_id}, {why}.",
            about=build.version if build else run.version,
            namespace=endpoint.namespace,
            subject=f"schedule {schedule.id}",
            cause=cause,
            runs=Runs(1, (run,)),
            commands=fixes,
        )


def overdue(snapshot: Snapshot) -> Iterator[Problem]:
    for namespace, schedule in _schedules(snapshot):
        # Unpausing leaves a note but no time, and ticks that passed during a pause were not missed.
        was_paused = schedule.has_note and schedule.ticks_lost < len(schedule.missed)
        due = schedule.next_tick if was_paused or not schedule.missed else schedule.missed[0]
        if (
            due
            and not schedule.running
            and (late := snapshot.now - due) > snapshot.thresholds.schedule_overdue_after
        ):
            message = f"Schedule {schedule.id} should have fired {span(late)} ago, and has nothing running."
            trigger = commands.temporal(
                namespace.endpoint, "schedule", "trigger", "--schedule-id", schedule.id
            )
            yield _about(namespace, schedule, message, trigger)


def without_timeout(snapshot: Snapshot) -> Iterator[Problem]:
    for namespace, schedule in _schedules(snapshot):
        if schedule.skips_overlap and not schedule.has_timeout:
            message = (
                f"Schedule {schedule.id} skips while a run is open, and its runs have no execution timeout."
            )
            yield _about(namespace, schedule, message)


def _about(namespace: NamespaceState, schedule: ScheduleFacts, message: str, *fixes: str) -> Problem:
    current = namespace.current_on(schedule.task_queue)
    return Problem(
        message=message,
        about=current.version.deployment_name if current else None,
        namespace=namespace.endpoint.namespace,
        subject=f"schedule {schedule.id}",
        commands=(_describe(namespace, schedule), *fixes),
    )
