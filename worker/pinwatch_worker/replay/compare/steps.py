"""Put recorded events and the commands that code gives into one form, and pair them."""

from __future__ import annotations

import functools
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from temporalio.api.history.v1 import History

from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.kinds import CANCELS, KINDS, Aspect, Kind
from pinwatch_worker.replay.history.facts import local_activity_of

CHANGE_VERSION = "TemporalChangeVersion"
_BY_EVENT = {f"{kind.event}_event_attributes": kind for kind in KINDS}
_BY_COMMAND = {kind.command: kind for kind in KINDS}
_getter = functools.cache(attrgetter)


class Emitted(NamedTuple):
    """A command, as the SDK gave it."""

    command: Any
    task: int  # How many events the code had been shown: as a rule, the id of its WorkflowTaskStarted.
    where: str = ""
    turn: int = 0  # Which activation gave it. A task has one more whenever local activities finish.
    crowded: bool = False  # That activation brought the results of several local activities.


@dataclass(eq=False)
class Step:
    """A recorded event, or a command."""

    kind: Kind
    body: Any
    task: int
    event: int = 0  # 0 on a command.
    name: str = ""
    key: str = ""
    where: str = ""
    turn: int = 0
    crowded: bool = False
    target: Step | None = None  # On a cancelling command, the command that it cancels.
    cancelled: Step | None = None  # The other way round: the first command that cancels this one.
    is_in_event_form: bool = False  # A command whose body is already that of its event.
    given: dict[str, Any] = field(default_factory=dict)  # By label: values that the body leaves to others.

    @property
    def phrase(self) -> str:
        return self.kind.phrase.format(self.name)

    def value(self, aspect: Aspect) -> Any:
        """None where this SDK is too old to have the field."""
        if aspect.label in self.given:
            return self.given[aspect.label]
        path = aspect.event if self.event or self.is_in_event_form else aspect.command
        try:
            return _getter(path)(self.body)
        except AttributeError:
            # Older SDKs have the map of search attributes itself where newer ones have a message.
            older = getattr(self.body, path.partition(".")[0], None)
            return older if isinstance(older, Mapping) else None


Pair = tuple[Step, Step]  # An event, and its command.


def _named(step: Step, source: Any) -> Step:
    side = 0 if step.event else 1
    if step.kind.name:
        step.name = _getter(step.kind.name[side])(source)
    if step.kind.key:
        step.key = str(_getter(step.kind.key[side])(source))
    return step


def recorded_steps(history: History) -> list[Step]:
    steps, task = [], 0
    for event in history.events:
        name = event.WhichOneof("attributes") or ""
        if name == "workflow_task_completed_event_attributes":
            task = event.workflow_task_completed_event_attributes.started_event_id
        elif kind := _BY_EVENT.get(name):
            body = source = getattr(event, name)
            if kind is kinds.LOCAL_ACTIVITY and not (source := local_activity_of(body)):
                continue  # A patch.
            # The SDK's core makes this update by itself, after a patch marker.
            if kind is kinds.ATTRIBUTE_UPDATE and CHANGE_VERSION in body.search_attributes.indexed_fields:
                continue
            steps.append(_named(Step(kind, body, task, event.event_id), source))
    return steps


def emitted_steps(commands: Iterable[Emitted], recorded: Sequence[Step]) -> list[Step]:
    """What the server would have been sent, in its order."""
    steps: list[Step] = []
    numbered: dict[tuple[Kind, int], Step] = {}
    for command, task, where, turn, crowded in commands:
        variant = command.WhichOneof("variant")
        body, kind, target = getattr(command, variant), _BY_COMMAND.get(variant), None
        if cancel := CANCELS.get(variant):
            kind, target = cancel.kind or cancel.target, numbered[cancel.target, getattr(body, cancel.number)]
        elif variant == "update_response":
            kind = kinds.UPDATE_START if body.HasField("accepted") else kinds.UPDATE_END
        elif not kind:
            continue
        step = Step(kind, body, task, where=where, turn=turn, crowded=crowded, target=target)
        if target:
            target.cancelled = target.cancelled or step
        else:
            numbered[kind, getattr(body, "seq", 0)] = _named(step, body)
        if not cancel or cancel.kind:
            steps.append(step)
    if any(step.cancelled for step in steps):
        steps = _without_unsent(steps, {(step.kind, step.key) for step in recorded if step.key})
    return sorted(steps, key=lambda step: (step.task, step.kind.closes))


def _without_unsent(steps: list[Step], recorded: set[tuple[Kind, str]]) -> list[Step]:
    """A command that is cancelled within the task that gave it never reaches the server."""
    unsent = {
        step
        for step in steps
        if step.cancelled
        and step.cancelled.task == step.task
        and step.kind is not kinds.LOCAL_ACTIVITY
        and (step.kind, step.key) not in recorded
    }
    return [step for step in steps if step not in unsent and step.target not in unsent]


def paired(recorded: Iterable[Step], emitted: Iterable[Step], key: Any = attrgetter("key")) -> list[Pair]:
    """Each command that has an event of its kind and key, with the first such event that is free."""
    waiting: dict[tuple[Kind, object], deque[Step]] = defaultdict(deque)
    for step in recorded:
        waiting[step.kind, key(step)].append(step)
    return [(events.popleft(), step) for step in emitted if (events := waiting.get((step.kind, key(step))))]
