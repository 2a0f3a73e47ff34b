"""One scenario's own world (PMS, database, routes) and the steps that can be taken in it."""

import asyncio
import time
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import aiohttp
from temporalio.api.enums.v1 import EventType
from temporalio.client import WorkflowExecutionStatus, WorkflowFailureError
from temporalio.service import RPCError, RPCStatusCode

from pinwatch.local.processes import eventually
from pinwatch_renewal.access import Access
from pinwatch_renewal.adapters.sql.tables import notices
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.move import Move
from pinwatch_renewal.ports import Refused
from pinwatch_renewal.routes import build_routes
from pinwatch_renewal.services import Services
from tests.pipeline.invariants import Evidence
from tests.pipeline.resets import reset_run
from tests.pipeline.seams import Seams
from tests.support.renewal import TOKEN, Renewals, serving

_AS_DISPOSITION = {"offer_sent": "start", "held": "hold", "cancelled": "refuse", "holdover": "refuse"}


class Trial(Renewals):
    def __init__(self, scenario, lease, site, folder):
        super().__init__(site.clients["east"], folder, **{"backoff_seconds": 0.02, **scenario.settings})
        self.scenario, self.lease, self.site = scenario, lease, site
        self.evidence = Evidence(expected_verdict=scenario.verdict)
        self.seams = Seams(self.perform)
        self.pms_application.middlewares.extend(
            [self._witness_messages(), self.seams.middleware(), self._witness_dispatch()]
        )
        self.process = None
        self.address = self.moved_to = None

    async def __aenter__(self):
        await super().__aenter__()
        self.real = real = self.services
        self.services = Services(
            self.settings,
            self.seams.client(self.client),
            pms=real.pms,
            notifier=real.notifier,
            store=self.seams.around(real.store),
            routing=self.seams.around(real.routing),
        )
        self._witness_stamps()
        if self.scenario.plant:
            self.scenario.plant(self.services)
        await real.routing.adopt_default(self.client.namespace)
        self.move = Move(self.settings, self.client, real.routing)
        self.url = await self.enter_async_context(
            serving(build_routes(self.services, Access.of(self.settings)))
        )
        self.site.trials[self.lease] = self
        if self.scenario.site == "process":
            self.process = await self.worker()
        await self.lease_is()
        return self

    async def play(self):
        for step in self.scenario.given:
            await self.perform(step)
            await self.settled()
        self.evidence.answers.clear()
        self.evidence.verdicts.clear()
        self.seams.arm(self.scenario.faults)
        for step in self.scenario.when:
            await self.perform(step)
            await self.settled()
        assert not self.seams.untouched(self.scenario.faults), "a fault that never strikes proves nothing"
        self.seams.arm([])
        return await self._gather_evidence()

    async def perform(self, step):
        return await getattr(self, step.name)(*step.args, **step.fields)

    # The world

    async def lease_is(self, ends_in=None, **fields):
        if ends_in is not None:
            fields["ends_at"] = (datetime.now(UTC) + timedelta(seconds=ends_in)).isoformat()
        ends_at = self.pms.put(self.lease, **fields)["ends_at"]
        if not self.evidence.starts and not self.evidence.acknowledged:
            self.address = Address(self.lease, f"{datetime.fromisoformat(ends_at):%Y%m%d}")

    async def lease_ends_at_midnight(self):
        await self.lease_is(ends_at=f"{datetime.now(UTC) + timedelta(days=40):%Y-%m-%d}T23:59:59+00:00")

    async def end_moves(self, seconds=0, zone="+00:00"):
        lease = self.pms.leases[self.lease]
        moved = datetime.fromisoformat(lease["ends_at"]) + timedelta(seconds=seconds)
        lease["ends_at"] = moved.replace(tzinfo=None).isoformat() + zone
        self.moved_to = (await self.real.pms.lease(self.lease)).address

    async def lease_ends(self):
        ends_at = datetime.fromisoformat(self.pms.leases[self.lease]["ends_at"])
        await eventually(lambda: datetime.now(UTC) > ends_at, "the lease to end")

    async def pms_takes_no_outcomes(self):
        self.evidence.takes_outcomes = False

    async def outage(self, fault):
        self.seams.arm([fault])

    async def outage_ends(self):
        self.seams.arm([])

    async def cut_after(self, step):
        """In a fault: take the step, and then fail the call that was held."""
        await self.perform(step)
        return "cut"

    async def days_pass(self, days):
        """As far as the record of notices can tell."""
        await self.real.routing.database.execute(notices.update().values(sent_at=time.time() - days * 86400))

    async def terminate(self):
        await (await self._handle()).terminate()

    async def reset(self, **options):
        await reset_run(self.client, self.address.workflow_id, **options)

    async def cancel(self):
        await (await self._handle()).cancel()

    async def kill_worker(self):
        self.process.kill()
        self.process = await self.worker(current=False)
        return "cut"

    async def reaches(self, **wanted):
        await self.until(self.lease, **wanted)

    async def reminded(self):
        await eventually(lambda: len(self.sent("reminder")) >= 2, "two reminders")

    async def reminder_skipped(self):
        before = (await self.until(self.lease)).revision

        async def twice():
            return (await self.until(self.lease)).revision >= before + 2

        await eventually(twice, "two turns for a reminder")

    async def next_run(self):
        handle = await self._handle()
        run_id = (await handle.describe()).run_id

        async def continued():
            return (await handle.describe()).run_id != run_id

        await eventually(continued, "continue-as-new")

    async def together(self, *steps):
        first = len(self.evidence.answers)
        await asyncio.gather(*map(self.perform, steps))
        self.evidence.answers[first:] = sorted(self.evidence.answers[first:])

    async def sort_answers(self):
        self.evidence.answers.sort()

    async def in_turn(self, *steps):
        """With no pause for the workflow to catch up."""
        for step in steps:
            await self.perform(step)

    # The entry points

    async def outreach(self, **body):
        await self._gated("outreach", body)

    async def approve(self):
        await self._gated("approve", {})

    async def retry(self, **body):
        await self._gated("retry", body)

    async def outreach_command(self):
        result = await self.command("outreach", self.lease, "--format", "json")
        self._note_verdict("command", result.json["disposition"], result.json["reasons"])

    async def scan(self):
        # A lease outside the window is not even listed.
        self._note_verdict("scan", *await self._sweep("RenewalScan", "refuse"))

    async def retry_sweep(self):
        self._note_verdict("retry_sweep", *await self._sweep("RetrySweep", "idle"))

    async def health_sweep(self):
        counted, failed = await self._sweep("HealthSweep", "idle")
        self.evidence.answers.append(" ".join([f"health_sweep: {counted}", *failed]))

    async def last_check(self):
        await self.report()
        await self.settled()
        saga = await self.until(self.lease)
        self._note_verdict("last_check", _AS_DISPOSITION.get(saga.phase, "error"), saga.reasons)

    async def report(self, offer=1, status="ready", document="https://pms.example.com/reported", **body):
        await self._to_cycle("report", offer=offer, status=status, document=document, **body)

    async def supersede(self, key="terms-1", rent=160000):
        if await self._to_cycle("supersede", key=key, rent_cents=rent):
            self.evidence.new_offers.add(key)
            self.evidence.new_terms.add(rent)

    async def decide(self, choice="accepted", key="decision-1", **body):
        if body.get("cycle") == "present":
            body["cycle"] = self.moved_to.cycle
        if await self._to_cycle("decision", key=key, choice=choice, **body):
            self.evidence.acknowledged.add((key, choice))
            self.evidence.turned_down |= choice == "notice_to_vacate"

    async def decide_as_released(self, offer=None):
        """The routes of 0.1.0 sent the signal and nothing else."""
        await (await self._handle()).signal("decide", {"key": "bare", "choice": "accepted", "offer": offer})
        self.evidence.acknowledged.add(("bare", "accepted"))

    async def wrap_up(self, choice="cancelled", key="wrap-up-1"):
        if await self._to_cycle("wrap-up", key=key, choice=choice):
            self.evidence.acknowledged.add((key, choice))

    # The namespace move

    async def route(self, role, cohort="*"):
        namespace = self.site.clients[role].namespace
        await self.move.prepare(namespace)
        await self.move.route(cohort, namespace, "harness")

    async def retire(self):
        east, west = (self.site.clients[role].namespace for role in ("east", "west"))

        async def run_count_caught_up():
            running = (await self.client.count_workflows("ExecutionStatus='Running'")).count
            return running == await self.real.intake.is_running(self.address)

        await eventually(run_count_caught_up, "the run count")
        try:
            await self.move.retire(east, west, settle_seconds=0)
            self.evidence.answers.append("retire: done")
        except Refused:
            self.evidence.answers.append("retire: refused")

    # Machinery

    async def _post(self, action, body):
        """As a well-made caller does: a 503 is repeated."""
        for _ in range(8):
            async with aiohttp.request(
                "POST",
                f"{self.url}/leases/{self.lease}/{action}",
                json=body,
                headers={"Authorization": f"Bearer {TOKEN}"},
            ) as response:
                status, answer = response.status, await response.json()
            if status != 503:
                break
        return status, answer

    async def _gated(self, action, body):
        self.evidence.turned_down &= not body.get("force")
        status, answer = await self._post(action, body)
        disposition = answer.get("disposition", "nothing_waits" if status == 409 else "error")
        self._note_verdict(action, disposition, answer.get("reasons", ["502"] if status == 502 else ()))
        asked_for = {"cycle_finished", "already_answered", "outside_window"} & set(answer.get("forced", ()))
        if asked_for and disposition == "start":
            self.evidence.new_offers.add("reopened")

    async def _to_cycle(self, action, **body):
        status, answer = await self._post(action, {"cycle": self.address.cycle, **body})
        self.evidence.answers.append(f"{action}: {answer.get('result', status)}")
        return status == 202

    def _note_verdict(self, entry, disposition, reasons=()):
        self.evidence.answers.append(" ".join([f"{entry}: {disposition}", *reasons]))
        self.evidence.verdicts.append(disposition)
        self.evidence.starts += disposition == "start"
        self.evidence.held |= disposition in ("hold", "escalated")

    async def _sweep(self, workflow, otherwise):
        """What the lease was counted as and, in a list, whether the run failed."""
        try:
            counts = await self.client.execute_workflow(
                workflow,
                id=f"sweep-{self.lease}-{uuid.uuid4().hex[:8]}",
                task_queue=self.settings.task_queue,
                execution_timeout=timedelta(minutes=3),
            )
        except WorkflowFailureError as failure:
            (counts,) = getattr(failure.cause, "details", [["error"]])
            return _first(counts), ["failed"]
        return _first(counts) if counts else otherwise, []

    async def _handle(self, address=None):
        workflow_id = (address or self.address).workflow_id
        client = await self.real.intake.router.find(workflow_id)
        return client and client.get_workflow_handle(workflow_id)

    async def settled(self):
        """Wait until the cycle has nothing to do but wait."""

        async def idle(address):
            handle = await self._handle(address)
            description = handle and await _describe(handle)
            if not description:
                return True
            if description.status != WorkflowExecutionStatus.RUNNING:
                return description.status != WorkflowExecutionStatus.CONTINUED_AS_NEW
            raw = description.raw_description
            if raw.pending_activities or raw.HasField("pending_workflow_task"):
                return False
            # A run that follows hard on another has its first task put off, and looks idle until then.
            events = (await handle.fetch_history()).events
            began = any(each.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED for each in events)
            return began and len(events) == description.history_length

        for address in {self.address, self.moved_to or self.address}:
            await eventually(partial(idle, address), f"{self.scenario.name} to settle", seconds=120)

    def _witness_dispatch(self):
        @aiohttp.web.middleware
        async def witness(request, handler):
            if request.path.endswith("/offers") and not await self.real.store.sagas(self.lease):
                self.evidence.unrecorded_dispatches += 1
            return await handler(request)

        return witness

    def _witness_messages(self):
        @aiohttp.web.middleware
        async def witness(request, handler):
            unwanted = self.evidence.turned_down and request.path == "/messages"
            response = await handler(request)
            if unwanted and (await request.json())["to"] == "tenant":
                self.evidence.unwanted_messages += 1
            return response

        return witness

    def _witness_stamps(self):
        store = self.services.store
        save, note_sent = store.save, store.note_sent

        async def witnessed_save(saga, notice=None):
            if saga.offer_sent and saga.offer_sent not in [m["detail"]["offer"] for m in self.sent("offer")]:
                self.evidence.premature_stamps += 1
            return await save(saga, notice)

        async def witnessed_note(topic, serial, at):
            self.evidence.premature_stamps += f"{topic}/{serial}" not in self.pms.messages
            await note_sent(topic, serial, at)

        store.save, store.note_sent = witnessed_save, witnessed_note

    async def _gather_evidence(self):
        workflow_id = self.address.workflow_id
        roles = {client.namespace: role for role, client in self.site.clients.items()}
        runs = {
            role: description.status == WorkflowExecutionStatus.RUNNING
            for role, client in self.site.clients.items()
            if (description := await _describe(client.get_workflow_handle(workflow_id)))
        }
        retired = {
            roles[name] for name, state in (await self.real.routing.namespaces()).items() if state.retired
        }
        return replace(
            self.evidence,
            saga=await self.real.store.saga(self.address),
            stamp=roles.get(await self.real.routing.stamp(workflow_id)),
            runs=runs,
            retired=retired,
            offers=list(self.pms.offers.values()),
            messages=list(self.pms.messages.values()),
            outcomes=list(self.pms.outcomes.values()),
            all_sagas=await self.real.store.sagas(self.lease),
        )


def _first(counts):
    """A cycle that was recovered is counted again by the second pass, as whatever it is by then."""
    return min(counts, key=lambda name: name not in ("recovered", "undelivered", "nobody_told"))


async def _describe(handle):
    try:
        return await handle.describe()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
