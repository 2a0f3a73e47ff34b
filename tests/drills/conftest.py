import asyncio
import contextlib
import os
import uuid

import pytest
from google.protobuf.duration_pb2 import Duration
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from pinwatch_core.kube import open_cluster
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.runtime import quiet_runtime
from tests.drills.pager import Pager
from tests.drills.stage import STAGE_VARIABLE, Stage
from tests.drills.waiting import until
from tests.drills.worker import DrillWorker


@pytest.fixture(scope="session")
def stage():
    if STAGE_VARIABLE not in os.environ:
        pytest.exit("Run the drills with `make drills`.", 2)
    try:
        stage = Stage.load(os.environ[STAGE_VARIABLE])
    except PinwatchError as error:
        pytest.exit(str(error), 2)
    if os.environ.get("KUBECONFIG") != stage.kubeconfig:
        pytest.exit("KUBECONFIG is not the stage's. Run the drills with `make drills`.", 2)
    return stage


@pytest.fixture(scope="session")
async def kube(stage):
    async with open_cluster() as opened:
        yield opened


@pytest.fixture
def new_temporal_namespace(stage):
    async def create(suffix=""):
        name = f"drill-{uuid.uuid4().hex[:6]}{suffix}"
        client = await Client.connect(stage.temporal_address, namespace=name, runtime=quiet_runtime())
        await client.workflow_service.register_namespace(
            RegisterNamespaceRequest(
                namespace=name, workflow_execution_retention_period=Duration(seconds=86400)
            )
        )

        async def answers():
            try:
                return await client.count_workflows() is not None
            except RPCError:
                return False

        await until(answers, f"the Temporal namespace {name}")
        return client

    return create


@pytest.fixture
async def worker(stage, kube, new_temporal_namespace, tmp_path, request):
    """A worker with a Kubernetes namespace and a Temporal namespace of its own, not yet released."""
    worker = DrillWorker(stage, kube, await new_temporal_namespace(getattr(request, "param", "")), tmp_path)
    stage.kubectl("create", "namespace", worker.namespace)
    yield worker
    print(worker.application.health(), worker.application.operation.get("message"))
    print(*worker.application.messages(), sep="\n")
    await worker.leave_git()
    with contextlib.suppress(PinwatchError):
        print(worker.kubectl("get", "workerdeployments,deployments,pods,events"))
        print(worker.kubectl("logs", "--selector=app.kubernetes.io/name", "--prefix", "--tail=15"))
    # With its finalizer, a WorkerDeployment would hold the namespace until Temporal forgets its pollers.
    stage.kubectl("delete", "namespace", worker.namespace, "--wait=false")
    for held in worker.kubectl("get", "workerdeployments,connections", "-o", "name").split():
        with contextlib.suppress(PinwatchError):
            worker.kubectl("delete", held, "--wait=false")
            worker.kubectl("patch", held, "--type=merge", "-p", '{"metadata": {"finalizers": null}}')


@pytest.fixture
async def pager(stage, worker):
    pager = Pager(stage, worker.namespace)
    watching = asyncio.create_task(pager.watch())
    yield pager
    print("The operator reported:", pager.ever)
    watching.cancel()
