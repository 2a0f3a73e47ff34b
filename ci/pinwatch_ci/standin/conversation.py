"""Give tasks to the worker and wait for its answers, or end the runner if there will be none."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from temporalio.api.history.v1 import History

from pinwatch_ci.standin.answers import TaskAnswer, read_answer
from pinwatch_ci.standin.frontend import Frontend, Reply, Task
from pinwatch_ci.standin.tasks import Script
from pinwatch_ci.standin.worker import Worker
from pinwatch_worker.replay.protocol import Refusal, Spent
from pinwatch_worker.replay.runner.watchdog import Watchdog

# A worker's queues do not all begin to poll at once.
_SETTLING_SECONDS = 3
# An SDK's deadlock detector goes by the wall clock, and a server would offer the task again too.
_ATTEMPTS = 3
_EVENTS_PER_SECOND = 200


class Conversation:
    def __init__(self, frontend: Frontend, worker: Worker, watchdog: Watchdog, timeout: float) -> None:
        self.frontend, self.worker = frontend, worker
        self._watchdog, self._timeout = watchdog, timeout
        self._queue = ""

    async def settled(self, sooner: Callable[[], object] = lambda: False) -> None:
        def is_quiet() -> bool:
            return bool(sooner()) or time.monotonic() > self.frontend.last_new_poll + _SETTLING_SECONDS

        self._watchdog.starting()
        await self.worker.until(is_quiet, self._timeout + _SETTLING_SECONDS)

    async def begin(self, script: Script, task: Task) -> TaskAnswer:
        """On the run's own queue. If the worker polls others instead, on the first that has its type."""
        own = script.start.task_queue.name
        await self.settled(lambda: own in self.frontend.workflow_queues)
        queues = self.frontend.workflow_queues
        if not queues:
            raise Refusal("the worker polls for no workflow tasks, so it cannot replay a history")
        for self._queue in [own] if own in queues else queues:
            for _ in range(_ATTEMPTS):
                answer = await self._answer(script, task, self.frontend.begin(self._queue, task))
                if not answer.is_deadlock:
                    break
            else:  # The thread that hangs cannot be stopped.
                raise Spent("timeout", "the code did not yield, by the worker's own check", answer.words)
            if not answer.lacks_type:
                break
        return answer

    async def rerun(self, script: Script, number: int) -> TaskAnswer:
        """It goes on from the task before if the worker still has the run, and otherwise replays up to it."""
        if not self.frontend.can_go_on:
            return await self.begin(script, script.rerun(number, whole=True))
        task = script.rerun(number, whole=False)
        reply = self.frontend.go_on(task, lambda: History(events=script.history.events[:number]))
        return await self._answer(script, task, reply)

    async def _answer(self, script: Script, task: Task, reply: asyncio.Future[Reply]) -> TaskAnswer:
        self._watchdog.rest()
        seconds = self._timeout + task.started_event_id / _EVENTS_PER_SECOND
        either: list[asyncio.Future[Any]] = [reply, self.worker.ended]
        await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if reply.done():
            self._watchdog.progressed()
            return read_answer(reply.result(), script, task.started_event_id, self._queue)
        if self.worker.ended.done():
            raise Spent("unknown", f"the worker {self.worker.exit()} before it answered", self.worker.log())
        raise Spent("timeout", f"the worker did not answer within {seconds:.0f} s", self.worker.log())
