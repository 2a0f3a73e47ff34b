"""The code to replay on, and where it runs: this interpreter, another, or an image."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pinwatch_ci.runners.containers import find_engine
from pinwatch_worker.replay.pool import DEFAULT_TIMEOUT, Pool, usable_cores
from pinwatch_worker.replay.protocol import Code

# Below this, another runner costs more to start than it saves.
_HISTORIES_PER_RUNNER = 16
# Each runner holds a copy of the code. --jobs goes higher.
_MOST_RUNNERS = 8
_SENT_ALONG = ("pinwatch_ci.corpus.exports", "pinwatch_ci.corpus.redaction")


@dataclass(frozen=True)
class Candidate:
    code: Code
    python: str | None = None  # With `image`, the interpreter inside it.
    image: str | None = None
    variables: tuple[str, ...] = ()  # Names of variables to pass into the image.
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT

    @property
    def most_runners(self) -> int:
        return self.jobs or min(usable_cores(), _MOST_RUNNERS)

    @contextlib.asynccontextmanager
    async def pool(self, histories: int | None = None) -> AsyncIterator[Pool]:
        size = self.most_runners
        if histories is not None and not self.jobs:
            size = min(size, 1 + histories // _HISTORIES_PER_RUNNER)
        with contextlib.ExitStack() as stack:
            python = [self.python or sys.executable]
            if self.image:
                program = find_engine(self.image).program(
                    self.image, self.python or "python3", self.variables
                )
                python = stack.enter_context(program)
            async with Pool(self.code, python, size=size, timeout=self.timeout, packages=_SENT_ALONG) as pool:
                yield pool
