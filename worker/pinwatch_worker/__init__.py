"""Run a Temporal worker whose versioning cannot be silently off.

The workflow sandbox imports this package again for every run. The heavy modules are passed through, so
that a workflow module can import from here at no cost.
"""

from temporalio import workflow as _workflow

with _workflow.unsafe.imports_passed_through():
    from pinwatch_worker.app import Queue, WorkerApp
    from pinwatch_worker.schedules import DeclaredSchedule
    from pinwatch_worker.upgrade import Upgrade

__all__ = ["DeclaredSchedule", "Queue", "Upgrade", "WorkerApp"]
