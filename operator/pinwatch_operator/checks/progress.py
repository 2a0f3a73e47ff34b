"""Runs that have a worker and still get nowhere."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.text import span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.problem import Problem, counted
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import ListedRun, Runs

# Fewer runs than this, stuck or finished, are an anecdote.
_ENOUGH = 3


def tasks_failing(snapshot: Snapshot) -> Iterator[Problem]:
    for namespace in snapshot.namespaces:
        for version, runs in _failing_by_build(namespace).items():
            problems = " ".join(problem for run in runs.examples for problem in run.problems)
            cause, why = "task-failures", "their workflow tasks keep failing"
            if "NonDeterministic" in problems:
                cause, why = "non-determinism", "its code does not match their history"
            elif "TimedOut" in problems:
                cause, why = "task-timeouts", "their workflow tasks keep timing out"
            yield Problem(
                message=f"{counted(snapshot, runs, 'run')} on build {version.build_id} cannot advance: "
                f"{why}.",
                about=version,
                namespace=namespace.endpoint.namespace,
                cause=cause,
                runs=runs,
                commands=(
                    *(commands.show_run(namespace.endpoint, run.workflow_id) for run in runs.examples[:1]),
                    commands.rescue(namespace.endpoint, version),
                ),
            )


def _failing_by_build(namespace: NamespaceState) -> dict[Version, Runs]:
    """A run whose first task keeps failing has no version yet: it is on whichever build is current."""
    unplaced: dict[Version, list[ListedRun]] = defaultdict(list)
    for run in namespace.failing_first_task:
        if current := namespace.current_on(run.task_queue):
            unplaced[current.version].append(run)
    failing = dict(namespace.failing)
    for version, runs in unplaced.items():
        placed = failing.get(version, Runs(0))
        failing[version] = replace(Runs.of([*runs, *placed.examples]), count=placed.count + len(runs))
    return failing


def not_completing(snapshot: Snapshot) -> Iterator[Problem]:
    for namespace in snapshot.namespaces:
        for version, lull in namespace.lulls.items():
            # Compare like with like: a workflow that has always taken weeks is not late after an hour.
            usual = max(
                (run.closed - run.started for run in lull.finished if run.closed), default=timedelta()
            )
            late = [run for run in lull.waiting.examples if snapshot.now - run.started > 2 * usual]
            if min(len(late), len(lull.finished)) >= _ENOUGH:
                yield Problem(
                    message=f"{counted(snapshot, lull.waiting, 'run')} began on current build "
                    f"{version.build_id} and nothing has completed since. Such runs used to take "
                    f"at most {span(usual)}.",
                    about=version,
                    namespace=namespace.endpoint.namespace,
                    runs=lull.waiting,
                    commands=(commands.describe_run(namespace.endpoint, late[0].workflow_id),),
                )


def rescue_incomplete(snapshot: Snapshot) -> Iterator[Problem]:
    for namespace in snapshot.namespaces:
        for version, runs in namespace.half_moved.items():
            yield Problem(
                message=f"A rescue began to move {counted(snapshot, runs, 'run')} off build "
                f"{version.build_id} and "
                "has not finished. Its override is still set, which blocks every later upgrade.",
                about=version,
                namespace=namespace.endpoint.namespace,
                runs=runs,
                commands=(commands.rescue(namespace.endpoint, version, to=runs.examples[0].version),),
            )
