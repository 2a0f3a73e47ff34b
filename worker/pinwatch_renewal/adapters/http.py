"""The PMS and the notifier over HTTP. docs/renewal-contracts.md is the contract."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Any, Literal, TypeVar

import aiohttp
from pydantic import Field, SecretStr, TypeAdapter, ValidationError
from pydantic_core import to_json

from pinwatch_renewal.domain.lease import IDENTIFIER, Lease
from pinwatch_renewal.domain.messages import Notice, Prepared
from pinwatch_renewal.domain.saga import Saga
from pinwatch_renewal.ports import NotFound, TimedOut, Unavailable, Unreadable, explain
from pinwatch_renewal.quantities import RentCents

Shape = TypeVar("Shape")

_CALL_SECONDS = 10
_PREPARE_SECONDS = 300
_NO_SUCH_CALL = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)
_adapter = functools.cache(TypeAdapter)


@dataclass(frozen=True)
class Reply:
    source: str
    status: int
    body: bytes

    def read(self, shape: type[Shape]) -> Shape:
        try:
            value: Shape = _adapter(shape).validate_json(self.body)  # type: ignore[arg-type]
        except ValidationError as error:
            raise Unreadable(f"{self.source} breaks the contract: {explain(error)}") from None
        return value

    @property
    def rejection(self) -> str | None:
        return self.read(_Rejection).code if self.status == HTTPStatus.UNPROCESSABLE_ENTITY else None


@dataclass(frozen=True)
class Service:
    name: str
    session: aiohttp.ClientSession
    url: str
    token: SecretStr | None

    async def call(
        self,
        path: str,
        body: object = None,
        *,
        seconds: float = _CALL_SECONDS,
        harmless: Collection[int] = (),
        **query: Any,
    ) -> Reply:
        """GET, or POST where there is a body. Returns a success or a typed rejection, and raises the rest."""
        method = "GET" if body is None else "POST"
        source = f"{self.name}, asked {method} {path},"
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token.get_secret_value()}"
        try:
            async with self.session.request(
                method,
                self.url.rstrip("/") + path,
                params=query,
                data=None if body is None else to_json(body),
                headers=headers,
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=_CALL_SECONDS / 2),
                # Following one would turn a POST into a GET, and a login page would pass for "sent".
                allow_redirects=False,
            ) as response:
                reply = Reply(source, response.status, await response.read())
        except aiohttp.ClientError as error:
            raise Unavailable(f"{source} cannot be reached: {error}") from error
        except TimeoutError as error:
            raise TimedOut(f"{source} did not answer in {seconds:g} s") from error
        if (
            reply.status < HTTPStatus.MULTIPLE_CHOICES
            or reply.status in harmless
            or (body and reply.rejection)
        ):
            return reply
        errors = {HTTPStatus.NOT_FOUND.value: NotFound, HTTPStatus.GATEWAY_TIMEOUT.value: TimedOut}
        raise errors.get(reply.status, Unavailable)(f"{source} answered {reply.status}")


@dataclass(frozen=True)
class _Rejection:
    code: Annotated[str, Field(min_length=1, max_length=200)]


@dataclass(frozen=True)
class _Leases:
    ids: list[str]


@dataclass(frozen=True)
class _Rent:
    rent_cents: RentCents


@dataclass(frozen=True)
class _Flag:
    active: bool


@dataclass(frozen=True)
class _Offer:
    status: Literal["ready", "pending"]
    document: Annotated[str, Field(max_length=2000)] | None = None


@dataclass(frozen=True)
class HttpPms:
    service: Service
    takes_outcomes: bool = True

    async def leases_ending(self, start: datetime, end: datetime, after: str, limit: int) -> list[str]:
        reply = await self.service.call(
            "/leases", ends_from=start.isoformat(), ends_until=end.isoformat(), after=after, limit=limit
        )
        ids = reply.read(_Leases).ids
        if after in ids:
            raise Unreadable(f"{reply.source} ignored `after`, so the scan would never end")
        return ids

    async def lease(self, lease_id: str) -> Lease:
        reply = await self.service.call(_path(lease_id))
        reply.read(_Rent)
        if (lease := reply.read(Lease)).id != lease_id:
            raise Unreadable(f"{reply.source} answered with lease {lease.id!r}")
        return lease

    async def transfer_pending(self, lease_id: str) -> bool:
        return (await self.service.call(f"{_path(lease_id)}/transfer")).read(_Flag).active

    async def suppressed(self, lease_id: str) -> bool:
        return (await self.service.call(f"{_path(lease_id)}/suppression")).read(_Flag).active

    async def prepare(self, saga: Saga) -> Prepared:
        body = {"key": saga.offer_key, "cycle": saga.address.cycle, "offer": saga.offer, "terms": saga.terms}
        reply = await self.service.call(f"{_path(saga.address.lease)}/offers", body, seconds=_PREPARE_SECONDS)
        if code := reply.rejection:
            return Prepared(saga.offer, "rejected", code=code)
        offer = reply.read(_Offer)
        if offer.status == "ready" and not (offer.document or "").strip():
            return Prepared(saga.offer, "rejected", code="no_document")
        return Prepared(saga.offer, offer.status, offer.document or "")

    async def tell_outcome(self, outcome: Notice) -> str | None:
        if not self.takes_outcomes:
            return None
        path, body = f"{_path(str(outcome.lease))}/outcomes", {"key": outcome.key, **outcome.detail}
        return (await self.service.call(path, body, harmless=_NO_SUCH_CALL)).rejection


@dataclass(frozen=True)
class HttpNotifier:
    service: Service

    async def send(self, notice: Notice) -> str | None:
        try:
            return (await self.service.call("/messages", notice)).rejection
        except NotFound as error:
            raise Unavailable(str(error)) from error  # A wrong URL, which says nothing about the lease.


def _path(lease_id: str) -> str:
    if not re.fullmatch(IDENTIFIER, lease_id):
        raise Unreadable(f"{lease_id[:200]!r} is not a lease id, which matches {IDENTIFIER}")
    return f"/leases/{lease_id}"
