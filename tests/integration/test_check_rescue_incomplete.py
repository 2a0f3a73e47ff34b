"""Moves that were begun and not finished, which visibility shows as if they were done."""

from temporalio.common import WorkerDeploymentVersion

from pinwatch.local.temporal import set_current
from pinwatch_core import visibility
from pinwatch_operator.collect.moves import MoveReader
from pinwatch_operator.collect.reading import one_look
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import mark
from pinwatch_operator.temporal.runs import Run, pin
from tests.support.checking import check, found, run_printed


async def test_only_rescues_own_overrides_are_reported_and_its_command_finishes_them(fleet, tmp_path):
    fleet.launch("v2")
    await fleet.release("v1")
    handles = {name: await fleet.sleeper(id=name) for name in ("not-woken", "not-cleared", "a-persons")}
    await set_current(fleet.client, fleet.deployment, "v2")
    target = WorkerDeploymentVersion(fleet.deployment, "v2")

    async def override(name, identity):
        await (await Run.describe(Calls(fleet.client, patient=True), name)).set_override(
            pin(target), identity
        )

    await override("a-persons", "someone@laptop")
    await fleet.visible(visibility.pinned_to(target), 1)
    assert found(await check(fleet.client)) == set()

    for name in ("not-woken", "not-cleared"):
        await override(name, mark("v1", ""))
    await handles["not-cleared"].signal("pinwatch.wake")
    await fleet.visible(visibility.pinned_to(target), 3)
    await fleet.visible(f"{visibility.USED_VERSIONS}='{fleet.deployment}:v2'")
    (finding,) = (await check(fleet.client)).json["findings"]
    assert (finding["check"], finding["build_id"], finding["examples"]) == (
        "RescueIncomplete",
        "v1",
        ["not-woken", "not-cleared"],
    )

    # The same once Temporal has forgotten the build that they came from.
    forgetful = await MoveReader().read(one_look(Calls(fleet.client)), [target])
    assert [run.workflow_id for runs in forgetful.values() for run in runs.examples] == ["not-woken"]

    await run_printed(f"{finding['commands'][0]} --yes --journal {tmp_path}/journal")
    assert found(await check(fleet.client)) == set()
