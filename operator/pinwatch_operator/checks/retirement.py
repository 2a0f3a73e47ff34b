"""Old versions: those that could not come back, and those that will not go."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from pinwatch_core.text import span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom, counted
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import Child
from pinwatch_operator.snapshot.temporal import Build, Status


def cannot_restart(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, build in snapshot.builds():
        if build.workload and build.workload.missing_config and (build.holds_runs or build.routed):
            missing = build.workload.missing_config
            yield Symptom(
                message=f"No pod of build {build.version.build_id} can start again: "
                f"{', '.join(f'{ref.kind} {ref.name}' for ref in missing)} no longer exists.",
                about=build.version,
                namespace=namespace.endpoint.namespace,
                runs=build.runs,
                commands=(
                    commands.kubectl(build.version.deployment_name, "get", missing[0].kind.lower() + "s"),
                ),
            )


def draining_too_long(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, build in snapshot.builds():
        taken = build.draining_for(snapshot.now)
        if taken > snapshot.thresholds.draining_too_long_after and build.runs and build.runs.count:
            types = Counter(run.workflow_type for run in build.runs.examples)
            of_type = f", such as {' and '.join(types)}" if types else ""
            yield Symptom(
                message=f"Build {build.version.build_id} has been draining for {span(taken)}. "
                f"It is held by {counted(snapshot, build.runs)}{of_type}.",
                about=build.version,
                namespace=namespace.endpoint.namespace,
                runs=build.runs,
                commands=(
                    commands.list_runs(namespace.endpoint, build.version),
                    commands.why_build(namespace.endpoint, build.version),
                    *commands.rescue(namespace, build.version),
                ),
            )


def not_retired(snapshot: Snapshot) -> Iterator[Symptom]:
    for namespace, build in snapshot.builds():
        if build.workload is None or not build.runs or build.runs.count:
            continue
        for child in build.workload.children:
            belongs_here = child.manifest.temporal_namespace in (None, namespace.endpoint.namespace)
            if belongs_here and (leftover := _leftover(snapshot, build, child)):
                yield Symptom(
                    message=f"Deployment {child.name} holds no runs and is still there: {leftover[1]}.",
                    about=build.version,
                    namespace=namespace.endpoint.namespace,
                    subject=f"Deployment {child.name}",
                    cause=leftover[0],
                    runs=build.runs,
                    commands=(
                        commands.kubectl(build.version.deployment_name, "delete", "deployment", child.name),
                    ),
                )


def _leftover(snapshot: Snapshot, build: Build, child: Child) -> tuple[str, str] | None:
    assert snapshot.cluster and build.workload
    original = build.workload.original(child.group)
    if child.restored:
        needed = build.routed and not (original and original.replicas)
        why = "pinwatch restore made it, and the controller will not remove it"
        return None if needed else ("restored", why)
    managed = snapshot.cluster.managed.get(build.version.deployment_name)
    if build.routed or (managed and managed.target == build.version):
        return None
    if managed is None:
        gone = snapshot.cluster.lacks(build.version.deployment_name)
        return ("no-owner", "its WorkerDeployment is gone") if gone else None
    sunset, slack = managed.resource.spec.sunset, snapshot.thresholds.retire_slack
    due = sunset.scaledown_delay + sunset.delete_delay
    if build.status in (Status.INACTIVE, Status.CREATED) and snapshot.now - child.created > due:
        return "inactive", "the build was never promoted, and the controller never deletes such a version"
    if build.status is Status.DRAINED and build.since:
        drained = snapshot.now - build.since
        if drained > due + slack or (child.replicas and drained > sunset.scaledown_delay + slack):
            return "sunset-overdue", f"the version drained {span(drained)} ago, and its sunset is overdue"
    return None


def autoscaler_conflict(snapshot: Snapshot) -> Iterator[Symptom]:
    """Turning autoscaling off in Git leaves the autoscaler, since the controller owns its template."""
    children: dict[str, list[Child]] = defaultdict(list)
    for version, workload in snapshot.cluster.workloads.items() if snapshot.cluster else ():
        children[version.deployment_name] += workload.children
    for managed in snapshot.worker_deployments():
        for child in children[managed.name]:
            spec, scaler = managed.spec_of(child.group), child.autoscaler
            if scaler and spec and spec.replicas is not None and not child.restored:
                kind, name = (
                    ("WorkerResourceTemplate", scaler.template)
                    if scaler.template
                    else (scaler.kind, scaler.name)
                )
                yield Symptom(
                    message=f"The WorkerDeployment sets replicas to {spec.replicas}, and {kind} {name} "
                    "scales its Deployments too, so pods are started and stopped over and over.",
                    about=managed.name,
                    namespace=managed.namespace,
                    subject=f"{kind} {name}",
                    commands=(commands.kubectl(managed.name, "delete", kind.lower(), name),),
                )


def deprecated_kinds(snapshot: Snapshot) -> Iterator[Symptom]:
    for old in snapshot.cluster.old_objects if snapshot.cluster and not snapshot.cluster.stale else ():
        name = str(old.place)
        yield Symptom(
            message=f"{old.kind} {name} is of a kind that the controller no longer rolls out.",
            about=name,
            subject=old.kind,
            commands=(commands.kubectl(name, "get", old.kind.lower(), old.place.name, "-o", "yaml"),),
        )
