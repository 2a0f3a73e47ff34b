"""One lease cycle. Handlers only queue what they are told; one loop acts on it, in order.

The run's copy of the saga can fall behind the database: a person resets the run, or a message is
acknowledged while an activity is being retried. Every activity looks before it acts and, if so, fails as
`Overtaken`. The run then takes the stored saga and the messages that it missed, and goes on from there.
"""

import asyncio
import contextlib
from collections import deque
from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, TimeoutError

with workflow.unsafe.imports_passed_through():
    from pinwatch_renewal.activities import OVERTAKEN, CycleActivities
    from pinwatch_renewal.cancellation import cancellation_requested, uninterrupted
    from pinwatch_renewal.domain.gates import Disposition
    from pinwatch_renewal.domain.messages import Choice, Decision, Notice, Prepared, Retry, Supersede
    from pinwatch_renewal.domain.saga import WAITING_FOR_RETRY, Failure, Phase, Recorded, Saga, Start
    from pinwatch_renewal.domain.timing import PREPARE_TIMEOUT
    from pinwatch_renewal.ports import TimedOut
    from pinwatch_worker import Upgrade

Message = Decision | Supersede | Retry | Prepared

_DISPATCH_ATTEMPTS = 5
_NOTICE_ATTEMPTS = 10


@workflow.defn
class LeaseRenewal:
    @workflow.init
    def __init__(self, start: Start) -> None:
        self._saga = start.saga
        self._timing = start.timing
        self._driving = start.purpose == "drive"
        self._start_over = False
        self._inbox: deque[Message] = deque()
        self._deliveries: list[asyncio.Task[None]] = []

    @workflow.signal
    def decide(self, decision: Decision) -> None:
        self._inbox.append(decision)

    @workflow.signal
    def supersede(self, message: Supersede) -> None:
        self._inbox.append(message)

    @workflow.signal
    def retry(self, message: Retry) -> None:
        self._inbox.append(message)

    @workflow.signal
    def report(self, message: Prepared) -> None:
        self._inbox.append(message)

    @workflow.update
    async def wrap_up(self, decision: Decision) -> Phase:
        """The manager's way to end a cycle, whatever the outcome. Answers once that is on record."""
        self._inbox.append(decision)
        await workflow.wait_condition(lambda: self._saga.has(decision))
        return self._saga.phase

    @workflow.run
    async def run(self, start: Start) -> Phase:
        if self._timing.has_former_default and workflow.patched("seldom-awake"):  # retire: 2027-07-01
            self._timing = self._timing.with_present_default()
        self._upgrade = Upgrade(
            check_every=timedelta(seconds=self._timing.upgrade_check_seconds),
            max_run_age=timedelta(seconds=self._timing.run_age_seconds),
        )
        if not self._driving:
            await uninterrupted(self._read_saga(start))
        while self._inbox or self._has_work() or not self._may_close():
            if self._inbox or self._has_work():
                await uninterrupted(self._turn(self._inbox.popleft() if self._inbox else None))
            else:
                # A handler that starts now waits for this loop, so the drain must watch the inbox too.
                await uninterrupted(workflow.wait_condition(lambda: bool(self._inbox) or self._may_close()))
        if not self._saga.finished and self._start_over:
            await self._upgrade.continue_as_new(self._carry)
        return self._saga.phase

    def _may_close(self) -> bool:
        # New terms do not wait for a notice. The health sweep delivers what a run leaves behind.
        goes_on = self._start_over and not self._saga.finished
        return workflow.all_handlers_finished() and (goes_on or all(each.done() for each in self._deliveries))

    def _has_work(self) -> bool:
        return (
            self._driving and not self._saga.finished and (not self._start_over or cancellation_requested())
        )

    def _has_news(self) -> bool:
        return bool(self._inbox) or cancellation_requested()

    def _carry(self) -> list[Start]:
        return [Start("drive", self._saga, self._timing)]

    async def _read_saga(self, start: Start) -> None:
        wanted = start.saga
        self._saga = stored = await workflow.execute_activity_method(
            CycleActivities.read_saga, wanted.address, **self._options()
        )
        # A higher offer number means that another request has reopened the cycle since this one was gated.
        if start.purpose == "reopen" and not stored.open and stored.offer < wanted.offer:
            self._saga = replace(wanted, revision=stored.revision + 1, decisions=stored.decisions)
            self._driving = True

    async def _turn(self, message: Message | None) -> None:
        """Act on the message or, with none, take the cycle's next step."""
        try:
            await (self._take(message) if message else self._step())
        except ActivityError:  # Any other failure is dealt with where it happens, or retried for ever.
            await self._catch_up(message)

    async def _catch_up(self, message: Message | None) -> None:
        standing = await workflow.execute_activity_method(
            CycleActivities.catch_up, self._saga, **self._options()
        )
        again = [message] if message and standing.saga != self._saga else []
        self._inbox.extendleft(reversed([*(each.message for each in standing.missed), *again]))
        self._saga = standing.saga
        self._driving &= self._saga.phase is not Phase.UNOPENED

    async def _take(self, message: Message) -> None:
        saga = self._saga
        match message:
            case Decision() if not saga.has(message):
                await self._decide(message)
            case Supersede() if message.key not in saga.supersede_keys:
                await self._supersede(message)
            case _ if saga.finished or not self._driving:
                pass
            case Retry() if saga.phase in WAITING_FOR_RETRY and message.attempt == saga.attempt:
                if message.verdict.disposition is Disposition.REFUSE:
                    await self._finish(saga.with_reasons(message.verdict.reasons))
                else:
                    self._prepare_again(saga.with_force(message.force).with_new_attempt())
            case Prepared() if saga.phase is Phase.AWAITING_REPORT and message.offer == saga.offer:
                await self._on_prepared(message)
            case _ if _from_the_future(message, saga) and _answers_are_final():
                await self._catch_up(message)

    async def _supersede(self, message: Supersede) -> None:
        saga = replace(self._saga, supersede_keys=(*self._saga.supersede_keys, message.key))
        if not _answers_are_final():
            if self._driving and not saga.finished:
                self._prepare_again(saga.with_new_offer(message.terms))
        elif saga.open:
            await self._record(saga.with_new_offer(message.terms), due_in=0)
            self._start_over = self._driving
        else:
            detail = {"terms": message.terms, "phase": saga.phase}
            await self._record(saga, _to_manager(saga, "terms_not_offered", message.key, detail))

    def _prepare_again(self, saga: Saga) -> None:
        """In a new run, so that each attempt gets the current build and a short history."""
        self._saga = replace(saga, revision=saga.revision + 1, due_at=workflow.time())
        self._start_over = True

    async def _step(self) -> None:
        saga, now = self._saga, workflow.time()
        if cancellation_requested():
            await self._finish(saga, Choice.CANCELLED)
        elif now >= saga.ends_at:
            await self._finish(saga)
        elif saga.phase is Phase.PREPARING:
            await self._prepare()
        elif saga.phase is Phase.PREPARED:
            await self._send_offer()
        elif now < saga.due_at:
            # Rounded up, or the last fraction of a millisecond would be waited for again and again.
            timeout = timedelta(seconds=saga.due_at - now, milliseconds=1)
            await self._upgrade.wait(self._has_news, carry=self._carry, timeout=timeout)
        elif saga.phase is Phase.AWAITING_REPORT:
            await self._fail(Failure("timeout", "no_report"))
        else:
            await self._remind()

    async def _prepare(self) -> None:
        options = self._options(_DISPATCH_ATTEMPTS)
        options["heartbeat_timeout"] = options["start_to_close_timeout"]
        options["start_to_close_timeout"] = PREPARE_TIMEOUT
        try:
            answer = await workflow.execute_activity_method(
                CycleActivities.prepare_offer, self._saga, **options
            )
        except ActivityError as error:
            _raise_if_overtaken(error)
            await self._fail(_failure(error, "prepare"))
        else:
            await self._on_prepared(answer)

    async def _on_prepared(self, answer: Prepared) -> None:
        if answer.status == "ready":
            self._saga = replace(self._saga, phase=Phase.PREPARED, document=answer.document)
        elif answer.status == "pending":
            waiting = replace(self._saga, phase=Phase.AWAITING_REPORT)
            await self._record(waiting, due_in=self._timing.report_seconds)
        else:
            await self._fail(Failure("rejected", answer.code))

    async def _send_offer(self) -> None:
        try:
            delivery = await workflow.execute_activity_method(
                CycleActivities.send_offer, self._saga, **self._options(_DISPATCH_ATTEMPTS)
            )
        except ActivityError as error:
            _raise_if_overtaken(error)
            await self._fail(_failure(error, "send"))
            return
        saga = self._saga.with_reasons(delivery.verdict.reasons)
        if delivery.sent:
            saga = replace(saga, phase=Phase.OFFER_SENT, offer_sent=saga.offer)
            await self._record(saga, due_in=self._timing.remind_seconds)
        elif delivery.rejected:
            await self._fail(Failure("rejected", delivery.rejected))
        elif delivery.verdict.disposition is Disposition.HOLD:
            await self._record(replace(saga, phase=Phase.HELD))
        else:
            await self._finish(saga)

    async def _remind(self) -> None:
        try:
            delivery = await workflow.execute_activity_method(
                CycleActivities.send_reminder, self._saga, **self._options(_DISPATCH_ATTEMPTS)
            )
            sent = delivery.sent
        except ActivityError as error:
            _raise_if_overtaken(error)
            sent = False  # The offer stands, and the next reminder makes up for this one.
        saga = replace(self._saga, reminders=self._saga.reminders + sent)
        await self._record(saga, due_in=self._timing.remind_seconds)

    async def _fail(self, failure: Failure) -> None:
        """Records and waits. Whether to retry, and whom to tell, is for the retry sweep."""
        saga = self._saga
        await self._record(
            replace(saga, phase=Phase.PREPARE_FAILED, failure=failure, failures=saga.failures + 1)
        )

    async def _decide(self, decision: Decision) -> None:
        saga, arrival = self._saga, self._saga.arrival_of(decision)
        counts = arrival in ("early", "on_time")
        detail: dict[str, Any] = {"choice": decision.choice, "offer": decision.offer, "by": decision.by}
        if counts and saga.lacks_offer_for(decision) and _answers_are_final():
            arrival, counts = "early", False
            detail["no_effect"] = "offer_not_sent"
        if decision.received_at is not None:
            detail["received_at"] = decision.received_at
        saga = replace(saga, decisions=(*saga.decisions, Recorded(decision, arrival, saga.offer_sent)))
        key = f"{decision.key}/{decision.choice}"
        notice = _to_manager(saga, "decision", key, {**detail, "arrival": arrival})
        if counts:
            await self._finish(saga, decision.choice, notice)
        else:
            await self._record(saga, notice, due_in=saga.due_at - workflow.time())

    async def _finish(self, saga: Saga, choice: Choice | None = None, notice: Notice | None = None) -> None:
        phase = saga.end_state(choice, workflow.time())
        notice = notice or _to_manager(saga, phase.value, str(saga.offer), {"why": saga.reasons})
        await self._record(replace(saga, phase=phase), notice)

    async def _record(self, saga: Saga, notice: Notice | None = None, *, due_in: float | None = None) -> None:
        due_at = saga.ends_at if due_in is None else min(saga.ends_at, workflow.time() + due_in)
        saga = replace(saga, revision=saga.revision + 1, due_at=due_at)
        owes = await workflow.execute_activity_method(
            CycleActivities.record, args=[saga, notice], **self._options()
        )
        self._saga = saga
        if owes:
            self._deliveries.append(asyncio.create_task(self._deliver_owed()))

    async def _deliver_owed(self) -> None:
        """Beside the loop, and for some minutes only. After that it is the health sweep's."""
        with contextlib.suppress(ActivityError):
            await workflow.execute_activity_method(
                CycleActivities.deliver_owed, self._saga.address, **self._options(_NOTICE_ATTEMPTS)
            )

    def _options(self, attempts: int = 0) -> dict[str, Any]:
        """With no `attempts`, Temporal tries for ever: the record is never given up on."""
        backoff = timedelta(seconds=self._timing.backoff_seconds)
        return {
            "start_to_close_timeout": timedelta(seconds=self._timing.step_seconds),
            "retry_policy": RetryPolicy(initial_interval=backoff, maximum_attempts=attempts),
        }


def _answers_are_final() -> bool:
    return workflow.patched("final-answers")  # retire: 2027-07-01


def _from_the_future(message: Message, saga: Saga) -> bool:
    """About an attempt or an offer that this run has not reached, which suggests that it was reset."""
    retry = isinstance(message, Retry) and message.attempt > saga.attempt
    return retry or (isinstance(message, Prepared) and message.offer > saga.offer)


def _raise_if_overtaken(error: ActivityError) -> None:
    if isinstance(error.cause, ApplicationError) and error.cause.type == OVERTAKEN:
        raise error


def _failure(error: ActivityError, step: str) -> Failure:
    cause = error.cause
    slow = isinstance(cause, ApplicationError) and cause.type == TimedOut.__name__
    return Failure("timeout" if slow or isinstance(cause, TimeoutError) else "unavailable", step)


def _to_manager(saga: Saga, kind: str, key: str, detail: dict[str, Any]) -> Notice:
    address = saga.address
    detail = {"cycle": address.cycle, **detail}
    return Notice(f"{address.workflow_id}/{kind}/{key}", "manager", kind, address.lease, detail)
