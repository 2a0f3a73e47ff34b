"""The few calls of Temporal's frontend that a worker needs in order to take a workflow task and answer it.

One run is served at a time. When the worker completes a task, that call is held open until we know what comes
next. The reply is then either the run's next task, or NOT_FOUND, on which every SDK forgets the run. Polls
for activities and Nexus tasks never get one, and every other call is UNIMPLEMENTED.
"""

import asyncio
import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import grpc
from temporalio.api.enums.v1 import NamespaceState, TaskQueueKind, WorkerVersioningMode
from temporalio.api.history.v1 import History
from temporalio.api.workflowservice import v1 as api

_SERVICE = "temporal.api.workflowservice.v1.WorkflowService"
_POLL_SECONDS = 20
_ABILITIES = ("sdk_metadata", "upsert_memo", "encoded_failure_attributes", "signal_and_query_header", "nexus")

Task = api.PollWorkflowTaskQueueResponse
Reply = api.RespondWorkflowTaskCompletedRequest | api.RespondWorkflowTaskFailedRequest


@dataclass(frozen=True)
class Poll:
    """What a worker says of itself when it asks for work."""

    queue: str
    kind: str  # workflow, activity or nexus
    namespace: str
    versioned: bool
    deployment: str
    build: str
    sdk: str  # Such as temporal-go.


class Frontend:
    def __init__(self) -> None:
        self.address = ""
        self.polls: dict[tuple[str, str], Poll] = {}  # By kind and queue.
        self.last_new_poll = 0.0
        self.connected = False
        self.events_served = 0
        self._waiting: dict[str, asyncio.Queue[Task]] = defaultdict(asyncio.Queue)
        self._tokens = itertools.count()
        self._token = b""
        self._reply: asyncio.Future[Reply]
        self._whole: Callable[[], History] = History
        self._held: tuple[api.RespondWorkflowTaskCompletedRequest, asyncio.Future[Any]] | None = None

    async def start(self) -> None:
        calls: dict[str, Any] = {
            "GetSystemInfo": self._system,
            "DescribeNamespace": self._namespace,
            "PollWorkflowTaskQueue": self._poll_workflow,
            "PollActivityTaskQueue": self._poll_other("activity"),
            "PollNexusTaskQueue": self._poll_other("nexus"),
            "RespondWorkflowTaskCompleted": self._completed,
            "RespondWorkflowTaskFailed": self._failed,
            "GetWorkflowExecutionHistory": self._history,
        }
        handlers: dict[str, Any] = {
            name: grpc.unary_unary_rpc_method_handler(
                call, getattr(api, f"{name}Request").FromString, lambda reply: reply.SerializeToString()
            )
            for name, call in calls.items()
        }
        options = [("grpc.max_receive_message_length", -1), ("grpc.http2.max_ping_strikes", 0)]
        self._server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler(_SERVICE, handlers)], options=options
        )
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        await self._server.start()

    @property
    def workflow_queues(self) -> list[str]:
        return sorted(queue for kind, queue in self.polls if kind == "workflow")

    @property
    def can_go_on(self) -> bool:
        """Whether the worker has kept the run, so that its next task need hold only the new events."""
        return bool(self._held and self._held[0].sticky_attributes.worker_task_queue.name)

    def begin(self, queue: str, task: Task) -> asyncio.Future[Reply]:
        """Offer a task that has its history from the first event."""
        self.drop()
        self._waiting[queue].put_nowait(self._expecting(task, lambda: task.history))
        return self._reply

    def go_on(self, task: Task, whole: Callable[[], History]) -> asyncio.Future[Reply]:
        """Offer the next task of the same run. `whole` is for a worker that has lost the run after all."""
        assert self._held
        (completed, response), self._held = self._held, None
        self._expecting(task, whole)
        if completed.return_new_workflow_task:
            response.set_result(api.RespondWorkflowTaskCompletedResponse(workflow_task=task))
        else:
            response.set_result(api.RespondWorkflowTaskCompletedResponse())
            self._waiting[completed.sticky_attributes.worker_task_queue.name].put_nowait(task)
        return self._reply

    def drop(self) -> None:
        if self._held:
            self._held[1].set_result(None)
        self._held = None

    def _expecting(self, task: Task, whole: Callable[[], History]) -> Task:
        task.task_token = self._token = b"%d" % next(self._tokens)
        self._whole, self._reply = whole, asyncio.get_running_loop().create_future()
        self.events_served += len(task.history.events)
        return task

    def _answered(self, reply: Reply) -> bool:
        if is_awaited := reply.task_token == self._token and not self._reply.done():
            self._reply.set_result(reply)
        return is_awaited

    def _note(self, kind: str, request: Any, context: Any) -> None:
        queue, options = request.task_queue, request.deployment_options
        if queue.kind != TaskQueueKind.TASK_QUEUE_KIND_STICKY and (kind, queue.name) not in self.polls:
            self.last_new_poll = time.monotonic()
            self.polls[kind, queue.name] = Poll(
                queue.name,
                kind,
                request.namespace,
                options.worker_versioning_mode == WorkerVersioningMode.WORKER_VERSIONING_MODE_VERSIONED,
                options.deployment_name,
                options.build_id,
                dict(context.invocation_metadata()).get("client-name", ""),
            )

    async def _system(self, _request: Any, _context: Any) -> Any:
        self.connected = True
        abilities: Any = dict.fromkeys(_ABILITIES, True)
        return api.GetSystemInfoResponse(server_version="1.31.0", capabilities=abilities)

    async def _namespace(self, request: Any, _context: Any) -> Any:
        info: Any = {"name": request.namespace, "state": NamespaceState.NAMESPACE_STATE_REGISTERED}
        return api.DescribeNamespaceResponse(namespace_info=info)

    async def _poll_workflow(self, request: Any, context: Any) -> Task:
        self._note("workflow", request, context)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(
                min(_POLL_SECONDS, (context.time_remaining() or 2 * _POLL_SECONDS) / 2)
            ):
                return await self._waiting[request.task_queue.name].get()
        return Task()

    def _poll_other(self, kind: str) -> Callable[[Any, Any], Any]:
        async def poll(request: Any, context: Any) -> Any:
            self._note(kind, request, context)
            await asyncio.sleep(_POLL_SECONDS)
            return Task()  # Empty, it is the empty response of any poll.

        return poll

    async def _completed(self, request: api.RespondWorkflowTaskCompletedRequest, context: Any) -> Any:
        if self._answered(request):
            self._held = request, (held := asyncio.get_running_loop().create_future())
            if response := await asyncio.shield(held):
                return response
        context.set_code(grpc.StatusCode.NOT_FOUND)
        context.set_details("pinwatch has finished with this run")
        return api.RespondWorkflowTaskCompletedResponse()

    async def _failed(self, request: api.RespondWorkflowTaskFailedRequest, _context: Any) -> Any:
        self._answered(request)
        return api.RespondWorkflowTaskFailedResponse()

    async def _history(self, _request: Any, _context: Any) -> Any:
        history = self._whole()
        self.events_served += len(history.events)
        return api.GetWorkflowExecutionHistoryResponse(history=history)
