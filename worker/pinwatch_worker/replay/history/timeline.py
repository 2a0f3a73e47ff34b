"""When things happened in a history, counted in workflow tasks.

A task is named by the id of its WorkflowTaskStarted event. All news with a lower id had reached the code by
then, so "the code acted in an earlier task, and news lies between" means that it stopped waiting for it.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_worker.replay.history.facts import attributes, kind_of

# The run's own doing, and changes that its code cannot see. Every other event is news.
_NOT_NEWS = {
    *(f"workflow_task_{how}" for how in ("scheduled", "started", "completed", "failed", "timed_out")),
    *(f"workflow_execution_{how}" for how in ("options_updated", "paused", "unpaused")),
    *(f"workflow_execution_update_{how}" for how in ("accepted", "completed")),
    "activity_task_scheduled",
    "activity_task_started",
    "activity_task_cancel_requested",
    "timer_started",
    "timer_canceled",
    "marker_recorded",
    "start_child_workflow_execution_initiated",
    "signal_external_workflow_execution_initiated",
    "request_cancel_external_workflow_execution_initiated",
    "nexus_operation_scheduled",
    "nexus_operation_cancel_requested",
    "upsert_workflow_search_attributes",
    "workflow_properties_modified",
}
_ENDINGS = ("completed", "failed", "timed_out", "canceled", "terminated")
# Each event that ends a step, with its field that names the step's first event.
_ENDS = {
    f"{subject}_{how}": field
    for subject, field, endings in (
        ("timer", "started_event_id", ("fired",)),
        ("activity_task", "scheduled_event_id", _ENDINGS),
        ("nexus_operation", "scheduled_event_id", _ENDINGS),
        ("child_workflow_execution", "initiated_event_id", _ENDINGS),
        ("start_child_workflow_execution", "initiated_event_id", ("failed",)),
    )
    for how in endings
}
# SDKs hold a task for 80% of its timeout while a local activity runs, and then ask for another.
_HELD_SHARE = 0.7


class Timeline:
    def __init__(self, history: History) -> None:
        self._events = history.events
        self._news: list[int] = []
        self.tasks: list[int] = []  # Those that completed.
        self.held: set[int] = set()  # Those that ended only to keep a local activity from timing out.
        self.ended: dict[int, int] = {}  # From a step's event to the one with its outcome.
        self._chain_starts: dict[int, int] = {}
        for event in history.events:
            name = kind_of(event)
            if name == "workflow_task_completed":
                self._completed(event)
            elif name and name not in _NOT_NEWS:
                self._news.append(event.event_id)
                if name in _ENDS:
                    self.ended[getattr(attributes(event), _ENDS[name])] = event.event_id

    def _completed(self, event: HistoryEvent) -> None:
        task, previous = attributes(event).started_event_id, self.tasks[-1] if self.tasks else 0
        self._chain_starts[task] = self._chain_starts[previous] if previous in self.held else task
        self.tasks.append(task)
        # The run's timeout, not the task's: the server gives a retried task longer, and SDKs ignore that.
        timeout = attributes(self._events[0]).workflow_task_timeout
        took = event.event_time.ToNanoseconds() - self._events[task - 1].event_time.ToNanoseconds()
        if took >= _HELD_SHARE * timeout.ToNanoseconds() > 0:
            self.held.add(task)

    def chain_start(self, task: int) -> int:
        """The first of the tasks that were held, one after another, up to this one."""
        return self._chain_starts.get(task, task)

    def news_between(self, earlier: int, later: int) -> list[int]:
        return self._news[bisect_right(self._news, earlier) : bisect_right(self._news, later)]

    def task_at(self, length: int) -> int:
        """The completed task that had seen all news in the first `length` events, or 0 if none had."""
        news = bisect_right(self._news, length)
        at = max(bisect_right(self.tasks, length) - 1, 0)
        if news:
            at = max(at, bisect_left(self.tasks, self._news[news - 1]))
        return self.tasks[at] if at < len(self.tasks) else 0
