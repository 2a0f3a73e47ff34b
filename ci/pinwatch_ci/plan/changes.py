"""The words of a plan: effects, and the warnings that go with them. Both are stable API."""

from dataclasses import dataclass, field
from enum import StrEnum

from pinwatch_ci.sources.documents import Document
from pinwatch_core.findings import Check, Severity
from pinwatch_core.manifests import WorkerDeploymentSpec
from pinwatch_core.waivers import waiver


class Effect(StrEnum):
    STRANDS_WORK = "strands-work"
    RESTART_IN_PLACE = "restart-in-place"
    CONFIG_ONLY = "config-only"
    UNKNOWN = "unknown"
    NEW_VERSION = "new-version"
    SCALE = "scale"
    NONE = "none"


STRANDS_WORK = Check(
    "StrandsWork",
    Severity.CRITICAL,
    "The change takes away workers, or what they need to start, while workflows may be pinned to them.",
    "Keep the old object until `pinwatch check` shows no runs on it. To move, add a second WorkerDeployment.",
)
WORKER_REMOVED = Check(
    "WorkerRemoved",
    Severity.CRITICAL,
    "A WorkerDeployment is deleted or renamed. The controller deletes its versions without draining them.",
    STRANDS_WORK.remedy,
)
RESTART_IN_PLACE = Check(
    "RestartInPlace",
    Severity.WARNING,
    "Running versions restart with no gate and no ramp.",
    "Make this change alone, staging first, and watch that every version polls again.",
)
CONFIG_ONLY = Check(
    "ConfigOnly",
    Severity.WARNING,
    "Shared configuration changes with no rollout, for old builds too.",
    "Put the values in the pod template, or in a new object under a new name, and keep the old one.",
)
GATE_REMOVED = Check(
    "GateRemoved",
    Severity.WARNING,
    "The gate is removed, which also lets through a build whose gate has failed.",
    "Keep the gate and fix the build.",
)
MIXED_RELEASE = Check(
    "MixedRelease",
    Severity.WARNING,
    "An image bump comes with other changes, so a failure would not say which one caused it.",
    "Make them separate pull requests.",
)
SCALED_TO_ZERO = Check(
    "ScaledToZero",
    Severity.WARNING,
    "replicas becomes 0, which leaves the current build with no workers.",
    "Keep at least one replica while workflows are open.",
)
ROLLOUT_UNDER_WAY = Check(
    "RolloutUnderWay",
    Severity.WARNING,
    "A release overtakes a rollout. The overtaken build keeps its share until the new one ramps.",
    "Wait for that rollout to finish, unless this release fixes it.",
)
REVERT_DURING_ROLLOUT = Check(
    "RevertDuringRollout",
    Severity.WARNING,
    "A revert during a rollout. With a gate set, controller v1.8 leaves the abandoned build its share.",
    "Fix forward, or drop the gate in the revert and put it back afterwards.",
)
AUTOSCALER_LEFT_BEHIND = Check(
    "AutoscalerLeftBehind",
    Severity.WARNING,
    "The controller owns a WorkerResourceTemplate, so it outlives its manifest and fights `replicas`.",
    "After the sync, run `kubectl delete workerresourcetemplate NAME`.",
)
APPLICATION_RENAMED = Check(
    "ApplicationRenamed",
    Severity.WARNING,
    "A worker passes from one Argo CD Application to another.",
    "Keep the name. Or first take the old Application's finalizer off, and delete it once the new one syncs.",
)
RISKS = (
    STRANDS_WORK,
    WORKER_REMOVED,
    RESTART_IN_PLACE,
    CONFIG_ONLY,
    GATE_REMOVED,
    MIXED_RELEASE,
    SCALED_TO_ZERO,
    ROLLOUT_UNDER_WAY,
    REVERT_DURING_ROLLOUT,
    AUTOSCALER_LEFT_BEHIND,
    APPLICATION_RENAMED,
)
_RISK_OF = {
    Effect.STRANDS_WORK: STRANDS_WORK,
    Effect.RESTART_IN_PLACE: RESTART_IN_PLACE,
    Effect.CONFIG_ONLY: CONFIG_ONLY,
}


@dataclass(frozen=True)
class Note:
    """One thing that will happen. With no effect it is a warning alone."""

    effect: Effect | None
    message: str
    risk: Check | None = None
    acknowledged: str | None = None


@dataclass
class WorkerPlan:
    title: str
    old: Document | None
    new: Document | None
    spec: WorkerDeploymentSpec | None = None  # The new one.
    notes: list[Note] = field(default_factory=list)
    # Reasons given in this very change, by risk id. One left over from an earlier change accepts nothing.
    waivers: dict[str, str] = field(default_factory=dict)

    def add(self, effect: Effect | None, message: str, risk: Check | None = None) -> None:
        risk = risk or (_RISK_OF.get(effect) if effect else None)
        self.notes.append(Note(effect, message, risk, self.waivers.get(risk.id) if risk else None))

    def will(self, effect: Effect) -> bool:
        return any(note.effect is effect for note in self.notes)


def fresh_waivers(old: Document | None, new: Document) -> dict[str, str]:
    reasons = {risk.id: waiver(new.annotations, risk.id) for risk in RISKS}
    earlier = old.annotations if old else {}
    return {risk: reason for risk, reason in reasons.items() if reason and reason != waiver(earlier, risk)}
