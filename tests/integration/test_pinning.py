"""A pinned start, before and after the queue has heard of the build."""

import asyncio

import pytest
from temporalio.common import PinnedVersioningOverride, WorkerDeploymentVersion
from temporalio.service import RPCError

from pinwatch.local.processes import eventually
from pinwatch_core.pinning import once_queue_knows_build


def pinned_start(fleet, attempts, workflow_id="early"):
    def start():
        attempts.append(workflow_id)
        return fleet.client.start_workflow(
            "Errand",
            args=["whoami", [], None],
            id=workflow_id,
            task_queue="parcels",
            versioning_override=PinnedVersioningOverride(WorkerDeploymentVersion(fleet.deployment, "v1")),
        )

    return start


async def test_a_start_that_comes_before_the_build_waits_for_it(fleet):
    attempts = []
    starting = asyncio.create_task(once_queue_knows_build(pinned_start(fleet, attempts), seconds=120))
    await eventually(lambda: len(attempts) > 1, "a refusal")
    await fleet.start("v1")
    assert await (await starting).result() == "v1"


async def test_a_build_that_never_comes_gives_the_servers_refusal(fleet):
    with pytest.raises(RPCError, match="is not present in task queue 'parcels'"):
        await once_queue_knows_build(pinned_start(fleet, []), seconds=0.3)


async def test_no_other_refusal_is_repeated(fleet):
    attempts = []
    with pytest.raises(RPCError, match="WorkflowId"):
        await once_queue_knows_build(pinned_start(fleet, attempts, workflow_id=""))
    assert len(attempts) == 1
