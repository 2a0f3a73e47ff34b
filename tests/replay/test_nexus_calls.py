"""A workflow that calls a Nexus operation is redacted and judged like any other."""

import nexusrpc.handler
from temporalio.api.nexus.v1 import EndpointSpec, EndpointTarget
from temporalio.api.operatorservice.v1 import CreateNexusEndpointRequest
from temporalio.worker import Worker

from tests.replay.recording import edited, everything_in, export, load
from tests.support.cli import pinwatch

CALLER = """
from temporalio import workflow

@workflow.defn
class Pay:
    @workflow.run
    async def run(self, payer: str, cents: int) -> str:
        bank = workflow.create_nexus_client(service="Bank", endpoint="bank")
        order = {"payer": payer, "cents": cents}
        return await bank.execute_operation("charge", order, headers={"on-behalf-of": payer})
"""


@nexusrpc.handler.service_handler
class Bank:
    @nexusrpc.handler.sync_operation
    async def charge(self, _: nexusrpc.handler.StartOperationContext, order: dict) -> str:
        return f"receipt for {order['payer']}"


async def test_its_input_is_redacted_and_a_change_to_it_is_drift(client, tmp_path):
    target = EndpointTarget(worker=EndpointTarget.Worker(namespace=client.namespace, task_queue="pay"))
    await client.operator_service.create_nexus_endpoint(
        CreateNexusEndpointRequest(spec=EndpointSpec(name="bank", target=target))
    )
    caller = load(tmp_path, "nexus_caller", CALLER)
    async with Worker(client, task_queue="pay", workflows=[caller.Pay], nexus_service_handlers=[Bank()]):
        receipt = await client.execute_workflow("Pay", args=["zqpayer", 1250], id="pay", task_queue="pay")
    assert receipt == "receipt for zqpayer"
    exported = await export(client, tmp_path / "exported", 1)

    code = ("--workflows", "nexus_caller")
    captured = pinwatch("capture", exported, "--into", "corpus", *code, cwd=tmp_path)
    assert captured.code == 0, captured.out
    assert "zqpayer" not in everything_in(tmp_path / "corpus")
    assert pinwatch("replay", "corpus", *code, cwd=tmp_path).code == 0

    (tmp_path / "nexus_caller.py").write_text(edited(CALLER, '"cents": cents', '"cents": 100 * cents'))
    (result,) = pinwatch("replay", "corpus", *code, "--format", "json", cwd=tmp_path).json["results"]
    assert result["verdict"] == "drift"
    assert "a Nexus operation: input changed" in result["message"]
