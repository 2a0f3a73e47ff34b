"""Run `pinwatch` as a user does, in a process of its own."""

import asyncio
import json
import subprocess
import sys
from dataclasses import dataclass

from pinwatch.local.processes import isolated_environment
from pinwatch.local.temporal import connection_variables


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def pinwatch(*arguments, client=None, env=None, cwd=None):
    variables = {**(connection_variables(client) if client else {}), **(env or {})}
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pinwatch", *map(str, arguments)],
        env=isolated_environment(variables),
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


async def pinwatch_async(*arguments, **options):
    """For tests whose workers share the test's event loop."""
    return await asyncio.to_thread(pinwatch, *arguments, **options)
