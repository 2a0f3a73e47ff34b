"""One check can be waived on one object, by an annotation that gives a reason."""

from collections.abc import Mapping
from typing import Any

WAIVER_PREFIX = "pinwatch.io/waive-"


def waiver(annotations: Mapping[str, Any], check: str) -> str | None:
    """The reason given. Without a reason there is no waiver."""
    return str(annotations.get(WAIVER_PREFIX + check) or "").strip() or None
