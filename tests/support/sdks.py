"""Interpreters with the newest SDK, and with the oldest that replay supports on an old Python."""

import subprocess
import sys

import uv
from filelock import FileLock

from pinwatch_core.programs import cache_folder, fetched
from pinwatch_worker.replay.protocol import OLDEST_SDK
from tests.support import ROOT

OLD_PYTHON = "3.11.17"
SDKS = ("newest", "oldest")
# For scripts of the tests that run in another interpreter.
SOURCES = {"PYTHONPATH": ":".join(str(ROOT / folder) for folder in (".", "src", "worker", "ci"))}


def python_with(sdk):
    if sdk == "newest":
        return sys.executable
    version = "{}.{}.0".format(*OLDEST_SDK)
    home = cache_folder() / f"temporalio-{version}-python-{OLD_PYTHON}"
    with FileLock(f"{home}.lock"):
        if not (home / ".complete").exists():
            for command in (
                ["venv", "--clear", "--python", fetched(f"python=={OLD_PYTHON}") / "bin/python", home],
                ["pip", "install", "--compile-bytecode", "--python", home, f"temporalio=={version}"],
            ):
                subprocess.run([uv.find_uv_bin(), "--quiet", *command], check=True)
            (home / ".complete").touch()
    return str(home / "bin/python")
