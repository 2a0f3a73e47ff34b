"""Find the run or the build among the namespaces in sight, and put the answer in a report."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.findings import Unknown
from pinwatch_core.report import Entry, Report, Table
from pinwatch_core.text import plural, span
from pinwatch_operator.checks import commands
from pinwatch_operator.collect import deployments, pollers
from pinwatch_operator.liveness import Liveness, liveness
from pinwatch_operator.sight import Sight
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Status
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.thresholds import Thresholds
from pinwatch_operator.why.build import Holders, read_holders, why_it_stays
from pinwatch_operator.why.run import RunState, explain
from pinwatch_operator.why.story import Story, read_deployments, read_story, read_surroundings


def _snapshot(sight: Sight, call: Calls, namespace: NamespaceState) -> Snapshot:
    return Snapshot(
        now=call.clock.now(),
        thresholds=Thresholds(),
        access=sight.access,
        namespaces=(namespace,),
        cluster=sight.cluster,
    )


def _report(
    snapshot: Snapshot,
    subject: str,
    state: RunState,
    lines: Sequence[str],
    fixes: Iterable[str],
    data: Mapping[str, Any],
    **parts: Any,
) -> Report:
    printed = [
        commands.with_access(each, snapshot.access, kube=bool(snapshot.cluster))
        for each in dict.fromkeys(fixes)
    ]
    entry = Entry.saying(state, subject, lines, printed, fails=state is RunState.STUCK)
    data = {"state": state, "namespace": snapshot.namespaces[0].endpoint.namespace, **data}
    return Report.answer("why", f"{subject} is {state}.", entry, data, **parts)


async def why_run(sight: Sight, workflow_id: str) -> Report:
    async def find(call: Calls) -> Story | None:
        return (await asyncio.gather(read_story(call, workflow_id), pollers.set_clock(call)))[0]

    call, story = await sight.where(
        f"workflow {workflow_id}", find, prefer=lambda found: not found.described.run.closed
    )
    snapshot = _snapshot(sight, call, await read_surroundings(call, story, sight.cluster))
    told, run = explain(story, snapshot), story.described.run
    stuck = told.state is RunState.STUCK
    # A task that waits for a worker is not news on a run that has none.
    reasons = [each for each in told.reasons if each.state is told.state] if stuck else told.reasons
    data = {
        "workflow_id": workflow_id,
        "run_id": run.run_id,
        "deployment": told.version and told.version.deployment_name,
        "build_id": told.version and told.version.build_id,
    }
    return _report(
        snapshot,
        workflow_id,
        told.state,
        [each.text for each in told.reasons],
        [command for each in reasons for command in each.commands],
        data,
        unknown=[
            Unknown(f"whether {workflow_id} has workers", each.text) for each in told.reasons if each.doubt
        ],
    )


async def why_build(sight: Sight, version: Version) -> Report:
    async def find(call: Calls) -> tuple[list[Holders], int] | None:
        held, facts = await asyncio.gather(
            read_holders(call, version), deployments.describe_version(call, version)
        )
        return held if held[1] or facts.status is not Status.NOT_REGISTERED else None

    name = visibility.version_value(version)
    call, (holders, total) = await sight.where(f"build {name}", find, prefer=lambda found: found[1] > 0)
    namespace = await read_deployments(call, [version], sight.cluster)
    snapshot, build = _snapshot(sight, call, namespace), namespace.builds[version]
    dead = liveness(build, snapshot.thresholds) is Liveness.DEAD
    state = RunState.WAITING if total else RunState.CLOSED
    state = RunState.STUCK if dead and (total or build.routed) else RunState.MOVING if build.routed else state
    fixes = [
        *(commands.restore(call.endpoint, version) if state is RunState.STUCK else ()),
        *(commands.rescue(namespace, version) if total else ()),
    ]
    rows = [
        [
            each.workflow_type,
            f"{each.runs.count:,}",
            *(f"{span(snapshot.now - run.started)} ({run.workflow_id})" for run in each.runs.examples[:1]),
            f"in {span(each.last_timeout - snapshot.now)}" if each.last_timeout else "never",
        ]
        for each in holders
        if each.runs.examples
    ]
    types = [
        {
            "workflow_type": each.workflow_type,
            "runs": each.runs.count,
            "oldest_start": next((run.started.isoformat() for run in each.runs.examples), None),
            "last_timeout": each.last_timeout and each.last_timeout.isoformat(),
        }
        for each in holders
    ]
    data = {
        "deployment": version.deployment_name,
        "build_id": version.build_id,
        "status": build.status,
        "runs": total,
        "types": types,
        "pods": len(build.workload.pods) if build.workload else None,
    }
    lines = list(why_it_stays(build, holders, total, snapshot))
    report = _report(
        snapshot,
        name,
        state,
        lines,
        fixes,
        data,
        tables=[Table(("Type", "Runs", "Oldest", "Last timeout"), rows)],
    )
    return replace(report, summary=f"{name} holds {plural(total, 'pinned run')}.")
