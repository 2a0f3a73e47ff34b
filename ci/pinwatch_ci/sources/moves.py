"""A worker that appears in a folder, or leaves it, may have moved across the repository."""

import dataclasses
from collections.abc import Callable

from pinwatch_ci.sources.documents import Manifests

Sides = tuple[Manifests, Manifests]


def _workers(manifests: Manifests) -> set[tuple[str, str]]:
    return {(worker.namespace, worker.name) for worker in manifests.having("WorkerDeployment")}


def add_moves_across(folder: Sides, load_repository: Callable[[], Sides]) -> None:
    """Adds to the folder's two sides what lies around the other end of such a move."""
    before, after = map(_workers, folder)
    if before == after:
        return
    repository = load_repository()
    was, now = map(_workers, repository)
    # One that arrives under a new name or namespace leaves the old one stranded, wherever that lay.
    wanted = (
        ((after - before) & was) | (was - now - before if after - before else set()),
        (before - after) & now,
    )
    for narrow, wide, identities in zip(folder, repository, wanted, strict=True):
        workers = [
            each for each in wide.having("WorkerDeployment") if (each.namespace, each.name) in identities
        ]
        scopes = {worker.scope for worker in workers}
        narrow.documents += (
            dataclasses.replace(document, scope=f"/{document.scope}")
            for document in wide.documents
            if document in workers or (document.scope in scopes and document.role != "WorkerDeployment")
        )
        narrow.unknown += (unknown for unknown in wide.unknown if unknown not in narrow.unknown)
