"""Run jobs on runner processes, and replace a runner that hung or died. This side never loads the SDK."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Self

from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.bootstrap import BOOTSTRAP, sources
from pinwatch_worker.replay.protocol import (
    MAX_HISTORY_BYTES,
    REPLY_MARK,
    TOO_LARGE,
    Code,
    HistoryFacts,
    Job,
    Problem,
    Result,
)

DEFAULT_TIMEOUT = 20.0
# A type is given up on after this many hangs with no replay finished, or else after the larger number.
# A hang that took the whole time-out counts three times, as it costs far more than a deadlock.
_HANGS_ON_EVERY_HISTORY, _HANGS_IN_ALL = 6, 24


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


# Makes a place for one runner, such as a container, and removes it afterwards. It gives the code, and the
# command that starts the candidate's interpreter there.
Place = Callable[[], contextlib.AbstractContextManager[tuple[Code, Sequence[str]]]]


def here(code: Code, python: str = sys.executable) -> Place:
    return lambda: contextlib.nullcontext((code, [python]))


class _Process:
    def __init__(self, process: asyncio.subprocess.Process, place: contextlib.ExitStack) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._log, self._place = b"", place
        self._logging = asyncio.create_task(self._keep_log(process.stderr))

    async def _keep_log(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(2**16):
            self._log = (self._log + chunk)[-(2**16) :]

    def send(self, message: dict[str, Any], data: bytes = b"") -> None:
        self._input.write(json.dumps(message, default=vars).encode() + b"\n" + data)

    async def receive(self) -> dict[str, Any] | None:
        while line := await self._output.readline():
            _, marked, reply = line.partition(REPLY_MARK)
            if marked and reply.endswith(b"\n"):
                return dict(json.loads(reply))
        return None

    async def stop(self, *, patience: float = 10) -> str:
        """Returns the end of what it wrote to standard error."""
        self._input.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), patience)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        await asyncio.wait([self._logging], timeout=1)
        self._logging.cancel()
        self._place.close()
        return self._log.decode(errors="replace")


class Pool:
    """Each runner gets a `place` of its own, so that none meets the files of another.

    `packages` hold the readers and handlers that jobs name, where those are not in this package.
    The hash seed is fixed, so that the order of a set, and with it each verdict, is the same from run to run.
    A runner for each of `early_seeds` starts together with this pool's, so that `with_seed` need not wait.
    """

    def __init__(
        self,
        place: Place,
        *,
        size: int = 1,
        timeout: float = DEFAULT_TIMEOUT,
        packages: tuple[str, ...] = (),
        seed: int = 0,
        early_seeds: Sequence[int] = (),
    ) -> None:
        self.size = size
        self.types: dict[str, str] = {}  # Each workflow type, with the file that defines it.
        self.dynamic = False
        self.unmodified = False
        self.polls: list[dict[str, Any]] = []  # What an unmodified worker has said of itself so far.
        self.activities_unknown = ""  # Why it is not known which activities the app has, if it is not.
        self._place, self._timeout, self._packages, self.seed = place, timeout, packages, seed
        self._early_seeds = early_seeds
        self._early: dict[int, asyncio.Task[Pool]] = {}
        self._running: dict[int, _Process] = {}
        self._free: asyncio.LifoQueue[int] = asyncio.LifoQueue()
        self._hangs: Counter[str] = Counter()
        self._finished: set[str] = set()
        self._hanging: dict[str, str] = {}

    def _start_with_seed(self, seed: int) -> asyncio.Task[Pool]:
        pool = Pool(self._place, timeout=self._timeout, packages=self._packages, seed=seed)
        return asyncio.create_task(pool.__aenter__())

    @contextlib.asynccontextmanager
    async def with_seed(self, seed: int) -> AsyncIterator[Pool]:
        """A pool of one runner, for the same code."""
        starting = self._early.pop(seed) if seed in self._early else self._start_with_seed(seed)
        async with contextlib.AsyncExitStack() as stack:
            yield stack.push_async_exit(await starting)

    async def __aenter__(self) -> Self:
        self._early = {seed: self._start_with_seed(seed) for seed in self._early_seeds}
        try:
            started = await asyncio.gather(*map(self._start, range(self.size)), return_exceptions=True)
            for slot, failure in enumerate(started):
                if failure:
                    raise failure
                self._free.put_nowait(slot)
        except BaseException as error:  # Also when it is cancelled, which must leave no container behind.
            await self.__aexit__(type(error))
            raise
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        for starting in self._early.values():
            starting.cancel()
        for unused in await asyncio.gather(*self._early.values(), return_exceptions=True):
            if isinstance(unused, Pool):
                await unused.__aexit__(failure)
        await asyncio.gather(
            *(runner.stop(patience=1 if failure else 10) for runner in self._running.values())
        )

    async def _start(self, slot: int) -> None:
        environment = {**os.environ, "PYTHONHASHSEED": str(self.seed)}
        pipe = asyncio.subprocess.PIPE
        with contextlib.ExitStack() as place:
            code, python = place.enter_context(self._place())
            try:
                process = await asyncio.create_subprocess_exec(
                    *(*python, "-c", BOOTSTRAP, str(self.seed)),
                    stdin=pipe,
                    stdout=pipe,
                    stderr=pipe,
                    env=environment,
                    start_new_session=True,
                    limit=4 * MAX_HISTORY_BYTES,
                )
            except OSError as error:
                raise PinwatchError(f"cannot start {python[0]}: {error.strerror}") from error
            runner = self._running[slot] = _Process(process, place.pop_all())
        self.unmodified = bool(code.worker)
        # The SDK hands every task between three threads, which is fastest on one core.
        core = slot if self.size == usable_cores() else None
        runner.send(
            {"code": code, "timeout": self._timeout, "core": core, "modules": sources(self._packages)}
        )
        hello = await runner.receive()
        if hello and "types" in hello:
            self.types, self.dynamic = hello["types"], hello["dynamic"]
            self.activities_unknown = hello.get("unchecked", "")
            self.polls = hello.get("polls", [])
            return
        log = await self._running.pop(slot).stop()
        if hello:
            raise PinwatchError(hello["refusal"])
        cause = "importing the code hung" if _watchdog_fired(log) else _last_line(log)
        raise PinwatchError(f"the replay runner did not start in the candidate's environment: {cause}")

    @contextlib.asynccontextmanager
    async def _slot(self) -> AsyncIterator[int]:
        slot = await self._free.get()
        try:
            if slot not in self._running:
                await self._start(slot)
            yield slot
        except asyncio.CancelledError:
            # Its reply would be taken for the next job's.
            if runner := self._running.pop(slot, None):
                await runner.stop(patience=0)
            raise
        finally:
            self._free.put_nowait(slot)

    def knows(self, workflow_type: str) -> bool:
        return self.dynamic or workflow_type in self.types

    async def sources(self) -> dict[str, str]:
        """The text of the team's own modules, by file. This also waits until `polls` has every queue."""
        async with self._slot() as slot:
            self._running[slot].send({})
            if reply := await self._running[slot].receive():
                self.polls = reply.get("polls", [])
                return dict(reply["sources"])
            raise PinwatchError(
                f"the replay runner ended: {_last_line(await self._running.pop(slot).stop())}"
            )

    async def run(self, job: Job, data: bytes) -> Result:
        if len(data) > MAX_HISTORY_BYTES:
            return Result("unreadable", [Problem(TOO_LARGE)])
        async with self._slot() as slot:
            runner, workflow_type = self._running[slot], ""
            runner.send({"job": job, "size": len(data), "hanging": self._hanging}, data)
            while (reply := await runner.receive()) and "started" in reply:
                workflow_type = reply["started"]
            if reply and "refusal" in reply:
                await self._running.pop(slot).stop()
                raise PinwatchError(reply["refusal"])
            if reply:
                result = Result.from_json(reply["result"])
                if "ended" in reply:
                    await self._running.pop(slot).stop()
            else:
                result = self._post_mortem(await self._running.pop(slot).stop(), workflow_type)
            if result.verdict != "timeout":
                self._finished.add(workflow_type)
            elif not result.skipped:
                self._count_hang(result, 1 if result.problems[0].event else 3)
            return result

    def _post_mortem(self, log: str, workflow_type: str) -> Result:
        facts = HistoryFacts(workflow_type=workflow_type)
        if not _watchdog_fired(log):
            summary = "the runner process died while it had this history, as when it is killed for its memory"
            return Result("unknown", [Problem(summary, _last_line(log))], facts)
        frames = re.findall(r'File "([^"<]+)", line (\d+)', log.rpartition("Timeout (")[2])
        own = (f"{file}:{line}" for file, line in frames if not re.search(r"/lib/python|temporalio", file))
        summary = f"the replay made no progress for {self._timeout:g} s and was killed"
        return Result("timeout", [Problem(summary, where=next(own, ""))], facts)

    def _count_hang(self, result: Result, weight: int) -> None:
        name = result.facts.workflow_type
        self._hangs[name] += weight
        if self._hangs[name] >= (_HANGS_IN_ALL if name in self._finished else _HANGS_ON_EVERY_HISTORY):
            where = result.problems[0].where
            self._hanging[name] = f"not replayed, because {name} keeps hanging" + (where and f" at {where}")


def _watchdog_fired(log: str) -> bool:
    return bool(re.search(r"Timeout \(\d+:\d\d:\d\d[.\d]*\)!", log))


def _last_line(log: str) -> str:
    return log.strip().rpartition("\n")[2][:400] or "it gave no reason"
