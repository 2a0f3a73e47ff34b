"""The one thing that the operator does alone: halt the ramp of a worker that asks for it, and hand it back.

It keeps nothing in memory. Each turn reads the deployment afresh and takes the one step that is due, so a
restart at any point, or a call that timed out and took effect, changes nothing.
"""

import asyncio
import logging
from enum import Enum

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.assessment import Assessment
from pinwatch_operator.collect import deployments
from pinwatch_operator.collect.deployments import DeploymentFacts
from pinwatch_operator.evidence import ReleaseVerdict, verdict
from pinwatch_operator.halt.routing import RoutingChanged, advanced_on, carry_out, hand_back, may_take
from pinwatch_operator.halts import AUTO_HALT_ANNOTATION, Halt, HaltKind, Mark
from pinwatch_operator.ids import CheckId
from pinwatch_operator.scan import Scanner
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.cluster import ClusterState, Managed
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_worker.printable import printable

logger = logging.getLogger(__name__)


class HaltStep(Enum):
    NOTHING = "nothing"
    HALT = "halt"
    FINISH = "finish"
    HAND_BACK = "hand back"


def next_step(
    seen: DeploymentFacts, target: Version | None, condemned: Version | None, controller: str | None = None
) -> HaltStep:
    """`target` is what the controller wants, if known. `condemned` is failing, or was halted before."""
    if halt := Halt.of(seen.manager):
        if target and target.build_id != halt.build:
            return HaltStep.HAND_BACK
        still_ramping = seen.ramping and seen.ramping.build_id == halt.build
        return HaltStep.FINISH if halt.kind is HaltKind.CLEARED and still_ramping else HaltStep.NOTHING
    # Taking the current build away is a person's act.
    if condemned and seen.current not in (None, condemned) and may_take(seen.manager, controller):
        return HaltStep.HALT
    return HaltStep.NOTHING


class Halter:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self.gaps: tuple[Gap, ...] = ()  # A halt that cannot be made must not pass in silence.

    async def act(self, assessment: Assessment) -> None:
        snapshot, gaps = assessment.snapshot, []

        async def tend(managed: Managed, cluster: ClusterState) -> None:
            asks = managed.resource.metadata.annotations.get(AUTO_HALT_ANNOTATION) == "true"
            try:
                if asks and (namespace := snapshot.namespace_of(managed)):
                    call = self._scanner.readers[namespace.endpoint].call
                    await _tend(call, managed, namespace, cluster, assessment)
            except RoutingChanged:
                pass  # The next scan looks again.
            except Unreadable as error:
                gaps.append(Gap(subject=f"the automatic halt of {managed.name}", cause=str(error), checks=()))

        if cluster := snapshot.cluster:
            await asyncio.gather(*(tend(managed, cluster) for managed in cluster.managed.values()))
        self.gaps = tuple(gaps)


async def _tend(
    call: Calls, managed: Managed, namespace: NamespaceState, cluster: ClusterState, assessment: Assessment
) -> None:
    name = managed.name
    # A waived finding halts nothing, and neither does one that is only kept from an earlier scan.
    reported = {
        f.build_id for f in assessment.findings if (f.check, f.deployment) == (CheckId.BUILD_FAILING, name)
    }
    failing = next(
        (
            each
            for each in namespace.comparisons
            if each.new.deployment_name == name
            and each.new.build_id in reported
            and each.share is not None
            and verdict(each) is ReleaseVerdict.WORSE
        ),
        None,
    )
    if not (failing or managed.resource.rolling_out or namespace.halt_of(name)):
        return
    seen = await deployments.describe_deployment(call, name)
    target = None if cluster.stale or not managed.resource.reconciled else managed.target
    condemned = None
    if failing and failing.new == seen.ramping:
        resumed = (await deployments.describe_version(call, failing.new)).mark.resumed
        condemned = None if resumed and resumed > failing.since else failing.new
    elif target and (await deployments.describe_version(call, target)).mark.barred:
        condemned = target

    step, halt = next_step(seen, target, condemned, cluster.controller), Halt.of(seen.manager)
    if step is HaltStep.HALT and condemned:
        risky = condemned == seen.ramping and (await advanced_on(call, condemned)).count
        halt = Halt(condemned.build_id, HaltKind.HELD if risky else HaltKind.CLEARED, "operator")
    if halt and step is not HaltStep.NOTHING:
        if step is HaltStep.HAND_BACK:
            await hand_back(call, name, seen, halt, Mark(barred=True))
        else:
            await carry_out(call, name, seen, halt)
        logger.warning("%s: %s, build %s (%s)", step.value, printable(name), printable(halt.build), halt.kind)
