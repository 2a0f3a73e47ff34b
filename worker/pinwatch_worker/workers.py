"""Turn an app into SDK workers, one per task queue, with the library's own workflows added."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from temporalio.client import Client
from temporalio.common import VersioningBehavior, WorkerDeploymentVersion
from temporalio.worker import Worker, WorkerDeploymentConfig

from pinwatch_worker.app import WorkerApp
from pinwatch_worker.gate import GateWorkflow, gate_activities
from pinwatch_worker.own_work import OwnWork
from pinwatch_worker.proof import ProofWorkflow
from pinwatch_worker.prover import proof_activity
from pinwatch_worker.unversioned import Unversioned

_SDK_ACTIVITY_SLOTS = 100


def build_workers(
    app: WorkerApp,
    client: Client,
    version: WorkerDeploymentVersion | None,
    *,
    drain: timedelta = timedelta(0),
    reference: str | None = None,
    on_fatal_error: Callable[[BaseException], Awaitable[None]] | None = None,
) -> list[Worker]:
    """`reference` is the app's MODULE:ATTR. Without one the workers cannot prove a run for rescue."""
    deployment, plugins = None, app.worker_plugins
    if version:
        deployment = WorkerDeploymentConfig(
            version=version, use_worker_versioning=True, default_versioning_behavior=VersioningBehavior.PINNED
        )
    else:
        plugins.append(Unversioned("pinwatch.unversioned"))
    proof = proof_activity(reference) if reference else None
    workers = []
    for queue in app.queues:
        workflows, activities = list(queue.workflows), list(queue.activities)
        if workflows:
            workflows.append(GateWorkflow)
            activities += gate_activities(app.gate_checks)
            if proof:
                workflows.append(ProofWorkflow)
                activities.append(proof)
        options: dict[str, Any] = dict(queue.worker_options)
        # Threads start on demand, so this costs nothing where every activity is async.
        threads = options.get("max_concurrent_activities", _SDK_ACTIVITY_SLOTS)
        options.setdefault("activity_executor", ThreadPoolExecutor(threads))
        workers.append(
            Worker(
                client,
                task_queue=queue.name,
                workflows=workflows,
                activities=activities,
                interceptors=app.interceptors,
                plugins=[*plugins, OwnWork("pinwatch")],
                workflow_runner=app.workflow_runner,
                workflow_failure_exception_types=app.workflow_failure_exception_types,
                deployment_config=deployment,
                graceful_shutdown_timeout=drain,
                on_fatal_error=on_fatal_error,
                **options,
            )
        )
    return workers
