"""Spread an application's workflows over Temporal namespaces, and move them without downtime.

New work routes by the rule in force at its start. The same workflow id can start in two namespaces, so the
choice is stamped in a shared store first, and everything after that follows the stamp.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from temporalio.client import Client

from pinwatch_worker.errors import PinwatchError

EVERYONE = "*"


@dataclass(frozen=True)
class Rule:
    """From `effective_from` on, new work of `cohort` (such as `customer:acme`) starts in `namespace`."""

    cohort: str
    namespace: str
    effective_from: datetime
    author: str = ""


@dataclass(frozen=True)
class Rules:
    """Every rule ever written, in the order of writing. The match that took effect last wins."""

    default: str
    history: Sequence[Rule] = ()

    def resolve(self, cohorts: Collection[str], at: datetime) -> str:
        for rule in sorted(self.history, key=lambda rule: rule.effective_from)[::-1]:
            if rule.effective_from <= at and (rule.cohort == EVERYONE or rule.cohort in cohorts):
                return rule.namespace
        return self.default

    def cohorts_bound_for(self, namespace: str, now: datetime) -> list[str]:
        """The cohorts whose new work goes to `namespace`, now or once a pending rule takes effect."""
        moments = {now, *(rule.effective_from for rule in self.history if rule.effective_from > now)}
        cohorts = sorted({EVERYONE, *(rule.cohort for rule in self.history)})
        return [each for each in cohorts if any(self.resolve([each], at) == namespace for at in moments)]


class RoutingStore(Protocol):
    """Shared by the whole fleet. Each method is atomic, and raises when it cannot answer."""

    async def rules(self) -> Rules: ...

    async def stamp(self, workflow_id: str) -> str | None: ...

    async def swap_stamp(self, workflow_id: str, expected: str | None, namespace: str) -> str:
        """Write the stamp if it still is `expected`. Returns the stamp that holds, whoever wrote it."""

    async def enter(self, namespace: str) -> bool:
        """Count one use of the namespace, so that retiring it can see the use. False if it is retired."""


class Router:
    """Hands out the client for a workflow id. The namespaces share the connection of `client`."""

    def __init__(self, client: Client, store: RoutingStore) -> None:
        self._client = client
        self._store = store

    async def claim(self, workflow_id: str, cohorts: Callable[[], Awaitable[Collection[str]]]) -> Client:
        """For a call that may start the workflow. `cohorts` is asked only if the rules have to decide.

        A stamp moves in one case: its namespace is retired, so it holds no run and nothing would serve one.
        """
        stamp = await self._store.stamp(workflow_id)
        if stamp is None or not await self._store.enter(stamp):
            routing_key = await cohorts()
            target = (await self._store.rules()).resolve(routing_key, datetime.now(UTC))
            stamp = await self._store.swap_stamp(workflow_id, stamp, target)
            if not await self._store.enter(stamp):
                raise PinwatchError(f"namespace {stamp} was retired just now; try again")
        return in_namespace(self._client, stamp)

    async def find(self, workflow_id: str) -> Client | None:
        """For a call that cannot start the workflow. None if it was never claimed."""
        stamp = await self._store.stamp(workflow_id)
        return None if stamp is None else in_namespace(self._client, stamp)


def in_namespace(client: Client, namespace: str) -> Client:
    config = client.config()
    config["namespace"] = namespace
    return Client(**config)
