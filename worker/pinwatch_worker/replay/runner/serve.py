"""A runner process: jobs on standard input, replies on standard output.

It ends itself when a replay hangs, because killing a container's client would leave the container running.
"""

from __future__ import annotations

import asyncio
import faulthandler
import gc
import json
import os
import pkgutil
import sys
import time
from pathlib import Path
from typing import Any, BinaryIO

from temporalio.api.history.v1 import History

from pinwatch_worker.replay.history.facts import read_facts
from pinwatch_worker.replay.history.structure import check_structure
from pinwatch_worker.replay.protocol import REPLY_MARK, SENT, Code, Facts, Job, Problem, Refusal, Result
from pinwatch_worker.replay.runner.candidate import load_candidate
from pinwatch_worker.replay.runner.engine import Engine

# Reading or redacting a large file shows no progress, so it gets this much more time than --timeout.
_BYTES_PER_SECOND = 2**17
_WATCHDOG_STEP = 0.5


class _Runner:
    def __init__(self, jobs: BinaryIO, replies: BinaryIO, timeout: float) -> None:
        self._jobs, self._replies, self._timeout = jobs, replies, timeout
        self._patience, self._put_off = timeout, 0.0
        self._facts = Facts()
        self._handlers: dict[str, Any] = {}

    def reply(self, **message: Any) -> None:
        self._replies.write(REPLY_MARK + json.dumps(message, default=vars).encode() + b"\n")
        self._replies.flush()

    def _progressed(self) -> None:
        """Puts the watchdog off. It is a C thread, so it fires even if the code never lets go of Python."""
        if time.monotonic() > self._put_off + _WATCHDOG_STEP:
            self._put_off = time.monotonic()
            faulthandler.dump_traceback_later(self._patience + _WATCHDOG_STEP, exit=True)

    def _deadlocked(self, problem: Problem) -> None:
        self.reply(result=Result("timeout", [problem], self._facts))
        os._exit(0)

    async def serve(self, code: Code) -> None:
        self._engine = Engine(load_candidate(code), self._deadlocked, self._progressed)
        candidate = self._engine.candidate
        self.reply(types=candidate.files(), dynamic=None in candidate.types)
        # Each replay leaves a sandbox's modules behind as cycles. Collect those, but not all that is loaded.
        gc.freeze()
        gc.set_threshold(20_000, 5, 5)
        while True:
            faulthandler.cancel_dump_traceback_later()
            if not (line := self._jobs.readline()):
                return
            request = json.loads(line)
            if "job" not in request:
                self.reply(sources=candidate.sources())
                continue
            data = self._jobs.read(request["size"])
            self._patience, self._put_off = self._timeout + len(data) / _BYTES_PER_SECOND, 0
            self._progressed()
            self.reply(result=await self._run(Job(**request["job"]), data, request["hanging"]))

    async def _run(self, job: Job, data: bytes, hanging: dict[str, str]) -> Result:
        try:
            history = (_sent(job.reader) if job.reader else _serialised)(data)
        except Refusal as refusal:
            return Result("unreadable", [Problem(str(refusal))])
        self._facts = facts = read_facts(history, job)
        if facts.workflow_type in hanging:
            return Result("timeout", [Problem(hanging[facts.workflow_type])], facts, skipped=True)
        self.reply(started=facts.workflow_type)  # Should the watchdog fire, the pool knows what hung.
        if job.handler:
            if job.handler not in self._handlers:
                self._handlers[job.handler] = _sent(job.handler)(self._engine)
            result: Result = await self._handlers[job.handler].run(history, facts, job)
            return result
        return await self._engine.judge(history, facts, trace=job.trace)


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
    os.environ.pop("TEMPORAL_DEBUG", None)  # It would switch the deadlock detector off.
    sys.path.insert(0, str(Path.cwd()))
    runner = _Runner(jobs, replies, settings["timeout"])
    faulthandler.dump_traceback_later(settings["start_seconds"], exit=True)
    try:
        code = Code(**settings["code"])
        asyncio.new_event_loop().run_until_complete(runner.serve(code))
    except Refusal as refusal:
        runner.reply(refusal=str(refusal))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    sys.stderr.flush()
    os._exit(0)  # The SDK's threads, and any that the code started, are not worth waiting for.
