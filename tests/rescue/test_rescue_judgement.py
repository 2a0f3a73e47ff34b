"""The judging of a task, and the pace of a rescue, without a server."""

import asyncio
from types import SimpleNamespace

import pytest

from pinwatch_operator.rescue.aftermath import surprise
from pinwatch_operator.rescue.pace import Pace
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.prover import proofs_in
from pinwatch_worker.replay.rehearsal.judge import Action, Task, describe, judge

PAY, LOCAL = Action("step", "activity pay"), Action("local", "local activity pay")
DONE, FAIL = Action("complete", "completion"), Action("fail", "failure")
CANCEL, RENEW = Action("cancel", "cancellation"), Action("continue", "continue-as-new")
APPROVE = ["signal approve"]


@pytest.mark.parametrize(
    "task",
    [
        Task(),
        Task(waiting=APPROVE),
        Task(waiting=APPROVE, actions=[PAY, DONE]),
        Task(waiting=APPROVE, actions=[CANCEL], cancel_requested=True),
    ],
)
def test_a_task_that_its_events_explain_is_accepted(task):
    assert judge(task) is None


@pytest.mark.parametrize(
    ("task", "words", "acceptable"),
    [
        *(
            (Task(actions=[each]), "nothing that it waits for", False)
            for each in (PAY, LOCAL, DONE, FAIL, RENEW)
        ),
        (Task(actions=[CANCEL], cancel_requested=True), "nothing that it waits for", False),
        (Task(waiting=APPROVE, actions=[PAY], by_clock=True), "not because of signal approve", True),
        (Task(waiting=APPROVE, actions=[CANCEL]), "nobody asked to cancel it", False),
        (Task(waiting=APPROVE, actions=[FAIL]), "failure, after signal approve", True),
    ],
)
def test_any_other_task_is_refused_and_only_some_can_be_accepted(task, words, acceptable):
    objection = judge(task)
    assert words in objection.reason
    assert objection.acceptable is acceptable


def test_a_long_task_is_described_briefly():
    task = Task(waiting=APPROVE, actions=[Action("step", f"s{number}") for number in range(50)])
    assert describe(task) == "signal approve leads to s0, s1, s2 and 47 more"


@pytest.mark.parametrize(
    ("evidence", "rehearsed", "allow_drift", "words"),
    [
        ("rehearsal", [DONE], False, None),
        ("rehearsal", [LOCAL], False, None),
        ("rehearsal", [PAY], True, "which the rehearsal did not"),
        ("replay", [], False, None),
        ("none", [], False, "code that returns early"),
        ("none", [], True, None),
    ],
)
def test_a_completion_is_a_casualty_unless_the_evidence_allows_for_it(
    evidence, rehearsed, allow_drift, words
):
    plan = SimpleNamespace(evidence=evidence, task=Task(waiting=APPROVE, actions=rehearsed))
    found = surprise(Task(waiting=APPROVE, actions=[DONE]), plan, allow_drift=allow_drift)
    assert words in found if words else found is None


def test_a_rehearsal_in_a_later_format_is_not_guessed_at():
    with pytest.raises(PinwatchError, match="format 2"):
        proofs_in({"proofs": {}, "rehearsals": {"run": {"format": 2}}})


async def test_the_first_of_each_kind_goes_alone_and_then_the_pace_widens_up_to_the_limit():
    pace, moving, seen = Pace(8), [], []

    async def move(kind):
        async with pace.turn(kind) as first:
            moving.append((kind, first))
            await asyncio.sleep(0)
            seen.append(list(moving))
            pace.succeeded(kind)
            moving.remove((kind, first))

    await asyncio.gather(*map(move, "ab" * 40))
    for together in seen:
        firsts = [kind for kind, first in together if first]
        assert len(firsts) <= 1
        assert all((kind, False) not in together for kind in firsts)
    assert max(map(len, seen)) == 8
