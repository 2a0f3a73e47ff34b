"""The whole story, with real worker processes and the product's own commands."""

import asyncio
import contextlib
import signal
import tempfile
import time
from pathlib import Path

from rich.console import Console
from temporalio.common import PinnedVersioningOverride
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.demo.stage import DEPLOYMENT, NotAsTold, Stage, expect
from pinwatch.local.processes import eventually
from pinwatch.local.temporal import TemporalServer, WorkerProcess, set_current, set_ramp
from pinwatch_core import visibility
from pinwatch_core.pinning import once_queue_knows_build
from pinwatch_worker.gate import GATE_WORKFLOW

V1, V2, BROKEN = "pinwatch_renewal.app:app", "pinwatch.demo.builds:v2", "pinwatch.demo.builds:broken"
V3 = "pinwatch.demo.builds:v3"
_SWEEPS = 56  # Enough that a 50% ramp all but never sends too few to tell.
_SCHEDULES = ("renewal-scan", "renewal-retry-sweep", "renewal-health-sweep")
_RENEWALS = "WorkflowType='LeaseRenewal'"
_LEASES = 6


async def tell() -> int:
    """0 if every step went as told."""
    console, started = Console(highlight=False), time.monotonic()
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        async with contextlib.AsyncExitStack() as processes:
            folder = Path(processes.enter_context(tempfile.TemporaryDirectory(prefix="pinwatch-demo-")))
            server = await processes.enter_async_context(TemporalServer(folder))
            console.print(
                f"A private Temporal server runs at {server.address}, with its waits cut to seconds."
            )
            await _story(Stage(await server.client(), folder, processes, console))
    except asyncio.CancelledError:
        console.print("\nStopped. No process is left.")
        return 130
    except NotAsTold as error:
        console.print(f"\nThe demo failed: {error}.", style="bold red", markup=False)
        return 1
    console.print(
        f"\nAll {_LEASES} renewals finished and none was terminated, in {time.monotonic() - started:.0f} s.",
        style="bold green",
    )
    return 0


async def _story(stage: Stage) -> None:
    first = await _v1_serves(stage)
    await _replay_stops_a_breaking_change(stage)
    await _v2_is_released(stage)
    await _check_names_the_orphans(stage, first)
    await _rescue_moves_only_what_is_safe(stage)
    await _v1_comes_back(stage)
    await _a_bad_release_is_halted(stage)


async def _v1_serves(stage: Stage) -> WorkerProcess:
    stage.act("v1 serves lease renewals")
    worker = stage.worker("v1", V1)
    await stage.start_pms(_LEASES)
    await worker.ready()
    await set_current(stage.client, DEPLOYMENT, "v1")
    stage.say("v1 is made current through Temporal's API. In a cluster, the Worker Controller does this.")
    await worker.wait_for(
        lambda: all(f"{name} created" in worker.output for name in _SCHEDULES), "its schedules"
    )
    for name in _SCHEDULES:
        await stage.client.get_schedule_handle(name).trigger()
    await _until(stage, f"{_RENEWALS} AND {visibility.pinned_to(Version(DEPLOYMENT, 'v1'))}", _LEASES)
    await _until(stage, "ExecutionStatus='Completed'", len(_SCHEDULES))

    async def offers_sent() -> bool:
        return f"offer_sent: {_LEASES}" in (await stage.attempt("renewal", "status"))[1]

    await eventually(offers_sent, "the offers")  # Only an offer that was sent can be accepted.
    stage.say(f"The daily scan starts {_LEASES} renewals, each pinned to v1. One tenant answers.")
    await stage.run("renewal", "decide", "L-1", "accepted")
    await _until(stage, f"{_RENEWALS} AND ExecutionStatus='Completed'", 1)
    await stage.run("pinwatch", "capture", "--into", "histories", "--app", V1, lines=0)
    return worker


async def _replay_stops_a_breaking_change(stage: Stage) -> None:
    stage.act("Replay stops a breaking change")
    stage.say("This edit puts a timer before the workflow's first step.")
    output = await stage.run("pinwatch", "replay", "histories", "--app", BROKEN, code=1, lines=2)
    expect("LeaseRenewal" in output and "fail" in output, "a renewal's history fails")


async def _v2_is_released(stage: Stage) -> None:
    stage.act("v2 passes replay and its gate, and becomes current")
    worker = stage.worker("v2", V2)
    await stage.run("pinwatch", "replay", "histories", "--app", V2)
    await worker.ready()
    pinned = PinnedVersioningOverride(Version(DEPLOYMENT, "v2"))
    checks = await once_queue_knows_build(
        lambda: stage.client.execute_workflow(
            GATE_WORKFLOW, id="gate-v2", task_queue="renewals", versioning_override=pinned
        )
    )
    stage.say(f"The gate workflow passes on v2: {', '.join(checks)}.")
    await set_current(stage.client, DEPLOYMENT, "v2")
    stage.say("v2 is current. v1's open renewals stay on v1, which is fine while its workers run.")
    await stage.run("pinwatch", "check")
    await _until(stage, visibility.pinned_to(Version(DEPLOYMENT, "v1")), _LEASES - 1)


async def _check_names_the_orphans(stage: Stage, first: WorkerProcess) -> None:
    stage.act("v1's workers are killed, and the check names the orphans")
    first.kill()
    stage.say("Temporal still shows these renewals as Running, with nothing wrong.")
    stage.say("$ pinwatch check", "bold")

    async def noticed() -> tuple[int, str] | None:
        # In the first seconds after a kill the honest answer is "fine so far" or "cannot tell yet".
        result = await stage.attempt("pinwatch", "check")
        return result if result[0] == 1 else None

    code, output = await eventually(noticed, "the check to notice")
    stage.show(code, output, code=1, lines=14)
    expect(
        "OrphanedPinnedWorkflows" in output and f"{_LEASES - 1} pinned runs" in output,
        "every orphan is counted",
    )


async def _rescue_moves_only_what_is_safe(stage: Stage) -> None:
    stage.act("Rescue refuses an incompatible move, and makes a compatible one")
    await stage.worker("hotfix", BROKEN).ready()
    stage.say(
        "The breaking change has been deployed by hand, as build hotfix. Rescue asks it for a proof first."
    )
    rescue = ("pinwatch", "rescue", "--deployment", DEPLOYMENT, "--build", "v1")
    output = await stage.run(*rescue, "--to", "hotfix", "--yes", code=1, lines=4)
    expect("refused" in output, "the move is refused")
    stage.say("Two renewals move to v2, where their histories do replay.")
    pinned = stage.client.list_workflows(visibility.pinned_to(Version(DEPLOYMENT, "v1")))
    chosen = sorted([run.id async for run in pinned])[:2]
    await stage.run(*rescue, *(word for run in chosen for word in ("--workflow-id", run)), "--yes")
    await _until(stage, visibility.pinned_to(Version(DEPLOYMENT, "v2")), 2)


async def _v1_comes_back(stage: Stage) -> None:
    stage.act("v1 is restored for the rest, and every renewal finishes")
    leases = [f"L-{number}" for number in range(2, _LEASES + 1)]
    results = await asyncio.gather(
        *(stage.attempt("renewal", "decide", lease, "accepted") for lease in leases)
    )
    expect(all(code == 0 for code, _ in results), "every decision is taken")
    stage.say("The other tenants answer while v1 is still down. Their decisions wait.")
    await stage.worker("v1", V1).ready()
    stage.say("v1's workers start again. In a cluster, pinwatch restore does this.")
    for build_id, count in (("v1", _LEASES - 2), ("v2", 2)):
        on_build = visibility.on_version(Version(DEPLOYMENT, build_id))
        await _until(stage, f"{_RENEWALS} AND ExecutionStatus='Completed' AND {on_build}", count)
    expect("accepted" in await stage.run("renewal", "status"), "the renewals are accepted")
    await stage.run("pinwatch", "check")


async def _a_bad_release_is_halted(stage: Stage) -> None:
    stage.act("v3 fails every sweep, and its ramp is halted")
    await stage.worker("v3", V3).ready()
    await set_ramp(stage.client, DEPLOYMENT, "v3", 50)
    stage.say(f"v3 takes half of {_SWEEPS} new runs. The controller would go on ramping it.")
    sweeps = (
        stage.client.execute_workflow("RetrySweep", id=f"sweep-{number}", task_queue="renewals")
        for number in range(_SWEEPS)
    )
    await asyncio.gather(*sweeps, return_exceptions=True)
    await _until(stage, "WorkflowId STARTS_WITH 'sweep-' AND ExecutionStatus!='Running'", _SWEEPS)
    output = await stage.run("pinwatch", "check", code=1, lines=7)
    expect("BuildFailing" in output, "v3 is condemned")
    await stage.run("pinwatch", "halt", "--deployment", DEPLOYMENT, "--yes", lines=3)
    stage.say("In a cluster, the operator does this by itself for a worker that asks it to.")


async def _until(stage: Stage, query: str, count: int) -> None:
    async def counted() -> bool:
        return (await stage.client.count_workflows(query)).count == count

    await eventually(counted, f"{count} runs where {query}")
