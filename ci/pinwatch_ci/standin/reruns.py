"""Find drift by having the worker do each task again, as if for the first time.

In a replay an SDK checks commands and keeps them to itself. Given a task that is new, it sends them. So the
tasks are served in turn, with the recorded events between them, and each answer is compared with what that
task recorded. The worker keeps the run meanwhile, so this takes time in proportion to the history.

A task is passed over if it ran a local activity or a side effect, since that would really run again, or if
the code now takes the new side of a patch in it. The worker then replays up to the next task. Those replays
have a budget, and the tasks beyond it are passed over too.
"""

from dataclasses import dataclass, field
from typing import Any

from pinwatch_ci.standin.answers import TaskAnswer
from pinwatch_ci.standin.conversation import Conversation
from pinwatch_ci.standin.tasks import Script, is_patch
from pinwatch_worker.replay.compare.steps import Pair, Step, paired

# In events served: so many for each of the history's, and so many besides.
_BUDGET_PER_EVENT, _BUDGET = 4, 3000


@dataclass
class Departure:
    """How the commands of a task differ from those recorded, whatever their data. False if they do not."""

    task: int
    missing: list[Step]
    added: list[str]  # Phrases.

    def __bool__(self) -> bool:
        return bool(self.missing or self.added)


def matched(task: int, recorded: list[Step], emitted: list[Step]) -> tuple[list[Pair], Departure]:
    pairs = [(event, command) for event, command in paired(recorded, emitted) if event.name == command.name]
    taken = {step for pair in pairs for step in pair}
    missing, added = ([step for step in steps if step not in taken] for steps in (recorded, emitted))
    return pairs, Departure(task, missing, [step.phrase for step in added])


@dataclass
class Reruns:
    pairs: list[Pair] = field(default_factory=list)
    emitted: list[Step] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    passed_over: set[int] = field(default_factory=set)


async def rerun_tasks(conversation: Conversation, script: Script, *, stop_early: bool = False) -> Reruns:
    frontend, found = conversation.frontend, Reruns()
    frontend.drop()
    budget = frontend.events_served + _BUDGET + _BUDGET_PER_EVENT * len(script.history.events)
    for task in script.timeline.tasks:
        affordable = frontend.can_go_on or frontend.events_served + task <= budget
        answer = await conversation.rerun(script, task) if affordable and _is_safe(script, task) else None
        if not (answer and _is_faithful(answer, script.markers[task])):
            found.passed_over.add(task)
            frontend.drop()
            continue
        pairs, departure = matched(task, script.steps[task], answer.steps)
        found.pairs += pairs
        found.emitted += answer.steps
        if not any(step.kind.closes for step in answer.steps):  # One that is not awaited may end by chance.
            departure.added += local_work(answer)
        if departure:
            found.departures.append(departure)
            frontend.drop()
            if stop_early:
                break
    frontend.drop()
    return found


def local_work(answer: TaskAnswer) -> list[str]:
    ran = answer.runs_local_activity or not all(map(is_patch, answer.markers))
    return ["a local activity or a side effect"] if ran else []


def _is_safe(script: Script, task: int) -> bool:
    """Before a reset the run had another id, which its code may have used."""
    timeline = script.timeline
    is_held = task in timeline.held or timeline.chain_start(task) != task
    return task > script.outline.reset and not is_held and all(map(is_patch, script.markers[task]))


def _is_faithful(answer: TaskAnswer, recorded: list[Any]) -> bool:
    """Replay skips an update's validator and takes the old side of a patch. A new task does neither."""
    patches = [marker.details for marker in answer.markers if is_patch(marker)]
    return answer.failure is None and not answer.rejections and patches == [each.details for each in recorded]
