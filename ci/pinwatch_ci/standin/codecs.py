"""Payloads that a worker's codec has encoded. The stand-in has no key, and sees only their bytes.

If the codec always gives the same bytes for the same value, as compression does, other bytes are drift. If it
does not, as with encryption, nothing can be told. Which kind it is shows when the tasks are run twice.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator

from temporalio.api.common.v1 import Payload

from pinwatch_worker.replay.compare.steps import Pair
from pinwatch_worker.replay.compare.values import payloads_in

_PLAIN = {b"json/plain", b"json/protobuf", b"binary/plain", b"binary/protobuf", b"binary/null"}


class Codecs:
    def __init__(self) -> None:
        self._is_repeatable: dict[bytes, bool] = {}  # By encoding.

    async def pass_over(self, pairs: list[Pair], again: Callable[[], Awaitable[list[Pair]]]) -> set[int]:
        """Gives each command the recorded payloads where nothing can be told, and returns those tasks."""
        differing = dict(_encoded_differences(pairs))
        if {_encoding(new) for _, _, new in differing.values()} - self._is_repeatable.keys():
            second = dict(_encoded_differences(await again()))
            for place, (_, _, new) in differing.items():
                self._is_repeatable.setdefault(_encoding(new), place in second and second[place][2] == new)
        tasks = set()
        for task, old, new in differing.values():
            if not self._is_repeatable[_encoding(new)]:
                new.CopyFrom(old)
                tasks.add(task)
        return tasks


def _encoding(payload: Payload) -> bytes:
    return payload.metadata.get("encoding", b"binary/null")


def _encoded_differences(pairs: Iterable[Pair]) -> Iterator[tuple[object, tuple[int, Payload, Payload]]]:
    for event, command in pairs:
        for aspect in event.kind.aspects:
            if (before := event.value(aspect)) == (after := command.value(aspect)):
                continue
            recorded = payloads_in(before)
            for key, new in payloads_in(after).items():
                old = recorded.get(key)
                if old is not None and old != new and _encoding(old) == _encoding(new) not in _PLAIN:
                    yield (event.event, aspect.label, key), (event.task, old, new)
