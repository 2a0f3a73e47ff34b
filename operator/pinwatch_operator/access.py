"""How the user said to reach Temporal and the cluster."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from temporalio.envconfig import ClientConfigProfile

from pinwatch_worker.connection import load_profile
from pinwatch_worker.errors import PinwatchError


class Endpoint(NamedTuple):
    address: str
    namespace: str


@dataclass(frozen=True)
class Access:
    """The connection flags. With a cluster, an address or a profile replaces what its Connections say."""

    address: str | None = None
    namespaces: tuple[str, ...] = ()
    profile: str | None = None
    context: str | None = None

    def local(self, namespace: str | None = None) -> ClientConfigProfile:
        return load_profile(self.address, namespace, self.profile)

    @property
    def through(self) -> ClientConfigProfile | None:
        return self.local() if self.address or self.profile else None


@dataclass(frozen=True)
class ClusterScope:
    namespaces: tuple[str, ...] = ()  # Empty means all.
    controller: str | None = None  # RELEASE/NAMESPACE.
    temporal_namespaces: tuple[str, ...] = ()  # Empty means all.

    def __post_init__(self) -> None:
        if self.controller and not re.fullmatch("[^/]+/[^/]+", self.controller):
            raise PinwatchError(f"--controller is {self.controller!r}, not of the form RELEASE/NAMESPACE")
