"""The proof workflow: what stands in its way, and what is reported when it goes wrong."""

import pytest
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.plugin import SimplePlugin

from pinwatch.local.temporal import set_current
from pinwatch_worker import WorkerApp
from pinwatch_worker.prover import Proof, answer_with, proofs_in
from pinwatch_worker.replay.rehearsal.judge import Action, Rehearsal, Task
from pinwatch_worker.workers import build_workers
from tests.rescue.depot import Depot
from tests.rescue.payments import Plain
from tests.rescue.payments_app import Tenancy


async def test_each_kind_of_trouble_is_reported_by_its_cause(client, tmp_path):
    with Depot(client, tmp_path, "payments_app:app") as depot:
        depot.launch("v1")
        depot.launch("fatal", PROOF="fatal")
        depot.launch("broken", PROOF="broken")
        depot.app = "tests.rescue.payments_app:guarded"
        depot.launch("guarded")
        await depot.promote("v1")
        await depot.begin({"a": "Plain"})
        for build, outcome, words in [
            ("fatal", "unknown", "the worker of build fatal stopped while it gave the proof"),
            ("broken", "unknown", "the proof's activity fails on build broken: invalid literal"),
            # The proof itself got through. It is the run that has no tenant.
            ("guarded", "refused", "it does not replay on guarded"),
        ]:
            await depot.workers[build].ready()
            done = await depot.rescue("--build", "v1", "--to", build, "--yes")
            assert (done.code, done.outcomes) == (1, {"a": outcome})
            assert words in done.messages["a"]
        assert await depot.untouched("a")


async def test_a_plugins_interceptors_spare_the_gate_and_still_guard_the_teams_workflows(client):
    plugged = Client(**{**client.config(), "plugins": [SimplePlugin("tenancy", interceptors=[Tenancy()])]})
    (worker,) = build_workers(WorkerApp(task_queue="q", workflows=[Plain]), plugged, Version("d", "v1"))
    async with worker:
        await set_current(client, "d", "v1")
        assert await client.execute_workflow("PinwatchGate", id="gate", task_queue="q") == []
        with pytest.raises(WorkflowFailureError) as failed:
            await client.execute_workflow("Plain", id="plain", task_queue="q")
        assert "no tenant header" in str(failed.value.cause)


def test_answers_are_readable_across_releases():
    first = {"verdict": "pass", "message": "replays", "last_change": 4, "activity_queues": []}
    assert proofs_in({"proofs": {"run": first}}) == {"run": Proof("pass", "replays", 4)}

    rehearsal = Rehearsal(task=Task(waiting=["a timer"], actions=[Action("step", "activity pay")]))
    answer = answer_with({"run": Proof("pass", "replays", 4, [], rehearsal)})
    assert answer["proofs"] == {"run": first}
    assert proofs_in(answer)["run"].rehearsal == rehearsal
