"""The catalogue. Ids are stable API: reports and waivers name them."""

from collections.abc import Callable
from dataclasses import dataclass

from pinwatch_ci.lint import checks
from pinwatch_ci.sources.documents import Document, Manifests
from pinwatch_core.findings import Check, Severity


@dataclass(frozen=True, kw_only=True)
class Rule(Check):
    check: Callable[[Document, Manifests], checks.Spots]
    kinds: tuple[str, ...] = ("WorkerDeployment",)


PLACEHOLDER_IMAGE = Rule(
    id="PlaceholderImage",
    severity=Severity.CRITICAL,
    summary="A worker's image, or the operator's, is a placeholder such as the one that `init` writes.",
    remedy="Publish the image, and set it with `pinwatch bump`.",
    check=checks.placeholder_image,
    kinds=("WorkerDeployment", "Application"),
)
RULES = (
    PLACEHOLDER_IMAGE,
    Rule(
        id="MutableImage",
        severity=Severity.WARNING,
        summary="An image has no digest, or a tag such as latest. Pinned workflows could meet other code.",
        remedy="Write repository:tag@digest with a tag that is used once, as `pinwatch publish` prints it.",
        check=checks.mutable_image,
    ),
    Rule(
        id="InjectedVariable",
        severity=Severity.CRITICAL,
        summary="A variable that the controller injects is also set by hand.",
        remedy="Remove it. Address and credentials go in the Connection, the namespace in workerOptions.",
        check=checks.injected_variable,
    ),
    Rule(
        id="DeprecatedKind",
        severity=Severity.CRITICAL,
        summary="TemporalWorkerDeployment or TemporalConnection, which v1.7 and later do not roll out.",
        remedy="Change the kind and keep the name: the new object adopts the running versions.",
        check=checks.deprecated_kind,
        kinds=("WorkerDeployment", "Connection"),
    ),
    Rule(
        id="DottedName",
        severity=Severity.CRITICAL,
        summary="A dot in the name passes the CRD, but no worker can register under it.",
        remedy="Use dashes.",
        check=checks.dotted_name,
    ),
    Rule(
        id="BadDuration",
        severity=Severity.CRITICAL,
        summary="A duration such as 7d passes the CRD, and stops the rollouts of other workers too.",
        remedy="Use h, m and s: 7d is 168h.",
        check=checks.bad_duration,
    ),
    Rule(
        id="BadRampSteps",
        severity=Severity.CRITICAL,
        summary="Ramp steps are missing, out of range, not rising, or too short.",
        remedy="Give 1 to 20 steps with rising percentages from 1 to 99, each with a pause of 30s or more.",
        check=checks.bad_ramp_steps,
    ),
    Rule(
        id="NoGate",
        severity=Severity.WARNING,
        summary="No workflow tests a new build before it gets traffic.",
        remedy="Set rollout.gate.workflowType; pinwatch_worker registers PinwatchGate. If it has only "
        f"activities, say so: the annotation {checks.ACTIVITIES_ONLY}, or the chart's activitiesOnly.",
        check=checks.no_gate,
    ),
    Rule(
        id="GateCannotPass",
        severity=Severity.CRITICAL,
        summary="A worker with activities only has a gate, so no build of it is ever promoted.",
        remedy="Remove rollout.gate.",
        check=checks.gate_cannot_pass,
    ),
    Rule(
        id="ShortGracePeriod",
        severity=Severity.WARNING,
        summary="The grace period is under 60 s, or under PINWATCH_DRAIN_SECONDS plus 10 s if that is set.",
        remedy="Raise terminationGracePeriodSeconds above the time that the worker drains for.",
        check=checks.short_grace_period,
    ),
    Rule(
        id="ReplicasWithAutoscaler",
        severity=Severity.WARNING,
        summary="replicas is set while a WorkerResourceTemplate gives each version an autoscaler.",
        remedy="Remove replicas.",
        check=checks.replicas_with_autoscaler,
        kinds=("WorkerResourceTemplate",),
    ),
    Rule(
        id="NoPruneProtection",
        severity=Severity.WARNING,
        summary="A sync can delete the WorkerDeployment, which strands every pinned workflow.",
        remedy="Annotate it with argocd.argoproj.io/sync-options: Prune=false,Delete=false.",
        check=checks.no_prune_protection,
        kinds=("WorkerDeployment", "Connection", "Application"),
    ),
    Rule(
        id="MissingReference",
        severity=Severity.WARNING,
        summary="A Connection, ConfigMap, volume or WorkerDeployment is named but not declared.",
        remedy="Correct the name, or also lint the folder that declares it. If it is made elsewhere, waive.",
        check=checks.missing_reference,
        kinds=("WorkerDeployment", "WorkerResourceTemplate"),
    ),
    Rule(
        id="HookWithoutDeadline",
        severity=Severity.WARNING,
        summary="An Argo CD or Helm hook can run for ever, and hold back every later sync.",
        remedy="Set spec.activeDeadlineSeconds.",
        check=checks.hook_without_deadline,
        kinds=("Job", "Pod"),
    ),
)
