"""How long is too long, and how many is too many. Each can be changed with `--threshold NAME=VALUE`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any

from pinwatch_core.durations import parse_duration
from pinwatch_worker.errors import PinwatchError


def _setting(default: str | int, meaning: str) -> Any:
    value = parse_duration(default) if isinstance(default, str) else default
    return field(default=value, metadata={"default": default, "meaning": meaning})


@dataclass(frozen=True)
class Thresholds:
    silent_after: timedelta = _setting(
        "90s",
        "A build that has not polled for this long has no workers. Keep it above the server's long poll.",
    )
    start_grace: timedelta = _setting(
        "2m", "Time for a pod to start, an autoscaler to react, or the controller to retry a refused call."
    )
    unserved_after: timedelta = _setting("2m", "Time for which work may wait on a queue that nobody serves.")
    unregistered_after: timedelta = _setting("10m", "Time for a target build to register.")
    gate_hanging_after: timedelta = _setting("10m", "Time for a gate workflow to finish.")
    rollout_stalled_after: timedelta = _setting("30m", "Time for a rollout, beyond its own pauses.")
    schedule_blocked_after: timedelta = _setting(
        "1h", "Time for which a run on a live build may hold a schedule."
    )
    schedule_overdue_after: timedelta = _setting("5m", "How late a schedule may fire.")
    schedule_retry_within: timedelta = _setting(
        "2h", "One failed run of a schedule is reported if its next tick is later than this."
    )
    new_build_for: timedelta = _setting(
        "30m", "Time for which a build that takes all new runs is compared with the one before."
    )
    not_completing_after: timedelta = _setting("30m", "Least time without a completion on the current build.")
    draining_too_long_after: timedelta = _setting("168h", "Time for an old version to drain.")
    retire_slack: timedelta = _setting(
        "15m", "Time for the controller to act once the sunset delays are over."
    )
    record_kept_for: timedelta = _setting(
        "10m", "Time for which a record outlives the last run that needed it."
    )
    max_versions: int = _setting(100, "The server's cap on versions in a deployment.")
    max_deployments: int = _setting(100, "The server's cap on deployments in a namespace.")
    max_queues: int = _setting(100, "The server's cap on task queues in a version.")
    max_ineligible: int = _setting(75, "The controller's cap on old versions that it cannot delete yet.")

    @classmethod
    def parse(cls, assignments: Iterable[str]) -> Thresholds:
        known = {setting.name.replace("_", "-"): setting for setting in fields(cls)}
        values: dict[str, Any] = {}
        for assignment in assignments:
            name, _, text = assignment.partition("=")
            if name not in known:
                raise PinwatchError(f"there is no threshold named {name!r}; there are: {', '.join(known)}")
            try:
                value = int(text) if isinstance(known[name].default, int) else parse_duration(text)
            except ValueError as error:
                raise PinwatchError(f"threshold {name}: {error}") from error
            values[known[name].name] = value
        return cls(**values)
