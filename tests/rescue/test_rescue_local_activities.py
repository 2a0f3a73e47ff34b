"""A rehearsal follows the next task past its local activities, which a crash would have run again."""

import json
from types import SimpleNamespace

import pytest
from temporalio.api.history.v1 import History

from pinwatch_operator.rescue.plan import Declined, Plan, Planner
from pinwatch_operator.rescue.settings import RescueSettings
from pinwatch_worker.prover import REHEARSER, Proof
from pinwatch_worker.replay.history.facts import add_event
from pinwatch_worker.replay.pool import Pool, here
from pinwatch_worker.replay.protocol import Code, Job
from pinwatch_worker.replay.rehearsal.judge import Rehearsal
from tests.support.sdks import SDKS, python_with

pytestmark = pytest.mark.slow
RUN = SimpleNamespace(
    workflow_type="Payment", task_attempt=1, task_in_flight=False, auto_upgrades=False, activities=()
)


def add_task(history, seconds=0):
    scheduled = add_event(history, "workflow_task_scheduled", start_to_close_timeout={"seconds": 10})
    started = add_event(history, "workflow_task_started", scheduled_event_id=scheduled)
    add_event(history, "workflow_task_completed", scheduled_event_id=scheduled, started_event_id=started)
    history.events[-1].event_time.seconds += seconds


def approved(case, *, begun):
    """With `begun`, the old worker has held a task for the local activity, and then died."""
    history, argument = (
        History(),
        {"metadata": {"encoding": b"json/plain"}, "data": json.dumps(case).encode()},
    )
    add_event(
        history,
        "workflow_execution_started",
        workflow_type={"name": "Payment"},
        task_queue={"name": "payments"},
        input={"payloads": [argument]},
        original_execution_run_id="run",
        workflow_task_timeout={"seconds": 10},
    )
    add_task(history)
    add_event(history, "workflow_execution_signaled", signal_name="approve")
    if begun:
        add_task(history, seconds=8)
    add_event(history, "workflow_task_scheduled")
    return history


@pytest.fixture(scope="module", params=SDKS)
async def plan(request):
    async def planned(case, *, begun=False, **settings):
        history = approved(case, begun=begun)
        job = Job(handler=REHEARSER, request={"private": False})
        result = await pool.run(job, history.SerializeToString())
        assert result.verdict == "pass", result.message()
        proof = Proof("pass", "", rehearsal=Rehearsal.from_json(result.answer))
        return Planner(RescueSettings(**settings), "v2", True).plan(RUN, proof, (), ())

    async with Pool(here(Code(modules=("tests.rescue.receipts",)), python_with(request.param))) as pool:
        yield planned


@pytest.mark.parametrize("begun", [False, True])
@pytest.mark.parametrize("case", ["uses_every_field", "reads_a_map", "parses_a_text", "polls"])
async def test_sound_code_moves_whatever_it_does_with_the_result(plan, case, begun):
    planned = await plan(case, begun=begun)
    assert isinstance(planned, Plan), planned
    assert ("it starts again with the arguments of v2" in planned.text) is begun


@pytest.mark.parametrize("begun", [False, True])
@pytest.mark.parametrize(
    "case",
    [
        "crashes",
        "crashes_after_the_second",
        "reads_a_lost_field",
        "crashes_on_one_branch",
        "crashes_in_a_new_patch",
    ],
)
async def test_a_crash_after_a_local_activity_is_refused(plan, case, begun):
    why = (await plan(case, begun=begun, allow_drift=True)).why
    assert "crashes after a local activity" in why
    assert "receipts.py:" in why


@pytest.mark.parametrize(
    ("case", "words", "flag"),
    [
        ("crashes", "pass --unproven", "unproven"),
        ("always_fails", "local activity pay and the workflow's failure", "allow_drift"),
        ("no_longer_pays", "no new attempt of the local activity that it had begun", "allow_drift"),
    ],
)
async def test_a_person_can_overrule_the_refusal(plan, case, words, flag):
    assert words in (await plan(case, begun=True)).why
    assert isinstance(await plan(case, begun=True, **{flag: True}), Plan)


@pytest.mark.parametrize(("begun", "expected"), [(True, Declined), (False, Plan)])
def test_the_weaker_proof_does_not_move_a_run_that_is_in_a_local_activity(begun, expected):
    events = approved("polls", begun=begun).events
    assert isinstance(
        Planner(RescueSettings(), "v2", True).plan(RUN, Proof("pass", ""), events, ()), expected
    )
