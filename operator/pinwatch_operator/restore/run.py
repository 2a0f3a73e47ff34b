"""Carry a restore out, and wait until the build really serves."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.findings import Unknown
from pinwatch_core.kube import Kube, KubeError, open_cluster
from pinwatch_core.lenient import mapping
from pinwatch_core.pod_template import config_references
from pinwatch_operator.access import Access
from pinwatch_operator.checks.workers import why_pods_fail
from pinwatch_operator.collect import runs
from pinwatch_operator.collect.builds import read_build
from pinwatch_operator.collect.cluster import ClusterReader
from pinwatch_operator.collect.pace import ALWAYS_PROBED, UNPROBED
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.liveness import Liveness, liveness
from pinwatch_operator.locate import profile_in, reader_for
from pinwatch_operator.restore.plan import RestoreAction, RestorePlan, plan_restore, recorded_manifests
from pinwatch_operator.snapshot.cluster import Workload
from pinwatch_operator.snapshot.temporal import Build, Probe, Status
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.connection import connect_to
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.runtime import quiet_runtime


@dataclass(frozen=True, kw_only=True)
class RestoreRequest:
    version: Version
    access: Access
    replicas: int | None
    apply: bool
    wait_seconds: float


@dataclass
class RestoreOutcome:
    plans: list[RestorePlan]
    runs: int | None = None
    missing: list[str] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)
    applied: bool = False
    serving: bool | None = None  # None where it was not, or could not be, seen.
    problem: str = ""


async def restore(request: RestoreRequest, announce: Callable[[list[RestorePlan]], None]) -> RestoreOutcome:
    version = request.version
    kube_namespace = KubeName.parse(version.deployment_name).namespace
    async with open_cluster(request.access.context) as kube:
        reader = reader_for(kube, version.deployment_name)
        cluster, _ = await reader.read()
        recorded_manifests(cluster, version)
        call, before, status, held, unknown = None, None, Status.UNKNOWN, None, []
        try:
            profile = await profile_in(
                cluster, reader, request.access, version.deployment_name, version.build_id
            )
            call = Calls(await connect_to(profile, lazy=True, runtime=quiet_runtime()))
            before = await read_build(call, version, UNPROBED)
            status, held = before.status, await runs.count(call, visibility.pinned_to(version))
        except PinwatchError as error:
            # The workers may reach Temporal even where this machine cannot, so the restore goes ahead.
            call = None
            unknown.append(
                Unknown("whether the build serves", f"{error}. With a port-forward, give --address.")
            )
        outcome = RestoreOutcome(
            plan_restore(cluster, version, status, request.replicas), held, unknown=unknown
        )
        for plan in outcome.plans:
            await _check_needs(kube, kube_namespace, plan, outcome)
        if outcome.missing:
            return outcome
        # Admission and the caller's rights are tried first, in the dry run too.
        for plan in outcome.plans:
            await _apply(kube, kube_namespace, plan, dry_run=True)
        if not request.apply:
            return outcome
        announce(outcome.plans)
        for plan in outcome.plans:
            await _apply(kube, kube_namespace, plan, dry_run=False)
        outcome.applied = True
        if call:
            unchanged = all(plan.action is RestoreAction.WAIT for plan in outcome.plans)
            # A Deployment that was up already need not poll anew; one that was down must.
            await _wait(call, reader, request, None if unchanged else before, outcome)
        return outcome


async def _check_needs(kube: Kube, namespace: str, plan: RestorePlan, outcome: RestoreOutcome) -> None:
    # A pod starts without a missing pull Secret, if its image can be had at all.
    spec = {**mapping(plan.template, "spec"), "imagePullSecrets": []}
    needs = [(ref.kind, ref.name) for ref in config_references({"spec": spec}) if not ref.optional]
    for kind, name in [*needs, ("ServiceAccount", plan.service_account)]:
        try:
            if await kube.get(kind, namespace, name) is None:
                outcome.missing.append(f"{kind} {name}")
        except KubeError as error:
            outcome.unknown.append(Unknown(f"whether {kind} {name} exists", str(error)))


async def _apply(kube: Kube, namespace: str, plan: RestorePlan, *, dry_run: bool) -> None:
    if plan.action is RestoreAction.SCALE:
        await kube.patch(
            "Deployment", namespace, plan.name, {"spec": {"replicas": plan.replicas}}, dry_run=dry_run
        )
    elif plan.action is RestoreAction.CREATE:
        await kube.create(dict(plan.manifest), dry_run=dry_run)


def _serves(build: Build, before: Build | None) -> bool:
    """Dead workers stay on the poller list, so each queue needs a poll that is new, and a run must answer."""
    polled = {p.queue for p in build.pollers or () if not (before and p in (before.pollers or ()))}
    answers = set(build.probes.values()) <= {Probe.ANSWERED, Probe.REFUSED}
    return polled == set(build.queues or ()) and answers and liveness(build, Thresholds()) is Liveness.ALIVE


async def _wait(
    call: Calls, reader: ClusterReader, request: RestoreRequest, before: Build | None, outcome: RestoreOutcome
) -> None:
    deadline = time.monotonic() + request.wait_seconds
    while True:
        try:
            outcome.serving, unreadable = (
                _serves(await read_build(call, request.version, ALWAYS_PROBED), before),
                None,
            )
        except Unreadable as error:
            outcome.serving, unreadable = None, Unknown("whether the build serves", str(error))
        if outcome.serving:
            outcome.unknown.clear()  # Whatever could not be checked beforehand has now been shown to work.
            return
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(1)
    outcome.unknown += filter(None, [unreadable])
    cluster, _ = await reader.read()
    outcome.problem = why_pods_fail(cluster.workloads.get(request.version, Workload()))[1]
