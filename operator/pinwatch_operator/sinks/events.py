"""Findings as Kubernetes Events, which `kubectl describe workerdeployment` shows."""

import logging
from datetime import datetime, timedelta

from pinwatch_core.findings import Finding, Severity
from pinwatch_core.kube import API_VERSION, Kube, KubeError
from pinwatch_operator.assessment import Assessment, identity
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_worker.printable import printable

logger = logging.getLogger(__name__)

# Events expire after an hour, so a finding that lasts is said again.
_REPEAT = timedelta(minutes=30)
_LONGEST_MESSAGE = 1024


class EventSink:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._told: dict[object, tuple[Finding, datetime]] = {}

    async def publish(self, assessment: Assessment) -> None:
        cluster, now = assessment.snapshot.cluster, assessment.snapshot.now
        if cluster is None or cluster.stale:
            return
        open_now = {identity(finding): finding for finding in assessment.findings}
        for key, finding in open_now.items():
            told, when = self._told.get(key, (None, now))
            if told is None or told.cause != finding.cause or now - when > _REPEAT:
                kind = "Normal" if finding.severity is Severity.INFO else "Warning"
                message = " ".join([finding.message, *(f"Run: {command}" for command in finding.commands)])
                if await self._post(cluster, finding, now, kind, finding.check, message):
                    self._told[key] = (finding, now)
        for gone in self._told.keys() - open_now.keys():
            finding, _ = self._told[gone]
            what = " ".join(filter(None, (finding.check, finding.build_id, finding.subject)))
            if await self._post(
                cluster, finding, now, "Normal", "FindingResolved", f"No longer reported: {what}."
            ):
                del self._told[gone]

    async def _post(
        self, cluster: ClusterState, finding: Finding, now: datetime, kind: str, reason: str, text: str
    ) -> bool:
        """False if it is worth trying again."""
        deployment = finding.deployment or ""
        namespace, name = KubeName.parse(deployment)
        managed = cluster.managed.get(deployment)
        if not (managed or cluster.lacks(deployment)):
            return True
        about = {
            "apiVersion": API_VERSION["WorkerDeployment"],
            "kind": "WorkerDeployment",
            "namespace": namespace,
            "name": name,
        }
        stamp = now.strftime("%Y-%m-%dT%H:%M:%SZ")
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": "pinwatch-", "namespace": namespace},
            "involvedObject": {**about, "uid": managed.resource.metadata.uid} if managed else about,
            "type": kind,
            "reason": reason,
            "message": printable(text)[:_LONGEST_MESSAGE],
            "source": {"component": "pinwatch"},
            "firstTimestamp": stamp,
            "lastTimestamp": stamp,
            "count": 1,
        }
        try:
            await self._kube.create(event)
        except KubeError as error:
            logger.warning("event not posted: %s", error)
            return error.status is not None and error.status < 429
        return True
