"""NAMESPACE/NAME, which is also how the controller names a WorkerDeployment's deployment in Temporal."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class KubeName(NamedTuple):
    namespace: str
    name: str  # Empty if the text had no slash, as for a deployment that the controller did not name.

    @classmethod
    def parse(cls, text: str) -> KubeName:
        namespace, _, name = text.partition("/")
        return cls(namespace, name)

    @classmethod
    def of(cls, item: Mapping[str, Any]) -> KubeName:
        return cls(item["metadata"]["namespace"], item["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"
