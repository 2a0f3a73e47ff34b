"""Run a command that finds its Temporal namespace from the connection flags, or through the cluster."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NoReturn

from pinwatch.cli import options
from pinwatch.cli.output import finish

if TYPE_CHECKING:
    from pinwatch_core.report import Report
    from pinwatch_operator.sight import Sight


def with_sight(
    act: Callable[[Sight], Awaitable[Report]],
    deployment: str | None,
    output_format: str,
    *,
    address: str | None,
    namespace: str | None,
    profile: str | None,
    kube: bool,
    context: str | None,
    kube_namespaces: tuple[str, ...] = (),
) -> NoReturn:
    import asyncio

    from pinwatch_operator.access import Access, ClusterScope
    from pinwatch_operator.scan import one_scan
    from pinwatch_operator.thresholds import Thresholds

    options.only_with_kube(kube, context=context, kube_namespace=kube_namespaces)
    access = Access(address, (namespace,) if namespace else (), profile, context)
    scope = ClusterScope(kube_namespaces, None, access.namespaces) if kube else None

    async def run() -> Report:
        async with one_scan(access, Thresholds(), scope, deployment) as scanner:
            return await act(await scanner.sight())

    finish(asyncio.run(run()), output_format)
