"""A runner process: jobs on standard input, replies on standard output.

It ends itself when a replay hangs, because killing a container's client would leave the container running.
"""

from __future__ import annotations

import asyncio
import dataclasses
import faulthandler
import gc
import json
import os
import sys
from pathlib import Path
from typing import Any, BinaryIO

from .candidate import load_candidate
from .engine import Engine, add_next_task
from .facts import read_facts
from .loader import load_history
from .protocol import REPLY_MARK, Code, Facts, Job, Problem, Redaction, Refusal, Result

# A long history gets this much more time than --timeout. Replay is about twenty times as fast.
_EVENTS_PER_SECOND = 250
_BYTES_PER_SECOND = 2**20


class _Runner:
    def __init__(self, jobs: BinaryIO, replies: BinaryIO, timeout: float) -> None:
        self._jobs, self._replies, self._timeout = jobs, replies, timeout
        self._facts = Facts()
        self._redactor: Any = None

    def reply(self, **message: Any) -> None:
        self._replies.write(REPLY_MARK + json.dumps(message, default=vars).encode() + b"\n")
        self._replies.flush()

    def _allow(self, seconds: float) -> None:
        # This watchdog is a C thread, so it fires even when workflow code never lets go of the interpreter.
        faulthandler.dump_traceback_later(self._timeout + seconds, exit=True)

    def _deadlocked(self, problem: Problem) -> None:
        self.reply(result=Result("timeout", [problem], self._facts))
        os._exit(0)

    async def serve(self, code: Code) -> None:
        self._engine = Engine(load_candidate(code), self._deadlocked)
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
            self._allow(len(data) / _BYTES_PER_SECOND)
            job = Job(**request["job"])
            if job.redact:
                job = dataclasses.replace(job, redact=Redaction(**request["job"]["redact"]))
            self.reply(result=await self._run(job, data, request["hanging"]))

    async def _run(self, job: Job, data: bytes, hanging: dict[str, str]) -> Result:
        try:
            history = load_history(data, binary=job.binary)
        except Refusal as refusal:
            return Result("unreadable", [Problem(str(refusal))])
        self._facts = facts = read_facts(history, job)
        if facts.workflow_type in hanging:
            return Result("timeout", [Problem(hanging[facts.workflow_type])], facts, skipped=True)
        self.reply(started=facts.workflow_type)  # Should the watchdog fire, the pool knows what hung.

        def allow_one_replay() -> None:
            self._allow(facts.events / _EVENTS_PER_SECOND + len(data) / _BYTES_PER_SECOND)

        self._engine.before_replay = allow_one_replay
        if job.redact:
            from .redact import Redactor

            self._redactor = self._redactor or Redactor(self._engine)
            result: Result = await self._redactor.export(history, facts, job.redact)
            return result
        if job.rehearse:
            add_next_task(history)
        return await self._engine.judge(history, facts, trace=job.trace)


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
