"""Which workflows a rescue is about: those asked for, and those that an earlier one left half moved."""

from dataclasses import dataclass

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.visibility import DOWNLOADS_AT_ONCE, PINNED, USED_VERSIONS, VERSION, literal, matching_runs
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import unfinished_move
from pinwatch_worker.concurrency import for_each
from pinwatch_worker.errors import PinwatchError

# Heirs of an override, and runs that never had a task, bear no trace of the build that they left. They are
# looked for among this many of the deployment's newest runs.
UNTRACED_LOOKED_AT = 2000


@dataclass(frozen=True)
class Selection:
    deployment: str
    build: str | None = None
    workflow_ids: tuple[str, ...] = ()
    query: str | None = None

    def __post_init__(self) -> None:
        if not (self.build or self.workflow_ids or self.query):
            raise PinwatchError("select runs with --build, --workflow-id or --query")
        if self.workflow_ids and self.query:
            raise PinwatchError("give --workflow-id or --query, not both")

    def _scope(self, *conditions: str) -> str:
        own = [f"({self.query})"] if self.query else []
        return " AND ".join([PINNED, visibility.in_deployment(self.deployment), *conditions, *own])

    async def asked_for(self, client: Client, target: Version) -> list[str]:
        if self.workflow_ids:
            return list(dict.fromkeys(self.workflow_ids))
        where = visibility.on_version(self._source) if self.build else _not_on(target)
        return list(dict.fromkeys([ids[0] async for ids in matching_runs(client, self._scope(where))]))

    async def half_moved(self, client: Client, target: Version) -> list[str]:
        """Visibility shows a run on the target from the moment that its override is set."""
        if self.workflow_ids:
            return []
        elsewhere = _not_on(self._source) if self.build else visibility.on_version(target)
        used = literal(visibility.version_value(self._source))
        traced = self._scope(elsewhere, f"{USED_VERSIONS}={used}") if self.build else self._scope(elsewhere)
        suspects = {ids async for ids in matching_runs(client, traced)}
        heirs = set()
        if self.build:
            suspects |= {
                ids async for ids in matching_runs(client, self._scope(elsewhere), UNTRACED_LOOKED_AT)
            }
        if self.build and self.query:  # An heir need not match what selected its parent.
            anywhere = Selection(self.deployment, self.build)._scope(elsewhere)
            heirs = {ids async for ids in matching_runs(client, anywhere, UNTRACED_LOOKED_AT)}
        found, call = [], Calls(client, patient=True)

        async def look(ids: tuple[str, str]) -> None:
            move = await unfinished_move(call, *ids)
            if move and self.build in (None, move.source) and (ids in suspects or move.inherited):
                found.append(ids[0])

        await for_each(suspects | heirs, look, at_once=DOWNLOADS_AT_ONCE)
        return found

    @property
    def _source(self) -> Version:
        return Version(self.deployment, self.build or "")


def _not_on(version: Version) -> str:
    return f"{VERSION}!={literal(visibility.version_value(version))}"
