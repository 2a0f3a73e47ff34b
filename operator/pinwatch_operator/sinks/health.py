"""Each worker's state in its WorkerHealth object, which Argo CD tracks and the operator alone fills in.

The WorkerDeployment cannot carry it: its status is the controller's, and forgets a build whose Deployment
is gone. A worker with no such object, or a cluster without the kind, is passed over.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from http import HTTPStatus

from pinwatch_core.findings import Severity
from pinwatch_core.kube import Kube, KubeError
from pinwatch_core.lenient import mapping
from pinwatch_core.text import plural
from pinwatch_operator.assessment import Assessment
from pinwatch_operator.collect.workloads import Object
from pinwatch_operator.ids import CheckId
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.snapshot.temporal import Status
from pinwatch_operator.summary import VersionRow, version_rows
from pinwatch_worker.printable import printable

logger = logging.getLogger(__name__)

_REFRESH = timedelta(minutes=1)
_VALID_FOR = timedelta(minutes=5)
_TO_BE_LISTED = timedelta(seconds=30)  # For a scan to see a WorkerDeployment that was made with this object.


def health_of(deployment: str, rows: Sequence[VersionRow], assessment: Assessment) -> tuple[str, str]:
    """One of Argo CD's words, and a message. The rows are the deployment's own."""
    builds = "; ".join(
        f"{row.build_id} {row.status}"
        + (f" at {row.ramp:g}%" if row.ramp is not None else "")
        + (f", {plural(row.runs, 'pinned run')}" if row.runs is not None else "")
        for row in rows
        if row.runs or row.status in (Status.CURRENT, Status.RAMPING)
    )
    critical = [
        f for f in assessment.findings if f.deployment == deployment and f.severity is Severity.CRITICAL
    ]
    if critical:
        first, more = critical[0], f" And {plural(len(critical) - 1, 'more finding')}." * (len(critical) > 1)
        fixes = "".join(f" Run: {command}" for command in first.commands)
        return "Degraded", f"{first.check}: {first.message}{more} Builds: {builds or 'none'}.{fixes}"
    namespace = rows[0].namespace if rows else None
    for gap in assessment.gaps:
        if gap.reaches(CheckId.ORPHANED, namespace or gap.namespace, deployment):
            return "Progressing", f"pinwatch cannot tell {gap.subject}: {gap.cause}"
    if not rows:
        return "Progressing", "pinwatch sees no build of this worker"
    return "Healthy", f"Builds: {builds or 'none in use'}."


class HealthSink:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    async def publish(self, assessment: Assessment) -> None:
        cluster = assessment.snapshot.cluster
        if cluster is None or cluster.stale:
            return
        rows = defaultdict(list)
        for row in version_rows(assessment.snapshot):
            rows[row.deployment].append(row)
        try:
            for item in await self._kube.list("WorkerHealth", cluster.scope):
                name = str(KubeName.of(item))
                state, message = health_of(name, rows[name], assessment)
                age = self._kube.now() - datetime.fromisoformat(item["metadata"]["creationTimestamp"])
                if state != "Degraded" and cluster.lacks(name) and age > _TO_BE_LISTED:
                    state, message = (
                        "Degraded",
                        "Its WorkerDeployment was deleted, or the sync could not create it.",
                    )
                await self._update(item, state, message)
        except KubeError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                logger.warning("worker health not written: %s", error)

    async def _update(self, item: Object, state: str, message: str) -> None:
        written, now = mapping(item, "status"), self._kube.now()
        message = printable(message)
        same = written.get("state") == state and _gist(str(written.get("message"))) == _gist(message)
        if not same or written.get("validUntil", 0) < (now + _VALID_FOR - _REFRESH).timestamp():
            status = {"state": state, "message": message, "validUntil": int((now + _VALID_FOR).timestamp())}
            if written.get("state") != state:
                status["since"] = int(now.timestamp())
            # Argo CD overlooks a change to the status alone, unless it changes the health's one word.
            metadata = {"annotations": {"pinwatch.io/reported-at": now.isoformat(timespec="seconds")}}
            await self._kube.patch(
                "WorkerHealth", *KubeName.of(item), {"metadata": metadata, "status": status}
            )


def _gist(message: str) -> str:
    """Without the ages and counts, which change on every scan and can wait for the refresh."""
    return re.sub(r"(?<!\S)[\d,.]+(?= )", "", message)
