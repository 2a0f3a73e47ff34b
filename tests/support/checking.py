"""Run `pinwatch check`, and the commands that it prints."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from pinwatch.local.processes import eventually, isolated_environment
from pinwatch_core.programs import tool
from tests.support.cli import pinwatch_async


async def check(client, *flags, **options):
    return await pinwatch_async("check", "--format", "json", *flags, client=client, **options)


def found(result):
    return {(f["check"], f.get("build_id"), f.get("cause")) for f in result.json["findings"]}


async def until_found(client, check_id, *flags, **options):
    async def look():
        result = await check(client, *flags, **options)
        print(result.out)
        if any(finding["check"] == check_id for finding in result.json["findings"]):
            return result
        return await asyncio.sleep(1)  # Each look is a process, and most findings wait on a clock.

    return await eventually(look, check_id, seconds=90)


async def run_printed(command, env=None, expect=0):
    """Paste it into a shell."""
    folders = [
        Path(sys.executable).parent,
        tool("temporal").parent,
        tool("kubectl").parent,
        os.environ["PATH"],
    ]
    variables = isolated_environment({"PATH": os.pathsep.join(map(str, folders)), **(env or {})})
    done = await asyncio.to_thread(
        subprocess.run, ["bash", "-c", command], env=variables, capture_output=True, text=True
    )
    assert done.returncode == expect, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout
