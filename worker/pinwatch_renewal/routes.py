"""The HTTP routes. All but the health check need a bearer token, and are logged."""

from __future__ import annotations

import json
import logging
import time
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from pydantic_core import to_json

from pinwatch_renewal.access import Access, may
from pinwatch_renewal.domain.gates import Disposition
from pinwatch_renewal.intake import Answer
from pinwatch_renewal.ports import NotFound, Refused, Unreadable, explain
from pinwatch_renewal.requests import REQUESTS, AboutLease
from pinwatch_renewal.services import Services
from pinwatch_renewal.status import lease_status
from pinwatch_worker.errors import PinwatchError

logger = logging.getLogger(__name__)

HEALTH_PATH = "/healthz"
_MAX_BODY = 64 * 1024
_STATUS = {NotFound: HTTPStatus.NOT_FOUND, Refused: HTTPStatus.CONFLICT, Unreadable: HTTPStatus.BAD_GATEWAY}


def _reply(value: object, status: HTTPStatus = HTTPStatus.OK) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")


def build_routes(services: Services, access: Access) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == HEALTH_PATH:
            return await handler(request)
        role, started = access.role_of(request.headers.get("Authorization", "")), time.monotonic()
        status: int = HTTPStatus.INTERNAL_SERVER_ERROR
        try:
            response = await answer(request, handler, role)
            status = response.status
            return response
        except web.HTTPException as error:
            status = error.status
            raise
        finally:
            # No header, query, body or unknown path: a caller may have put a secret in any of them.
            path = request.rel_url.raw_path[:200] if request.match_info else "(no such route)"
            caller, milliseconds = (
                f"{role or 'nobody'} at {request.remote}",
                (time.monotonic() - started) * 1000,
            )
            logger.info("%s %s %d, %s, %.0f ms", request.method, path, status, caller, milliseconds)

    async def answer(request: web.Request, handler: Handler, role: str | None) -> web.StreamResponse:
        if role is None:
            return _reply({"error": "a bearer token is required"}, HTTPStatus.UNAUTHORIZED)
        if (action := request.match_info.get("action")) and not may(role, action):
            why = f"the {role} token does not allow {action}; RENEWAL_STAFF_TOKEN does"
            return _reply({"error": why}, HTTPStatus.FORBIDDEN)
        try:
            return await handler(request)
        except ValidationError as error:
            return _reply({"error": explain(error)}, HTTPStatus.BAD_REQUEST)
        except PinwatchError as error:
            return _reply({"error": str(error)}, _STATUS.get(type(error), HTTPStatus.SERVICE_UNAVAILABLE))

    async def act(request: web.Request) -> web.Response:
        try:
            fields = {**json.loads(await request.read() or "{}"), "lease": request.match_info["lease"]}
        except (ValueError, TypeError, RecursionError):
            return _reply({"error": "the body must be a JSON object"}, HTTPStatus.BAD_REQUEST)
        result = await REQUESTS[request.match_info["action"]].model_validate(fields).send(services.intake)
        stopped = isinstance(result, Answer) and result.disposition is not Disposition.START
        return _reply(result, HTTPStatus.CONFLICT if stopped else HTTPStatus.ACCEPTED)

    async def status(request: web.Request) -> web.Response:
        lease_id = AboutLease(lease=request.match_info["lease"]).lease
        return _reply(await lease_status(services.store, services.routing, lease_id))

    async def health(_: web.Request) -> web.Response:
        return _reply({"status": "ok"})

    routes = web.Application(middlewares=[guard], client_max_size=_MAX_BODY)
    routes.router.add_post(f"/leases/{{lease}}/{{action:{'|'.join(REQUESTS)}}}", act)
    routes.router.add_get("/leases/{lease}/{action:status}", status)
    routes.router.add_get(HEALTH_PATH, health)
    return routes
