"""The difference between one `check`, which may burst, and the operator, which shares rate limits all day."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Cadence:
    continuous: bool
    probe_after: timedelta  # Silence after which a build's runs are probed...
    probe_ready_pods_after: timedelta  # ...and where the cluster shows ready pods.
    probe_deadline: timedelta


# Its deadline outlasts the 5 s for which a query first waits on a worker that has just died.
ONCE = Cadence(False, timedelta(seconds=2), timedelta(seconds=2), timedelta(seconds=7))
UNPROBED = Cadence(False, timedelta.max, timedelta.max, ONCE.probe_deadline)
ALWAYS_PROBED = Cadence(False, timedelta.min, timedelta.min, ONCE.probe_deadline)
# A live idle worker polls every minute, so a healthy cluster is never probed.
CONTINUOUS = Cadence(True, timedelta(seconds=20), timedelta(seconds=70), timedelta(seconds=4))
