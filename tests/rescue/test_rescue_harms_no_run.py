"""A run goes on from exactly where it was, or is refused before anything is written to it."""

import asyncio
from datetime import timedelta

import pytest
from temporalio.api.workflowservice import v1 as api
from temporalio.common import PinnedVersioningOverride
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import FAST, set_current
from pinwatch_operator.temporal.marks import mark
from pinwatch_operator.temporal.runs import pin
from tests.rescue.depot import DEPLOYMENT, Depot
from tests.rescue.differential.trial import Trial
from tests.support.server import TemporalServer

V1, V2 = Version(DEPLOYMENT, "v1"), Version(DEPLOYMENT, "v2")
TO_V2 = ("--build", "v1", "--to", "v2")
AFTER_LOCAL_ACTIVITY = (120, 831, 895)  # Seeds whose new build crashes just after one.


async def two_builds(depot, **env):
    depot.launch("v1")
    depot.launch("v2", "next", **env)
    await depot.promote("v1")
    await depot.workers["v2"].ready()


@pytest.fixture
def depot(client, tmp_path):
    with Depot(client, tmp_path, "payments_app:app") as depot:
        yield depot


async def test_the_rehearsal_refuses_each_harm_and_the_wake_reaches_no_code(depot):
    await two_builds(depot)
    refusals = {
        "Rejects": "would bring the workflow's failure, after signal approve",
        "Hasty": "local activity pay",
        "noted": "local activity pay, because of the time that has passed and not because of signal note",
        "Charges": "activity charge is in flight with arguments that no longer decode",
        "Notifies": "activity notify is in flight, and is not registered",
        "Roams": "it auto-upgrades, so it would not stay on v2",
    }
    movable = ["Plain", "Pays", "AnySignal", "AnySignalLater", "AnyUpdate", "Impatient"]
    await depot.begin({name: name for name in (*movable, *refusals)} | {"noted": "Impatient"})
    depot.workers["v1"].kill()
    await depot.client.get_workflow_handle("noted").signal("note")
    for name in ("Rejects", "Pays"):
        await depot.approve(name)

    plan = await depot.rescue(*TO_V2)
    assert "next, signal approve leads to activity pay" in plan.messages["Pays"]
    assert "next, it goes on waiting" in plan.messages["Plain"]
    assert "it will not be woken" in plan.messages["AnyUpdate"]

    done = await depot.rescue(*TO_V2, "--yes")
    expected = dict.fromkeys(movable, "moved") | dict.fromkeys(refusals, "refused")
    assert done.outcomes == expected | {"AnyUpdate": "redirected"}
    for name, words in refusals.items():
        assert words in done.messages[name]
        assert await depot.untouched(name), name
    for name in ("Plain", "AnySignal", "Impatient"):
        assert await depot.place(name) == ("v2", None)
        assert await depot.approved(name) in ("next", "paid")
    assert await depot.approved("AnySignalLater") == []

    assert await depot.place("AnyUpdate") == ("v1", "v2")
    await depot.client.get_workflow_handle("AnyUpdate").signal("note")
    await set_current(depot.client, DEPLOYMENT, "v2")
    named = [word for name in ("AnyUpdate", "Roams", "Rejects") for word in ("--workflow-id", name)]
    later = await depot.rescue(*named, "--allow-drift", "--yes")
    assert (later.code, set(later.outcomes.values())) == (1, {"moved"})
    assert "where it then failed" in later.messages["Rejects"]
    assert await depot.place("AnyUpdate") == ("v2", None)


async def test_the_first_releases_proof_is_weaker_and_the_first_casualty_ends_the_rescue(depot):
    await two_builds(depot, PROOF="first release")
    await depot.begin({name: name for name in ("Plain", "AnySignal", "AnyUpdate", "Charges")})
    depot.workers["v1"].kill()
    done = await depot.rescue(*TO_V2, "--yes")
    assert done.outcomes == {
        "Plain": "moved",
        "AnySignal": "moved",
        "AnyUpdate": "redirected",
        "Charges": "refused",
    }
    assert "weaker proof does not cover what the next task does" in done.messages["Plain"]
    assert "in flight with limited retries" in done.messages["Charges"]
    assert await depot.place("AnySignal") == ("v2", None)

    depot.launch("v1")
    await depot.begin({f"{kind}-{n}": kind for kind in ("Rejects", "Roams") for n in range(4)})
    depot.workers["v1"].kill()
    for n in range(4):
        await depot.approve(f"Rejects-{n}")
    for kind, ending, words in [
        ("Rejects", "moved", "brought the workflow's failure, after signal approve"),
        ("Roams", "redirected", "the override stays"),
    ]:
        done = await depot.rescue(*TO_V2, "--query", f"WorkflowType='{kind}'", "--yes")
        casualty = done.json["stopped_at"]
        assert (done.code, done.outcomes.pop(casualty)) == (1, ending)
        assert words in done.messages[casualty]
        assert list(done.outcomes.values()) == ["refused"] * 3
        assert all([await depot.untouched(name) for name in done.outcomes])
    assert await depot.approved(casualty) == "next"


async def test_an_override_that_the_server_holds_back_is_waited_for(depot):
    await two_builds(depot)
    await depot.begin({"fresh": "Buggy", "begun": "Buggy"})

    async def retrying():
        runs = [await depot.describe(name) for name in ("fresh", "begun")]
        return all(run.task_attempt > 1 and run.task_in_flight for run in runs)

    await eventually(retrying, "the bug to strike twice")
    await (await depot.describe("begun")).set_override(
        pin(V2), mark("v1", "")
    )  # As a killed rescue leaves it.
    await depot.listed(1, "v2")
    done = await depot.rescue(*TO_V2, "--yes", "--wait", "3")
    # The short wait may also run out on a busy machine, but then the report must say so.
    assert done.outcomes.keys() == {"fresh", "begun"}
    for name, outcome in done.outcomes.items():
        assert await depot.place(name) == ("v2" if outcome == "moved" else "v1", None)
    assert done.code == (set(done.outcomes.values()) != {"moved"})


async def test_two_rescues_at_once_both_tell_the_truth(depot):
    await two_builds(depot)
    names = [f"run-{number}" for number in range(30)]
    await depot.begin(dict.fromkeys(names, "AnySignal"))
    named = [word for name in names for word in ("--workflow-id", name)]
    for done in await asyncio.gather(*(depot.rescue(*named, "--to", "v2", "--yes") for _ in range(2))):
        assert (done.code, done.outcomes) == (0, dict.fromkeys(names, "moved")), done.messages
    assert {await depot.place(name) for name in names} == {("v2", None)}


@pytest.mark.slow
async def test_the_servers_limits_and_states_are_respected(tmp_path):
    limits = {"limit.historyCount.error": 60, "limit.historySize.error": 40_000}
    async with TemporalServer(tmp_path, {**FAST, **limits, "frontend.WorkflowPauseEnabled": True}) as server:
        client = await server.new_namespace()
        with Depot(client, tmp_path, "payments_app:app") as depot:
            await two_builds(depot)
            await depot.begin(dict.fromkeys(("short", "long", "paused"), "Plain"))
            await depot.begin({"large": "Plain"}, memo={"text": "x" * 36_000})
            depot.workers["v1"].kill()
            for _ in range(45):
                await client.get_workflow_handle("long").signal("note")
            await client.workflow_service.pause_workflow_execution(
                api.PauseWorkflowExecutionRequest(
                    namespace=client.namespace, workflow_id="paused", request_id="1"
                )
            )
            await client.start_workflow(
                "Plain",
                id="delayed",
                task_queue="parcels",
                start_delay=timedelta(days=1),
                versioning_override=PinnedVersioningOverride(V1),
            )
            await depot.listed(5, "v1")

            done = await depot.rescue(*TO_V2, "--yes")
            refusals = {
                "long": "events, and the server",
                "large": "bytes, and the server",
                "paused": "is paused",
            }
            assert done.outcomes == {"short": "moved", "delayed": "redirected"} | dict.fromkeys(
                refusals, "refused"
            )
            for name, words in refusals.items():
                assert words in done.messages[name]
                assert await depot.untouched(name)
            assert not (await depot.describe("delayed")).task_attempt


@pytest.mark.slow
async def test_a_step_that_the_server_refuses_for_good_leaves_no_override(tmp_path):
    async with TemporalServer(tmp_path, {**FAST, "frontend.enableUpdateWorkflowExecution": False}) as server:
        with Depot(await server.new_namespace(), tmp_path, "payments_app:app") as depot:
            await two_builds(depot)
            await depot.begin({"a": "Plain"})
            done = await depot.rescue(*TO_V2, "--yes")
            assert (done.code, done.outcomes) == (1, {"a": "rolled-back"})
            assert "the server refused a step" in done.messages["a"]
            assert await depot.place("a") == ("v1", None)


async def test_generated_workflows_end_as_their_twins_do(client, tmp_path):
    verdicts = await Trial(client, tmp_path).run([*range(20), *AFTER_LOCAL_ACTIVITY])
    assert [verdict for verdict in verdicts if verdict.harm] == []
    assert [verdict for verdict in verdicts if verdict.case.neutral and verdict.outcome == "refused"] == []
    assert {"moved", "refused"} <= {verdict.outcome for verdict in verdicts if not verdict.case.neutral}
