"""What a Temporal server can tell and do, by its version."""

import re
from dataclasses import dataclass

from pinwatch_core import visibility

OLDEST_SUPPORTED = (1, 29, 0)


@dataclass(frozen=True)
class Abilities:
    version: str = ""  # A server that gives none, as a hosted one may, is taken to be recent.

    def _at_least(self, wanted: tuple[int, int, int]) -> bool:
        found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", self.version)
        return not found or tuple(map(int, found.groups())) >= wanted

    @property
    def supported(self) -> bool:
        return self._at_least(OLDEST_SUPPORTED)

    @property
    def reports_failing_tasks(self) -> bool:
        """The search attribute TemporalReportedProblems."""
        return self._at_least((1, 30, 0))

    @property
    def traces_moves(self) -> bool:
        """Who set an override, and which builds a run has used. Rescue finds its own moves by these."""
        return self._at_least((1, 30, 0))

    @property
    def remembers_former_builds(self) -> bool:
        """When each build was last current, which tells the build before from one that only ramped."""
        return self._at_least((1, 30, 0))

    @property
    def announces_new_builds(self) -> bool:
        """The flag by which a pinned run learns that it could upgrade."""
        return self._at_least((1, 30, 2))

    @property
    def open_runs(self) -> str:
        """`visibility.OPEN` as a list of this server's open statuses, which a database finds by index."""
        if not self.version:
            return visibility.OPEN
        return (
            "ExecutionStatus IN ('Running', 'Paused')" if self._at_least((1, 30, 0)) else visibility.RUNNING
        )

    @property
    def rescue_obstacle(self) -> str | None:
        if self.traces_moves:
            return None
        return (
            f"Temporal {self.version} does not record who set an override, so a rescue could not finish or "
            "undo its moves. Upgrade the server to 1.30, or bring the build back with pinwatch restore."
        )
