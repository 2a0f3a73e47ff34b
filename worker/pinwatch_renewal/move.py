"""Move renewals between Temporal namespaces: prepare, route, status, retire. Each step can be repeated."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from temporalio.api.enums.v1 import TaskQueueType, WorkerVersioningMode
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, ScheduleState
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_renewal import schedules, search_attributes
from pinwatch_renewal.adapters.sql.routing import NamespaceState, SqlRouting
from pinwatch_renewal.ports import Refused
from pinwatch_renewal.settings import Settings
from pinwatch_worker import DeclaredSchedule
from pinwatch_worker.routing import Rule, in_namespace
from pinwatch_worker.schedules import write_schedule

# An idle worker's last poll is up to a minute old, and a dead one stays listed for five.
_LIVE_SECONDS = 90
_HANDED_OVER = "handed over when this namespace was retired"


@dataclass(frozen=True)
class NamespaceStatus:
    """With `unknown`, Temporal could not be asked, and the fields after it say nothing."""

    namespace: str
    retired: bool
    owns_schedules: bool
    cohorts: list[str]
    open_cycles: int
    unknown: str | None = None
    open_runs: int | None = None
    live_build: str | None = None
    schedules: dict[str, str] | None = None


@dataclass(frozen=True)
class Move:
    settings: Settings
    client: Client
    routing: SqlRouting

    async def prepare(self, namespace: str) -> None:
        client = in_namespace(self.client, namespace)
        await search_attributes.register(client)
        if not await self.routing.enter(namespace):
            raise Refused(f"namespace {namespace} is retired")
        for declared in self._schedules:
            # Once one exists it is the current build's to write, whose settings may differ from these.
            if await _schedule_state(client, declared.id) is None:
                await write_schedule(client, declared)

    async def unprepare(self, namespace: str) -> None:
        """Delete the schedules. The search attributes stay, since closed runs may carry them."""
        if await self.routing.schedule_owner() == namespace:
            raise Refused(f"namespace {namespace} owns the schedules")
        await self._refuse_if_in_use(namespace)
        client = in_namespace(self.client, namespace)
        for declared in self._schedules:
            if await _schedule_state(client, declared.id):
                await client.get_schedule_handle(declared.id).delete()

    async def route(self, cohort: str, namespace: str, author: str, at: datetime | None = None) -> Rule:
        if at and at < datetime.now(UTC):
            raise Refused(f"{at.isoformat()} is in the past")
        await self._refuse_unless_ready(namespace)
        rule = Rule(cohort, namespace, at or datetime.now(UTC), author)
        await self.routing.add_rule(rule)
        return rule

    async def status(self) -> list[NamespaceStatus]:
        rules, owner = await self.routing.rules(), await self.routing.schedule_owner()
        states = {rules.default: NamespaceState(), **await self.routing.namespaces()}
        open_cycles = await self.routing.open_cycles()

        async def describe(name: str) -> NamespaceStatus:
            client = in_namespace(self.client, name)
            cohorts = rules.cohorts_bound_for(name, datetime.now(UTC))
            stored = (name, states[name].retired, name == owner, cohorts, open_cycles.get(name, 0))
            try:
                found = {each.id: await _schedule_state(client, each.id) for each in self._schedules}
                words = {key: "paused" if state.paused else "on" for key, state in found.items() if state}
                runs, build = await _open_runs(client), await self._live_build(client)
            except RPCError as error:
                return NamespaceStatus(*stored, unknown=error.message)
            return NamespaceStatus(*stored, open_runs=runs, live_build=build, schedules=words)

        return await asyncio.gather(*map(describe, sorted(states)))

    async def retire(self, namespace: str, successor: str, settle_seconds: float) -> None:
        """Close the namespace to new runs for good. Nothing in it is deleted.

        A late decision can start a run here at any moment, and Temporal's run count lags. So the namespace
        must go unused for `settle_seconds` and be empty after that.
        """
        if successor == namespace:
            raise Refused("a namespace cannot succeed itself")
        await self._refuse_if_in_use(namespace)
        await self._refuse_unless_ready(successor)
        if await self.routing.enter(namespace):
            uses = (await self.routing.namespaces())[namespace].uses
            await asyncio.sleep(settle_seconds)
            await self._refuse_if_in_use(namespace)
            if not await self.routing.retire(namespace, uses, successor):
                raise Refused(f"namespace {namespace} was used in the last {settle_seconds:g} s; try again")
        await self._hand_over_schedules(namespace)

    async def _hand_over_schedules(self, namespace: str) -> None:
        old = in_namespace(self.client, namespace)
        new = in_namespace(self.client, await self.routing.schedule_owner())
        for declared in self._schedules:
            # Old before new, so that no tick fires twice. The notes let a repeat finish the job, and tell
            # these pauses from a person's, which is kept.
            state = await _schedule_state(old, declared.id)
            if state and not state.paused:
                await old.get_schedule_handle(declared.id).pause(note=_HANDED_OVER)
            was_on = state is None or not state.paused or state.note == _HANDED_OVER
            heir = await _schedule_state(new, declared.id)
            if was_on and heir and not heir.note:
                await new.get_schedule_handle(declared.id).unpause(note=f"taken over from {namespace}")

    async def _refuse_if_in_use(self, namespace: str) -> None:
        if cohorts := (await self.routing.rules()).cohorts_bound_for(namespace, datetime.now(UTC)):
            raise Refused(f"new work still goes to namespace {namespace}, for: {', '.join(cohorts)}")
        if runs := await _open_runs(in_namespace(self.client, namespace)):
            raise Refused(f"namespace {namespace} has open runs: {runs}")
        if cycles := (await self.routing.open_cycles()).get(namespace):
            raise Refused(f"namespace {namespace} has unfinished cycles: {cycles}; wrap up any with no run")

    async def _refuse_unless_ready(self, namespace: str) -> None:
        client = in_namespace(self.client, namespace)
        if not await self._live_build(client):
            raise Refused(f"namespace {namespace} has no live current build on {self.settings.task_queue}")
        states = [await _schedule_state(client, declared.id) for declared in self._schedules]
        if not (all(states) and await search_attributes.usable(client)):
            raise Refused(f"namespace {namespace} is not prepared: run `renewal namespace prepare`")

    async def _live_build(self, client: Client) -> str | None:
        # A busy worker stops polling for one kind of task, so either kind shows that it is alive.
        for kind in (TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW, TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY):
            queue = await client.workflow_service.describe_task_queue(
                DescribeTaskQueueRequest(
                    namespace=client.namespace,
                    task_queue=TaskQueue(name=self.settings.task_queue),
                    task_queue_type=kind,
                ),
                retry=True,
            )
            current = queue.versioning_info.current_deployment_version
            for poller in queue.pollers:
                options = poller.deployment_options
                if (
                    options.worker_versioning_mode == WorkerVersioningMode.WORKER_VERSIONING_MODE_VERSIONED
                    and options.deployment_name == current.deployment_name
                    and options.build_id == current.build_id
                    and time.time() - poller.last_access_time.seconds < _LIVE_SECONDS
                ):
                    return current.build_id
        return None

    @property
    def _schedules(self) -> list[DeclaredSchedule]:
        return schedules.declare(self.settings, self.routing.schedule_owner)


async def _open_runs(client: Client) -> int:
    return (await client.count_workflows("ExecutionStatus='Running'")).count


async def _schedule_state(client: Client, schedule_id: str) -> ScheduleState | None:
    try:
        return (await client.get_schedule_handle(schedule_id).describe()).schedule.state
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
