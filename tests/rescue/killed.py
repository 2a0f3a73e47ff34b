"""`python -m tests.rescue.killed ID=before:N ...` runs a real rescue of each workflow, and SIGKILLs it
just before or after its Nth call that changes anything. Prints the ids whose rescue was killed.
"""

import os
import signal
import sys

from temporalio.service import WorkflowService

import pinwatch_operator.rescue.rescue  # noqa: F401  Loaded once, before the forks.
from pinwatch.cli.main import main
from tests.rescue.depot import DEPLOYMENT

WRITES = ("start_workflow_execution", "update_workflow_execution_options", "signal_workflow_execution")


def die_at(point):
    made = 0

    def counted(call):
        async def write(*arguments, **options):
            nonlocal made
            made += 1
            if point == f"before:{made}":
                os.kill(os.getpid(), signal.SIGKILL)
            answer = await call(*arguments, **options)
            if point == f"after:{made}":
                os.kill(os.getpid(), signal.SIGKILL)
            return answer

        return write

    for name in WRITES:
        setattr(WorkflowService, name, counted(getattr(WorkflowService, name)))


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
