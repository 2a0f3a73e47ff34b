"""`pinwatch halt` and `pinwatch resume`. Without `apply`, each only says what it would do."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.report import Entry, Report
from pinwatch_core.text import plural
from pinwatch_operator.checks import commands
from pinwatch_operator.collect import deployments, pollers, runs
from pinwatch_operator.collect.builds import read_build
from pinwatch_operator.collect.deployments import DeploymentFacts
from pinwatch_operator.collect.pace import ALWAYS_PROBED, ONCE
from pinwatch_operator.halt.routing import advanced_on, carry_out, hand_back, may_take, set_mark
from pinwatch_operator.halts import Halt, HaltKind, Mark
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.liveness import Liveness, liveness, queues_that_are
from pinwatch_operator.sight import Sight
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import EXAMPLES, Probe, Runs
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.errors import PinwatchError


async def _find(sight: Sight, name: str) -> tuple[Calls, DeploymentFacts]:
    async def find(call: Calls) -> DeploymentFacts | None:
        facts = await deployments.describe_deployment(Calls(call.client, patient=True), name)
        return facts if facts.versions else None

    call, seen = await sight.where(f"deployment {name}", find, prefer=lambda facts: facts.current is not None)
    if not may_take(seen.manager):
        raise PinwatchError(
            f"{seen.manager} is the manager of {name}, and pinwatch takes routing from no person. Ask them."
        )
    return Calls(call.client, patient=True), seen


def _report(
    sight: Sight,
    command: str,
    version: Version,
    outcome: str,
    lines: Sequence[str],
    fixes: Iterable[str] = (),
    **data: Any,
) -> Report:
    printed = [commands.with_access(each, sight.access, kube=bool(sight.cluster)) for each in fixes]
    subject = visibility.version_value(version)
    summary = {"planned": "Nothing was changed. Add --yes to do this.", "refused": "Nothing was changed."}
    entry = Entry.saying(outcome, subject, lines, printed, fails=outcome == "refused")
    data = {"deployment": version.deployment_name, "build_id": version.build_id, "outcome": outcome, **data}
    return Report.answer(
        command, summary.get(outcome, f"Build {version.build_id} is {outcome}."), entry, data
    )


def _which(seen: DeploymentFacts, name: str, build_id: str | None) -> Version:
    """A standing halt comes first, so that a repeated command never rolls back the good build."""
    standing = Halt.of(seen.manager)
    if standing and build_id in (None, standing.build):
        return Version(name, standing.build)
    version = seen.ramping or seen.current
    if version is None or build_id not in (None, version.build_id):
        routed = f"only {version.build_id} can be" if version else "no build takes new runs"
        raise PinwatchError(f"{f'build {build_id}' if build_id else name} cannot be halted: {routed}")
    return version


def _some(found: Runs) -> str:
    more = found.count - len(found.examples)
    return ", ".join(run.workflow_id for run in found.examples) + f" and {more:,} more" * (more > 0)


async def _serves(call: Calls, version: Version, cluster: ClusterState | None) -> bool:
    build, limits = await read_build(call, version, ALWAYS_PROBED, cluster), Thresholds()
    if liveness(build, limits) is not Liveness.ALIVE or queues_that_are(Liveness.DEAD, build, limits):
        return False
    if build.answered:
        return True
    # A worker that has just stopped is still listed. With no open run to probe, a closed one will do.
    query = (
        f"ExecutionStatus='Completed' AND {visibility.PINNED_BEHAVIOUR} AND {visibility.on_version(version)}"
    )
    closed, _ = await runs.newest(call, query, EXAMPLES)
    return not closed or await pollers.probe(call, Runs.of(closed), ONCE.probe_deadline) in (
        Probe.ANSWERED,
        Probe.REFUSED,
    )


async def halt(sight: Sight, name: str, build_id: str | None, *, apply: bool) -> Report:
    call, seen = await _find(sight, name)
    bad = _which(seen, name, build_id)
    rolls_back, routed = bad == seen.current, bad in (seen.current, seen.ramping)
    good = deployments.previous_current(seen.versions) if rolls_back else seen.current
    if good is None:
        why = "There is no earlier build to go back to. Release a fix."
        if not (await call.learn_abilities()).remembers_former_builds:
            why = "Temporal before 1.30 does not say which build to go back to. Release a fix or a revert."
        return _report(sight, "halt", bad, "refused", [why])
    # Temporal would make a build current that has no workers, and new runs would then stall.
    if rolls_back and not await _serves(call, good, sight.cluster):
        why = (
            f"Build {good.build_id}, which was current before, has no live workers on some or all of its "
            "queues. Bring them back, then halt again."
        )
        return _report(sight, "halt", bad, "refused", [why], commands.restore(call.endpoint, good))
    at_risk = await advanced_on(call, bad) if routed else Runs(0)
    step = (
        f"Make {good.build_id} current again, in place of {bad.build_id}"
        if rolls_back
        else f"Clear the ramp of {bad.build_id}"
    )
    lines = [
        f"{step}, and keep the controller from routing until a fix or a resume."
        if routed
        else "It takes no new runs."
    ]
    if at_risk.count:
        lines.append(
            f"{plural(at_risk.count, 'auto-upgrade run')} advanced on {bad.build_id} and would go back to "
            f"{good.build_id}, "
            f"which may not replay them: {_some(at_risk)}."
        )
    if apply and routed:
        plan = Halt(bad.build_id, HaltKind.ROLLED_BACK if rolls_back else HaltKind.CLEARED, "person")
        await carry_out(call, name, seen, plan, good.build_id)
        lines[0] = (
            f"New runs go to {good.build_id}. The controller changes no routing until a fix or a resume."
        )

    failed_query = f"{visibility.FAILED} AND {visibility.NOT_OURS} AND {visibility.on_version(bad)}"
    pinned, failed = await asyncio.gather(
        runs.counted(call, visibility.pinned_to(bad)), runs.counted(call, failed_query)
    )
    fixes: list[str] = []
    done = apply or not routed
    if pinned.count:
        lines.append(
            f"{plural(pinned.count, 'run')} pinned to it will stay there until rescued: {_some(pinned)}."
        )
        fixes += (
            commands.rescue(NamespaceState(endpoint=call.endpoint), bad, "--to", good.build_id)
            if done
            else ()
        )
    if failed.count:
        lines.append(
            f"{plural(failed.count, 'run')} failed or timed out on it, and nothing starts those again: "
            f"{_some(failed)}."
        )
        fixes.append(commands.temporal(call.endpoint, "workflow", "list", "--query", failed_query))
    listed = {
        key: {"runs": found.count, "examples": [run.workflow_id for run in found.examples]}
        for key, found in (("at_risk", at_risk), ("pinned", pinned), ("failed", failed))
    }
    return _report(
        sight, "halt", bad, "halted" if done else "planned", lines, fixes, back_to=good.build_id, **listed
    )


async def resume(sight: Sight, name: str, *, apply: bool) -> Report:
    call, seen = await _find(sight, name)
    standing = Halt.of(seen.manager)
    if standing:
        barred = [Version(name, standing.build)]
    else:
        marks = await asyncio.gather(
            *(deployments.describe_version(call, version) for version in seen.versions)
        )
        barred = [version for version, facts in zip(seen.versions, marks, strict=True) if facts.mark.barred]
    if not barred:
        return Report(
            command="resume",
            summary=f"No build of {name} is halted.",
            data={"deployment": name, "outcome": "not-halted"},
        )
    names = " and ".join(version.build_id for version in barred)
    lines = [
        f"Routing goes back to the controller, and {names} may take new runs again whenever it is the target."
    ]
    wake = []
    if apply:
        await pollers.set_clock(call)
        mark = Mark(resumed=call.clock.now())
        if standing:
            await hand_back(call, name, seen, standing, mark)
            if KubeName.parse(name).name and seen.current:
                lines.append(
                    "After a long halt the controller can take a quarter of an hour to notice. This wakes it:"
                )
                wake.append(commands.wake_controller(seen.current, call.clock.now()))
        else:
            await asyncio.gather(*(set_mark(call, version, mark) for version in barred))
    return _report(sight, "resume", barred[0], "resumed" if apply else "planned", lines, wake)
