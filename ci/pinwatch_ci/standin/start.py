"""Start the stand-in and the worker, and see that the worker polls and answers."""

from temporalio.api.history.v1 import History

from pinwatch_ci.standin.conversation import Conversation
from pinwatch_ci.standin.engine import StandInEngine
from pinwatch_ci.standin.frontend import Frontend
from pinwatch_ci.standin.tasks import Script
from pinwatch_ci.standin.worker import Worker, furnish_network
from pinwatch_worker.replay.history.facts import add_event, read_facts
from pinwatch_worker.replay.protocol import Code, Job, Refusal, Spent
from pinwatch_worker.replay.runner.watchdog import Watchdog

_ADDRESS = "TEMPORAL_ADDRESS"
_NEEDS_NETWORK = (
    " It had no network but the stand-in. If it needs more to start, such as its database, pass "
    "--allow-network, and give it one that may be written to: a local activity can really run."
)


async def start_engine(code: Code, watchdog: Watchdog) -> StandInEngine:
    """`code.worker` has the command, its variables, and the sockets to hide unless it may use the network."""
    watchdog.rest()
    isolated = code.worker["sockets"] is not None
    if isolated:
        furnish_network(code.worker["sockets"])
    await (frontend := Frontend()).start()
    # A container engine is told the address in its command, and a plain process through the variable.
    command = [
        word.replace(f"{_ADDRESS}=?", f"{_ADDRESS}={frontend.address}") for word in code.worker["command"]
    ]
    worker = await Worker.start(command, {**code.worker["variables"], _ADDRESS: frontend.address})
    conversation = Conversation(frontend, worker, watchdog, watchdog.timeout)
    if not await worker.until(lambda: frontend.polls, watchdog.timeout):
        if worker.ended.done():
            cause = f"the worker {worker.exit()} before it polled."
        elif frontend.connected:
            cause = "the worker connected, but never polled a task queue."
        else:
            cause = (
                f"the worker never connected to the address in {_ADDRESS}, which it must use, without TLS."
            )
        raise Refusal(f"{cause}{_NEEDS_NETWORK if isolated else ''} {worker.log()}")
    await conversation.settled(lambda: frontend.workflow_queues)
    if frontend.workflow_queues:
        await _see_it_answer(conversation, frontend.workflow_queues[0])
    return StandInEngine(conversation, watchdog)


async def _see_it_answer(conversation: Conversation, queue: str) -> None:
    """With a run that holds no data, so that the worker's log can be shown."""
    history = History()
    add_event(
        history,
        "workflow_execution_started",
        workflow_type={"name": "PinwatchAsksWhetherYouAnswer"},
        task_queue={"name": queue},
        workflow_task_timeout={"seconds": 10},
        original_execution_run_id="pinwatch",
    )
    add_event(history, "workflow_task_scheduled", attempt=1)
    add_event(history, "workflow_task_started", scheduled_event_id=2)
    script = Script(history, read_facts(history, Job("pinwatch")))
    try:
        await conversation.begin(script, script.next_task())
    except Spent as error:
        raise Refusal(f"{error.summary}, on its first task. {error.detail}") from error
    conversation.frontend.drop()
