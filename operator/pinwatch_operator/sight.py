"""The Temporal namespaces that a command can reach, and the search for the one that it is about."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from pinwatch_operator.access import Access
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_worker.errors import PinwatchError


@dataclass(frozen=True)
class Sight:
    access: Access
    cluster: ClusterState | None
    calls: Sequence[Calls]  # One for each namespace.
    failures: Sequence[str] = ()  # Why others cannot be reached.

    async def where[Found](
        self, what: str, find: Callable[[Calls], Awaitable[Found | None]], prefer: Callable[[Found], bool]
    ) -> tuple[Calls, Found]:
        """The one namespace in which `find` has an answer, or else the one whose answer is preferred."""
        failures, found = list(self.failures), []

        async def look(call: Calls) -> None:
            try:
                if answer := await find(call):
                    found.append((call, answer))
            except Unreadable as error:
                failures.append(f"{call.endpoint.namespace} at {call.endpoint.address}: {error}")

        await asyncio.gather(*map(look, self.calls))
        best = [each for each in found if prefer(each[1])] or ([] if failures else found)
        if len(best) == 1:
            return best[0]
        if best:
            names = " and ".join(sorted(call.endpoint.namespace for call, _ in best))
            raise PinwatchError(f"{what} is in the Temporal namespaces {names}; choose one with --namespace")
        if failures:
            raise PinwatchError(f"cannot look for {what} in Temporal namespace {'; '.join(failures)}")
        if not self.calls:
            raise PinwatchError(f"the cluster names no Temporal namespace for {what}; give --namespace")
        raise PinwatchError(
            f"there is no {what} in Temporal namespace "
            f"{' or '.join(each.endpoint.namespace for each in self.calls)}"
        )
