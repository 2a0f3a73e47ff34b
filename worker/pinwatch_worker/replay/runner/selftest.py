"""Show, on built-in histories, that replay can say pass, drift and fail with the SDK at hand.

The verdicts rest on parts of the SDK that it does not promise to keep. If one changed unnoticed, every
history might pass.
"""

from __future__ import annotations

import json
import logging
from datetime import timedelta

import temporalio
from temporalio import workflow
from temporalio.api.history.v1 import History
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from pinwatch_worker.replay.history.facts import add_event, read_facts
from pinwatch_worker.replay.protocol import SENT, Job, Refusal
from pinwatch_worker.replay.runner.candidate import LoadedCode
from pinwatch_worker.replay.runner.engine import Engine

_EXPECTED = {
    "unchanged": "pass",
    "other argument": "drift",
    "unhandled signal": "drift",
    "other activity": "fail",
    "added step": "fail",
    "crash in the last task": "fail",
}


@workflow.defn
class SelfTest:
    def __init__(self) -> None:
        self.noted = False

    def note(self) -> None:
        self.noted = True

    @workflow.run
    async def run(self, case: str) -> None:
        if case != "unhandled signal":
            workflow.set_signal_handler("note", self.note)
        name, cents = "refund" if case == "other activity" else "pay", 2 if case == "other argument" else 1
        workflow.start_activity(name, cents, start_to_close_timeout=timedelta(seconds=1))
        if case == "added step":
            await workflow.sleep(1)
        await workflow.wait_condition(lambda: self.noted and case == "crash in the last task")
        raise ArithmeticError


def _history(case: str) -> History:
    def payloads(value: object) -> dict[str, object]:
        return {"payloads": [{"metadata": {"encoding": b"json/plain"}, "data": json.dumps(value).encode()}]}

    history, queue = History(), {"name": "selftest"}
    add_event(
        history,
        "workflow_execution_started",
        workflow_type={"name": "SelfTest"},
        task_queue=queue,
        input=payloads(case),
        original_execution_run_id=case,
        workflow_task_timeout={"seconds": 10},
    )
    add_event(history, "workflow_task_scheduled")
    add_event(history, "workflow_task_started", scheduled_event_id=2)
    add_event(history, "workflow_task_completed", scheduled_event_id=2, started_event_id=3)
    activity = {"activity_id": "1", "activity_type": {"name": "pay"}, "task_queue": queue}
    add_event(history, "activity_task_scheduled", input=payloads(1), **activity)
    add_event(history, "workflow_execution_signaled", signal_name="note")
    add_event(history, "workflow_task_scheduled")
    add_event(history, "workflow_task_started", scheduled_event_id=7)
    return history


async def prove_replay_works() -> None:
    restrictions = SandboxRestrictions.default.with_passthrough_modules(SENT, "pinwatch_worker")
    engine = Engine(LoadedCode([SelfTest], {"workflow_runner": SandboxedWorkflowRunner(restrictions)}))
    logs_off_from = logging.root.manager.disable
    logging.disable()  # The team's handlers must not hear of a crash that is staged.
    for case, expected in _EXPECTED.items():
        history = _history(case)
        try:
            verdict: str = (await engine.replay(history, read_facts(history, Job(case)))).result.verdict
        except Exception as error:
            verdict = f"{type(error).__name__}: {error}"
        if verdict != expected:
            raise Refusal(
                f"pinwatch cannot judge replays on temporalio {temporalio.__version__}: its built-in history "
                f"'{case}' must give {expected}, but gave {verdict}. This says nothing of your code. "
                "Upgrade pinwatch, or use an earlier SDK."
            )
    logging.disable(logs_off_from)
