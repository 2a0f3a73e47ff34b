"""Child processes that are waited for by condition and always stopped."""

import asyncio
import atexit
import contextlib
import inspect
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pinwatch_worker.errors import PinwatchError

_OWN_SETTINGS = ("TEMPORAL_", "RENEWAL_")
_port_claims = contextlib.ExitStack()
atexit.register(_port_claims.close)


def free_port() -> int:
    """A port below the range that the system hands out, so that no outgoing connection takes it first."""
    # A server binds its TCP port seconds later. Holding the same UDP port until this process ends
    # keeps every other caller, in any process, from being given it meanwhile.
    claim = _port_claims.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            claim.bind(("127.0.0.1", port))
            return port


async def eventually(condition: Callable[[], object], what: str, *, seconds: float = 60) -> Any:
    """The first true result of `condition`, which may be async."""
    began = time.monotonic()
    while True:
        asked = time.monotonic()
        result = condition()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        if (now := time.monotonic()) - began > seconds:
            raise PinwatchError(f"gave up after {seconds:g} s waiting for {what}")
        # Costly looks and long waits get longer pauses, to leave the CPU to what is awaited.
        await asyncio.sleep(min(now - asked, 1.5) + min(max(0.1, (now - began) / 20), 0.5))


class Process:
    """A child in a process group of its own, with its output in a file."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                command,
                env=isolated_environment(env),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def signal(self, number: signal.Signals) -> None:
        if self.popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.popen.wait()

    async def wait_for(self, condition: Callable[[], object], what: str, *, seconds: float = 60) -> Any:
        """Like `eventually`, but gives up at once, with the log, if the process has ended."""

        def while_running() -> object:
            if self.popen.poll() is not None:
                raise PinwatchError(
                    f"exit code {self.popen.returncode} while waiting for {what}:\n{self.output[-3000:]}"
                )
            return condition()

        return await eventually(while_running, what, seconds=seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def isolated_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The user's own settings and credentials must never reach a private local server's clients."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_SETTINGS)}
    return {**inherited, "TEMPORAL_CONFIG_FILE": os.devnull, **(extra or {})}
