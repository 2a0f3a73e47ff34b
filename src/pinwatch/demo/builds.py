"""The demo's later builds of the renewal worker."""

from dataclasses import replace

from pinwatch.demo.changes import WithPause, WithQuery
from pinwatch_renewal.app import app
from pinwatch_renewal.workflows.cycle import LeaseRenewal
from pinwatch_worker import WorkerApp


def _with(edited: type) -> WorkerApp:
    return replace(app, workflows=[edited if each is LeaseRenewal else each for each in app.workflows])


v2 = _with(WithQuery)
broken = _with(WithPause)
