"""A release that does harm, and one that has been stopped."""

from collections import Counter
from collections.abc import Iterator

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.text import plural
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.evidence import ReleaseVerdict, verdict
from pinwatch_operator.halts import Halt, HaltKind
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.releases import BuildComparison, Fault
from pinwatch_operator.snapshot.temporal import Runs, Unread

_FAULT_WORDS = {
    Fault.FAILED: "failed",
    Fault.TIMED_OUT: "timed out",
    Fault.TASK: "have a workflow task that keeps failing",
    Fault.ACTIVITY: "have had an activity fail again and again",
}


def figures(comparison: BuildComparison) -> str:
    """Such as "v2: 20 of 21 runs went bad. v1: 0 of 19."."""
    new, old = (sum(run.on_new is side for run in comparison.bad) for side in (True, False))
    earlier = comparison.share is None
    old += comparison.old_runs.failed if earlier else 0
    # A run whose first task fails, or that began before the release, is in neither build's count.
    totals = [
        max(
            bad,
            counted.total
            + sum(
                run.on_new is side and (not run.run.version or run.run.started < comparison.since)
                for run in comparison.bad
            ),
        )
        for side, bad, counted in ((True, new, comparison.new_runs), (False, old, comparison.old_runs))
    ]
    when = "in the hour before" if earlier else "over the same time"
    return (
        f"{new:,} of {plural(totals[0], 'run')} went bad on {comparison.new.build_id}, "
        f"and {old:,} of {totals[1]:,} on {comparison.old.build_id} {when}."
    )


def build_failing(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace in snapshot.namespaces:
        for comparison in namespace.comparisons:
            if verdict(comparison) is not ReleaseVerdict.WORSE:
                continue
            bad = [run for run in comparison.bad if run.on_new]
            fault, count = Counter(run.fault for run in bad).most_common(1)[0]
            workflow_type = Counter(run.run.workflow_type for run in bad).most_common(1)[0][0]
            failure = Counter(run.failure for run in bad if run.failure).most_common(1)
            held = Runs.of(run.run for run in bad)
            sentences = [
                f"Build {comparison.new.build_id} does clearly worse than {comparison.old.build_id}: "
                f"{figures(comparison)}",
                f"{count:,} of them {_FAULT_WORDS[fault]}, most of type {workflow_type}.",
                *(f"The commonest failure is: {text.rstrip('.')}." for text, _ in failure),
            ]
            if comparison.share is None:
                sentences.append("The builds did not run side by side, so a dependency may be the cause.")
            yield Symptom(
                message=" ".join(sentences),
                about=comparison.new,
                namespace=namespace.endpoint.namespace,
                cause=fault,
                runs=held,
                commands=(
                    commands.show_run(namespace.endpoint, held.examples[0].workflow_id),
                    *commands.halt(namespace, comparison.new),
                ),
            )


def rollout_halted(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace in snapshot.namespaces:
        for deployment, manager in namespace.managers.items():
            if not (halt := Halt.of(manager)):
                continue
            version = Version(deployment, halt.build)
            build, who = (
                namespace.builds.get(version),
                "The operator" if halt.by == "operator" else "A person",
            )
            cause: str = halt.kind
            if not (build and build.routed):
                what = "No new run reaches it."
            elif halt.kind is HaltKind.HELD and build.ramp is not None:
                what = (
                    f"It still takes {build.ramp:g}% of new runs: auto-upgrade runs have advanced on it, "
                    "and going back could break them. A person must decide."
                )
            else:
                cause, what = "unfinished", f"The halt did not finish, and the build is still {build.status}."
            holds = build and build.runs and build.runs.count
            yield Symptom(
                message=f"{who} halted build {halt.build}. {what}"
                + (f" It holds {plural(holds, 'pinned run')}." if holds else ""),
                about=version,
                namespace=namespace.endpoint.namespace,
                cause=cause,
                runs=build.runs if build else Unread.SKIPPED,
                commands=commands.halt(namespace, version),
            )
