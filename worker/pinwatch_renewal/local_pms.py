"""A PMS and a notifier in memory, for the demo and for tests. It keeps the contract and has no login."""

from __future__ import annotations

import asyncio
import bisect
import contextlib
import itertools
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
from aiohttp import web

Json = dict[str, Any]


class LocalPms:
    """Beside the contract's fields, a lease can say how to behave.

    `transfer` and `suppression` are its two flags; `prepare` is `ready`, `later` or a rejection code;
    `prepare_seconds` is how long the offer takes, and `document` is its link; `bounce` maps a recipient,
    or `pms` for outcomes, to a rejection code.
    """

    def __init__(self, report_url: str | None = None, report_token: str = "") -> None:
        self.leases: dict[str, Json] = {}
        self.offers: dict[str, Json] = {}
        self.outcomes: dict[str, Json] = {}
        self.messages: dict[str, Json] = {}
        self._sorted_ids: list[str] = []
        self.report_url = report_url
        self._report_token = report_token
        self._reports: set[asyncio.Task[None]] = set()

    def put(self, lease_id: str, ends_in_seconds: float = 30 * 86400, **fields: Any) -> Json:
        """Add a lease, or change the given fields of one."""
        signers = [{"name": f"Tenant {lease_id}", "email": "tenant@example.com"}]
        usual = {
            "id": lease_id,
            "property_id": "P-1",
            "ends_at": (datetime.now(UTC) + timedelta(seconds=ends_in_seconds)).isoformat(),
            "rent_cents": 150000,
            "occupancy_id": "O-1",
            "occupancies": [{"id": "O-1", "signers": signers}],
        }
        self.leases[lease_id] = {**self.leases.get(lease_id, usual), **fields}
        return self.leases[lease_id]

    def application(self) -> web.Application:
        app = web.Application()
        app.router.add_get("/leases", self._list)
        app.router.add_get("/leases/{lease}", self._get)
        app.router.add_put("/leases/{lease}", self._put)
        app.router.add_get("/leases/{lease}/{flag:transfer|suppression}", self._flag)
        app.router.add_post("/leases/{lease}/offers", self._prepare)
        app.router.add_post("/leases/{lease}/outcomes", self._take_outcome)
        app.router.add_get("/leases/{lease}/outcomes", self._outcomes)
        app.router.add_post("/messages", self._send)
        app.router.add_get("/messages", self._sent)
        app.router.add_get("/stats", self._stats)
        return app

    def _lease(self, request: web.Request) -> Json:
        if lease := self.leases.get(request.match_info["lease"]):
            return lease
        raise web.HTTPNotFound

    async def _list(self, request: web.Request) -> web.Response:
        query = request.query
        start, end = (datetime.fromisoformat(query[name]) for name in ("ends_from", "ends_until"))
        if len(self._sorted_ids) != len(self.leases):
            self._sorted_ids = sorted(self.leases)
        rest = self._sorted_ids[bisect.bisect_right(self._sorted_ids, query["after"]) :]
        due = (each for each in rest if start <= datetime.fromisoformat(self.leases[each]["ends_at"]) <= end)
        return web.json_response({"ids": list(itertools.islice(due, int(query["limit"])))})

    async def _get(self, request: web.Request) -> web.Response:
        return web.json_response(self._lease(request))

    async def _put(self, request: web.Request) -> web.Response:
        try:
            fields = await request.json() if request.can_read_body else {}
            if "ends_at" in fields and not datetime.fromisoformat(fields["ends_at"]).tzinfo:
                raise ValueError("ends_at needs a time zone")
            return web.json_response(self.put(request.match_info["lease"], **fields))
        except (ValueError, TypeError, OverflowError) as error:
            raise web.HTTPBadRequest(text=str(error)) from error

    async def _flag(self, request: web.Request) -> web.Response:
        return web.json_response({"active": self._lease(request).get(request.match_info["flag"], False)})

    async def _prepare(self, request: web.Request) -> web.Response:
        lease, body = self._lease(request), await request.json()
        key, behaviour = body["key"], lease.get("prepare", "ready")
        if key not in self.offers:
            if behaviour == "later":
                report = asyncio.create_task(self._report(lease, body))
                self._reports.add(report)
                report.add_done_callback(self._reports.discard)
                return web.json_response({"status": "pending"}, status=202)
            if behaviour != "ready":
                return web.json_response({"code": behaviour}, status=422)
            await self._make_offer(lease, body)
        return web.json_response({"status": "ready", "document": self.offers[key]["document"]})

    async def _make_offer(self, lease: Json, body: Json) -> Json:
        await asyncio.sleep(lease.get("prepare_seconds", 0))
        document = lease.get("document", f"https://pms.example.com/{body['key']}")
        return self.offers.setdefault(body["key"], {**body, "lease": lease["id"], "document": document})

    async def _report(self, lease: Json, body: Json) -> None:
        offer = await self._make_offer(lease, body)
        if self.report_url:
            report = {"status": "ready", **{name: offer[name] for name in ("cycle", "offer", "document")}}
            url = f"{self.report_url}/leases/{lease['id']}/report"
            headers = {"Authorization": f"Bearer {self._report_token}"}
            # A report that is lost is made up for by the retry sweep, which asks again.
            with contextlib.suppress(aiohttp.ClientError):
                async with aiohttp.request("POST", url, json=report, headers=headers):
                    pass

    async def _take_outcome(self, request: web.Request) -> web.Response:
        lease, body = self._lease(request), await request.json()
        if code := lease.get("bounce", {}).get("pms"):
            return web.json_response({"code": code}, status=422)
        self.outcomes.setdefault(body["key"], {**body, "lease": lease["id"]})
        return web.json_response({})

    async def _outcomes(self, request: web.Request) -> web.Response:
        lease_id = self._lease(request)["id"]
        return web.json_response({"outcomes": [o for o in self.outcomes.values() if o["lease"] == lease_id]})

    async def _send(self, request: web.Request) -> web.Response:
        message = await request.json()
        if code := self.leases.get(message["lease"], {}).get("bounce", {}).get(message["to"]):
            return web.json_response({"code": code}, status=422)
        self.messages.setdefault(message["key"], message)
        return web.json_response({})

    async def _sent(self, request: web.Request) -> web.Response:
        wanted = request.query.items()
        found = [each for each in self.messages.values() if all(each.get(k) == v for k, v in wanted)]
        return web.json_response({"messages": found})

    async def _stats(self, _: web.Request) -> web.Response:
        kinds = Counter(message["kind"] for message in self.messages.values())
        counts = {"leases": len(self.leases), "offers_prepared": len(self.offers), "messages": kinds}
        return web.json_response({**counts, "offers_sent": kinds["offer"]})
