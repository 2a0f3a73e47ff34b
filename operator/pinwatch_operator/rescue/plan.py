"""Decide, from a run's proof and its history, whether it may go to the target and what it will do there.

There are three strengths of evidence. A rehearsal has tried the next task. The proof of an earlier worker
library has only replayed the past. And for some targets there is no proof at all.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from temporalio.api.history.v1 import HistoryEvent

from pinwatch_operator.rescue.outcomes import Ending
from pinwatch_operator.rescue.settings import RescueSettings
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.prover import Proof
from pinwatch_worker.replay.history.facts import attributes, kind_of, last_change
from pinwatch_worker.replay.rehearsal import position
from pinwatch_worker.replay.rehearsal.judge import Rehearsal, Task, describe, judge, listed

_GIVE_CODE = "give its code with --app or --workflows"
_GIVE_WORKER = (
    "to prove the run here, give the target's image with --image, its worker with --command, or its Python "
    "code with --app or --workflows; --kube finds the image by itself"
)
_OLD_PROOF = (
    "the workers of {target} run an older pinwatch_worker, whose weaker proof does not cover what the next "
    "task does, local activities, cancellations, activities in flight or the versioning behaviour"
)
_NO_PROOF = (
    "nothing shows that its code fits, and the first task there can fail the run for good, complete it with "
    "a wrong result, or take a step such as a payment that it was not ready for; none of that can be undone"
)


@dataclass(frozen=True)
class Declined:
    ending: Ending
    why: str


@dataclass(frozen=True, kw_only=True)
class Plan:
    evidence: Literal["rehearsal", "replay", "none"]
    proven: int  # The last event that was taken into account.
    kind: Hashable  # Runs of one kind are expected to fare alike.
    task: Task  # Without a rehearsal, only what waits.
    # Whether to wake it if it is idle. "ask" and "if told": ask the target first about its handlers, and if
    # the answer cannot be read, wake it or do not.
    wake: Literal["yes", "no", "ask", "if told"]
    activity_queues: frozenset[str]
    text: str
    gaps: Sequence[str] = ()  # What the evidence does not cover, for the plan and for the report.


@dataclass(frozen=True)
class Planner:
    settings: RescueSettings
    target: str
    takes_all: bool  # Whether runs that are not pinned go to the target too.

    def plan(
        self, run: Run, proof: Proof, events: Sequence[HistoryEvent], own_queues: Collection[str]
    ) -> Plan | Declined:
        """`events` are needed only without a rehearsal. Activities on `own_queues` will run on the target."""
        if declined := self._by_verdict(proof):
            return declined
        if (proof.rehearsal or run).auto_upgrades and not self.takes_all:
            return Declined(
                "refused",
                f"it auto-upgrades, so it would not stay on {self.target} but follow the current or ramping "
                f"build; make {self.target} current, with no ramp, first",
            )
        if proof.rehearsal:
            plan = self._rehearsed(run, proof, proof.rehearsal, own_queues)
        else:
            plan = self._unrehearsed(run, proof, events, own_queues)
        if isinstance(plan, Plan) and run.task_attempt and not (plan.task.waiting or run.task_in_flight):
            gap = "it has a task that no event explains; if an update waits, that was not rehearsed"
            return replace(plan, kind=(plan.kind, gap), gaps=[*plan.gaps, gap])
        return plan

    def _by_verdict(self, proof: Proof) -> Declined | None:
        if proof.verdict == "unknown":
            return Declined("unknown", f"no proof: {proof.message}")
        if proof.verdict == "unavailable" and not self.settings.unproven:
            return Declined("refused", f"{proof.message}; {_GIVE_WORKER}")
        if proof.verdict == "drift" and not self.settings.allow_drift:
            why = f"drift on {self.target}: {proof.message}; if that is intended, pass --allow-drift"
            return Declined("refused", why)
        if proof.verdict not in ("pass", "drift", "unavailable"):
            return Declined("refused", f"it does not replay on {self.target}: {proof.message}")
        return None

    def _replays(self, proof: Proof) -> str:
        return f"it replays on {self.target}" + (f" with drift: {proof.message}" * (proof.verdict == "drift"))

    def _rehearsed(
        self, run: Run, proof: Proof, rehearsal: Rehearsal, own_queues: Collection[str]
    ) -> Plan | Declined:
        objection = judge(rehearsal.task)
        if objection and not (objection.acceptable and self.settings.allow_drift):
            way = "; if that is intended, pass --allow-drift" if objection.acceptable else ""
            return Declined("refused", f"its next task on {self.target} would bring {objection.reason}{way}")
        if rehearsal.crash_on_guess and not self.settings.unproven:
            return Declined(
                "refused",
                f"its next task on {self.target} crashes after a local activity, which every further attempt "
                f"would run again: {rehearsal.crash_on_guess}; the rehearsal made up that activity's result, "
                "so if no real result can cause this, pass --unproven",
            )
        for queue, obstacle in rehearsal.obstacles.items():
            if queue in own_queues:
                return Declined("refused", f"on {self.target}, {obstacle}")
        text = f"{self._replays(proof)}; next, {describe(rehearsal.task)}"
        if rehearsal.task.does("local"):
            text += "; after the local activity, the code may go another way than in the rehearsal"
        if position.UNFINISHED_LOCAL_ACTIVITY in rehearsal.task.waiting:
            text += (
                f"; it starts again with the arguments of {self.target}, as no history has the earlier ones"
            )
        if not rehearsal.wake_unseen and not run.task_attempt:
            text += "; it will not be woken, so it keeps the override until its next task"
        if rehearsal.auto_upgrades:
            text += f"; {self.target} declares it auto-upgrading, so it will follow later releases"
        return Plan(
            evidence="rehearsal",
            proven=proof.last_change,
            kind=(run.workflow_type, rehearsal.task.does("local")),
            task=rehearsal.task,
            wake="yes" if rehearsal.wake_unseen else "no",
            activity_queues=frozenset([*proof.activity_queues, *rehearsal.activity_queues]),
            text=text,
            gaps=[
                f"activity {name} is in flight, and was not checked because the proof cannot see its code"
                for queue, name in rehearsal.unchecked.items()
                if queue in own_queues
            ],
        )

    def _unrehearsed(
        self, run: Run, proof: Proof, events: Sequence[HistoryEvent], own_queues: Collection[str]
    ) -> Plan | Declined:
        replayed = proof.verdict != "unavailable"
        gap = _OLD_PROOF.format(target=self.target) if replayed else _NO_PROOF
        if not self.settings.unproven and (name := _could_run_out(events, own_queues)):
            return Declined(
                "refused",
                f"activity {name} is in flight with limited retries, and would fail for good if it cannot "
                f"run on {self.target}; {gap}; {_GIVE_CODE}, or pass --unproven",
            )
        if not self.settings.unproven and position.in_local_activity(events):
            return Declined(
                "refused",
                f"it is in a local activity, which {self.target} might skip, or crash after and so repeat; "
                f"{gap}; {_GIVE_CODE}, or pass --unproven",
            )
        waiting, kinds = position.waiting(events), [kind_of(event) for event in events]
        scheduled = [attributes(e) for e in events if kind_of(e) == "activity_task_scheduled"]
        in_flight = frozenset(activity.activity_type.name for activity in run.activities)
        text = self._replays(proof) if replayed else f"it would go to {self.target} unproven"
        # A run that has accepted updates is the likeliest to have a handler for any update.
        careful = replayed and "workflow_execution_update_accepted" in kinds
        return Plan(
            evidence="replay" if replayed else "none",
            proven=proof.last_change or last_change(events),
            # Runs of one type that stand at different places meet different code.
            kind=(
                run.workflow_type,
                scheduled[-1].activity_type.name if scheduled else "",
                *waiting,
                in_flight,
            ),
            task=Task(waiting=waiting),
            wake="no" if "workflow_task_completed" not in kinds else "if told" if careful else "ask",
            activity_queues=frozenset(activity.task_queue.name for activity in scheduled),
            text=f"{text}, with {listed(waiting) or 'nothing'} waiting",
            gaps=[gap],
        )


def _could_run_out(events: Sequence[HistoryEvent], own_queues: Collection[str]) -> str | None:
    """An activity that is retried for ever can wait for a fix. One with a limit cannot."""
    for event in position.activities_in_flight(events):
        activity = attributes(event)
        limited = activity.retry_policy.maximum_attempts or activity.schedule_to_close_timeout.ToSeconds()
        if limited and activity.task_queue.name in own_queues:
            return str(activity.activity_type.name)
    return None
