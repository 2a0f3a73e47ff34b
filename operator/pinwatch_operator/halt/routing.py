"""The routing changes of a halt.

The controller leaves routing alone while somebody else is the deployment's manager. So a halt takes that
role first and changes routing second. Each call passes on the conflict token of the one before: without
it, a promotion in between would leave the bad build current while both calls succeed. Every step can be
repeated, and the identity says what remains to be done.
"""

from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_operator.collect import deployments, runs
from pinwatch_operator.collect.deployments import DeploymentFacts
from pinwatch_operator.collect.releases import fault_in
from pinwatch_operator.halts import MARK_KEY, Halt, HaltKind, Mark
from pinwatch_operator.manager_identity import is_reclaimable, split_identity
from pinwatch_operator.snapshot.temporal import Runs
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.runs import version_message
from pinwatch_worker.errors import PinwatchError


class RoutingChanged(PinwatchError):
    pass


def may_take(manager: str, controller: str | None = None) -> bool:
    """From the controller or an earlier halt, and never from a person."""
    return bool(Halt.of(manager) or split_identity(manager) or is_reclaimable(manager, controller))


async def _change(call: Calls, method: str, request: Any) -> bytes:
    try:
        token: bytes = (await call(method, request)).conflict_token
    except Unreadable as error:
        if "conflict token mismatch" in str(error):
            raise RoutingChanged(
                f"the routing of {request.deployment_name} changed meanwhile; look again"
            ) from error
        raise
    return token


async def _set_manager(call: Calls, name: str, manager: str, by: str, token: bytes) -> bytes:
    request = api.SetWorkerDeploymentManagerRequest(
        deployment_name=name, manager_identity=manager, identity=by, conflict_token=token
    )
    return await _change(call, "set_worker_deployment_manager", request)


async def carry_out(call: Calls, name: str, seen: DeploymentFacts, halt: Halt, back_to: str = "") -> None:
    """Raises RoutingChanged unless the deployment is still as `seen`."""
    token, identity = seen.token, halt.identity
    if seen.manager != identity:
        token = await _set_manager(call, name, identity, identity, token)
    common: dict[str, Any] = {"deployment_name": name, "identity": identity, "conflict_token": token}
    if halt.kind is HaltKind.CLEARED and seen.ramping == Version(name, halt.build):
        await _change(
            call,
            "set_worker_deployment_ramping_version",
            api.SetWorkerDeploymentRampingVersionRequest(**common),
        )
    elif halt.kind is HaltKind.ROLLED_BACK and seen.current == Version(name, halt.build):
        request = api.SetWorkerDeploymentCurrentVersionRequest(build_id=back_to, **common)
        await _change(call, "set_worker_deployment_current_version", request)


async def hand_back(call: Calls, name: str, seen: DeploymentFacts, halt: Halt, mark: Mark) -> None:
    """The mark comes first, so that at every moment one of the two records says what the build may do."""
    await set_mark(call, Version(name, halt.build), mark)
    now = await deployments.describe_deployment(call, name)
    if now.manager != seen.manager:
        raise RoutingChanged(f"the manager of {name} changed meanwhile; look again")
    await _set_manager(call, name, "", halt.identity, now.token)


async def set_mark(call: Calls, version: Version, mark: Mark) -> None:
    request = api.UpdateWorkerDeploymentVersionMetadataRequest(
        deployment_version=version_message(version),
        upsert_entries={MARK_KEY: Payload(metadata={"encoding": b"json/plain"}, data=mark.encode())},
        identity="pinwatch",
    )
    await call.unless_missing("update_worker_deployment_version_metadata", request)


async def advanced_on(call: Calls, version: Version) -> Runs:
    """Healthy auto-upgrade runs that have completed a task here. The build before may not replay them."""
    query = (
        f"{visibility.OPEN} AND {visibility.AUTO_UPGRADE} AND {visibility.NOT_OURS} AND "
        f"{visibility.on_version(version)}"
    )
    listed, complete = await runs.newest(call, query, 100)
    if not complete:
        return await runs.counted(call, query)
    return Runs.of(
        each.run for each in await runs.describe_all(call, listed) if not fault_in(each, call.clock.now())
    )
