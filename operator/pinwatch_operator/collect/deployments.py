"""Temporal's own account of deployments and their versions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from temporalio.api.enums.v1 import TaskQueueType, WorkerDeploymentVersionStatus
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.halts import MARK_KEY, Mark
from pinwatch_operator.snapshot.temporal import Backlog, QueueType, Status, TaskQueue, Unread
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.runs import version_message

QUEUE_TYPES = {
    TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW: QueueType.WORKFLOW,
    TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY: QueueType.ACTIVITY,
    TaskQueueType.TASK_QUEUE_TYPE_NEXUS: QueueType.NEXUS,
}
_STATUSES = {
    number: Status.__members__.get(name.removeprefix("WORKER_DEPLOYMENT_VERSION_STATUS_"), Status.UNKNOWN)
    for name, number in WorkerDeploymentVersionStatus.items()
}


@dataclass(frozen=True)
class VersionFacts:
    status: Status
    since: datetime | None = None
    ramp: float | None = None
    step_since: datetime | None = None  # When its ramp last changed.
    last_current: datetime | None = None  # When it last became current. None: never.
    mark: Mark = field(default_factory=Mark)
    queues: tuple[TaskQueue, ...] | Unread = Unread.SKIPPED
    backlog: Mapping[TaskQueue, Backlog] | Unread = Unread.SKIPPED


NOT_REGISTERED = VersionFacts(Status.NOT_REGISTERED, queues=(), backlog={})


@dataclass(frozen=True)
class DeploymentFacts:
    manager: str
    versions: Mapping[Version, VersionFacts]
    token: bytes = b""  # A change that passes this on fails if another came first.

    @property
    def current(self) -> Version | None:
        return next(
            (version for version, facts in self.versions.items() if facts.status is Status.CURRENT), None
        )

    @property
    def ramping(self) -> Version | None:
        return next((version for version, facts in self.versions.items() if facts.ramp is not None), None)


def previous_current(versions: Mapping[Version, VersionFacts]) -> Version | None:
    """Of one deployment's versions."""
    former = {
        v: f.last_current for v, f in versions.items() if f.last_current and f.status is not Status.CURRENT
    }
    return max(former, key=former.__getitem__, default=None)


async def list_deployments(call: Calls) -> dict[str, bytes]:
    """Each name, with a stamp that changes when its routing does or a version is added."""
    pages = call.pages("list_worker_deployments", api.ListWorkerDeploymentsRequest(page_size=1000))
    return {
        entry.name: entry.SerializeToString(deterministic=True)
        async for page in pages
        for entry in page.worker_deployments
    }


async def describe_deployment(call: Calls, name: str) -> DeploymentFacts:
    """One that Temporal does not know has no versions."""
    request = api.DescribeWorkerDeploymentRequest(deployment_name=name)
    if not (response := await call.unless_missing("describe_worker_deployment", request)):
        return DeploymentFacts("", {})
    info = response.worker_deployment_info
    routing = info.routing_config
    # The routing is the truth; a summary's status follows it a moment later.
    routed = {
        routing.ramping_deployment_version.build_id: VersionFacts(
            Status.RAMPING,
            moment(routing, "ramping_version_changed_time"),
            routing.ramping_version_percentage,
            moment(routing, "ramping_version_percentage_changed_time"),
        ),
        routing.current_deployment_version.build_id: VersionFacts(
            Status.CURRENT, moment(routing, "current_version_changed_time")
        ),
    }
    versions = {}
    for summary in info.version_summaries:
        build_id = summary.deployment_version.build_id
        facts = routed.get(build_id) or VersionFacts(*_status(summary))
        if build_id not in routed and facts.status in (Status.CURRENT, Status.RAMPING):
            facts = replace(facts, status=Status.DRAINING)
        versions[Version(name, build_id)] = replace(facts, last_current=moment(summary, "last_current_time"))
    return DeploymentFacts(info.manager_identity, versions, response.conflict_token)


async def describe_version(call: Calls, version: Version, *, backlog: bool = False) -> VersionFacts:
    request = api.DescribeWorkerDeploymentVersionRequest(
        deployment_version=version_message(version),
        report_task_queue_stats=backlog,
    )
    if not (response := await call.unless_missing("describe_worker_deployment_version", request)):
        return NOT_REGISTERED
    stats = {
        TaskQueue(q.name, QUEUE_TYPES[q.type]): q.stats
        for q in response.version_task_queues
        if q.type in QUEUE_TYPES
    }
    waiting = {
        queue: Backlog(stat.approximate_backlog_count, stat.approximate_backlog_age.ToTimedelta())
        for queue, stat in stats.items()
        if stat.approximate_backlog_count
    }
    info = response.worker_deployment_version_info
    status, since = _status(info)
    mark = Mark.decode(info.metadata.entries[MARK_KEY].data) if MARK_KEY in info.metadata.entries else Mark()
    return VersionFacts(
        status, since, mark=mark, queues=tuple(sorted(stats)), backlog=waiting if backlog else Unread.SKIPPED
    )


def _status(info: Any) -> tuple[Status, datetime | None]:
    since = moment(info, "last_deactivation_time") or moment(info, "create_time")
    status = _STATUSES.get(info.status, Status.UNKNOWN)
    if status is Status.DRAINED:
        since = moment(info.drainage_info, "last_changed_time") or since
    return status, since


def moment(message: Any, name: str) -> datetime | None:
    stamp = getattr(message, name)
    return stamp.ToDatetime(UTC) if stamp.seconds > 0 else None
