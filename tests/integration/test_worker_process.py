"""A worker process from start to SIGTERM, against a real server."""

import json
import signal

import pytest
from temporalio.client import WorkflowFailureError
from temporalio.common import PinnedVersioningOverride, WorkerDeploymentVersion

from pinwatch.local.processes import eventually, free_port
from pinwatch_core import visibility
from pinwatch_worker.gate import GATE_WORKFLOW
from tests.support.operator import fetch


async def exit_code(worker, seconds=60):
    await eventually(lambda: worker.popen.poll() is not None, "the worker to exit", seconds=seconds)
    return worker.popen.returncode


async def errand_under_way(fleet, name, path):
    handle = await fleet.run("Errand", name, [str(path)], None)
    await eventually(path.with_suffix(".waiting").exists, "the activity to start")
    return handle


async def gate(fleet, build, queue="parcels", *args):
    pinned = PinnedVersioningOverride(WorkerDeploymentVersion(fleet.deployment, build))
    return await (
        await fleet.run(GATE_WORKFLOW, *args, task_queue=queue, versioning_override=pinned)
    ).result()


async def test_it_is_pinned_ready_live_and_measured(fleet, tmp_path):
    health, metrics = free_port(), free_port()
    flags = ["--health-port", str(health), "--metrics-port", str(metrics), "--log-format", "json"]
    worker = await fleet.release("v1", flags=flags)
    await fleet.sleeper()

    await fleet.visible(visibility.pinned_to(WorkerDeploymentVersion(fleet.deployment, "v1")))
    messages = [json.loads(line)["message"] for line in worker.output.splitlines()]
    assert any(message.startswith("versioning ON, build v1") for message in messages)
    assert [(await fetch(health, path))[0] for path in ("/readyz", "/livez", "/other")] == [200, 200, 404]
    assert "temporal_" in (await fetch(metrics, "/metrics"))[1]

    blocked = await errand_under_way(fleet, "block_loop", tmp_path / "unblock")
    assert (await fetch(health, "/livez", seconds=1))[0] is None
    (tmp_path / "unblock").touch()
    await blocked.result()
    assert (await fetch(health, "/livez"))[0] == 200


async def test_it_is_not_ready_while_temporal_refuses_its_version(fleet):
    health = free_port()
    worker = fleet.launch("b" * 2000, flags=["--health-port", str(health)])
    await worker.wait_for(lambda: "versioning ON" in worker.output, "polling to start")
    assert [(await fetch(health, path))[0] for path in ("/readyz", "/livez")] == [503, 200]


async def test_it_refuses_to_start_without_a_build_id(fleet):
    worker = fleet.launch("")
    assert await exit_code(worker) == 2
    assert "TEMPORAL_WORKER_BUILD_ID not set" in worker.output
    assert "Traceback" not in worker.output


async def test_it_runs_unversioned_when_asked(fleet):
    fleet.deployment = ""
    worker = await fleet.start("", flags=["--unversioned"])
    assert await (await fleet.run("Errand", "whoami", [], None)).result() == ""
    assert "versioning OFF" in worker.output
    # The gate names its versioning behaviour, and this one asks to upgrade when it continues as new.
    assert len(await (await fleet.run(GATE_WORKFLOW)).result()) == 2
    assert await (await fleet.run("Patient", 0)).result() == [1, False]


async def test_sigterm_stops_polling_and_lets_an_activity_finish(fleet, tmp_path):
    worker = await fleet.release("v1")
    running = await errand_under_way(fleet, "wait_for_file", tmp_path / "finish")
    worker.signal(signal.SIGTERM)
    await worker.wait_for(lambda: "polling stopped" in worker.output, "the drain to begin")
    (tmp_path / "finish").touch()
    assert await exit_code(worker) == 0

    await fleet.start("v1")
    assert await running.result() == "finished"


async def test_an_activity_cannot_hold_the_process_past_the_drain(fleet, tmp_path):
    worker = await fleet.release("v1", flags=["--drain-seconds", "0.5"])
    await errand_under_way(fleet, "ignore_cancellation", tmp_path / "never")
    worker.signal(signal.SIGTERM)
    assert await exit_code(worker) == 0
    assert "abandoned" in worker.output


async def test_the_process_exits_when_one_of_its_workers_dies(fleet):
    worker = fleet.launch("v1", "doomed", flags=["--drain-seconds", "1"])
    assert await exit_code(worker, seconds=240) == 1
    assert "died; exiting" in worker.output


async def test_the_gate_is_on_every_workflow_queue_and_takes_the_controllers_input(fleet):
    await fleet.start("v1", "wide")
    assert await gate(fleet, "v1", "parcels") == []
    assert await gate(fleet, "v1", "returns", {"any": "json"}) == []


async def test_the_gate_runs_the_apps_checks(fleet):
    await fleet.start("v1")
    assert await gate(fleet, "v1") == ["database_answers", "carrier_answers"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [("raise", "database_answers failed.*the database is down"), ("false", "carrier_answers failed.*False")],
)
async def test_a_failed_check_fails_the_gate(fleet, fault, words):
    await fleet.start("v1", env={"PARCELS_GATE": fault})
    with pytest.raises(WorkflowFailureError) as failure:
        await gate(fleet, "v1")
    with pytest.raises(Exception, match=words):
        raise failure.value.cause
