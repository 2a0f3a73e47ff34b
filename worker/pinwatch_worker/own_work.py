"""Keep the team's interceptors away from the library's own workflows and their activities.

An interceptor may insist on a header, such as a tenant, that neither the controller nor rescue can send.
"""

from __future__ import annotations

from typing import Any, cast

from temporalio import activity, client, worker
from temporalio.plugin import SimplePlugin

from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS


class OwnWork(SimplePlugin):
    """Must be a worker's last plugin, so that it finds the interceptors that the others have added."""

    def configure_worker(self, config: worker.WorkerConfig) -> worker.WorkerConfig:
        settings = config["client"].config(active_config=True)
        # A worker also uses those of its client's interceptors that can do both jobs.
        shared = [each for each in settings["interceptors"] if isinstance(each, worker.Interceptor)]
        if shared:
            settings["interceptors"] = [_ForClientOnly(each) for each in settings["interceptors"]]
            settings["plugins"] = []  # They have had their effect on these settings.
            config["client"] = client.Client(**settings)
        interceptors = [*shared, *config["interceptors"]]
        config["interceptors"] = [cast(worker.Interceptor, _ForTeamOnly(each)) for each in interceptors]
        return config


class _ForClientOnly(client.Interceptor):
    def __init__(self, inner: client.Interceptor) -> None:
        self._inner = inner

    def intercept_client(self, next: client.OutboundInterceptor) -> client.OutboundInterceptor:
        return self._inner.intercept_client(next)


class _ForTeamOnly:
    def __init__(self, inner: worker.Interceptor) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def intercept_activity(self, next: worker.ActivityInboundInterceptor) -> Any:
        own = activity.info().workflow_type in LIBRARY_WORKFLOWS
        return next if own else self._inner.intercept_activity(next)

    def workflow_interceptor_class(self, input: worker.WorkflowInterceptorClassInput) -> Any:
        theirs: Any = self._inner.workflow_interceptor_class(input)
        if not theirs:
            return None

        class Unless(worker.WorkflowInboundInterceptor):
            def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
                # The workflow's type cannot be asked for any earlier.
                if outbound.info().workflow_type not in LIBRARY_WORKFLOWS:
                    self.next = theirs(self.next)
                self.next.init(outbound)

        return Unless
