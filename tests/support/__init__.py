import os
import shutil
from pathlib import Path

import pytest

from pinwatch_core.programs import tool

ROOT = Path(__file__).parents[2]


def go_build(program):
    """Unoptimised, since compiling Temporal's SDK is most of what these workers cost."""
    flags = ["-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]
    return [
        "env",
        "--unset=GOMAXPROCS",
        "CGO_ENABLED=0",
        "GOGC=400",
        tool("go"),
        "build",
        *flags,
        "-o",
        program,
    ]


def missing(what):
    """Skip for want of something that `.ci/run` provides. There, nothing may skip."""
    if os.environ.get("PINWATCH_NO_SKIPS"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def system_program(name, package):
    return shutil.which(name) or missing(f"the system package {package}")
