"""`python -m tests.drills [PYTEST ARGUMENTS]`: the drills, on a private stack or on a given stage."""

import os
import subprocess
import sys
from pathlib import Path

from pinwatch_worker.errors import PinwatchError
from tests.drills.private import stack
from tests.drills.stage import STAGE_VARIABLE, Stage

DRILLS = Path(__file__).parent
# It installs the platform, so it runs whichever drills are selected.
FIRST = DRILLS / "test_install.py"
# These disturb the whole cluster, so they run after the others, one at a time.
ALONE = DRILLS / "test_platform.py"
NONE_SELECTED = 5


def drill(stage):
    pytest = [sys.executable, "-m", "pytest", "-v", "--timeout=1800", "--durations=0", "--durations-min=20"]
    variables = os.environ | {"KUBECONFIG": stage.kubeconfig}
    if code := subprocess.run([*pytest, FIRST], env=variables).returncode:
        return code
    rounds = ([DRILLS, f"--ignore={FIRST}", f"--ignore={ALONE}", "-n", "6", "--dist=worksteal"], [ALONE])
    codes = [subprocess.run([*pytest, *which, *sys.argv[1:]], env=variables).returncode for which in rounds]
    return max((code for code in codes if code != NONE_SELECTED), default=NONE_SELECTED)


def main():
    if STAGE_VARIABLE in os.environ:
        return drill(Stage.load(os.environ[STAGE_VARIABLE]))
    if lacking := list(stack.lacking()):
        raise PinwatchError(
            "\n  ".join(["the drills run against the real controller and Argo CD, and need", *lacking])
        )
    return stack.run([sys.executable, "-m", "tests.drills", *sys.argv[1:]])


try:
    sys.exit(main())
except PinwatchError as error:
    print(f"No drill was run: {error}\nSee docs/drills.md.", file=sys.stderr)
    sys.exit(2)
