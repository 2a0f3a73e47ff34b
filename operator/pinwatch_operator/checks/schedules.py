"""Schedules that have stopped firing, or could."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

from pinwatch_core.text import span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.liveness import Liveness, queue_liveness
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.namespace import NamespaceState, ScheduleFacts
from pinwatch_operator.snapshot.temporal import QueueType, Runs, TaskQueue, Unread

# Skipping a tick now and then is what the Skip policy is for.
_TICKS_BEHIND_A_LIVE_RUN = 3
_FAILURES_IN_A_ROW = 3
_BAD_ENDINGS = ("failed", "timed out")


def _schedules(snapshot: Snapshot) -> Iterator[tuple[NamespaceState, ScheduleFacts]]:
    return ((namespace, schedule) for namespace in snapshot.namespaces for schedule in namespace.schedules)


def blocked(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, schedule in _schedules(snapshot):
        run, endpoint = schedule.running, namespace.endpoint
        if not (run and schedule.skips_overlap and schedule.missed):
            continue
        build = namespace.builds.get(run.version) if run.version else namespace.current_on(run.task_queue)
        age = snapshot.now - run.started
        fixes: tuple[str, ...]
        if (
            build
            and queue_liveness(build, TaskQueue(run.task_queue, QueueType.WORKFLOW), snapshot.thresholds)
            is Liveness.DEAD
        ):
            cause, why = "run-orphaned", f"whose build {build.version.build_id} has no workers"
            fixes = (*commands.restore(endpoint, build.version), *commands.rescue(namespace, build.version))
        elif (
            age > snapshot.thresholds.schedule_blocked_after
            and len(schedule.missed) >= _TICKS_BEHIND_A_LIVE_RUN
        ):
            cause, why = "run-too-long", f"which has been open for {span(age)}"
            fixes = (commands.describe_run(endpoint, run.workflow_id),)
        else:
            continue
        yield Symptom(
            message=f"Schedule {schedule.id} has skipped every tick for "
            f"{span(snapshot.now - schedule.missed[0])}, "
            f"behind run {run.workflow_id}, {why}.",
            about=build.version if build else run.version,
            namespace=endpoint.namespace,
            subject=f"schedule {schedule.id}",
            cause=cause,
            runs=Runs(1, (run,)),
            commands=fixes or (commands.describe_run(endpoint, run.workflow_id),),
        )


def overdue(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, schedule in _schedules(snapshot):
        # Unpausing leaves a note but no time, and ticks that passed during a pause were not missed.
        was_paused = schedule.has_note and schedule.ticks_lost < len(schedule.missed)
        due = None if was_paused else min(schedule.missed, default=None)
        if not schedule.described:
            due = schedule.next_tick  # The server's scheduler neither answers nor moves its list entry on.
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


def failing(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, schedule in _schedules(snapshot):
        # A run that was cancelled or terminated, by a person or the overlap policy, counts neither way.
        ended = [run for run in schedule.recent[::-1] if run.status in ("completed", *_BAD_ENDINGS)]
        bad = list(takewhile(lambda run: run.status in _BAD_ENDINGS, ended))
        wait = schedule.next_tick - bad[0].started if bad and schedule.next_tick else timedelta()
        cause = bad[0].status.replace(" ", "-") if bad else None
        if schedule.paused_by_failure:
            cause, what = "paused-on-failure", "paused itself when a run failed, and starts no more"
        elif len(bad) >= _FAILURES_IN_A_ROW:
            what = f"has had its last {len(bad)} runs fail or time out"
        elif wait > snapshot.thresholds.schedule_retry_within:
            next_in = span(bad[0].started + wait - snapshot.now)
            what = f"does not run again for {next_in}, and its last run {bad[0].status}"
        else:
            continue
        look = (commands.show_run(namespace.endpoint, run.workflow_id) for run in bad[:1])
        symptom = _about(namespace, schedule, f"Schedule {schedule.id} {what}.", *look)
        owner = next((run.version.deployment_name for run in bad if run.version), None)
        yield replace(
            symptom, about=symptom.about or owner, cause=cause, runs=Runs.of(bad) if bad else Unread.SKIPPED
        )


def without_timeout(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, schedule in _schedules(snapshot):
        if schedule.skips_overlap and not schedule.has_timeout:
            message = (
                f"Schedule {schedule.id} skips while a run is open, and its runs have no execution timeout."
            )
            yield _about(namespace, schedule, message)


def _about(namespace: NamespaceState, schedule: ScheduleFacts, message: str, *fixes: str) -> Symptom:
    current = namespace.current_on(schedule.task_queue)
    return Symptom(
        message=message,
        about=current.version.deployment_name if current else None,
        namespace=namespace.endpoint.namespace,
        subject=f"schedule {schedule.id}",
        commands=(commands.describe_schedule(namespace.endpoint, schedule.id), *fixes),
    )
