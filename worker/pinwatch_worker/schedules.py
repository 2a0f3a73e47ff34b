"""Schedules declared on the app, written by the current build alone."""

from __future__ import annotations

import asyncio
import copy
import dataclasses
import hashlib
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleDescription,
    ScheduleUpdate,
    ScheduleUpdateInput,
)
from temporalio.common import WorkerDeploymentVersion
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_worker.connection import describe_deployment
from pinwatch_worker.errors import PinwatchError

logger = logging.getLogger(__name__)

# The hash rides in the action's memo: a schedule's own memo cannot be updated, and pausing rewrites its note.
_HASH_KEY = "pinwatch-schedule-hash"
_DEADLINE = timedelta(seconds=10)

Written = Literal["created", "updated", "unchanged"]


@dataclass(frozen=True)
class DeclaredSchedule:
    """`create_paused` is asked, with the Temporal namespace, only when the schedule does not exist yet."""

    id: str
    schedule: Schedule
    create_paused: Callable[[str], Awaitable[bool]] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.schedule.action, ScheduleActionStartWorkflow):
            raise PinwatchError(f"schedule {self.id!r} must start a workflow")


async def write_schedule(client: Client, declared: DeclaredSchedule) -> Written:
    """Create the schedule, or update it if its declaration changed. A pause is kept."""
    digest = _digest(client, declared.schedule)
    wanted = _stamped(declared.schedule, digest)
    handle = client.get_schedule_handle(declared.id)
    try:
        existing = await handle.describe(rpc_timeout=_DEADLINE)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        if declared.create_paused and await declared.create_paused(client.namespace):
            wanted.state = dataclasses.replace(wanted.state, paused=True)
        try:
            await client.create_schedule(declared.id, wanted, rpc_timeout=_DEADLINE)
        except ScheduleAlreadyRunningError:
            return "unchanged"  # Another replica of this build got there first.
        return "created"
    if await _stored_digest(existing) == digest:
        return "unchanged"

    def keep_state(current: ScheduleUpdateInput) -> ScheduleUpdate:
        return ScheduleUpdate(dataclasses.replace(wanted, state=current.description.schedule.state))

    await handle.update(keep_state, rpc_timeout=_DEADLINE)
    return "updated"


async def keep_schedules(
    client: Client,
    schedules: Sequence[DeclaredSchedule],
    version: WorkerDeploymentVersion,
    interval: timedelta,
) -> None:
    """Write the schedules whenever this build is current. Runs until cancelled, and never raises."""
    while True:
        for declared in schedules if await _is_current(client, version) else ():
            try:
                if (written := await write_schedule(client, declared)) != "unchanged":
                    logger.info("schedule %s %s", declared.id, written)
            except Exception as error:
                logger.warning("schedule %s not written, will try again: %s", declared.id, error)
        await asyncio.sleep(interval.total_seconds())


async def _is_current(client: Client, version: WorkerDeploymentVersion) -> bool:
    try:
        deployment = await describe_deployment(client, version.deployment_name)
    except RPCError as error:
        logger.warning("schedules not written: cannot tell which build is current: %s", error.message)
        return False
    return deployment.routing_config.current_deployment_version.build_id == version.build_id


def _digest(client: Client, schedule: Schedule) -> str:
    action = dict(vars(schedule.action))
    # Payloads are hashed before the codec, which may encrypt the same value differently each time.
    convert = client.data_converter.payload_converter.to_payloads
    action["args"] = [payload.data for payload in convert(action["args"])]
    action["memo"] = {key: convert([value])[0].data for key, value in (action["memo"] or {}).items()}
    action["typed_search_attributes"] = [
        (key.name, value) for key, value in action["typed_search_attributes"]
    ]
    return hashlib.sha256(repr((sorted(action.items()), schedule.spec, schedule.policy)).encode()).hexdigest()


def _stamped(schedule: Schedule, digest: str) -> Schedule:
    action = copy.copy(schedule.action)
    assert isinstance(action, ScheduleActionStartWorkflow)
    action.memo = {**(action.memo or {}), _HASH_KEY: digest}
    return dataclasses.replace(schedule, action=action)


async def _stored_digest(description: ScheduleDescription) -> str | None:
    fields = description.raw_description.schedule.action.start_workflow.memo.fields
    if _HASH_KEY not in fields:
        return None
    return str((await description.data_converter.decode([fields[_HASH_KEY]]))[0])
