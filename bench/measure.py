"""What every benchmark returns, and how a command is timed."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass

from pinwatch.local.processes import isolated_environment

PINWATCH = [sys.executable, "-P", "-m", "pinwatch"]
# A child's peak memory starts at its parent's size, so the parent must be a small process.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    print(os.waitstatus_to_exitcode(status), time.perf_counter() - started, usage.ru_maxrss, file=figures)
"""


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
    with tempfile.NamedTemporaryFile("r") as figures:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *map(str, command)]
        done = subprocess.run(
            launcher, env=isolated_environment(env), cwd=cwd, stdout=subprocess.PIPE, text=True, check=True
        )
        code, seconds, peak_kb = map(float, figures.read().split())
    if code != expect:
        raise RuntimeError(f"{command} exited {code:g}, not {expect}:\n{done.stdout[-2000:]}")
    return Timing(seconds, peak_kb / 1024, done.stdout)
