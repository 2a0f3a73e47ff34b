"""The Temporal server's time, so that a wrong clock on this machine does not make live workers look silent.

No call returns that time, but the server stamps every poll, and that bounds how far ahead its clock is.
No stamp lies in its future. Its own worker, which serves each namespace, polls at least once a minute, so
that worker's last stamp is not much older. And a stamp that was not there at the last look was made since.

This machine's clock is used while it lies within those bounds. Otherwise the earliest possible time is,
which can only make a silence look shorter than it is.
"""

import math
import time
from datetime import UTC, datetime

_LONG_POLL_SECONDS = 65
_SLACK_SECONDS = 1


class ServerClock:
    def __init__(self) -> None:
        self._least, self._most = -math.inf, math.inf  # Seconds by which the server is ahead.
        self._last_look: tuple[datetime, float] | None = None

    def now(self) -> datetime:
        agrees = self._least - _SLACK_SECONDS <= 0 <= self._most + _SLACK_SECONDS
        return datetime.fromtimestamp(time.time() + (0 if agrees else self._least), UTC)

    def saw_poll(self, stamp: datetime) -> None:
        self._narrow(stamp.timestamp() - time.time(), math.inf)

    def saw_servers_own_poll(self, stamp: datetime, asked: float) -> None:
        """`asked` is this machine's time when the call that gave `stamp` was sent."""
        made_after = asked - _LONG_POLL_SECONDS
        if self._last_look and stamp > self._last_look[0]:
            made_after = max(made_after, self._last_look[1])
        self._last_look = stamp, asked
        self._narrow(stamp.timestamp() - time.time(), stamp.timestamp() - made_after)

    def _narrow(self, least: float, most: float) -> None:
        if least > self._most + _SLACK_SECONDS or most < self._least - _SLACK_SECONDS:
            self._least, self._most = least, most  # One of the clocks was set, or the server stood still.
        else:
            self._least, self._most = max(self._least, least), min(self._most, most)
