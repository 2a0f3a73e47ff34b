"""Where the demo plays: its processes, and how it shows what they say."""

import contextlib
import itertools
import sys
import textwrap
from pathlib import Path

from rich.console import Console
from rich.text import Text
from temporalio.client import Client

from pinwatch.local.processes import Process, eventually, free_port
from pinwatch.local.temporal import WorkerProcess, connection_variables
from pinwatch_core.text import shell

DEPLOYMENT = "demo/leases"  # Short, so that the table of versions fits 80 columns.
_MODULES = {"pinwatch": "pinwatch", "renewal": "pinwatch_renewal"}
_WIDEST = 120
_NEVER_SECONDS = str(9 * 365 * 86400)


class NotAsTold(Exception):
    """A step of the story did not go as the demo says it does."""


def expect(holds: object, what: str) -> None:
    if not holds:
        raise NotAsTold(f"expected that {what}")


class Stage:
    def __init__(
        self, client: Client, folder: Path, processes: contextlib.AsyncExitStack, console: Console
    ) -> None:
        self.client, self._folder, self._processes, self._console = client, folder, processes, console
        self._acts, self._logs = itertools.count(1), itertools.count(1)
        self._pms_port = free_port()
        self._env = {
            **connection_variables(client),
            "RENEWAL_DATABASE_URL": f"sqlite:///{folder}/renewal.db",
            "RENEWAL_PMS_URL": f"http://127.0.0.1:{self._pms_port}",
            # The demo fires the schedules itself.
            "RENEWAL_SCAN_SECONDS": _NEVER_SECONDS,
            "RENEWAL_SWEEP_SECONDS": _NEVER_SECONDS,
        }

    def act(self, title: str) -> None:
        self._console.print(Text(f"\n{next(self._acts)}. {title}", style="bold cyan"))

    def say(self, line: str, style: str = "", indent: int = 3) -> None:
        margin = " " * (indent + len(line) - len(line.lstrip()))
        width = min(self._console.width, _WIDEST)
        for part in textwrap.wrap(
            line.strip(), width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
        ):
            self._console.print(Text(part, style=style), soft_wrap=True)

    async def start_pms(self, leases: int) -> None:
        pms = self._start("renewal", "local-pms", "--port", str(self._pms_port), "--leases", str(leases))
        await pms.wait_for(lambda: "serving on" in pms.output, "the local PMS")

    def worker(self, build_id: str, app: str) -> WorkerProcess:
        worker = WorkerProcess(
            self.client, app, DEPLOYMENT, build_id, self._folder, env=self._env, cwd=self._folder
        )
        return self._processes.enter_context(worker)

    async def attempt(self, *command: str) -> tuple[int, str]:
        process = self._start(*command)
        await eventually(lambda: process.popen.poll() is not None, shell(*command), seconds=120)
        return process.popen.returncode, process.output

    async def run(self, *command: str, code: int = 0, lines: int = 14) -> str:
        """Run one of the product's commands and show it, cut to its first `lines` and its last."""
        self.say(f"$ {shell(*command)}", "bold")
        result = await self.attempt(*command)
        self.show(*result, code=code, lines=lines)
        return result[1]

    def show(self, exit_code: int, output: str, *, code: int, lines: int) -> None:
        printed = [line for line in output.splitlines() if line.strip()]
        if exit_code == code and len(printed) > lines + 2:
            printed[lines:-1] = ["..."] if lines else []
        for line in printed:
            self.say(line, "yellow" if exit_code else "green", indent=5)
        expect(exit_code == code, f"the command exits {code}, but it exited {exit_code}")

    def _start(self, program: str, *arguments: str) -> Process:
        command = [sys.executable, "-P", "-m", _MODULES[program], *arguments]
        log = self._folder / f"command-{next(self._logs)}.log"
        return self._processes.enter_context(Process(command, log, env=self._env, cwd=self._folder))
