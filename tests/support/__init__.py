import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    """Skip for want of something that `.ci/run` provides. There, nothing may skip."""
    if os.environ.get("PINWATCH_NO_SKIPS"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def system_program(name, package):
    return shutil.which(name) or missing(f"the system package {package}")
