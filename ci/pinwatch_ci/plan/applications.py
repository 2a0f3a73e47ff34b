"""Changes to an Argo CD Application that decide what is deployed, and that rendering this checkout misses."""

from collections.abc import Iterator
from typing import Any

from pinwatch_ci.plan.changes import APPLICATION_RENAMED, Effect, WorkerPlan, fresh_waivers
from pinwatch_ci.plan.differences import differences, listed
from pinwatch_ci.sources.applications import application_scope, sources_of
from pinwatch_ci.sources.documents import Document, Manifests
from pinwatch_ci.sources.remote_charts import WORKER_CHART, chart_name


def unseen_changes(old: Manifests, new: Manifests) -> Iterator[WorkerPlan]:
    workers = old.having("WorkerDeployment")
    scopes = {worker.scope for worker in workers}
    for before in old.having("Application"):
        rendered = application_scope(before) in scopes
        if not (after := new.find("Application", before.name, before)):
            yield from _handed_over(before, old, new)
            continue
        sides = _unseen(before, old, rendered), _unseen(after, new, rendered)
        changed = [each.path for each in differences(*sides)]
        if changed and (rendered or _deploys(before, workers)):
            plan = WorkerPlan(f"Application {before.name}", before, after)
            plan.add(
                Effect.UNKNOWN, f"Its {listed(changed)} changes. Render both sides, and plan over those."
            )
            yield plan


def _handed_over(gone: Document, old: Manifests, new: Manifests) -> Iterator[WorkerPlan]:
    """The Application has left the manifests, and one that is new deploys a worker of its."""

    def workers_of(application: Document, manifests: Manifests) -> set[str]:
        workers = manifests.having("WorkerDeployment")
        return {
            w.title
            for w in workers
            if w.scope == application_scope(application) or _deploys(application, [w])
        }

    own = workers_of(gone, old)
    for heir in new.having("Application") if own else ():
        if not old.find("Application", heir.name, heir) and (shared := sorted(own & workers_of(heir, new))):
            plan = WorkerPlan(f"Application {gone.name}", gone, heir, waivers=fresh_waivers(gone, heir))
            message = f"It becomes {heir.name}. If it is left, the two take {listed(shared)} from each other "
            plan.add(
                None, message + "for ever; if it is pruned, its deletion may cascade.", APPLICATION_RENAMED
            )
            yield plan


def _unseen(application: Document, manifests: Manifests, rendered: bool) -> dict[str, Any]:
    def without(fields: Any, *followed: str) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if not (rendered and key in followed)}

    return {
        "destination": without(application.at("spec", "destination"), "namespace"),
        "source": [
            without(source, "helm", "kustomize", "path", "ref")
            for source in sources_of(application)
            if not (rendered and application in manifests.fetching and chart_name(source) == WORKER_CHART)
        ],
    }


def _deploys(application: Document, workers: list[Document]) -> bool:
    folders = [
        f"/{str(source.get('path')).removeprefix('./').strip('/')}/" for source in sources_of(application)
    ]
    return any(folder in worker.file.absolute().as_posix() for worker in workers for folder in folders)
