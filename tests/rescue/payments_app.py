"""The payments application, and variants of it whose proofs go wrong."""

import dataclasses
import os
import signal

from temporalio import client, worker
from temporalio.exceptions import ApplicationError

from pinwatch_worker import WorkerApp, prover
from tests.rescue.parcels import QUEUE
from tests.rescue.payments import ACTIVITIES, WORKFLOWS

app = WorkerApp(task_queue=QUEUE, workflows=WORKFLOWS, activities=ACTIVITIES)


class _NeedsTenant(worker.WorkflowInboundInterceptor):
    async def execute_workflow(self, input):
        if "tenant" not in input.headers:
            raise ApplicationError("no tenant header")
        return await super().execute_workflow(input)


class _ActivityNeedsTenant(worker.ActivityInboundInterceptor):
    async def execute_activity(self, input):
        raise ApplicationError("no tenant header")


class Tenancy(client.Interceptor, worker.Interceptor):
    def workflow_interceptor_class(self, input):
        return _NeedsTenant

    def intercept_activity(self, next):
        return _ActivityNeedsTenant(next)


guarded = dataclasses.replace(app, interceptors=[Tenancy()])

if os.environ.get("PROOF") == "first release":  # Its answers have the proofs, and no rehearsals.
    answer_with = prover.answer_with
    prover.answer_with = lambda proofs: {"proofs": answer_with(proofs)["proofs"]}
if os.environ.get("PROOF") == "fatal":
    prover.Rehearsals.prove = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
if os.environ.get("PROOF") == "broken":
    prover.answer_with = lambda _: int("broken")
