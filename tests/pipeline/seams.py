"""Where faults strike: in the server of the PMS and notifier, around the store, in the Temporal client."""

from aiohttp import web
from temporalio.client import Client, Interceptor, OutboundInterceptor
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_renewal.ports import Unavailable

_ANSWERS = {
    200: lambda: web.HTTPOk(text="<html>Please log in</html>"),
    404: web.HTTPNotFound,
    503: web.HTTPServiceUnavailable,
    504: web.HTTPGatewayTimeout,
}


class Seams:
    def __init__(self, perform):
        self._perform = perform
        self._armed = []

    def arm(self, faults):
        self._armed = [fault for fault in faults for _ in range(fault.times)]

    def untouched(self, faults):
        return [fault for fault in faults if self._armed.count(fault) == fault.times]

    async def cross(self, seam, call, error):
        await self._strike(seam, "before", error)
        result = await call()
        await self._strike(seam, "after", error)
        return result

    async def _strike(self, seam, moment, error):
        fault = next((each for each in self._armed if (each.seam, each.moment) == (seam, moment)), None)
        if fault:
            self._armed.remove(fault)
            if not fault.meanwhile or await self._perform(fault.meanwhile) == "cut":
                raise error(fault)

    def middleware(self):
        @web.middleware
        async def faulty(request, handler):
            parts = request.path.split("/")[1:]
            if parts == ["messages"]:
                seam = f"notifier.{(await request.json())['to']}"
            else:
                await request.read()
                seam = "pms." + ("list", "lease", parts[-1])[len(parts) - 1]
            return await self.cross(seam, lambda: handler(request), lambda fault: _ANSWERS[fault.status]())

        return faulty

    def around(self, store):
        seams = self

        class Faulty:
            def __getattr__(self, name):
                return lambda *args, **fields: seams.cross(
                    f"store.{name}",
                    lambda: getattr(store, name)(*args, **fields),
                    lambda _: Unavailable("the database is down"),
                )

        return Faulty()

    def client(self, client):
        def cross(seam, call, input):
            down = RPCError("the connection was lost", RPCStatusCode.UNAVAILABLE, b"")
            return self.cross(f"temporal.{seam}", lambda: call(input), lambda _: down)

        class Outbound(OutboundInterceptor):
            def start_workflow(self, input):
                return cross(input.start_signal or "start", self.next.start_workflow, input)

            def signal_workflow(self, input):
                return cross("signal", self.next.signal_workflow, input)

            def start_update_with_start_workflow(self, input):
                return cross("wrap_up", self.next.start_update_with_start_workflow, input)

        class Faulty(Interceptor):
            def intercept_client(self, next):
                return Outbound(next)

        return Client(**{**client.config(), "interceptors": [Faulty()]})
