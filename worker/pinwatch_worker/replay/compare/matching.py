"""Match each event with its command, and find what is left over on either side.

Most commands pair by an id, or else by order. Cancellations pair by their target, because the SDK drops
some without a trace: those of a step that has ended, was abandoned or was already cancelled.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from temporalio.api.history.v1 import History

from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.steps import Emitted, Pair, Step, emitted_steps, paired, recorded_steps
from pinwatch_worker.replay.history.timeline import Timeline

_CANCELLING = {cancel.kind for cancel in kinds.CANCELS.values() if cancel.kind}


class Matching:
    def __init__(self, history: History, commands: Sequence[Emitted]) -> None:
        self.history = history
        self.recorded = recorded_steps(history)
        self.emitted = emitted_steps(commands, self.recorded)
        self.pairs = paired(self.recorded, (step for step in self.emitted if step.kind not in _CANCELLING))
        self._event_of = {command: event.event for event, command in self.pairs}
        if cancels := [step for step in self.emitted if step.kind in _CANCELLING]:
            self.pairs += self._paired_cancels(cancels)
        self.pairs.sort(key=lambda pair: pair[0].event)

    @functools.cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.history)

    @property
    def faithful(self) -> list[Pair]:
        """Events with the commands that reproduce them, whatever their data."""
        return [(event, command) for event, command in self.pairs if event.name == command.name]

    def _paired_cancels(self, cancels: list[Step]) -> list[Pair]:
        for cancel in cancels:
            if cancel.target and cancel.target.kind is kinds.CHILD:
                cancel.given["recipient"] = cancel.target.key
            elif cancel.target:
                cancel.given["target"] = self._event_of.get(cancel.target, 0)
        events = [step for step in self.recorded if step.kind in _CANCELLING]
        pairs = paired(events, cancels, lambda step: step.kind.aspects and step.value(step.kind.aspects[0]))
        taken = {step for pair in pairs for step in pair}
        # Temporal checks only the kind, so what is left pairs by order, and shows as another target.
        left = (step for step in cancels if step not in taken and not self._is_dropped(step))
        return pairs + paired((step for step in events if step not in taken), left)

    def _is_dropped(self, cancel: Step) -> bool:
        if not (target := cancel.target):
            return False
        ended = self.timeline.ended.get(self._event_of.get(target, 0))
        return (
            cancel.kind is kinds.CANCEL_LOCAL_ACTIVITY
            or target.cancelled is not cancel
            or _is_abandoned(target)
            or bool(ended and ended <= cancel.task)
        )

    def unproduced(self) -> Step | None:
        """The first event for which the code gave no command."""
        produced = {event for event, _ in self.faithful}
        return next((step for step in self.recorded if step not in produced), None)

    def unrecorded(self) -> Step | None:
        """The first command that a completed task should have recorded, and did not."""
        if len(self.pairs) == len(self.emitted):
            return None
        taken = {command for _, command in self.pairs}
        closing = next((step for step in self.emitted if step.kind.closes and step in taken), None)
        for step in self.emitted:
            if step is closing:
                return None
            if step not in taken and self._should_be_recorded(step, closing):
                return step
        return None

    def _should_be_recorded(self, step: Step, closing: Step | None) -> bool:
        timeline = self.timeline
        if not (task := timeline.task_at(step.task)) or self._is_dropped(step):
            return False
        if step.kind is kinds.UPDATE_END and step.body.HasField("rejected"):
            # An update that is turned away leaves no event. One that was accepted must end in one.
            return any(other.kind is kinds.UPDATE_START and other.key == step.key for other in self.recorded)
        if step.kind is kinds.LOCAL_ACTIVITY:
            # It has no marker yet if every task since was held for it, until now or until the run closed.
            last = timeline.tasks[-1]
            return not (timeline.chain_start(last) <= task and (closing or last in timeline.held))
        return True


def _is_abandoned(step: Step) -> bool:
    if not (field := step.body.DESCRIPTOR.fields_by_name.get("cancellation_type")):
        return False
    return bool(field.enum_type.values_by_number[step.body.cancellation_type].name == "ABANDON")
