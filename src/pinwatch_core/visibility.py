"""Visibility queries. A wrong spelling returns no rows instead of an error, so each is spelled once, here."""

from collections.abc import AsyncIterator, Iterable

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCError

from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.download import RPC_TIMEOUT
from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS

DOWNLOADS_AT_ONCE = 16  # For a command that reads the history of each run that a query selects.
VERSION = "TemporalWorkerDeploymentVersion"
USED_VERSIONS = "TemporalUsedWorkerDeploymentVersions"
PROBLEMS = "TemporalReportedProblems"
RUNNING = "ExecutionStatus='Running'"
# A paused run is open too, but a server that cannot pause runs refuses a query with that word.
OPEN = (
    "ExecutionStatus NOT IN ('Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew', 'TimedOut')"
)
# The gate has its own check, and rescue's proofs fail and wait by design.
NOT_OURS = "WorkflowType NOT STARTS_WITH 'Pinwatch'"
FAILED = "ExecutionStatus IN ('Failed', 'TimedOut')"
AUTO_UPGRADE = "TemporalWorkflowVersioningBehavior='AutoUpgrade'"
PINNED_BEHAVIOUR = "TemporalWorkflowVersioningBehavior='Pinned'"
# Means the same. SQLite would prefer the index for `=`, which nearly all runs match, to that of the version.
PINNED_BY_PREFIX = "TemporalWorkflowVersioningBehavior STARTS_WITH 'Pinned'"
PINNED = f"{OPEN} AND {PINNED_BEHAVIOUR}"


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def searchable(version: Version) -> bool:
    """The server's SQL stores escape these characters twice, so a value that has one never matches."""
    value = version_value(version)
    return value.isprintable() and '"' not in value and "\\" not in value


def version_value(version: Version) -> str:
    return f"{version.deployment_name}:{version.build_id}"


def parse_version(value: str) -> Version:
    deployment, _, build_id = value.partition(":")
    return Version(deployment, build_id)


def version_list(versions: Iterable[Version]) -> str:
    """The operand of IN and NOT IN."""
    return f"({', '.join(literal(version_value(version)) for version in versions)})"


def on_version(version: Version) -> str:
    if not searchable(version):
        raise PinwatchError(
            f"Temporal cannot search for {version_value(version)!r}, which has a double quote, a backslash "
            "or a control character; select its runs by workflow id"
        )
    return f"{VERSION}={literal(version_value(version))}"


def in_deployment(name: str) -> str:
    return f"TemporalWorkerDeployment={literal(name)}"


def pinned_to(version: Version) -> str:
    return f"{PINNED} AND {on_version(version)}"


async def matching_runs(
    client: Client, query: str, limit: int | None = None
) -> AsyncIterator[tuple[str, str]]:
    """Workflow id and run id of each match, leaving out pinwatch's own workflows."""
    try:
        async for row in client.list_workflows(query or None, limit=limit, rpc_timeout=RPC_TIMEOUT):
            if row.workflow_type not in LIBRARY_WORKFLOWS:
                yield row.id, row.run_id
    except RPCError as error:
        raise PinwatchError(f"cannot list workflows with the query {query!r}: {error.message}") from error
