"""The HTTP routes. All but the health check need the bearer token."""

from __future__ import annotations

import hmac
import json
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from pydantic_core import to_json

from pinwatch_renewal.domain.gates import Disposition
from pinwatch_renewal.intake import Answer
from pinwatch_renewal.ports import NotFound, Refused, Unreadable, explain
from pinwatch_renewal.requests import REQUESTS, AboutLease
from pinwatch_renewal.services import Services
from pinwatch_renewal.status import lease_status
from pinwatch_worker.errors import PinwatchError

HEALTH_PATH = "/healthz"
_MAX_BODY = 64 * 1024
_STATUS = {NotFound: HTTPStatus.NOT_FOUND, Refused: HTTPStatus.CONFLICT, Unreadable: HTTPStatus.BAD_GATEWAY}


def _reply(value: object, status: HTTPStatus = HTTPStatus.OK) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")


def build_routes(services: Services, token: str) -> web.Application:
    if not token:
        raise PinwatchError("refusing to serve without a token")
    expected = f"Bearer {token}".encode()

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if request.path != HEALTH_PATH and not hmac.compare_digest(given, expected):
            return _reply({"error": "a bearer token is required"}, HTTPStatus.UNAUTHORIZED)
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
    routes.router.add_get("/leases/{lease}/status", status)
    routes.router.add_get(HEALTH_PATH, health)
    return routes
