"""Plugins, a team's own runtime and a queue that serves only Nexus: in the worker, replay and proof."""

import json
import urllib.request

from temporalio.api.nexus.v1 import EndpointSpec, EndpointTarget
from temporalio.api.operatorservice.v1 import CreateNexusEndpointRequest

from pinwatch.local.processes import eventually, free_port
from pinwatch.local.temporal import WorkerProcess, set_current
from tests.support.cli import pinwatch_async

FLOWS = """
from datetime import timedelta
from temporalio import workflow
import audit_state  # Only the plugin passes it through.

@workflow.defn
class Pay:
    @workflow.run
    async def run(self) -> None:
        await workflow.create_nexus_client(service="Bank", endpoint="bank").execute_operation("charge", 5)
        await workflow.execute_activity("audit", start_to_close_timeout=timedelta(seconds=30))
        await workflow.wait_condition(lambda: False)
"""
APP = """
import dataclasses, os, zlib
import nexusrpc.handler
from temporalio import activity, client, converter, runtime
from temporalio.api.common.v1 import Payload
from temporalio.plugin import SimplePlugin
from flows import Pay
from pinwatch_worker import Queue, WorkerApp

class Zip(converter.PayloadCodec):
    async def encode(self, payloads):
        packed = (zlib.compress(p.SerializeToString()) for p in payloads)
        return [Payload(metadata={"encoding": b"z"}, data=data) for data in packed]
    async def decode(self, payloads):
        return [Payload.FromString(zlib.decompress(p.data)) for p in payloads]

class Zipping(client.Plugin):
    def configure_client(self, config):
        return config | {"data_converter": converter.DataConverter(payload_codec=Zip())}
    def connect_service_client(self, config, next):
        return next(config)

@activity.defn
async def audit() -> None: ...

@nexusrpc.handler.service_handler
class Bank:
    @nexusrpc.handler.sync_operation
    async def charge(self, _: nexusrpc.handler.StartOperationContext, cents: int) -> int:
        return cents

def passing(runner):
    restrictions = runner.restrictions.with_passthrough_modules("audit_state")
    return dataclasses.replace(runner, restrictions=restrictions)

metrics = runtime.PrometheusConfig(bind_address=os.environ["METRICS"])
app = WorkerApp(
    task_queue="pay",
    workflows=[Pay],
    extra_queues=[Queue("bank", worker_options={"nexus_service_handlers": [Bank()]})],
    plugins=[Zipping(), SimplePlugin("audit", activities=[audit], workflow_runner=passing)],
    runtime=runtime.Runtime(telemetry=runtime.TelemetryConfig(metrics=metrics, metric_prefix="team_")),
)
"""


async def test_they_work_in_the_worker_in_replay_and_in_the_proof(client, tmp_path):
    target = EndpointTarget(worker=EndpointTarget.Worker(namespace=client.namespace, task_queue="bank"))
    await client.operator_service.create_nexus_endpoint(
        CreateNexusEndpointRequest(spec=EndpointSpec(name="bank", target=target))
    )
    (tmp_path / "flows.py").write_text(FLOWS)
    (tmp_path / "audit_state.py").write_text("import time; STARTED = time.time()")
    (tmp_path / "app.py").write_text(APP)

    def worker(build):
        env = {"METRICS": f"127.0.0.1:{free_port()}"}
        return env, WorkerProcess(client, "app:app", "pay", build, tmp_path, env=env, cwd=tmp_path)

    env, first = worker("v1")
    with first:
        await first.ready()
        await set_current(client, "pay", "v1")
        handle = await client.start_workflow("Pay", id="pay", task_queue="pay")

        async def audited():
            events = (await handle.fetch_history()).events
            done = any(event.HasField("activity_task_completed_event_attributes") for event in events)
            return done and events[-1].HasField("workflow_task_completed_event_attributes")

        await first.wait_for(audited, "the run to wait")
        assert b"team_" in urllib.request.urlopen(f"http://{env['METRICS']}/metrics").read()
        (tmp_path / "run.json").write_text((await handle.fetch_history()).to_json())
        # The worker holds the metrics port meanwhile.
        replayed = await pinwatch_async("replay", "run.json", "--app", "app:app", cwd=tmp_path, env=env)
        assert replayed.code == 0, replayed.out + replayed.err

    with worker("v2")[1] as second:
        await second.ready()
        await set_current(client, "pay", "v2")
        await eventually(lambda: client.count_workflows("WorkflowId='pay'"), "the run to be listed")
        plan = await pinwatch_async(
            "rescue", "--deployment", "pay", "--build", "v1", "--format", "json", client=client
        )
    assert plan.code == 0, json.dumps(plan.json)
