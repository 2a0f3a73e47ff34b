"""Tell an override that rescue set from a person's.

A history records the identity behind each override. Rescue writes into that identity all that another
machine needs to finish or undo the move.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflow.v1 import VersioningOverride
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.visibility import parse_version, version_value
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.runs import Run, pin, pinned_version
from pinwatch_worker.errors import PinwatchError

# Under this identity rescue wakes runs, clears its overrides and gives a person's back.
IDENTITY = "pinwatch-rescue"
_FORMAT = 1
_MARK = re.compile(rf"{IDENTITY}/(\d+) (.*)", re.DOTALL)
_AUTO_UPGRADE = "auto-upgrade"


@dataclass(frozen=True)
class MarkedMove:
    deployment: str
    source: str
    target: str
    # Where the override entered this run's history. 0 while the server holds that event back, which it does
    # until the task in flight has ended. Only then can a person's override be told from rescue's.
    event: int
    replaced: str = ""  # A person's override: DEPLOYMENT:BUILD, or "auto-upgrade".

    @property
    def inherited(self) -> bool:
        return self.event == 1

    @property
    def held_back(self) -> bool:
        return not self.event


def mark(source: str, replaced: str) -> str:
    return f"{IDENTITY}/{_FORMAT} " + json.dumps({"from": source, "replaced": replaced}, ensure_ascii=False)


def override_text(override: VersioningOverride | None) -> str:
    version = pinned_version(override)
    return version_value(version) if version else _AUTO_UPGRADE if override else ""


def override_from(text: str) -> VersioningOverride | None:
    if text == _AUTO_UPGRADE:
        return VersioningOverride(auto_upgrade=True)
    return pin(parse_version(text)) if text else None


async def unfinished_move(call: Calls, workflow_id: str, run_id: str) -> MarkedMove | None:
    """The move whose override this open run carries, if rescue set it, here or on an ancestor."""
    run = await Run.describe(call, workflow_id, run_id)
    return await standing_move(run) if run and run.open else None


async def standing_move(run: Run, events: Sequence[HistoryEvent] | None = None) -> MarkedMove | None:
    if not (target := pinned_version(run.override)):
        return None
    events = events or await run.events()
    if run.task_in_flight and _recorded_version(events) != target:
        return MarkedMove(target.deployment_name, (run.base or target).build_id, target.build_id, event=0)
    workflow_id, inherited = run.workflow_id, False
    while not (change := _last_override_change(events)):
        start = events[0].workflow_execution_started_event_attributes
        if not start.HasField("versioning_override"):
            return None
        try:
            if start.continued_execution_run_id:
                events = await run.call.history(workflow_id, start.continued_execution_run_id)
            elif workflow_id := start.parent_workflow_execution.workflow_id:
                parent = await run.call.history(workflow_id, start.parent_workflow_execution.run_id)
                events = _when_child_started(parent, start.parent_initiated_event_id)
            else:
                return None
        except Unreadable as error:
            if error.missing:  # Past retention, or in another namespace.
                return None
            raise
        if not events:
            return None
        inherited = True
    move = _read_mark(change)
    if not move or move.target != target.build_id:
        return None
    return replace(move, event=1, replaced="") if inherited else move


def _last_override_change(events: Sequence[HistoryEvent]) -> HistoryEvent | None:
    """A wake writes the same override again. Of such a series, this is the first."""
    found, written = None, None
    for event in reversed(events):
        options = event.workflow_execution_options_updated_event_attributes
        if options.HasField("versioning_override") or options.unset_versioning_override:
            this = options.identity, pinned_version(options.versioning_override)
            if found and this != written:
                break
            found, written = event, this
    return found


def _recorded_version(events: Sequence[HistoryEvent]) -> Version | None:
    """The build that the history says the run has an override for."""
    if change := _last_override_change(events):
        return pinned_version(change.workflow_execution_options_updated_event_attributes.versioning_override)
    return pinned_version(events[0].workflow_execution_started_event_attributes.versioning_override)


def _when_child_started(parent: Sequence[HistoryEvent], initiated: int) -> Sequence[HistoryEvent]:
    """The parent's events as they decided the child's override, or none if its code chose one."""
    if parent[initiated - 1].start_child_workflow_execution_initiated_event_attributes.HasField(
        "versioning_override"
    ):
        return []
    # The server copies the override when it starts the child, which is a moment after the parent asks.
    started = (
        event.event_id
        for event in parent
        if event.child_workflow_execution_started_event_attributes.initiated_event_id == initiated
    )
    later = parent[initiated : next(started, len(parent))]
    sets = (
        e
        for e in later
        if e.workflow_execution_options_updated_event_attributes.HasField("versioning_override")
    )
    return [*parent[:initiated], *sets]


def _read_mark(event: HistoryEvent) -> MarkedMove | None:
    options = event.workflow_execution_options_updated_event_attributes
    if not (found := _MARK.fullmatch(options.identity)):
        return None
    if int(found[1]) > _FORMAT:
        raise PinwatchError(f"a newer pinwatch began this move (format {found[1]}); finish it with that one")
    fields, version = json.loads(found[2]), options.versioning_override.pinned.version
    return MarkedMove(
        deployment=version.deployment_name,
        source=fields["from"],
        target=version.build_id,
        event=event.event_id,
        replaced=fields["replaced"],
    )
