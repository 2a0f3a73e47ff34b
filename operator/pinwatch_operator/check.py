"""`pinwatch check`: one scan."""

from __future__ import annotations

from dataclasses import replace

from pinwatch_operator.access import Access
from pinwatch_operator.assessment import Assessment, assess
from pinwatch_operator.scan import Scanner
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.thresholds import Thresholds


async def check_temporal(access: Access, limits: Thresholds) -> Assessment:
    return await _once(
        Scanner(access, limits), "no Worker Deployment in this namespace; is it the right one?"
    )


async def check_cluster(
    access: Access, limits: Thresholds, namespaces: tuple[str, ...], controller: str | None
) -> Assessment:
    # Imported here, since the Kubernetes client would double the time of a check that does not need it.
    from pinwatch_core.kube import open_cluster
    from pinwatch_operator.collect.cluster import ClusterReader, ClusterScope

    async with open_cluster(access.context) as kube:
        cluster = ClusterReader(
            kube, ClusterScope(namespaces, controller, access.namespaces), limits, continuous=False
        )
        nothing = (
            "no WorkerDeployment in sight; to look for a deleted one's runs, give --address and --namespace"
        )
        return await _once(Scanner(access, limits, cluster=cluster), nothing)


async def _once(scanner: Scanner, if_empty: str) -> Assessment:
    assessment = assess(await scanner.scan())
    snapshot = assessment.snapshot
    if assessment.gaps or any(snapshot.builds()) or any(snapshot.worker_deployments()):
        return assessment
    return replace(assessment, gaps=(Gap(subject="nothing to check", cause=if_empty),))
