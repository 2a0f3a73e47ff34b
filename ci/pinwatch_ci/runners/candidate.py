"""The code to replay on, and where it runs: this interpreter, another, an image, or an unmodified worker."""

import contextlib
import functools
import shlex
import shutil
import sys
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from pinwatch_ci.runners.containers import ContainerEngine, find_engine
from pinwatch_ci.runners.isolation import cannot_isolate, isolating, local_sockets
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.pool import DEFAULT_TIMEOUT, Pool, usable_cores
from pinwatch_worker.replay.protocol import Code
from pinwatch_worker.replay.seeds import ALWAYS_TRIED

# What an unmodified worker is told that it is.
DEPLOYMENT, BUILD = "pinwatch/stand-in", "candidate"
# Below this, another runner costs more to start than it saves.
_HISTORIES_PER_RUNNER, _HISTORIES_PER_WORKER = 16, 100
# Each runner holds a copy of the code. --jobs goes higher.
_MOST_RUNNERS = 8
_SENT_ALONG = ("pinwatch_ci.corpus.exports", "pinwatch_ci.corpus.redaction", "pinwatch_ci.standin")
_STAND_IN = "pinwatch_ci.standin.start:start_engine"


@dataclass(frozen=True)
class Candidate:
    code: Code
    python: str | None = None  # With `image`, the interpreter inside it.
    image: str | None = None
    variables: tuple[str, ...] = ()  # Names of variables to pass into the image.
    jobs: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    command: str | None = None  # Starts an unmodified worker: here, or with `image` inside it.
    allow_network: bool = False

    @property
    def unmodified(self) -> bool:
        return bool(self.command or self.image) and not (self.code.app or self.code.modules)

    @property
    def most_runners(self) -> int:
        # Workers that share a network would fight over their ports.
        return self.jobs or (1 if self.allow_network else min(usable_cores(), _MOST_RUNNERS))

    @contextlib.asynccontextmanager
    async def pool(
        self, histories: int | None = None, namespace: str | None = None, *, seeds: bool = False
    ) -> AsyncIterator[Pool]:
        """`namespace` is the one that an unmodified worker is told to use. With `seeds`, other hash seeds
        will be tried too.
        """
        size, share = self.most_runners, _HISTORIES_PER_WORKER if self.unmodified else _HISTORIES_PER_RUNNER
        if histories is not None and not self.jobs:
            size = min(size, 1 + histories // share)
        place = functools.partial(self._place, namespace)
        early = ALWAYS_TRIED if seeds and size < self.most_runners and not self.unmodified else ()
        async with Pool(
            place, size=size, timeout=self.timeout, packages=_SENT_ALONG, early_seeds=early
        ) as pool:
            yield pool

    @contextlib.contextmanager
    def _place(self, namespace: str | None) -> Iterator[tuple[Code, list[str]]]:
        with contextlib.ExitStack() as stack:
            yield self._worker(stack, namespace) if self.unmodified else self._python_code(stack)

    def _python_code(self, stack: contextlib.ExitStack) -> tuple[Code, list[str]]:
        if self.command or bool(self.code.app) == bool(self.code.modules):
            raise PinwatchError(
                "name the code in one way: --app MODULE:ATTR or --workflows MODULE for Python, or else "
                "--command CMD or --image IMAGE for an unmodified worker in any language"
            )
        if not self.image:
            return self.code, [self.python or sys.executable]
        program = find_engine(self.image).program(self.image, self.python or "python3", self.variables)
        return self.code, stack.enter_context(program)

    def _worker(self, stack: contextlib.ExitStack, namespace: str | None) -> tuple[Code, list[str]]:
        variables = {
            "TEMPORAL_ADDRESS": "?",
            "TEMPORAL_NAMESPACE": namespace or "default",
            "TEMPORAL_DEPLOYMENT_NAME": DEPLOYMENT,
            "TEMPORAL_WORKER_BUILD_ID": BUILD,
        }
        engine = None
        if self.image:
            engine, image = self._engine(self.image)
            try:
                words = shlex.split(self.command or "")
            except ValueError as error:
                raise PinwatchError(f"cannot read --command: {error}") from error
            own = [*map("=".join, variables.items())]
            command = stack.enter_context(engine.worker(image, words, self.variables, own))
        else:
            command = ["sh", "-c", self.command or ""]
        prefix = [] if self.allow_network else isolating(engine.name if engine else None)
        # A container has files of its own, and its engine may need this machine's sockets.
        sockets = None if self.allow_network else [] if engine else local_sockets()
        worker = {"command": command, "variables": variables, "sockets": sockets}
        return Code(engine=_STAND_IN, worker=worker), [*prefix, sys.executable]

    def _engine(self, image: str) -> tuple[ContainerEngine, str]:
        engine = find_engine(image)
        if engine.name != "docker" or self.allow_network:
            return engine, image
        if not shutil.which("buildah"):
            raise cannot_isolate(
                "docker starts containers from its daemon; install buildah, which can run its images"
            )
        if not engine.has(image):
            engine.call("pull", "--quiet", image)
        return ContainerEngine("buildah"), "docker-daemon:" + engine.call(
            "image", "inspect", "--format", "{{.Id}}", image
        )
