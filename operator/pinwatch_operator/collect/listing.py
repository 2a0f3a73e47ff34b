"""A list that is asked for on every scan, and of which little changes from one scan to the next."""

import hashlib
from collections.abc import Callable, Sequence

import msgspec

from pinwatch_core.kube import Kube, Object


class Listing[T]:
    """Keeps what `make` made of each object, and parses one again only when its text has changed.

    What `make` reads from the clock would go stale, so a result that is not `lasting` is made anew each time.
    """

    def __init__(
        self,
        kind: str,
        selector: str,
        make: Callable[[Object], T],
        lasting: Callable[[T], bool] = lambda _: True,
    ) -> None:
        self._kind, self._selector, self._make, self._lasting = kind, selector, make, lasting
        self._made: dict[bytes, T] = {}

    async def read(self, kube: Kube, namespaces: Sequence[str]) -> list[T]:
        made = {}
        async for text in kube.texts(self._kind, namespaces, selector=self._selector):
            key = hashlib.sha256(memoryview(text)).digest()
            made[key] = self._made[key] if key in self._made else self._make(msgspec.json.decode(text))
        self._made = {key: each for key, each in made.items() if self._lasting(each)}
        return list(made.values())
