"""Run a command that finds its Temporal namespace from the connection flags, or through the cluster."""

from collections.abc import Awaitable, Callable
from typing import NoReturn
lazy import asyncio

from pinwatch.cli import options
from pinwatch.cli.output import finish
lazy from pinwatch_core.report import Report
lazy from pinwatch_operator.access import Access, ClusterScope
lazy from pinwatch_operator.scan import one_scan
lazy from pinwatch_operator.sight import Sight
lazy from pinwatch_operator.thresholds import Thresholds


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
    options.only_with_kube(kube, context=context, kube_namespace=kube_namespaces)
    access = Access(address, (namespace,) if namespace else (), profile, context)
    scope = ClusterScope(kube_namespaces, None, access.namespaces) if kube else None

    async def run() -> Report:
        async with one_scan(access, Thresholds(), scope, deployment) as scanner:
            return await act(await scanner.sight())

    finish(asyncio.run(run()), output_format)
