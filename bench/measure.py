"""What every benchmark returns, and how a command is timed."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass

from pinwatch.demo.processes import isolated_environment

PINWATCH = [sys.executable, "-P", "-m", "pinwatch"]


@dataclass
class Timing:
    seconds: float
    peak_mb: float | None = None
    output: str = ""


@dataclass
class Row:
    """One measurement. With `stock`, a side-by-side comparison."""

    name: str
    ours: Timing
    stock: Timing | None = None
    target: str = ""


def timed(command, *, expect=0, env=None, cwd=None):
    """Wall time and the peak memory of the largest process. A wrong exit code is an error, not a figure."""
    started = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), env=isolated_environment(env), cwd=cwd, stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expect:
        raise RuntimeError(f"{command} exited {process.returncode}, not {expect}:\n{output[-2000:]}")
    return Timing(time.perf_counter() - started, usage.ru_maxrss / 1024, output)
