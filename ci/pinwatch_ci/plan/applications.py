"""Changes to an Argo CD Application that decide what is deployed, and that rendering this checkout misses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pinwatch_ci.plan.changes import Effect, WorkerPlan
from pinwatch_ci.plan.differences import differences, listed
from pinwatch_ci.sources.documents import Document, Manifests
from pinwatch_ci.sources.renderers import application_scope, sources_of


def unseen_changes(old: Manifests, new: Manifests) -> Iterator[WorkerPlan]:
    workers = old.having("WorkerDeployment")
    scopes = {worker.scope for worker in workers}
    for before in old.having("Application"):
        rendered = application_scope(before) in scopes
        if not (after := new.find("Application", before.name, before)):
            continue
        changed = [each.path for each in differences(_unseen(before, rendered), _unseen(after, rendered))]
        if changed and (rendered or _deploys(before, workers)):
            plan = WorkerPlan(f"Application {before.name}", before, after)
            plan.add(
                Effect.UNKNOWN, f"Its {listed(changed)} changes. Render both sides, and plan over those."
            )
            yield plan


def _unseen(application: Document, rendered: bool) -> dict[str, Any]:
    def without(fields: Any, *followed: str) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if not (rendered and key in followed)}

    return {
        "destination": without(application.at("spec", "destination"), "namespace"),
        "source": [without(source, "helm", "path") for source in sources_of(application)],
    }


def _deploys(application: Document, workers: list[Document]) -> bool:
    folders = [
        f"/{str(source.get('path')).removeprefix('./').strip('/')}/" for source in sources_of(application)
    ]
    return any(folder in worker.file.absolute().as_posix() for worker in workers for folder in folders)
