"""The search attributes that let a person find a lease's runs in Temporal."""

from __future__ import annotations

import asyncio

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.client import Client
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.ports import Unavailable

LEASE = SearchAttributeKey.for_keyword("RenewalLease")
CYCLE = SearchAttributeKey.for_keyword("RenewalCycle")
_NAMES = (LEASE.name, CYCLE.name)
_SPREAD_SECONDS = 90


def of(address: Address) -> TypedSearchAttributes:
    return TypedSearchAttributes(
        [SearchAttributePair(LEASE, address.lease), SearchAttributePair(CYCLE, address.cycle)]
    )


async def usable(client: Client) -> bool:
    """Asked with a query, which needs no operator rights. Only keywords allow STARTS_WITH."""
    try:
        await client.count_workflows(" AND ".join(f"{name} STARTS_WITH '-'" for name in _NAMES))
    except RPCError as error:
        if error.status != RPCStatusCode.INVALID_ARGUMENT:
            raise
        return False
    return True


async def register(client: Client) -> None:
    """Returns once the attributes work. A server takes a while to tell all its parts of new ones."""
    request = AddSearchAttributesRequest(
        namespace=client.namespace,
        search_attributes=dict.fromkeys(_NAMES, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD),
    )
    try:
        async with asyncio.timeout(_SPREAD_SECONDS):
            if not await usable(client):
                await client.operator_service.add_search_attributes(request)
                while not await usable(client):
                    await asyncio.sleep(0.5)
    except (RPCError, TimeoutError) as error:
        raise Unavailable(
            f"namespace {client.namespace} needs the keyword search attributes {' and '.join(_NAMES)}: "
            f"{str(error) or 'they are registered, but a query for them fails'}"
        ) from error
