"""Whether a Deployment carries a WorkerDeployment's pod template.

A Build ID has a four-character hash, so one change in 10,000 gives the same ID and is never applied.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pinwatch_core.pod_template import canonical

# Lists that the controller or the API server lengthens. In any other, an extra item is a removal not applied.
_GROWN = ("env", "volumes", "volumeMounts", "tolerations")


def unapplied_change(wanted: Mapping[str, Any], live: Mapping[str, Any]) -> str | None:
    """The first field that the Deployment lacks. It may have more, since the API server adds defaults."""
    wanted, live = canonical(wanted), canonical(live)
    kept = {
        key: value for key, value in wanted.get("metadata", {}).items() if key in ("labels", "annotations")
    }
    return _difference({**wanted, "metadata": kept}, {"metadata": {}, **live}, "template")


def _difference(wanted: Any, live: Any, path: str) -> str | None:
    if isinstance(wanted, Mapping) and isinstance(live, Mapping):
        pairs = [(value, live.get(key), f"{path}.{key}") for key, value in wanted.items()]
    elif isinstance(wanted, list) and isinstance(live, list):
        extra = live[len(wanted) :]
        if path.endswith(".env"):
            extra = [variable for variable in extra if not str(variable.get("name")).startswith("TEMPORAL_")]
        elif path.rpartition(".")[2] in _GROWN:
            extra = []
        if extra or len(live) < len(wanted):
            return path
        pairs = [(item, live[index], f"{path}[{index}]") for index, item in enumerate(wanted)]
    else:
        return None if wanted == live or not (wanted or live) else path
    return next(filter(None, (_difference(*pair) for pair in pairs)), None)
