"""`pinwatch why`, against real workers. The commands that it prints are run too."""

from datetime import timedelta

from temporalio.common import PinnedVersioningOverride
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current
from tests.support.checking import run_printed
from tests.support.cli import pinwatch_async
from tests.support.courier import launch_courier


async def why(fleet, *arguments):
    return await pinwatch_async("why", "--format", "json", *arguments, client=fleet.client)


async def until_said(fleet, workflow_id, words):
    async def said():
        result = await why(fleet, workflow_id)
        print(result.out)
        return words in result.json["message"] and result

    return await eventually(said, f"{workflow_id}: {words}")


async def test_what_a_run_waits_for(fleet, tmp_path):
    await fleet.release("v1")
    await (await fleet.run(id="done", start_signal="go")).result()
    await fleet.sleeper(id="idle", execution_timeout=timedelta(days=3))
    await fleet.sleeper("Ledger", 0, 3600, True, id="timed")
    await fleet.sleeper("Errand", "wait_for_file", [str(tmp_path / "never")], None, id="working")
    await fleet.sleeper("Stubborn", "wait_for_file", ["/no/such/folder/file"], id="retrying")
    await fleet.sleeper("Stubborn", "no_such_activity", [], id="unregistered")
    await fleet.sleeper("Guardian", "Errand", ["whoami", [], "nowhere"], id="parent")
    await fleet.run("Buggy", "no such parcel", id="buggy")
    await fleet.run("Errand", "wait_for_file", ["/no/such/folder/file"], None, id="failed")
    await (await fleet.sleeper(id="ended")).terminate(reason="ordered twice")
    await fleet.run(id="delayed", start_delay=timedelta(hours=5))
    expected = {
        "done": ("closed", "It completed on build v1"),
        "failed": ("closed", "ago: FileNotFoundError"),
        "ended": ("closed", "ago: ordered twice"),
        "idle": ("waiting", "a signal or an update. It times out in 2 d"),
        "timed": ("waiting", "a timer, due in 59 min"),
        "working": ("moving", "activity wait_for_file, which is running"),
        "retrying": ("waiting", "No such file or directory"),
        "unregistered": ("stuck", "do not have"),
        "parent": ("stuck", "Nobody serves activity queue nowhere"),
        "buggy": ("stuck", "keeps failing on build v1"),
        "delayed": ("waiting", "first task is due in 4 h"),
    }
    for workflow_id, (state, words) in expected.items():
        result = await until_said(fleet, workflow_id, words)
        assert (result.json["state"], result.json["build_id"], result.code) == (state, "v1", state == "stuck")
        for command in result.json["commands"]:
            await run_printed(command)
    missing = await why(fleet, "nobody")
    assert (missing.code, "there is no workflow nobody" in missing.err) == (2, True)


async def test_what_keeps_a_build_alive_and_a_run_on_a_dead_one(fleet):
    fleet.launch("v2")
    old = launch_courier(fleet, "v1")
    await set_current(fleet.client, fleet.deployment, "v1")
    for days in (3, 5):
        await fleet.sleeper(id=f"parcel-{days}", execution_timeout=timedelta(days=days, hours=1))
    await set_current(fleet.client, fleet.deployment, "v2")
    build = ("--deployment", fleet.deployment, "--build", "v1")

    held = await why(fleet, *build)
    assert (held.code, [(each["workflow_type"], each["runs"]) for each in held.json["types"]]) == (
        0,
        [("Parcel", 2)],
    )
    assert "Timeouts end them in 5 d at the latest" in held.json["message"]
    (rescue,) = held.json["commands"]
    assert "would-move" in await run_printed(f"{rescue} --format json")
    await fleet.sleeper(
        versioning_override=PinnedVersioningOverride(Version(fleet.deployment, "v1")), id="forced"
    )
    assert "for ever" in (await why(fleet, *build)).json["message"]
    assert "by an override" in (await why(fleet, "forced")).json["message"]

    old.kill()
    stuck = await until_said(fleet, "parcel-3", "has no workers")
    assert (stuck.code, [command.split()[1] for command in stuck.json["commands"]]) == (
        1,
        ["restore", "rescue"],
    )
    assert (await why(fleet, *build)).code == 1
    assert (await why(fleet, "--deployment", fleet.deployment, "--build", "v9")).code == 2
