"""Run a Temporal worker whose versioning cannot be silently off."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pinwatch_worker.app import Queue, WorkerApp
    from pinwatch_worker.schedules import DeclaredSchedule
    from pinwatch_worker.upgrade import Upgrade

__all__ = ["DeclaredSchedule", "Queue", "Upgrade", "WorkerApp"]

_HOMES = {"DeclaredSchedule": "schedules", "Queue": "app", "Upgrade": "upgrade", "WorkerApp": "app"}


def __getattr__(name: str) -> object:
    """Loaded on first use, so that commands which never touch the SDK do not wait for it."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from temporalio import workflow

    # The workflow sandbox imports this package again for every run, and need not reload these.
    with workflow.unsafe.imports_passed_through():
        return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
