"""Read parts of a Kubernetes object that may be partial, or not of the shape that it should have."""

from collections.abc import Mapping
from typing import Any


def mapping(value: Any, *path: str) -> Mapping[str, Any]:
    """The mapping at `path`. Partial patches and mistyped fields read as empty."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, Mapping) else {}


def mappings(parent: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list) else []
