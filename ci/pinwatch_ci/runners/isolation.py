"""Start a runner where the worker that it starts can reach nothing else.

The runner gets namespaces of its own: a network with only a loopback, on which its stand-in listens, and a
tree of processes that ends with it. podman and buildah run a container in the network of whoever calls them.
"""

import os
import subprocess
from pathlib import Path

from pinwatch_worker.errors import PinwatchError

_NAMESPACES = ("unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")
_AS_A_USER = ("--user", "--map-current-user", "--keep-caps")


class CannotIsolate(PinwatchError):
    cause = ""


def cannot_isolate(cause: str) -> PinwatchError:
    error = CannotIsolate(
        f"cannot cut the worker off from the network here: {cause}. A local activity that no history has "
        "really runs, so pass --allow-network only if the worker can reach nothing that matters."
    )
    error.cause = cause
    return error


def isolating(engine: str | None = None) -> list[str]:
    """The start of a command. For other users than root, an engine has a user namespace of its own."""
    command = list(_NAMESPACES)
    if os.geteuid():
        command = [engine, "unshare", *command] if engine else [*command, *_AS_A_USER]
    try:
        tried = subprocess.run([*command, "true"], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError as error:
        raise cannot_isolate("that needs Linux, with `unshare`") from error
    if tried.returncode:
        raise cannot_isolate(tried.stderr.strip().rpartition("\n")[2])
    return command


def local_sockets() -> list[str]:
    """The files through which this machine's servers can be reached without a network."""
    rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_text(errors="replace").splitlines())
    return sorted({row[7] for row in rows if len(row) > 7 and row[7].startswith("/")})
