"""What a check returns. The catalogue adds the id, the severity and the remedy."""

from dataclasses import dataclass

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.text import plural, span
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.temporal import Runs, Unread


@dataclass(frozen=True, kw_only=True)
class Symptom:
    message: str
    about: Version | str | None = None  # A version, or a deployment.
    namespace: str | None = None
    subject: str | None = None
    cause: str | None = None
    runs: Runs | Unread = Unread.SKIPPED
    commands: tuple[str, ...] = ()


def counted(snapshot: Snapshot, runs: Runs, noun: str = "pinned run") -> str:
    """Such as "3 pinned runs (the oldest started 2 h ago)"."""
    if not runs.examples:
        return plural(runs.count, noun)
    which = "it" if runs.count == 1 else "the oldest" if runs.has_oldest else "one"
    return f"{plural(runs.count, noun)} ({which} started {span(snapshot.now - runs.examples[0].started)} ago)"
