"""Run each case twice on the old build, rescue one of the two, and compare how they end."""

import asyncio
import contextlib
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta

from temporalio.client import WorkflowUpdateStage
from temporalio.service import RPCError

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import WorkerProcess, set_current
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import IDENTITY
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.replay.history.facts import kind_of
from tests.rescue.differential.programs import WAITS, Case, case
from tests.support import ROOT
from tests.support.cli import pinwatch_async

DEPLOYMENT = "trial/programs"
PATIENCE = 300
# What can reach a run after its move has begun, and before the trial sends it anything.
NEWS = (
    "timer_fired",
    "activity_task_completed",
    "child_workflow_execution_started",
    "child_workflow_execution_completed",
    "request_cancel_external_workflow_execution_failed",
)


@dataclass
class Verdict:
    case: Case
    outcome: str
    message: str
    harm: str | None
    later_bug: bool  # The new build failed it, or crashed on it, on something that came after the move.


class Driven:
    """One run, and the inputs that it has been sent."""

    def __init__(self, client, case, role):
        self.client, self.case = client, case
        self.id = f"{role}-{'dead' if case.dead else 'live'}-{case.seed}"
        self.handle = client.get_workflow_handle(self.id)
        self.sent, self.updates = set(), []

    async def send(self, place):
        kind = self.case.old[place].kind
        if place in self.sent or kind not in WAITS:
            return
        self.sent.add(place)
        with contextlib.suppress(RPCError):  # A changed build may have ended the run.
            if kind.endswith("signal"):
                await self.handle.signal("go" if kind == "signal" else f"any-{place}", place)
            elif kind.endswith("update"):
                self.updates.append(asyncio.create_task(self._update(kind, place)))
            elif kind == "child":
                await self.client.get_workflow_handle(f"child-{place}-{self.id}").signal("release")
            else:
                await self.handle.cancel()

    async def _update(self, kind, place):
        with contextlib.suppress(Exception):
            name = "decide" if kind == "update" else f"any-{place}"
            await self.handle.start_update(name, place, wait_for_stage=WorkflowUpdateStage.ACCEPTED)

    async def drive(self, stop=None):
        """Until it reaches `stop`, closes or crashes. Returns its status, or "HUNG"."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            described = await self.handle.describe()
            at = (await described.memo()).get("at")
            if described.status.name not in ("RUNNING", "CONTINUED_AS_NEW") or (
                at == stop and at is not None
            ):
                return described.status.name
            if self.case.change == "crash_after" and await self.crashed():
                return "CRASHED"
            if at is not None:
                await self.send(at)
            await asyncio.sleep(0.4)
        return "HUNG"

    async def crashed(self):
        """Whether the last task to end has crashed on the new build, and the run is still there."""
        run = await Run.describe(Calls(self.client, patient=True), self.id)
        ends = [
            e for e in await run.events() if kind_of(e) in ("workflow_task_completed", "workflow_task_failed")
        ]
        return bool(run.routed_to and run.routed_to.build_id == "v2") and "new build" in str(ends[-1:])

    async def arrive(self):
        if self.case.arrives == "noise":
            await self.handle.signal("noise")
        elif self.case.arrives:
            await self.send(self.case.stop)

    async def ending(self):
        status = await self.drive()
        for update in self.updates:
            update.cancel()
        return await self.handle.result() if status == "COMPLETED" else status


class Trial:
    def __init__(self, client, folder):
        self.client, self.folder, self.ledger = client, folder, folder / f"ledger-{client.namespace}"
        self.ledger.touch()

    def worker(self, build, **env):
        app, env = "tests.rescue.differential.app:app", {"LEDGER": str(self.ledger), **env}
        return WorkerProcess(self.client, app, DEPLOYMENT, build, self.folder, env=env, cwd=ROOT)

    def effects(self):
        found = defaultdict(list)
        for line in self.ledger.read_text().splitlines():
            workflow_id, place, cents = line.split()
            found[workflow_id].append((float(place), int(cents)))
        return found

    async def rescue(self, pairs):
        if not pairs:
            return {}
        await asyncio.gather(*(run.arrive() for pair in pairs for run in pair))
        report, left = {}, [run.id for run, _ in pairs]
        while left:  # A casualty stops a rescue, and the rest are then tried again.
            done = await pinwatch_async(
                *("rescue", "--deployment", DEPLOYMENT, "--to", "v2", "--yes", "--format", "json"),
                *(word for name in left for word in ("--workflow-id", name)),
                client=self.client,
                cwd=self.folder,
            )
            report |= {run["workflow_id"]: run for run in done.json["runs"]}
            left = [name for name in left if report[name]["message"].startswith("not started")]
        return report

    async def run(self, seeds):
        pairs = [tuple(Driven(self.client, case(seed), role) for role in ("run", "twin")) for seed in seeds]
        everyone = [run for pair in pairs for run in pair]
        starting = asyncio.Semaphore(24)

        async def to_stop(run):
            async with starting:
                await self.client.start_workflow(
                    "Program", args=[run.case.seed, -1, []], id=run.id, task_queue="programs"
                )
                assert await run.drive(run.case.stop) == "RUNNING", run.case

        async def to_end(run):
            async with starting:
                return run.id, await run.ending()

        with self.worker("v2") as new:
            with self.worker("v1", HOLDING="1") as old:
                await old.ready()
                await set_current(self.client, DEPLOYMENT, "v1")
                await asyncio.gather(new.ready(), *map(to_stop, everyone))
                report = await self.rescue([pair for pair in pairs if not pair[0].case.dead])
                old.kill()
            report |= await self.rescue([pair for pair in pairs if pair[0].case.dead])
            early = {run.id: await self.harm_over_the_move(run, report[run.id]) for run, _ in pairs}
            with self.worker("v1"):
                endings = dict(await asyncio.gather(*map(to_end, everyone)))
        effects = self.effects()
        return [
            Verdict(
                run.case,
                report[run.id]["outcome"],
                report[run.id]["message"],
                early[run.id]
                or harm_by_the_end(
                    run.case,
                    report[run.id]["outcome"],
                    *((endings[each.id], effects[each.id]) for each in (run, twin)),
                ),
                report[run.id]["outcome"] == "rolled-back" or endings[run.id] in ("FAILED", "CRASHED"),
            )
            for run, twin in pairs
        ]

    async def harm_over_the_move(self, run, reported):
        """Looks at the run as the rescue left it, before it is sent anything more."""
        moved = self.client.get_workflow_handle(run.id, run_id=reported["run_id"])
        events = (await moved.fetch_history()).events
        if reported["outcome"] == "refused":
            return "it was refused, but written to" if any(IDENTITY in str(e) for e in events) else None
        if reported["outcome"] == "rolled-back":
            return harm_in_first_task(events)
        if reported["outcome"] not in ("moved", "redirected"):
            return f"the outcome is {reported['outcome']}"

        async def quiet():
            now = (await run.handle.describe(rpc_timeout=timedelta(seconds=30))).raw_description
            return (
                not now.HasField("pending_workflow_task") or now.pending_workflow_task.attempt > 1
            ) and now

        now = await eventually(quiet, f"{run.id} to come to rest", seconds=PATIENCE)
        routing = now.workflow_execution_info.versioning_info
        place = routing.deployment_version.build_id, routing.versioning_override.pinned.version.build_id
        is_open = not now.workflow_execution_info.HasField("close_time")
        if is_open and not (place == ("v2", "") if reported["outcome"] == "moved" else place[1] == "v2"):
            return f"it was reported {reported['outcome']}, but its build and override are {place}"
        if harm := harm_in_first_task((await moved.fetch_history()).events):
            return harm
        stop = run.case.stop
        acted = [effect for effect in self.effects()[run.id] if effect[0] > stop]
        at = (await (await run.handle.describe()).memo()).get("at")
        if (acted or not is_open or at != stop) and await self.still_waits(run, moved):
            return f"it went on before what it waited for: effects {acted}, open {is_open}, at {at}"
        return None

    async def still_waits(self, run, moved):
        stop = run.case.old[run.case.stop]
        if stop.kind in WAITS:
            return stop.place not in run.sent
        if stop.kind != "timer":
            return all(place != stop.place for place, _ in self.effects()[run.id])
        events = (await moved.fetch_history()).events
        timers = (e for e in events if e.timer_started_event_attributes.start_to_fire_timeout.seconds == 8)
        fired = {event.timer_fired_event_attributes.started_event_id for event in events}
        return any(timer.event_id not in fired for timer in timers)


def harm_in_first_task(events):
    """Whether the new build crashed on the run, or failed it, with only what was there when it was moved.

    Local activities are part of a task, however many tasks they span, so their results excuse nothing.
    """
    since = next((e.event_id for e in events if IDENTITY in str(e)), len(events))
    for event in events[since:]:
        if kind_of(event) in NEWS:
            return None
        if "new build" in event.workflow_task_failed_event_attributes.failure.message:
            return "its first task on the new build crashed"
        if kind_of(event) == "workflow_execution_failed":
            return "its first task on the new build failed it"
    return None


def harm_by_the_end(case, outcome, run, twin):
    """Each of `run` and `twin` is its result or status, and its effects."""
    assert isinstance(twin[0], list), f"the twin of {case} ended as {twin[0]}"
    if case.neutral or outcome in ("refused", "rolled-back"):
        return None if run == twin else f"it ended as {run}, and its twin as {twin}"
    # A bug that lies ahead, and that later news sets off, would have struck any run of the new build.
    bug = (
        {"fail_after": "FAILED", "crash_after": "CRASHED"}.get(case.change) if case.at >= case.stop else None
    )
    if not isinstance(run[0], list) and run[0] != bug:
        return f"it ended as {run[0]}"
    begun, expected = (
        [e for e in each[1] if e[0] <= case.stop and e[0].is_integer()] for each in (run, twin)
    )
    if case.restarts_with_other_arguments:  # Once, as its twin does. No history has the earlier arguments.
        expected[-1] = (case.stop, 100)
    return None if begun == expected else f"of the steps that it had begun it took {begun}, not {expected}"
