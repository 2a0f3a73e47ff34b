"""Work that waits on a queue which nobody serves, and queues whose work goes to somebody else."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.text import plural, span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.liveness import Liveness, liveness, queues_that_are, work_waits
from pinwatch_operator.routing import destination, served
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.namespace import NamespaceState, ScheduleFacts
from pinwatch_operator.snapshot.temporal import Build, ListedRun, QueueType, Runs, Status, TaskQueue, Unread

# How many of its runs a schedule's entry in the list remembers.
_TICKS_REMEMBERED = 5


@dataclass
class _Waiters:
    since: datetime
    runs: list[ListedRun] = field(default_factory=list)
    activities: set[str] = field(default_factory=set)
    schedules: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        names = [f"schedule {name}" for name in self.schedules]
        if self.runs:
            types = " and ".join(sorted({run.workflow_type for run in self.runs})[:3])
            of = f"activity {' and '.join(sorted(self.activities)[:3])} of " if self.activities else ""
            names.append(f"{of}{plural(len(self.runs), f'{types} run')}")
        return " and ".join(names) or "tasks of runs that this scan did not describe"


def _waiting(
    snapshot: Snapshot, namespace: NamespaceState
) -> dict[tuple[TaskQueue, Version | None], _Waiters]:
    """Who has waited too long, by queue and by the build that would take the work."""
    found: dict[tuple[TaskQueue, Version | None], _Waiters] = {}
    cut = snapshot.now - snapshot.thresholds.unserved_after

    def on(queue: TaskQueue, version: Version | None, since: datetime) -> _Waiters:
        waiters = found.setdefault((queue, version), _Waiters(since))
        waiters.since = min(waiters.since, since)
        return waiters

    for run in namespace.open_runs.described:
        for task in run.tasks:
            if task.since <= cut and not (task.started or task.paused):
                waiters = on(task.queue, destination(namespace, run, task.queue), task.since)
                waiters.runs += [run.run] * (run.run not in waiters.runs)
                waiters.activities |= {task.activity} - {""}
    for schedule in namespace.schedules:
        queue = TaskQueue(schedule.task_queue, QueueType.WORKFLOW)
        if queue in namespace.queues and (since := _never_begun_since(schedule)) and since <= cut:
            on(queue, namespace.queues[queue].current, since).schedules.append(schedule.id)
    if not namespace.open_runs.complete:
        # Where every run was described and none waits, a backlog is only what closed runs left behind.
        for queue, facts in namespace.queues.items():
            pinned_work = any(queue in (build.backlog or ()) for build in namespace.builds.values())
            old = facts.backlog and facts.backlog.count and snapshot.now - facts.backlog.age <= cut
            if facts.backlog and old and not (facts.current or facts.pollers or pinned_work):
                on(queue, None, snapshot.now - facts.backlog.age)
    return found


def _never_begun_since(schedule: ScheduleFacts) -> datetime | None:
    """A schedule's work waits from one run to the next when each times out before a worker takes it."""
    idle = list(
        takewhile(
            lambda run: not run.version and run.status in ("running", "timed out"), schedule.recent[::-1]
        )
    )
    if len(idle) >= _TICKS_REMEMBERED:
        return schedule.created
    return idle[-1].started if idle else None


def not_served(snapshot: Snapshot) -> Iterator[Symptom]:
    limits = snapshot.thresholds
    for namespace in snapshot.namespaces:
        for (queue, version), waiters in _waiting(snapshot, namespace).items():
            verdict = served(namespace, queue, version, snapshot.now, limits)
            if verdict in (Liveness.DEAD, Liveness.ASLEEP) and not _already_reported(
                snapshot, namespace, version, waiters
            ):
                cause, why = _why_unserved(namespace, queue, version)
                yield _symptom(snapshot, namespace, queue, version, waiters, cause, why)
        yield from _cut_off(snapshot, namespace)


def _already_reported(
    snapshot: Snapshot, namespace: NamespaceState, version: Version | None, waiters: _Waiters
) -> bool:
    """A build with no workers at all has a finding of its own, which covers its own deployment's runs."""
    build = namespace.builds.get(version) if version else None
    if not (build and (build.routed or build.holds_runs)):
        return False
    own = all(
        not run.version or run.version.deployment_name == build.version.deployment_name
        for run in waiters.runs
    )
    return own and liveness(build, snapshot.thresholds) is Liveness.DEAD


def _why_unserved(namespace: NamespaceState, queue: TaskQueue, version: Version | None) -> tuple[str, str]:
    if version:
        return "queue-not-polled", f"its work goes to build {version.build_id}, which does not poll it"
    if owner := _owner(namespace, queue):
        name = owner.version.deployment_name
        if current := namespace.current_of(name):
            return (
                "queue-dropped",
                f"build {owner.version.build_id} of {name} has it, but the current build "
                f"{current.version.build_id} does not",
            )
        return "no-current-build", f"{name} has it, but has no current build"
    return "no-workers", "no build has this queue, and no unversioned worker polls it"


def _owner(namespace: NamespaceState, queue: TaskQueue) -> Build | None:
    return next((build for build in namespace.builds.values() if queue in (build.queues or ())), None)


def _cut_off(snapshot: Snapshot, namespace: NamespaceState) -> Iterator[Symptom]:
    """An activity that has begun is in no backlog, so an autoscaler takes its pod away for good."""
    found: dict[tuple[TaskQueue, Version], _Waiters] = {}
    for run in namespace.open_runs.described:
        for task in run.tasks:
            build = namespace.builds.get(task.last_on) if task.started and task.last_on else None
            if (
                not (build and build.workload)
                or build.workload.pods
                or snapshot.now - task.since < snapshot.thresholds.unserved_after
            ):
                continue
            if liveness(build, snapshot.thresholds) in (Liveness.ASLEEP, Liveness.DEAD):
                waiters = found.setdefault((task.queue, build.version), _Waiters(task.since))
                waiters.runs += [run.run] * (run.run not in waiters.runs)
                waiters.activities.add(task.activity)
    for (queue, version), waiters in found.items():
        why = (
            f"build {version.build_id} began the work and now has no pods, so it is not tried again "
            "until it times out"
        )
        yield _symptom(snapshot, namespace, queue, version, waiters, "scaled-to-zero", why)


def _symptom(
    snapshot: Snapshot,
    namespace: NamespaceState,
    queue: TaskQueue,
    version: Version | None,
    waiters: _Waiters,
    cause: str,
    why: str,
) -> Symptom:
    endpoint, runs = namespace.endpoint, Runs.of(waiters.runs)
    owner = _owner(namespace, queue)
    related = owner.version if owner else next((run.version for run in runs.examples if run.version), None)
    backlog = namespace.queues[queue].backlog if queue in namespace.queues else None
    more = backlog and backlog.count > runs.count and not namespace.open_runs.complete
    return Symptom(
        message=f"Work has waited for {span(snapshot.now - waiters.since)} on {queue}: {why}. Waiting: "
        f"{waiters}."
        + (f" The queue holds about {plural(backlog.count, 'task')}." if backlog and more else ""),
        about=version or (related and related.deployment_name),
        namespace=endpoint.namespace,
        subject=str(queue),
        cause=cause,
        runs=runs if runs.count else Unread.SKIPPED,
        commands=(
            commands.describe_queue(endpoint, queue.name, version),
            *(commands.describe_run(endpoint, run.workflow_id) for run in runs.examples[:1]),
            *(commands.describe_schedule(endpoint, name) for name in waiters.schedules[:1]),
        ),
    )


def busy_or_dead(snapshot: Snapshot) -> Iterator[Symptom]:
    limits = snapshot.thresholds
    why = "nothing polls it. Its workers send no heartbeats, so they may all be busy, or gone"
    for namespace in snapshot.namespaces:
        waiting = _waiting(snapshot, namespace)
        for (queue, version), waiters in waiting.items():
            if served(namespace, queue, version, snapshot.now, limits) is Liveness.BUSY_OR_DEAD:
                yield _symptom(snapshot, namespace, queue, version, waiters, "work-waits", why)
        for build in namespace.builds.values():
            needed = build.routed or build.holds_runs
            wholly = liveness(build, limits) is Liveness.BUSY_OR_DEAD
            for queue in queues_that_are(Liveness.BUSY_OR_DEAD, build, limits) if needed else ():
                waits = work_waits(build, queue, limits.unserved_after)
                if (wholly or waits) and (queue, build.version) not in waiting:
                    yield Symptom(
                        message=f"Build {build.version.build_id} has {queue}, and {why}.",
                        about=build.version,
                        namespace=namespace.endpoint.namespace,
                        subject=str(queue),
                        cause="work-waits" if waits else "silent",
                        commands=(commands.describe_queue(namespace.endpoint, queue.name, build.version),),
                    )


def routed_elsewhere(snapshot: Snapshot) -> Iterator[Symptom]:
    """A queue follows whichever deployment last changed its current build."""
    for namespace, build in snapshot.builds():
        if build.status is not Status.CURRENT or liveness(build, snapshot.thresholds) is Liveness.DEAD:
            continue
        for name, taker in sorted(
            {q.name: taker for q, taker in namespace.taken_from(build).items()}.items()
        ):
            yield Symptom(
                message=f"Build {build.version.build_id} is current and has queue {name}, but that "
                f"queue's new work goes to deployment {taker.deployment_name}, build {taker.build_id}.",
                about=build.version.deployment_name,
                namespace=namespace.endpoint.namespace,
                subject=f"queue {name}",
                commands=(commands.describe_deployment(namespace.endpoint, taker.deployment_name),),
            )
