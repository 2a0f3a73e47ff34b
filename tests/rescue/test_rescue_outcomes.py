"""`pinwatch rescue` against a real server and real worker processes."""

import json

import pytest
from temporalio.client import Client
from temporalio.common import PinnedVersioningOverride
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.local.processes import eventually
from pinwatch_operator.liveness import Liveness
from pinwatch_operator.rescue.target import find_target
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import unfinished_move
from pinwatch_operator.temporal.runs import Run, pin
from pinwatch_worker.replay.history.facts import last_change
from tests.rescue.depot import DEPLOYMENT, Depot, move_directly
from tests.rescue.parcels_app import sealed
from tests.support.cli import pinwatch_async

ODD = 'it\'s "odd" <b>|`x`\n::error::'


@pytest.fixture
async def depot(client, tmp_path):
    with Depot(client, tmp_path) as depot:
        depot.launch("v1")
        yield depot


async def test_a_mixed_set_ends_with_each_run_in_the_right_place(depot, tmp_path):
    depot.launch("v2", "next")
    await depot.promote("v1")
    plain = ["idle", "finishing", "poisoned", "unheard", "parent", "renewing", "held", "gone", ODD]
    await depot.start(
        dict.fromkeys(plain, "plain") | {k: k for k in ("incompatible", "drifting", "eager", "heavy")}
    )
    await depot.promote("v2")
    depot.workers["v1"].kill()
    for name, what in {
        "finishing": "stop",
        "poisoned": "poison",
        "parent": "child",
        "renewing": "renew",
    }.items():
        await depot.order(name, what)
    await depot.client.get_workflow_handle("unheard").signal("legacy")
    await (await Run.describe(Calls(depot.client, patient=True), "held")).set_override(
        pin(Version(DEPLOYMENT, "v1")), "a person"
    )
    await depot.client.start_workflow(
        "Parcel",
        "plain",
        id="unborn",
        task_queue="parcels",
        versioning_override=PinnedVersioningOverride(Version(DEPLOYMENT, "v1")),
    )
    await depot.listed(14, "v1")
    refusals = {
        "incompatible": "the history has activity weigh, but the code produced activity measure",
        "drifting": "[0] was 1, is now 100",
        "eager": "the code produced activity weigh, which the history does not have",
        "heavy": "does not serve the activity queue scales",
        "poisoned": "raised KeyError",
        "unheard": "signal legacy is not handled",
    }
    movable = {*plain, "unborn"} - refusals.keys()

    async def states():
        runs = [await Run.describe(Calls(depot.client, patient=True), name) for name in sorted(movable)]
        return [(run.override, last_change(await run.events())) for run in runs]

    before = await states()
    plan = await depot.rescue("--build", "v1")
    assert plan.outcomes == dict.fromkeys(movable, "would-move") | dict.fromkeys(refusals, "refused")
    assert f"override ({DEPLOYMENT}:v1) would be removed" in plan.messages["held"]
    assert await states() == before
    assert not list(tmp_path.glob("*.jsonl"))

    await depot.client.get_workflow_handle("gone").terminate()
    assert (await depot.rescue("--workflow-id", "gone", "--yes")).outcomes == {"gone": "closed"}
    movable.remove("gone")
    await depot.listed(13, "v1")
    done = await depot.rescue("--build", "v1", "--yes")
    assert done.code == 1
    assert done.outcomes == dict.fromkeys(movable, "moved") | dict.fromkeys(refusals, "refused")
    for name, words in refusals.items():
        assert words in done.messages[name]
        assert await depot.place(name) == ("v1", None)
    assert f"override ({DEPLOYMENT}:v1) was removed" in done.messages["held"]
    assert await depot.client.get_workflow_handle("finishing").result() == "stopped"
    for name in {*movable, "parent-child"} - {"finishing"}:
        assert await depot.place(name) == ("v2", None), name
        assert await depot.finishes_on(name) == "v2"

    journal = [json.loads(line) for line in (tmp_path / done.json["journal"]).read_text().splitlines()]
    steps = [entry["step"] for entry in journal if entry.get("workflow_id") == "idle"]
    assert list(dict.fromkeys(steps)) == ["proof", "set-override", "wake", "clear-override", "outcome"]

    allowed = await depot.rescue("--query", "WorkflowId IN ('drifting', 'eager')", "--allow-drift", "--yes")
    assert allowed.outcomes == {"drifting": "moved", "eager": "refused"}
    # Moved runs replay, and the proof workflows are nobody's concern.
    live = await pinwatch_async(
        *("replay", "--live", "WorkflowId!='x'", "--app", depot.app, "--format", "json"), client=depot.client
    )
    assert [result["verdict"] for result in live.json["results"]] == ["pass"] * len(refusals)


async def test_plain_workers_need_their_code_or_an_explicit_unproven(depot):
    depot.launch("v2", "next", plain=True)
    await depot.promote("v1")
    await depot.start(
        {"a": "plain", "b": "plain", "incompatible": "incompatible", "held": "incompatible", "lost": "plain"}
    )
    await depot.promote("v2")
    depot.workers["v1"].kill()
    await (await Run.describe(Calls(depot.client, patient=True), "held")).set_override(
        pin(Version(DEPLOYMENT, "v1")), "a person"
    )
    await depot.order("lost", "fail")

    refused = await depot.rescue("--build", "v1", "--yes")
    assert (refused.code, set(refused.outcomes.values())) == (1, {"refused"})
    assert "give the target's image with --image" in refused.messages["a"]

    code = ("--workflows", "tests.rescue.parcels", "--workflow-id", "a", "--workflow-id", "incompatible")
    proven = await depot.rescue(*code, "--unproven", "--yes", env={"FLAVOUR": "next"})
    assert proven.outcomes == {"a": "moved", "incompatible": "refused"}

    async def no_proof_is_left():
        query = "WorkflowType='PinwatchProof' AND ExecutionStatus='Running'"
        return not (await depot.client.count_workflows(query)).count

    await eventually(no_proof_is_left, "the proofs to be listed as closed")
    await depot.listed(4, "v1")

    plan = await depot.rescue("--build", "v1", "--unproven")
    assert "can fail the run for good" in plan.messages["b"]
    expected = {"b": "moved", "lost": "moved", "incompatible": "rolled-back", "held": "rolled-back"}
    for name, outcome in expected.items():
        unproven = await depot.rescue("--workflow-id", name, "--unproven", "--yes")
        assert (unproven.code, unproven.outcomes) == (int(name != "b"), {name: outcome})
        assert ("where it then failed" in unproven.messages[name]) == (name == "lost")
    assert await depot.place("incompatible") == ("v1", None)
    assert await depot.place("held") == ("v1", "v1")
    assert await unfinished_move(Calls(depot.client, patient=True), "held", "") is None

    depot.launch("v1")
    assert await depot.finishes_on("incompatible") == "v1"


async def test_runs_leave_a_live_build_with_a_bug_and_a_codec_keeps_its_secrets(client, tmp_path):
    client = Client(**{**client.config(), "data_converter": sealed.data_converter})
    with Depot(client, tmp_path, "parcels_app:sealed") as depot:
        depot.launch("v1")
        depot.launch("v2", "next")
        await depot.promote("v1")
        await depot.start({"stuck": "plain", "drifting": "drifting"})
        await depot.workers["v2"].ready()
        await depot.order("stuck", "bug")

        async def failing():
            return (
                await client.get_workflow_handle("stuck").describe()
            ).raw_description.pending_workflow_task.attempt > 1

        await eventually(failing, "the bug to strike")
        done = await depot.rescue("--build", "v1", "--to", "v2", "--yes")
        assert done.outcomes == {"stuck": "moved", "drifting": "refused"}
        assert "arguments changed" in done.messages["drifting"]
        assert "is now" not in done.messages["drifting"]
        assert await depot.finishes_on("stuck") == "v2"


async def test_a_dead_target_is_refused(depot):
    depot.launch("v1")
    depot.launch("v2")
    for build in ("v1", "v2"):
        await depot.promote(build)
        await depot.start({f"on-{build}": "plain"}, build)
    depot.workers["v2"].kill()

    async def seen_dead():
        return (
            await find_target(Calls(depot.client, patient=True), DEPLOYMENT, "v2")
        ).liveness is Liveness.DEAD

    await eventually(seen_dead, "the server to miss the worker")
    done = await depot.rescue("--build", "v1", "--unproven", "--yes")
    assert (done.code, done.outcomes) == (1, {"on-v1": "refused"})
    assert "build v2 has no live workers" in done.messages["on-v1"]
    assert await depot.place("on-v1") == ("v1", None)


async def test_a_run_is_put_back_when_the_target_dies(depot):
    depot.launch("v2")
    await depot.promote("v1")
    await depot.start({"a": "plain"})
    await depot.workers["v2"].ready()
    target = await find_target(Calls(depot.client, patient=True), DEPLOYMENT, "v2")
    assert target.obstacle(target.build.queues) is None
    depot.workers["v2"].kill()

    outcome = await move_directly(await depot.describe("a"), target.version, wait=2)
    assert (outcome.outcome, outcome.message) == (
        "rolled-back",
        "no task completed on v2 within 2 s; it is back on v1",
    )
    assert await depot.finishes_on("a") == "v1"


async def test_mistakes_change_nothing_and_name_their_cause(depot):
    await depot.promote("v1")
    for arguments, words in [
        ((), "select runs with"),
        (("--build", "v1"), "its own target"),
        (("--build", "v0"), "has no build v0"),
        (("--build", "v0", "--to", "v9"), "has no build v9; it has v1"),
        (("--query", "Nonsense ="), "cannot list workflows"),
    ]:
        result = await depot.rescue(*arguments, "--yes")
        assert result.code == 2
        assert words in result.json["unknown"][0]["cause"]
    missing = await depot.rescue("--workflow-id", "nobody")
    assert (missing.code, missing.outcomes) == (1, {"nobody": "unknown"})
