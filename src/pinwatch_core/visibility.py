"""Visibility queries. A wrong spelling returns no rows instead of an error, so each is spelled once, here."""

from __future__ import annotations

from collections.abc import Iterable

from temporalio.common import WorkerDeploymentVersion as Version

VERSION = "TemporalWorkerDeploymentVersion"
USED_VERSIONS = "TemporalUsedWorkerDeploymentVersions"
RUNNING = "ExecutionStatus='Running'"
PINNED = f"{RUNNING} AND TemporalWorkflowVersioningBehavior='Pinned'"


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def version_value(version: Version) -> str:
    return f"{version.deployment_name}:{version.build_id}"


def parse_version(value: str) -> Version:
    deployment, _, build_id = value.partition(":")
    return Version(deployment, build_id)


def version_list(versions: Iterable[Version]) -> str:
    """The operand of IN and NOT IN."""
    return f"({', '.join(literal(version_value(version)) for version in versions)})"


def pinned_to(version: Version) -> str:
    return f"{PINNED} AND {VERSION}={literal(version_value(version))}"
