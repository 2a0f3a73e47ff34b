"""`pinwatch check`: one scan."""

from dataclasses import replace

from pinwatch_operator.access import Access, ClusterScope
from pinwatch_operator.assessment import Assessment, assess
from pinwatch_operator.scan import one_scan
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.thresholds import Thresholds


async def check(
    access: Access, limits: Thresholds, scope: ClusterScope | None = None, only: str | None = None
) -> Assessment:
    async with one_scan(access, limits, scope, only) as scanner:
        assessment = assess(await scanner.scan())
    snapshot = assessment.snapshot
    declared = any(only in (None, managed.name) for managed in snapshot.worker_deployments())
    if assessment.gaps or any(snapshot.builds()) or declared:
        return assessment
    named = f" named {only}" if only else ""
    cause = (
        f"no WorkerDeployment{named} in sight; to look for a deleted one's runs, give --address and "
        "--namespace"
        if scope
        else f"no Worker Deployment{named} in this namespace; is it the right one?"
    )
    return replace(assessment, gaps=(Gap(subject="nothing to check", cause=cause),))
