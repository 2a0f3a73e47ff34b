"""What only the cluster knows: a rollout under way, and what builds older than the manifests still use."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from pinwatch_ci.plan.changes import REVERT_DURING_ROLLOUT, ROLLOUT_UNDER_WAY, Effect, WorkerPlan
from pinwatch_ci.plan.compare import Comparison
from pinwatch_core.kube import Kube, KubeError, open_cluster
from pinwatch_core.lenient import mapping
from pinwatch_core.manifests import BUILD_LABEL, NAME_LABEL, UnknownShape, WorkerDeployment
from pinwatch_core.template_identity import unapplied_change

Templates = Mapping[str, Mapping[str, Any]]  # By Build ID.


async def consult(comparison: Comparison, plans: Sequence[WorkerPlan], context: str | None) -> None:
    existing = [plan for plan in plans if plan.old and plan.spec]
    async with open_cluster(context) as kube:
        namespaces = sorted({plan.old.namespace for plan in existing if plan.old})
        seen = dict(zip(namespaces, await asyncio.gather(*(_look(kube, n) for n in namespaces)), strict=True))
    for plan in existing:
        assert plan.old
        try:
            found = seen[plan.old.namespace]
            if isinstance(found, KubeError):
                raise found
            matches = found.get(plan.old.name, [])
            if len(matches) == 1:
                _judge(comparison, plan, WorkerDeployment.parse(matches[0][0]), matches[0][1])
            elif plan.notes:
                plan.add(Effect.UNKNOWN, f"The cluster has {len(matches)} WorkerDeployments of this name.")
        except (KubeError, UnknownShape) as error:
            plan.add(Effect.UNKNOWN, f"Cannot tell whether a rollout is under way: {error}")


async def _look(kube: Kube, namespace: str) -> dict[str, list[tuple[dict[str, Any], Templates]]] | KubeError:
    """WorkerDeployments by name, each with its versions. With no namespace, the whole cluster is searched."""
    scope = [namespace] if namespace else []
    try:
        workers = await kube.list("WorkerDeployment", scope)
        children = await kube.list("Deployment", scope, selector=f"{NAME_LABEL},{BUILD_LABEL}")
    except KubeError as error:
        return error
    versions: dict[tuple[str, str], dict[str, Mapping[str, Any]]] = {}
    for child in children:
        labels = child["metadata"]["labels"]
        owner = (child["metadata"]["namespace"], labels[NAME_LABEL])
        versions.setdefault(owner, {})[labels[BUILD_LABEL]] = mapping(child, "spec", "template")
    found: dict[str, list[tuple[dict[str, Any], Templates]]] = {}
    for worker in workers:
        name = worker["metadata"]["name"]
        found.setdefault(name, []).append((worker, versions.get((worker["metadata"]["namespace"], name), {})))
    return found


def _judge(comparison: Comparison, plan: WorkerPlan, live: WorkerDeployment, templates: Templates) -> None:
    assert plan.spec
    drained = {version.build_id for version in live.status.deprecated_versions if version.status == "Drained"}
    for build, template in templates.items():
        if build not in drained:
            comparison.compare_config(plan, template, None)
    if not plan.will(Effect.NEW_VERSION):
        return
    custom = plan.spec.worker_options.unsafe_custom_build_id
    if custom and custom in templates and unapplied_change(plan.spec.template, templates[custom]):
        plan.add(Effect.RESTART_IN_PLACE, f"Build {custom} exists already, and its pods are overwritten.")
    target, current = live.status.target_version, live.status.current_version
    # After a failed gate nothing is under way any more, and a new release is the remedy.
    stopped = any(run.status not in ("Running", "Completed") for run in target.test_workflows)
    if not live.reconciled:
        plan.add(None, "The controller has not yet acted on the last change.", ROLLOUT_UNDER_WAY)
    elif live.rolling_out and not stopped:
        state = f"Build {target.build_id} is {target.status}"
        if current and not unapplied_change(plan.spec.template, templates.get(current.build_id, {})):
            if plan.spec.rollout.gate:  # With none, the controller clears the ramp.
                plan.add(None, f"{state}, and this goes back to {current.build_id}.", REVERT_DURING_ROLLOUT)
        else:
            plan.add(None, f"{state}, not yet current.", ROLLOUT_UNDER_WAY)
