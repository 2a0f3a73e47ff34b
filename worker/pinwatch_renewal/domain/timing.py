"""The durations of a cycle. They travel in its input, so a new setting never changes a running history."""

from dataclasses import dataclass, replace
from datetime import timedelta

RUN_TIMEOUT = timedelta(days=60)
# The worker's drain must outlast these two, or a release cuts an activity short.
PREPARE_TIMEOUT = timedelta(minutes=10)
PAGE_TIMEOUT = timedelta(minutes=15)


@dataclass(frozen=True)
class Timing:
    remind_seconds: float = 7 * 86400.0
    report_seconds: float = 6 * 3600.0
    # Each check wakes the run, mostly for a full replay. This is as seldom as lets a build drain in a day.
    upgrade_check_seconds: float = 20 * 3600.0
    run_age_seconds: float = RUN_TIMEOUT.total_seconds() / 2
    step_seconds: float = 30.0
    backoff_seconds: float = 1.0
    # True where the field is absent: in cycles that 0.1.0 started, when the default check was hourly.
    from_first_release: bool = True

    @property
    def has_former_default(self) -> bool:
        return self.from_first_release and self.upgrade_check_seconds == 3600

    def with_present_default(self) -> "Timing":
        return replace(self, upgrade_check_seconds=Timing.upgrade_check_seconds, from_first_release=False)
