"""The demo's later builds of the renewal worker."""

from dataclasses import replace

from pinwatch.demo.changes import FailingSweep, WithPause, WithQuery
from pinwatch_renewal.app import app
from pinwatch_renewal.workflows.cycle import LeaseRenewal
from pinwatch_renewal.workflows.sweeps import RetrySweep
from pinwatch_worker import WorkerApp


def _with(edited: type, original: type = LeaseRenewal) -> WorkerApp:
    return replace(app, workflows=[edited if each is original else each for each in app.workflows])


v2 = _with(WithQuery)
v3 = _with(FailingSweep, RetrySweep)
broken = _with(WithPause)
