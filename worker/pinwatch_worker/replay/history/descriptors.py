"""What protobuf's descriptors say about a field. Asking them is slow, so each answer is kept."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

Test = Callable[[Any], bool]


@functools.cache
def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@functools.cache
def is_repeated(field: Any) -> bool:
    # Protobuf 6 replaced `label`, and candidates run every version that the SDK allows.
    return bool(field.is_repeated if hasattr(field, "is_repeated") else field.label == Field.LABEL_REPEATED)


def leads_to(wanted: Test, *, closed: Test) -> Test:
    """A test for whether a field is `wanted`, or holds one at any depth, without entering a `closed` one."""

    @functools.cache
    def test(start: Any) -> bool:
        seen, waiting = set(), [start]
        while waiting:
            field = waiting.pop()
            if field not in seen and not closed(field):
                if wanted(field):
                    return True
                seen.add(field)
                waiting += field.message_type.fields if field.message_type else ()
        return False

    return test
