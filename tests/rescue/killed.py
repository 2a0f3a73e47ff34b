"""`python -m tests.rescue.killed ID=after:wake:1 ...` runs a real rescue of each workflow, and SIGKILLs it
just before or after its Nth call of that kind. Prints the ids whose rescue was killed.
"""

import itertools
import os
import signal
import sys

from temporalio.service import WorkflowService

import pinwatch_operator.rescue.rescue  # noqa: F401  Loaded once, before the forks.
from pinwatch.cli.main import main
from tests.rescue.depot import DEPLOYMENT

WRITES = {
    "proof": "start_workflow_execution",
    "override": "update_workflow_execution_options",
    "clear": "update_workflow_execution_options",
    "wake": "update_workflow_execution",
}


def die_at(point):
    when, write, number = point.split(":")
    call, made = getattr(WorkflowService, WRITES[write]), itertools.count(1)

    async def fatal(*arguments, **options):
        sets = write == "clear" and arguments[1].workflow_execution_options.HasField("versioning_override")
        if sets or next(made) < int(number):
            return await call(*arguments, **options)
        if when == "after":
            await call(*arguments, **options)
        return os.kill(os.getpid(), signal.SIGKILL)

    setattr(WorkflowService, WRITES[write], fatal)


if __name__ == "__main__":
    children = {}
    for case in sys.argv[1:]:
        workflow_id, point = case.split("=")
        if not (child := os.fork()):
            os.dup2(2, 1)
            die_at(point)
            main(["rescue", "--deployment", DEPLOYMENT, "--workflow-id", workflow_id, "--yes"])
        children[child] = workflow_id
    for child, workflow_id in children.items():
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL:
            print(workflow_id)
