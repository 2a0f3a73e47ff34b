"""What the saga table says of a lease. It needs no worker, so it also answers for a stranded cycle."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from pinwatch_renewal.ports import NotFound, Store
from pinwatch_worker.routing import RoutingStore


async def lease_status(store: Store, routing: RoutingStore, lease_id: str) -> dict[str, Any]:
    """The latest cycle, with the ones before it under `earlier`."""
    cycles = []
    for saga in await store.sagas(lease_id):
        state, workflow_id = asdict(saga), saga.address.workflow_id
        where = {"workflow_id": workflow_id, "namespace": await routing.stamp(workflow_id)}
        state["reasons"] += state.pop("later_reasons")
        state["forced"] = [{"gates": force.all_gates, "by": force.by} for force in saga.forced]
        cycles.append({**state.pop("address"), **where, **state})
    if not cycles:
        raise NotFound(f"lease {lease_id} has no cycle on record")
    return {**cycles[-1], "earlier": cycles[:-1]}
