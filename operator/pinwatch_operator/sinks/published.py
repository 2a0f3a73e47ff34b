"""What the scan loop leaves for the metrics and the status page to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pinwatch_core.findings import Finding
from pinwatch_operator.assessment import Assessment


@dataclass
class Published:
    latest: Assessment | None = None
    first_seen: Mapping[object, datetime] = field(default_factory=dict)  # By a finding's identity.
    last_complete: float = 0.0
    scan_seconds: float | None = None
    scans: int = 0
    calls: Sequence[tuple[tuple[str, str], int]] = ()  # By Temporal namespace and rate limit.

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.latest.findings if self.latest else ()
