"""The build that runs are moved to. The server would accept a dead one, or one that lacks their queues."""

from collections.abc import Iterable
from dataclasses import dataclass

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.collect.builds import read_build
from pinwatch_operator.collect.deployments import describe_deployment, describe_version
from pinwatch_operator.liveness import Liveness, liveness, queue_liveness
from pinwatch_operator.snapshot.temporal import Build, QueueType, TaskQueue
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.errors import PinwatchError


@dataclass(frozen=True)
class Target:
    build: Build
    liveness: Liveness
    takes_all: str | None  # The current build, unless another is ramping. Unpinned runs go there.
    known_builds: frozenset[str]

    @property
    def version(self) -> Version:
        return self.build.version

    def obstacle(self, queues: Iterable[TaskQueue]) -> str | None:
        name = self.version.build_id
        if self.liveness is Liveness.DEAD:
            return f"build {name} has no live workers"
        for queue in queues:
            if queue not in (self.build.queues or ()):
                return f"build {name} does not serve the {queue.type} queue {queue.name}"
            if queue_liveness(self.build, queue, Thresholds()) is Liveness.DEAD:
                return f"no worker of build {name} polls the queue {queue.name}"
        return None


async def find_target(call: Calls, deployment: str, build_id: str | None) -> Target:
    """By default the current build."""
    seen = await describe_deployment(call, deployment)
    if not (versions := seen.versions):
        raise PinwatchError(
            f"namespace {call.client.namespace} has no deployment {deployment} with any version"
        )
    current = seen.current.build_id if seen.current else None
    if not (build_id := build_id or current):
        raise PinwatchError(f"{deployment} has no current build; name the target with --to")
    known = frozenset(version.build_id for version in versions)
    if build_id not in known:
        raise PinwatchError(f"{deployment} has no build {build_id}; it has {', '.join(sorted(known))}")
    build = await read_build(call, Version(deployment, build_id))
    return Target(build, liveness(build, Thresholds()), None if seen.ramping else current, known)


async def activity_queues(call: Calls, version: Version) -> frozenset[str]:
    """Those that the build served itself. A run's other queues belong to other workers, and stay theirs."""
    queues = (await describe_version(call, version)).queues or ()
    return frozenset(queue.name for queue in queues if queue.type is QueueType.ACTIVITY)
