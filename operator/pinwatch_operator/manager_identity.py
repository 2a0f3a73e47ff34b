"""The controller's manager identity: `<Helm release>/<its namespace>/<that namespace's UID>`."""

import re

_WITH_UID = re.compile(r"(?P<name>.+)/(?P<uid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_OLD_FORM = re.compile(r"[a-z0-9.-]+/[a-z0-9-]+|temporal-worker-controller")


def split_identity(identity: str) -> tuple[str, str] | None:
    """The name and the UID, or None for an identity that no recent controller would use."""
    match = _WITH_UID.fullmatch(identity)
    return (match["name"], match["uid"]) if match else None


def is_reclaimable(identity: str, controller: str | None) -> bool:
    """The controller takes over an empty identity, and its own older form without the UID."""
    return not identity or (identity == controller if controller else bool(_OLD_FORM.fullmatch(identity)))


def controller_namespace(identity: str, controller: str | None) -> str | None:
    """The namespace whose UID this identity should end in."""
    parts = split_identity(identity)
    return (controller or parts[0]).partition("/")[2] or None if parts else None
