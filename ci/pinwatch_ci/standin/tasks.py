"""Cut a history into the workflow tasks that a server would send."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.api.protocol.v1 import Message

from pinwatch_ci.standin.frontend import Task
from pinwatch_worker.replay.compare.kinds import TIMER, UPDATE_START
from pinwatch_worker.replay.compare.steps import Step, recorded_steps
from pinwatch_worker.replay.history.facts import PATCH_MARKERS, add_event, attributes
from pinwatch_worker.replay.history.outline import Outline
from pinwatch_worker.replay.history.timeline import Timeline
from pinwatch_worker.replay.protocol import HistoryFacts


def is_patch(marker: Any) -> bool:
    """Any other marker holds the result of code that ran on the worker: a local activity or a side effect."""
    return marker.marker_name in PATCH_MARKERS


class Script:
    """One history, with what each of its completed tasks recorded."""

    def __init__(self, history: History, facts: HistoryFacts) -> None:
        self.history, self.facts = history, facts
        self.start = attributes(history.events[0])
        self.timeline, self.outline = Timeline(history), Outline.of(history)
        self.recorded = recorded_steps(history)
        self.steps: dict[int, list[Step]] = defaultdict(list)
        self.markers: dict[int, list[Any]] = defaultdict(list)
        self._last_events: dict[int, int] = {}
        self._previous = dict(zip(self.timeline.tasks, [0, *self.timeline.tasks], strict=False))
        for step in self.recorded:
            self.steps[step.task].append(step)
            self._last_events[step.task] = step.event
        task = 0
        for event in history.events:
            name = event.WhichOneof("attributes")
            if name == "workflow_task_completed_event_attributes":
                task = attributes(event).started_event_id
            elif name == "marker_recorded_event_attributes":
                self.markers[task].append(attributes(event))
            elif name != "upsert_workflow_search_attributes_event_attributes":  # A patch's is not a step.
                continue
            self._last_events[task] = max(event.event_id, self._last_events.get(task, 0))
        self.timers = {step.key: step.event for step in self.recorded if step.kind is TIMER}
        self.closing = self.recorded[-1] if self.recorded and self.recorded[-1].kind.closes else None

    def last_quiet_task(self) -> int:
        """The last one that left the run open with no local activity running, or 0."""
        tasks = self.timeline.tasks[:-1] if self.closing else self.timeline.tasks
        return next((task for task in reversed(tasks) if task not in self.timeline.held), 0)

    def has_news_within(self, task: int) -> bool:
        """The server cancels an activity that has not started in the middle of a task's commands."""
        is_closing = self.closing and self.closing.task == task
        return not is_closing and bool(self.timeline.news_between(task, self._last_events[task]))

    def replay_through(self, task: int) -> Task:
        """All up to that task's last command, and then a task in which nothing has happened.

        The event that closes the run is left out, so the worker's answer must be that one command.
        """
        end = self._last_events[task] - bool(self.closing and self.closing.task == task)
        history, started = History(events=self.history.events[:end]), self.history.events[task - 1]
        scheduled = add_event(history, "workflow_task_scheduled", attempt=1, task_queue=self.start.task_queue)
        add_event(history, "workflow_task_started")
        last = history.events[-1]
        last.event_time.CopyFrom(started.event_time)
        attributes(last).CopyFrom(attributes(started))
        attributes(last).scheduled_event_id = scheduled
        return self._task(history.events, task)

    def rerun(self, task: int, *, whole: bool) -> Task:
        """That task as its worker got it: with all events before it, or only those since the task before."""
        previous = self._previous[task]
        made = self._task(self.history.events[0 if whole else previous : task], previous)
        for step in self.steps[task]:  # An update comes beside the history, unless it was admitted to it.
            if step.kind is UPDATE_START and step.body.HasField("accepted_request"):
                made.messages.append(_message(step.body.accepted_request, task - 1))
        return made

    def next_task(self) -> Task:
        """For a history that ends in a started task. SDKs read an admitted update from its event."""
        return self._task(self.history.events, max(self.timeline.tasks, default=0))

    def _task(self, events: Sequence[HistoryEvent], previous: int) -> Task:
        run_id = self.outline.run_id or self.start.original_execution_run_id or "unknown"
        task = Task(
            workflow_execution=WorkflowExecution(
                workflow_id=self.facts.workflow_id or "unknown", run_id=run_id
            ),
            workflow_type=self.start.workflow_type,
            workflow_execution_task_queue=self.start.task_queue,
            attempt=1,
            previous_started_event_id=previous,
            started_event_id=events[-1].event_id,
            history=History(events=events),
        )
        task.scheduled_time.GetCurrentTime()
        task.started_time.GetCurrentTime()
        return task


def _message(request: Any, after_event: int) -> Message:
    update = request.meta.update_id
    message = Message(id=f"{update}/request", protocol_instance_id=update, event_id=after_event)
    message.body.Pack(request)
    return message
