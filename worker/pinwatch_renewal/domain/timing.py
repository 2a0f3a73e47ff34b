"""The durations of a cycle. They travel in its input, so a new setting never changes a running history."""

from dataclasses import dataclass
from datetime import timedelta

RUN_TIMEOUT = timedelta(days=60)


@dataclass(frozen=True)
class Timing:
    remind_seconds: float = 7 * 86400.0
    report_seconds: float = 6 * 3600.0
    upgrade_check_seconds: float = 3600.0
    run_age_seconds: float = RUN_TIMEOUT.total_seconds() / 2
    step_seconds: float = 30.0
    backoff_seconds: float = 1.0
