"""A deliberate change to a pinned workflow, from the gate to the pull request and the next capture."""

import json

from temporalio.common import AutoUpgradeVersioningOverride, VersioningBehavior, WorkerDeploymentVersion
from temporalio.worker import Worker, WorkerDeploymentConfig

from pinwatch.local.temporal import set_current
from tests.replay.recording import load
from tests.support.cli import pinwatch
from tests.support.manifests import CLEAN, NEXT_IMAGE

FLOWS = """
from temporalio import workflow

@workflow.defn
class Pay:
    @workflow.run
    async def run(self) -> None:
        await workflow.sleep(0.01)
"""
CODE = ("--workflows", "flows", "--format", "json")


async def test_only_pinned_histories_can_be_given_up(client, tmp_path):
    version = WorkerDeploymentVersion("pay", "v1")
    pinned = WorkerDeploymentConfig(version, True, VersioningBehavior.PINNED)
    flows = load(tmp_path, "flows_before_the_break", FLOWS)
    async with Worker(
        client, task_queue="pay", workflows=[flows.Pay], deployment_config=pinned, debug_mode=True
    ):
        await set_current(client, "pay", "v1")
        for name, override in (("first", None), ("later", None), ("moving", AutoUpgradeVersioningOverride())):
            handle = await client.start_workflow(
                "Pay", id=name, task_queue="pay", versioning_override=override
            )
            await handle.result()
            (tmp_path / f"{name}.json").write_text((await handle.fetch_history()).to_json())

    def run(*arguments):
        return pinwatch(*arguments, *CODE, cwd=tmp_path, env={"PYTHONDONTWRITEBYTECODE": "1"})

    (tmp_path / "flows.py").write_text(FLOWS)
    for name in ("first", "moving"):
        assert run("capture", f"{name}.json", "--into", name).code == 0
    (tmp_path / "flows.py").write_text(FLOWS.replace("await workflow.sleep(0.01)", "pass"))
    assert run("replay", "first").code == 1
    assert run("replay", "moving", "--accept-break", "no pause").code == 1
    assert run("replay", "first", "--accept-break", "no *pause*").code == 0
    gate = run("replay", "first")
    assert (gate.code, [each["check"] for each in gate.json["findings"]]) == (0, ["OnlyBrokenHistories"])
    assert run("patches", "first").code == 0  # The pipeline runs it next.

    (tmp_path / "gate.json").write_text(json.dumps(gate.json))
    (tmp_path / "all.yaml").write_text(CLEAN)
    pinwatch(
        "bump", "all.yaml", NEXT_IMAGE, "--replay", "gate.json", "--pull-request", "body.md", cwd=tmp_path
    )
    body = (tmp_path / "body.md").read_text()
    assert "0 of 1 saved histories passed" in body and r"| v1 | 1 | no \*pause\* |" in body

    weekly = run("capture", "first.json", "later.json", "moving.json", "--into", "first")
    assert [each["outcome"] for each in weekly.json["histories"]] == ["present", "older-build", "withheld"]
