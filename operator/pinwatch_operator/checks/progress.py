"""Runs that have a worker and still get nowhere."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.text import span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom, counted
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.namespace import DescribedRun, NamespaceState
from pinwatch_operator.snapshot.temporal import Runs

_THOSE_THAT_FAIL = ("--query", f"{visibility.PROBLEMS} IS NOT NULL")
# Fewer runs than this, stuck or finished, are an anecdote.
_ENOUGH = 3


def tasks_failing(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace in snapshot.namespaces:
        blamed: dict[Version, list[DescribedRun]] = defaultdict(list)
        counts: dict[Version, float] = defaultdict(float)
        for sample in namespace.failing:
            for run in sample.described:
                # With no workflow task, it has recovered since visibility last heard of it.
                if (version := run.runs_on) and any(not task.activity for task in run.tasks):
                    blamed[version].append(run)
                    counts[version] += max(1, sample.total / len(sample.described))
        for version, found in blamed.items():
            runs = Runs.of((each.run for each in found), complete=len(found) >= counts[version])
            yield _failing(snapshot, namespace, version, found, replace(runs, count=round(counts[version])))


def _failing(
    snapshot: Snapshot, namespace: NamespaceState, version: Version, found: list[DescribedRun], runs: Runs
) -> Symptom:
    problems = " ".join(problem for each in found for problem in each.run.problems)
    cause, why = "task-failures", "their workflow tasks keep failing"
    if "NonDeterministic" in problems:
        cause, why = "non-determinism", "its code does not match their history"
    elif "TimedOut" in problems:
        cause, why = "task-timeouts", "their workflow tasks keep timing out"
    pinned = sum(each.pinned_to is not None for each in found)
    note = (
        ""
        if pinned == len(found)
        else " Those that are not pinned to it recover once another build takes their next task."
    )
    return Symptom(
        message=f"{counted(snapshot, runs, 'run')} cannot advance on build {version.build_id}: {why}.{note}",
        about=version,
        namespace=namespace.endpoint.namespace,
        cause=cause,
        runs=runs,
        commands=(
            commands.show_run(namespace.endpoint, runs.examples[0].workflow_id),
            *commands.mend_failing(namespace, version, _THOSE_THAT_FAIL if pinned else None),
        ),
    )


def not_completing(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace in snapshot.namespaces:
        for version, lull in namespace.lulls.items():
            # Compare like with like: a workflow that has always taken weeks is not late after an hour.
            usual = max(
                (run.closed - run.started for run in lull.finished if run.closed), default=timedelta()
            )
            late = [run for run in lull.waiting.examples if snapshot.now - run.started > 2 * usual]
            if min(len(late), len(lull.finished)) >= _ENOUGH:
                yield Symptom(
                    message=f"{counted(snapshot, lull.waiting, 'run')} began on current build "
                    f"{version.build_id} and nothing has completed since. Such runs used to take "
                    f"at most {span(usual)}.",
                    about=version,
                    namespace=namespace.endpoint.namespace,
                    runs=lull.waiting,
                    commands=(commands.describe_run(namespace.endpoint, late[0].workflow_id),),
                )


def rescue_incomplete(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace in snapshot.namespaces:
        for version, runs in namespace.half_moved.items():
            target = runs.examples[0].version
            yield Symptom(
                message=f"A rescue began to move {counted(snapshot, runs, 'run')} off build "
                f"{version.build_id} and "
                "has not finished. Its override is still set, which blocks every later upgrade.",
                about=version,
                namespace=namespace.endpoint.namespace,
                runs=runs,
                commands=commands.rescue(namespace, version, *(("--to", target.build_id) if target else ())),
            )
