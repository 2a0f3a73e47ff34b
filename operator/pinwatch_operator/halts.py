"""How a halt is written down. Both records are in Temporal, so they survive any restart and need no cluster.

While a halt stands, pinwatch is the deployment's manager, and its identity says what it set out to do.
Once routing is handed back, a mark in the version's metadata says that the build must not ramp again.
"""

import contextlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum

# The Argo CD health script matches this prefix too.
_PREFIX = "pinwatch-halt/"
_FORMAT = "1 "
MARK_KEY = "pinwatch.io/halt"
AUTO_HALT_ANNOTATION = "pinwatch.io/auto-halt"


class HaltKind(StrEnum):
    CLEARED = "ramp-cleared"
    HELD = "ramp-held"
    ROLLED_BACK = "rolled-back"


@dataclass(frozen=True)
class Halt:
    build: str
    kind: HaltKind
    by: str  # "operator" or "person".

    @property
    def identity(self) -> str:
        return _PREFIX + _FORMAT + json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def of(cls, identity: str) -> Halt | None:
        """None also for a newer pinwatch's halt, which is then left alone like a person's identity."""
        if identity.startswith(_PREFIX + _FORMAT):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                fields = json.loads(identity.removeprefix(_PREFIX + _FORMAT))
                return cls(str(fields["build"]), HaltKind(fields["kind"]), str(fields["by"]))
        return None


@dataclass(frozen=True)
class Mark:
    barred: bool = False
    resumed: datetime | None = None  # What the build did before this no longer counts against it.

    def encode(self) -> bytes:
        resumed = self.resumed and self.resumed.isoformat()
        return json.dumps({"format": 1, "barred": self.barred, "resumed": resumed}).encode()

    @classmethod
    def decode(cls, data: bytes) -> Mark:
        """One that cannot be understood bars the build."""
        try:
            fields = json.loads(data)
            return cls(
                fields["barred"], datetime.fromisoformat(fields["resumed"]) if fields["resumed"] else None
            )
        except ValueError, KeyError, TypeError:
            return cls(barred=True)
