"""The team's worker process: its start, its log, and whether it is still getting anywhere."""

import asyncio
import contextlib
import ctypes
import fcntl
import os
import re
import socket
import struct
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pinwatch_worker.replay.protocol import Refusal

_LOG_BYTES, _LOG_LINES, _LINE_LENGTH = 2**14, 12, 300
_LONGEST_START = 300
_LOOK_SECONDS = 0.02
_SET_INTERFACE_FLAGS, _UP, _BIND = 0x8914, 0x1, 0x1000


def furnish_network(sockets: Sequence[str]) -> None:
    """A new network has its loopback switched off, and still reaches the machine's sockets by their files."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    mount = ctypes.CDLL(None).mount
    for path in sockets:
        if os.access(path, os.W_OK) and mount(os.fsencode(os.devnull), os.fsencode(path), None, _BIND, None):
            raise Refusal(f"cannot hide the socket {path} from the worker; --allow-network does without")


class Worker:
    """It stays in the runner's process group, which is killed when the runner ends."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process, self._log = process, b""
        self.ended = asyncio.create_task(self._keep_log())

    @classmethod
    async def start(cls, command: Sequence[str], variables: Mapping[str, str]) -> Worker:
        # Its own address, key or certificates would lead it to a real server, or away from this one.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                env={**inherited, "TEMPORAL_CONFIG_FILE": os.devnull, **variables},
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
        except OSError as error:
            raise Refusal(f"cannot start the worker {command[0]}: {error.strerror}") from error
        return cls(process)

    async def _keep_log(self) -> int:
        assert self._process.stdout
        while chunk := await self._process.stdout.read(2**16):
            self._log = (self._log + chunk)[-_LOG_BYTES:]
        return await self._process.wait()

    def log(self) -> str:
        text = re.sub(r"\x1b\[[\d;]*m", "", self._log.decode(errors="replace"))
        lines = [line[:_LINE_LENGTH] for line in text.splitlines() if line.strip()][-_LOG_LINES:]
        return "\n".join(["The end of its log:", *lines]) if lines else "It logged nothing."

    def forget_log(self) -> None:
        self._log = b""

    def exit(self) -> str:
        code = self.ended.result()
        return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"

    async def until(self, condition: Callable[[], object], patience: float) -> bool:
        """False if it ends, or computes nothing for `patience` seconds. Compiling may take much longer."""
        began = active = looked = time.monotonic()
        ticks = 0
        while not condition():
            now = time.monotonic()
            if self.ended.done() or now > active + patience or now > began + max(patience, _LONGEST_START):
                return False
            if now > looked + 1:
                before, ticks, looked = ticks, _ticks_of_group(), now
                active = now if ticks - before > os.sysconf("SC_CLK_TCK") / 20 else active
            await asyncio.sleep(_LOOK_SECONDS)
        return True


def _ticks_of_group() -> int:
    """The processor time of the others in this process group, and of their children. 0 without /proc."""
    total = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            if int(fields[2]) == os.getpgrp() and int(file.parent.name) != os.getpid():
                total += sum(map(int, fields[11:15]))
    return total
