"""Find a deployment's Temporal namespace, address and credentials through the cluster."""

from temporalio.envconfig import ClientConfigProfile

from pinwatch_core.kube import Kube, open_cluster
from pinwatch_operator.access import Access, ClusterScope
from pinwatch_operator.collect.cluster import ClusterReader
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.errors import PinwatchError


def reader_for(kube: Kube, deployment: str) -> ClusterReader:
    """Reads only the Kubernetes namespace that the deployment's name begins with."""
    kube_namespace, name = KubeName.parse(deployment)
    if not name:
        raise PinwatchError(f"--deployment is {deployment!r}; the controller names them NAMESPACE/NAME")
    return ClusterReader(kube, ClusterScope((kube_namespace,)), Thresholds(), continuous=False)


async def profile_in(
    cluster: ClusterState, reader: ClusterReader, access: Access, deployment: str, build_id: str | None
) -> ClientConfigProfile:
    """A build may be in another Temporal namespace than the one that its WorkerDeployment names now."""
    own = [
        w for v, w in cluster.workloads.items() if (v.deployment_name, v.build_id) == (deployment, build_id)
    ]
    managed = cluster.managed.get(deployment)
    candidates = [
        *access.namespaces,
        *(child.manifest.temporal_namespace for workload in own for child in workload.children),
        *(
            r.temporal_namespace
            for r in cluster.records[::-1]
            if (r.deployment, r.build_id) == (deployment, build_id)
        ),
        managed.namespace if managed else None,
    ]
    namespace = next(filter(None, candidates), None)
    ways = [
        (place, spec)
        for endpoint, place, spec in cluster.connections(deployment)
        if endpoint.namespace == namespace
    ]
    return (
        await reader.profile(ways, namespace, access.through)
        if ways and namespace
        else access.local(namespace)
    )


async def locate(access: Access, deployment: str, build_id: str | None) -> ClientConfigProfile:
    async with open_cluster(access.context) as kube:
        reader = reader_for(kube, deployment)
        cluster, _ = await reader.read()
        return await profile_in(cluster, reader, access, deployment, build_id)
