"""Build the order workers, once for each state of their source, and record their runs on a real server."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock
from temporalio.common import RawValue

from pinwatch.local.processes import Process
from pinwatch.local.temporal import connection_variables
from pinwatch_core.programs import cache_folder, tool
from tests.support import go_build, system_program

LANGUAGES = ("go", "typescript", "java")


def _recipe(language, folder):
    """The commands that build it, and the one that starts it."""
    if language == "go":
        return [go_build("orders")], [folder / "orders"]
    if language == "typescript":
        node = tool("node")
        install = [node, (node.parent / "npm").resolve(), "ci", "--no-audit", "--no-fund", "--ignore-scripts"]
        return [install, [node, "worker.js", "bundle"]], [node, folder / "worker.js"]
    fetch = [
        system_program("mvn", "maven"),
        "-q",
        "-B",
        "dependency:copy-dependencies",
        "-DoutputDirectory=lib",
    ]
    compile_it = [
        system_program("javac", "openjdk-25-jdk-headless"),
        "--release",
        "25",
        "-cp",
        "lib/*",
        "Orders.java",
    ]
    return [fetch, compile_it], [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        f"{folder}:{folder}/lib/*",
        "Orders",
    ]


def worker_command(language):
    source = Path(__file__).with_name(language)
    state = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(source.iterdir()))).hexdigest()[:12]
    folder = cache_folder() / f"orders-{language}-{state}"
    steps, command = _recipe(language, folder)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            shutil.copytree(source, folder, dirs_exist_ok=True)
            for step in steps:
                done = subprocess.run(step, cwd=folder, capture_output=True, text=True)
                assert done.returncode == 0, done.stdout + done.stderr
            (folder / ".complete").touch()
    return [str(word) for word in command]


async def waiting_order(client, worker, name):
    handle = await client.start_workflow("Order", 1250, id=name, task_queue="orders", result_type=RawValue)

    async def waits():
        events = (await handle.fetch_history()).events
        slept = any(event.HasField("timer_fired_event_attributes") for event in events)
        return slept and events[-1].HasField("workflow_task_completed_event_attributes")

    await worker.wait_for(waits, "the order to wait", seconds=180)
    return handle


async def record(client, language, folder, **variables):
    """Returns an open and a closed order, a loop and a gift, as JSON. One more order stays open."""
    log = folder / "recording.log"
    with Process(worker_command(language), log, env=connection_variables(client) | variables) as worker:
        await waiting_order(client, worker, "still-open")
        order = await waiting_order(client, worker, "order")
        histories = {"open": await order.fetch_history()}
        await order.execute_update("move", "home", result_type=RawValue)
        await order.signal("approve")
        loop = await client.start_workflow("Loop", 1, id="loop", task_queue="orders", result_type=RawValue)
        gift = await client.start_workflow("Gift", "pen", id="gift", task_queue="gifts", result_type=RawValue)
        for name, handle in (("closed", order), ("loop", loop), ("gift", gift)):
            await handle.result()
            first_run = client.get_workflow_handle(handle.id, run_id=handle.first_execution_run_id)
            histories[name] = await first_run.fetch_history()
    return {name: history.to_json() for name, history in histories.items()}


def write_changes(folder, histories, names):
    folder.mkdir(exist_ok=True)
    for name in names:
        history = json.loads(histories.get(name.partition("-")[0], histories["closed"]))
        history["events"][0]["workflowExecutionStartedEventAttributes"]["workflowId"] = name
        (folder / f"{name}.json").write_text(json.dumps(history))
    return folder
