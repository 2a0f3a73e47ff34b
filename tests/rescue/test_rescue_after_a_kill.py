"""A rescue that is killed at any step is finished by the next, which has only Temporal to go by."""

import asyncio
import subprocess
import sys

import pytest
from temporalio.common import PinnedVersioningOverride
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.local.processes import eventually, isolated_environment
from pinwatch.local.temporal import connection_variables
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import mark, unfinished_move
from pinwatch_operator.temporal.runs import Run, pin
from pinwatch_worker.errors import PinwatchError
from tests.rescue.depot import DEPLOYMENT, Depot, move_directly
from tests.support import ROOT

V1, V2 = Version(DEPLOYMENT, "v1"), Version(DEPLOYMENT, "v2")
# The second override call belongs to the wake. Heirs are cleared first.
POINTS = {
    "idle": [
        *("after:proof:2", "after:override:1", "after:override:2", "after:wake:1"),
        *("before:clear:1", "after:clear:1"),
    ],
    "child": ["after:override:1", "before:clear:1", "after:clear:1"],
    "renew": ["after:override:1", "before:clear:1"],
    "unborn": ["after:override:1", "before:clear:1"],
}


async def test_every_run_arrives_and_no_override_is_left(client, tmp_path):
    cases = {f"{kind}-{point}": (kind, point) for kind, points in POINTS.items() for point in points}
    with Depot(client, tmp_path) as depot:
        depot.launch("v1")
        depot.launch("v2", "next")
        await depot.promote("v1")
        born = {name: "plain" for name, (kind, _) in cases.items() if kind != "unborn"}
        await depot.start(born | {"incompatible": "incompatible", "racing": "plain"})
        await depot.promote("v2")
        depot.workers["v1"].kill()
        for name, (kind, _) in cases.items():
            if kind == "unborn":
                override = PinnedVersioningOverride(V1)
                await client.start_workflow(
                    "Parcel", "plain", id=name, task_queue="parcels", versioning_override=override
                )
            elif kind != "idle":
                await depot.order(name, kind)

        (elsewhere := tmp_path / "another-machine").mkdir()
        killed = await asyncio.to_thread(
            subprocess.run,
            [
                sys.executable,
                "-m",
                "tests.rescue.killed",
                *(f"{n}={point}" for n, (_, point) in cases.items()),
            ],
            env=isolated_environment({**connection_variables(client), "PYTHONPATH": str(ROOT)}),
            cwd=elsewhere,
            capture_output=True,
            text=True,
        )
        assert set(killed.stdout.split()) == set(cases), killed.stderr

        # As a killed `--unproven` rescue leaves a run that cannot work on the target.
        incompatible = await Run.describe(Calls(client, patient=True), "incompatible")
        await incompatible.set_override(pin(V2), mark("v1", ""))
        await client.get_workflow_handle("incompatible").signal("pinwatch.wake")  # As the first release did.
        # As one leaves a run that then starts a child and continues as new, twice.
        await (await Run.describe(Calls(client, patient=True), "racing")).set_override(
            pin(V2), mark("v1", "")
        )
        for what in ("child", "renew", "renew"):
            run_id = (await Run.describe(Calls(client, patient=True), "racing")).run_id
            await depot.order("racing", what)

            async def happened(what=what, run_id=run_id):
                if what == "child":
                    return await Run.describe(Calls(client, patient=True), "racing-child")
                return (await Run.describe(Calls(client, patient=True), "racing")).run_id != run_id

            await eventually(happened, f"the run to {what}")

        assert await unfinished_move(Calls(client, patient=True), "idle-after:proof:2", "") is None
        assert await unfinished_move(Calls(client, patient=True), "idle-after:clear:1", "") is None
        for name in ("idle-after:override:1", "idle-before:clear:1", "racing", "racing-child"):
            move = await unfinished_move(Calls(client, patient=True), name, "")
            assert (move.deployment, move.source, move.target) == (DEPLOYMENT, "v1", "v2"), name

        everyone = [*cases, *(f"{name}-child" for name in cases if "child" in name), "racing", "racing-child"]
        await depot.listed(len(everyone), "v2")  # With the incompatible run, without the one being proven.
        again = await depot.rescue("--build", "v1", "--yes")
        assert again.outcomes.pop("incompatible") == "rolled-back"
        assert set(again.outcomes.values()) == {"moved"}
        assert await depot.place("incompatible") == ("v1", None)
        for name in everyone:
            assert await depot.place(name) == ("v2", None), name
        assert set(await asyncio.gather(*map(depot.finishes_on, everyone))) == {"v2"}


async def test_a_run_that_advances_after_its_proof_is_not_moved_on_that_proof(client, tmp_path):

    with Depot(client, tmp_path) as depot:
        depot.launch("v1")
        depot.launch("v2")
        await depot.promote("v1")
        await depot.start({"a": "plain", "b": "plain"})
        await depot.workers["v2"].ready()
        depot.workers["v1"].kill()

        proven = await Run.describe(Calls(client, patient=True), "a")
        await depot.order("a", "anything")
        assert await move_directly(proven, V2) is None
        assert await depot.place("a") == ("v1", None)

        await (await Run.describe(Calls(client, patient=True), "b")).set_override(
            pin(V2), "pinwatch-rescue/2 {}"
        )
        with pytest.raises(PinwatchError, match="a newer pinwatch"):
            await unfinished_move(Calls(client, patient=True), "b", "")
