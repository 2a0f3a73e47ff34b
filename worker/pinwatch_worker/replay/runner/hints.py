"""Note the declared type of each value that the code sends. Only that tells a TypedDict from a map."""

from __future__ import annotations

from typing import Any

from temporalio import worker, workflow

from pinwatch_worker.replay.compare.shapes import annotations_of

# By the value's id. The value is kept too, so that no other can take its id.
Hints = dict[int, tuple[Any, Any]]


def noting_hints(hints: Hints) -> type[worker.WorkflowInboundInterceptor]:
    def call(input: Any) -> Any:
        types = input.arg_types or [None] * len(input.args)
        hints.update({id(value): (value, hint) for value, hint in zip(input.args, types, strict=False)})
        return input

    def result(value: Any, function: Any) -> Any:
        hints[id(value)] = value, annotations_of(function).get("return")
        return value

    class Outbound(worker.WorkflowOutboundInterceptor):
        def start_activity(self, input: Any) -> Any:
            return self.next.start_activity(call(input))

        def start_local_activity(self, input: Any) -> Any:
            return self.next.start_local_activity(call(input))

        async def start_child_workflow(self, input: Any) -> Any:
            return await self.next.start_child_workflow(call(input))

        def continue_as_new(self, input: Any) -> Any:
            return self.next.continue_as_new(call(input))

    class Inbound(worker.WorkflowInboundInterceptor):
        def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
            self.next.init(Outbound(outbound))

        async def execute_workflow(self, input: Any) -> Any:
            return result(await self.next.execute_workflow(input), input.run_fn)

        async def handle_update_handler(self, input: Any) -> Any:
            handler = workflow.get_update_handler(input.update)
            return result(await self.next.handle_update_handler(input), handler)

    return Inbound
