import pytest
from temporalio import workflow

from pinwatch_worker import Queue, WorkerApp
from pinwatch_worker.app import load_app
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.identity import version_from
from tests.apps.parcel_workflows import Parcel

NAME, BUILD = "TEMPORAL_DEPLOYMENT_NAME", "TEMPORAL_WORKER_BUILD_ID"


@workflow.defn(failure_exception_types=[Exception])
class Brittle:
    @workflow.run
    async def run(self) -> None: ...


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"workflow_failure_exception_types": [Exception]}, "covers non-determinism"),
        ({"workflow_failure_exception_types": [BaseException]}, "covers non-determinism"),
        ({"workflow_failure_exception_types": [workflow.NondeterminismError]}, "covers non-determinism"),
        ({"extra_queues": [Queue("other", workflows=[Brittle])]}, "failure_exception_types of Brittle"),
        ({"worker_options": {"workflow_failure_exception_types": [Exception]}}, "may not set"),
        ({"worker_options": {"deployment_config": None}}, "may not set deployment_config"),
        ({"extra_queues": [Queue("q", workflows=[Parcel])]}, "declared twice"),
        ({"extra_queues": [Queue("empty")]}, "no workflows and no activities"),
        ({"extra_queues": [Queue("other", workflows=[dict])]}, "not decorated"),
    ],
)
def test_an_unsafe_declaration_is_refused(settings, words):
    with pytest.raises(PinwatchError, match=words):
        WorkerApp(task_queue="q", workflows=[Parcel], **settings)


def test_narrow_failure_types_are_allowed():
    app = WorkerApp(task_queue="q", workflows=[Parcel], workflow_failure_exception_types=[ValueError])
    assert app.all_workflows == (Parcel,)


@pytest.mark.parametrize(
    ("environ", "unversioned", "words"),
    [
        ({}, False, f"{NAME} and {BUILD} not set"),
        ({NAME: "shop/parcels"}, False, f"{BUILD} not set"),
        ({NAME: " ", BUILD: "v1"}, False, f"{NAME} not set"),
        ({NAME: "shop/par.cels", BUILD: "v1"}, False, "Temporal refuses"),
        ({NAME: "shop/parcels", BUILD: "v1"}, True, "--unversioned was given"),
    ],
)
def test_versioning_is_never_silently_off(environ, unversioned, words):
    with pytest.raises(PinwatchError, match=words):
        version_from(environ, unversioned=unversioned)


def test_the_version_comes_from_the_two_variables():
    assert version_from({NAME: "a/b", BUILD: "1.2-x"}).to_canonical_string() == "a/b.1.2-x"
    assert version_from({}, unversioned=True) is None


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("parcels", "MODULE:ATTR"),
        ("no_such:app", "cannot import no_such"),
        ("json:loads", "no WorkerApp named"),
    ],
)
def test_a_bad_reference_names_its_cause(reference, words):
    with pytest.raises(PinwatchError, match=words):
        load_app(reference)
