"""Where two trees differ, by path. Values stay out of it, since a plan is posted for all to read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

_MOST_LISTED = 6


class Difference(NamedTuple):
    path: str
    old: Any
    new: Any


def differences(old: Any, new: Any, path: str = "") -> Iterator[Difference]:
    if old == new:
        return
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif (before := _by_name(old)) is not None and (after := _by_name(new)) is not None:
        if [name for name in before if name in after] != [name for name in after if name in before]:
            yield Difference(f"the order of {path}", old, new)
        for name in {**before, **after}:
            yield from differences(before.get(name), after.get(name), f"{path}[{name}]")
    else:
        yield Difference(path, old, new)


def _by_name(items: Any) -> dict[str, Any] | None:
    if items is None:
        return {}
    if not isinstance(items, list) or not all(isinstance(item, Mapping) and "name" in item for item in items):
        return None
    named = {str(item["name"]): item for item in items}
    return named if len(named) == len(items) else None


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
