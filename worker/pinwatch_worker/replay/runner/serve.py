"""A runner process: jobs on standard input, replies on standard output.

It ends itself when a replay hangs, because killing a container's client would leave the container running.
"""

from __future__ import annotations

import asyncio
import gc
import json
import os
import pkgutil
import signal
import sys
import traceback
from pathlib import Path
from types import FrameType
from typing import Any, BinaryIO, cast

from temporalio.api.history.v1 import History

from pinwatch_worker.replay.history.facts import read_facts
from pinwatch_worker.replay.history.structure import check_structure
from pinwatch_worker.replay.protocol import (
    REPLY_MARK,
    SENT,
    Code,
    HistoryFacts,
    Job,
    Problem,
    Refusal,
    Result,
    Spent,
)
from pinwatch_worker.replay.runner.watchdog import Watchdog

# Reading or redacting a large file shows no progress, so it gets this much more time than --timeout.
_BYTES_PER_SECOND = 2**17


class _Runner:
    def __init__(self, jobs: BinaryIO, replies: BinaryIO, timeout: float) -> None:
        self._jobs, self._replies, self._timeout = jobs, replies, timeout
        self._watchdog = Watchdog(timeout)
        self._facts: HistoryFacts | None = None  # Of the job in hand. None until the first.
        self._handlers: dict[str, Any] = {}

    def reply(self, **message: Any) -> None:
        self._replies.write(REPLY_MARK + json.dumps(message, default=vars).encode() + b"\n")
        self._replies.flush()

    def _give_up(self, what: str, task: int, stack: list[tuple[FrameType, int]]) -> None:
        if self._facts:
            places = ((frame.f_code.co_filename, line) for frame, line in stack)
            candidate = getattr(self._engine, "candidate", None)
            problem = Problem(what, event=task, where=candidate.first_own(places) if candidate else "")
            self.reply(result=Result("timeout", [problem], self._facts), ended=True)
        else:
            self.reply(refusal=f"the code could not be loaded: {what}")
        _end()

    async def serve(self, code: Code) -> None:
        self._watchdog.starting()
        self._watchdog.start(self._give_up)
        self._engine = await _sent(code.engine)(code, self._watchdog)
        self.reply(**self._engine.hello())
        # Each replay leaves a sandbox's modules behind as cycles. Collect those, but not all that is loaded.
        gc.freeze()
        gc.set_threshold(20_000, 5, 5)
        gc.enable()
        while True:
            self._watchdog.rest()
            if not (line := await asyncio.to_thread(self._jobs.readline)):
                return
            request = json.loads(line)
            if "job" not in request:
                self.reply(**await self._engine.describe())
                continue
            self._facts, job = HistoryFacts(), Job(**request["job"])
            try:
                data = self._jobs.read(request["size"])
                self._watchdog.timeout = self._timeout + len(data) / _BYTES_PER_SECOND
                self._watchdog.progressed()
                self.reply(result=await self._run(job, data, request["hanging"]))
            except Spent as spent:
                # Whoever replays files can read them. A live run's data may be in a worker's log.
                is_open = bool(job.reader and not job.handler)
                problem = (
                    Problem(f"{spent.summary}. {spent.detail}")
                    if is_open
                    else Problem(spent.summary, spent.detail)
                )
                self.reply(result=Result(spent.verdict, [problem], self._facts), ended=True)
                return
            except Refusal:
                raise
            except Exception as error:  # Nothing is known of the state that it left.
                self.reply(result=Result("unknown", [_own_fault(error)], self._facts), ended=True)
                return

    async def _run(self, job: Job, data: bytes, hanging: dict[str, str]) -> Result:
        try:
            history = (_sent(job.reader) if job.reader else _serialised)(data)
        except Refusal as refusal:
            return Result("unreadable", [Problem(str(refusal))])
        self._facts = facts = read_facts(history, job)
        if facts.workflow_type in hanging:
            return Result("timeout", [Problem(hanging[facts.workflow_type])], facts, skipped=True)
        self.reply(started=facts.workflow_type)  # Should the process end, the pool knows on what.
        if job.handler:
            if job.handler not in self._handlers:
                self._handlers[job.handler] = _sent(job.handler)(self._engine)
            return cast(Result, await self._handlers[job.handler].run(history, facts, job))
        for index in range(job.until, len(history.events)) if job.until else ():
            if history.events[index].HasField("workflow_task_scheduled_event_attributes"):
                del history.events[index + 1 :]
                break
        judging = self._engine.judge(history, facts, trace=job.trace, registered=job.registered)
        return cast(Result, await judging)


def _own_fault(error: Exception) -> Problem:
    if isinstance(error, MemoryError):
        return Problem("the replay ran out of memory")
    frame = traceback.extract_tb(error.__traceback__)[-1]
    summary = f"pinwatch itself failed with {type(error).__name__} in {frame.name}; please report this"
    return Problem(summary, f"{error} ({frame.filename}, line {frame.lineno})")


def _sent(reference: str) -> Any:
    return pkgutil.resolve_name(f"{SENT}.{reference}")


def _serialised(data: bytes) -> History:
    history = History.FromString(data)
    check_structure(history)
    return history


def main(settings: dict[str, Any]) -> None:
    # Workflow code may print or read; neither must touch the pool's pipes.
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path.insert(0, str(Path.cwd()))
    runner = _Runner(jobs, replies, settings["timeout"])
    try:
        code = Code(**settings["code"])
        asyncio.new_event_loop().run_until_complete(runner.serve(code))
    except Refusal as refusal:
        runner.reply(refusal=str(refusal))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    _end()


def _end() -> None:
    """With all that it started. The SDK's threads, and any of the code's, are not worth waiting for."""
    sys.stderr.flush()
    if os.getpgrp() == os.getpid() != 1:
        os.killpg(0, signal.SIGKILL)
    os._exit(0)
