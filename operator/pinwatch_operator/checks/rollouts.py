"""Rollouts that will not finish. The controller has no deadline, and its conditions hide a failed gate."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.template_identity import unapplied_despite_admission
from pinwatch_core.text import span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.registration import unregistered_target
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.checks.workers import why_pods_fail
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import Managed, Workload
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Status

_GATE_ENDED_BADLY = ("Failed", "Canceled", "Terminated", "TimedOut")
# An ordinary release or a restart of Temporal causes these for a moment, and the controller tries again.
_PASSING_REASONS = ("TemporalStateFetchFailed", "TemporalClientCreationFailed")
_PASSING_ERRORS = ("unable to start test workflow execution: Pinned version", "BuildID cannot be empty")


def _target_workload(snapshot: Snapshot, managed: Managed) -> Workload:
    found = snapshot.cluster.workload(managed.target) if snapshot.cluster and managed.target else None
    return found or Workload()


def _began(snapshot: Snapshot, managed: Managed) -> datetime:
    """A revert reuses an old Deployment, and Ready does not flip when one rollout overtakes another."""
    child, ready = _target_workload(snapshot, managed).child, managed.resource.status.condition("Ready")
    times = [child.created if child else None, ready.last_transition_time if ready else None]
    return max(filter(None, times), default=managed.resource.metadata.edited or snapshot.now)


def gate_failed(snapshot: Snapshot) -> Iterator[Symptom]:
    return (
        symptom for managed in snapshot.worker_deployments() for symptom in _gate_symptoms(snapshot, managed)
    )


def _gate_symptoms(snapshot: Snapshot, managed: Managed) -> Iterator[Symptom]:
    if not managed.resource.rolling_out:
        return
    target, namespace = managed.resource.status.target_version, snapshot.namespace_of(managed)
    waited = snapshot.now - max(filter(None, (target.healthy_since, _began(snapshot, managed))))
    for gate in target.test_workflows:
        if gate.status in _GATE_ENDED_BADLY:
            reason = namespace.gate_failures.get(gate.workflow_id) if namespace else None
            cause, what = "failed", f"ended as {gate.status}" + f" ({reason})" * bool(reason)
        elif gate.status == "Running" and waited > snapshot.thresholds.gate_hanging_after:
            cause, what = "hanging", f"is still running after {span(waited)}"
        else:
            continue
        yield Symptom(
            message=f"The gate of build {target.build_id} on queue {gate.task_queue} {what}, so it will "
            "not be promoted.",
            about=managed.target,
            namespace=managed.namespace,
            subject=f"queue {gate.task_queue}",
            cause=cause,
            commands=(commands.describe_run(managed.endpoint, gate.workflow_id),) if managed.endpoint else (),
        )


def rollout_stalled(snapshot: Snapshot) -> Iterator[Symptom]:
    for managed in snapshot.worker_deployments():
        if stall := _stall(snapshot, managed):
            yield Symptom(
                message=stall[1],
                about=managed.target or managed.name,
                namespace=managed.namespace,
                cause=stall[0],
                commands=(commands.describe_resource(managed.name),),
            )


def _stall(snapshot: Snapshot, managed: Managed) -> tuple[str, str] | None:
    resource, limits = managed.resource, snapshot.thresholds
    if deleted := resource.metadata.deletion_timestamp:
        if snapshot.now - deleted > limits.rollout_stalled_after:
            return (
                "deletion-hangs",
                f"It has been deleting for {span(snapshot.now - deleted)}, with its routing removed.",
            )
        return None
    if not resource.reconciled:
        if (waited := snapshot.now - (resource.metadata.edited or snapshot.now)) > limits.unregistered_after:
            return "not-reconciled", f"The controller has not acted on the spec written {span(waited)} ago."
        return None
    if snapshot.halted(managed):
        return None
    ready, progressing, stalled = map(resource.status.condition, ("Ready", "Progressing", "Stalled"))
    stuck = progressing if ready and progressing and ready.status == progressing.status == "False" else None
    if blocker := stalled if stalled and stalled.status == "True" else stuck:
        # One of the two conditions was False before, so the later change is when it became blocked.
        since = max(
            (c.last_transition_time for c in (ready, blocker) if c and c.last_transition_time), default=None
        )
        passing = blocker.reason in _PASSING_REASONS or any(e in blocker.message for e in _PASSING_ERRORS)
        if passing and since and snapshot.now - since < limits.start_grace:
            return None
        detail = f" ({blocker.message})" if blocker.message else ""
        return "blocked", f"The controller is blocked: {blocker.reason}{detail}."
    workload = _target_workload(snapshot, managed)
    for child in workload.children:
        spec = None if child.restored else managed.spec_of(child.group)
        if spec and (path := unapplied_despite_admission(spec.template, child.manifest.template)):
            return "template-not-applied", f"Deployment {child.name} differs from the template at {path}."
    if not resource.rolling_out or resource.spec.rollout.strategy == "Manual":
        return None
    namespace = snapshot.namespace_of(managed)
    # These two have findings of their own, which say more.
    if any(_gate_symptoms(snapshot, managed)) or (namespace and unregistered_target(namespace, managed)):
        return None
    pauses = sum((step.pause_duration for step in resource.spec.rollout.steps), timedelta())
    if (taken := snapshot.now - _began(snapshot, managed)) <= pauses + limits.rollout_stalled_after:
        return None
    target = resource.status.target_version
    why = "" if workload.ready else f"; {why_pods_fail(workload)[1]}"
    return "too-long", f"Build {target.build_id} is still {target.status} after {span(taken)}{why}."


def stale_ramp(snapshot: Snapshot) -> Iterator[Symptom]:
    for managed in snapshot.worker_deployments():
        if snapshot.halted(managed):
            continue
        status, namespace = managed.resource.status, snapshot.namespace_of(managed)
        ramps: dict[str, float | None] = {
            old.build_id: None for old in status.deprecated_versions if old.status == "Ramping"
        }
        for build in namespace.builds_of(managed.name) if namespace and managed.target else ():
            if build.status is Status.RAMPING and build.version != managed.target:
                ramps[build.version.build_id] = build.ramp
        for build_id, ramp in ramps.items():
            share = "a share" if ramp is None else f"{ramp:g}%"
            effect = (
                "is still ramping, at 0%, and so cannot drain"
                if ramp == 0
                else f"still takes {share} of new runs"
            )
            yield Symptom(
                message=f"Build {build_id} {effect}, though the target is {status.target_version.build_id}.",
                about=Version(managed.name, build_id),
                namespace=managed.namespace,
                commands=_clear_ramp(managed, namespace),
            )


def _clear_ramp(managed: Managed, namespace: NamespaceState | None) -> tuple[str, ...]:
    if not managed.endpoint:
        return ()
    manager = namespace.managers.get(managed.name) if namespace else managed.resource.status.manager_identity
    return (commands.clear_ramp(managed.endpoint, managed.name, manager or ""),)
