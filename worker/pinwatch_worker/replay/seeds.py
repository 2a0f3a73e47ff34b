"""Replay under other hash seeds, since every real worker has a seed of its own.

The order of a set of strings depends on the seed. Code that walks one may match a history under the runners'
seed by luck, and then fail on half of the pods. A seed needs a process of its own, so only the shortest few
histories of each route are tried. If one of them goes differently, all of that workflow type are tried too.
The seeds are fixed, and so is the choice of histories.
"""

from __future__ import annotations

import ast
import dataclasses
import heapq
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from pinwatch_worker.concurrency import for_each
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import Result

# Each seed halves the chance that a set of two passes by luck. Code that shows no sign of a set may still
# get one from a library.
_SEEDS_WITH_SETS, _SEEDS_WITHOUT = 10, 2
ALWAYS_TRIED = range(1, 1 + _SEEDS_WITHOUT)
_PER_ROUTE = 3
_ALWAYS_WHOLE = 1000  # A longer history is cut off where it only repeats itself.
_NAMES = re.compile(r"(frozen|Frozen|Abstract|Mutable)?[sS]et|hash")
_METHODS = re.compile(r"\w*(union|intersection|difference|_set)|\w*Set|__hash__")

# Runs one history again, on this pool and with this `Job.until`.
Again = Callable[[Pool, int], Awaitable[Result]]


class _Noted(NamedTuple):
    events: int
    name: str
    route: str
    workflow_type: str
    until: int
    first: Result | None  # None for a pass, to save memory.
    again: Again


class OtherSeeds:
    """`at_once` is how many more runner processes there may be at a time."""

    def __init__(self, pool: Pool, *, at_once: int = 1) -> None:
        self._pool, self._at_once = pool, at_once
        self._noted: list[_Noted] = []
        self._cleared: set[str] = set()
        self._seeds = 0
        # Only Python has hash seeds.
        self._applies = not pool.unmodified or any(poll["sdk"] == "temporal-python" for poll in pool.polls)

    def note(self, name: str, result: Result, again: Again) -> None:
        """Takes each history's result under the pool's own seed."""
        facts = result.facts
        if self._applies and result.verdict in ("pass", "drift") and facts.route not in self._cleared:
            first = dataclasses.replace(result, problems=[*result.problems]) if result.problems else None
            until = 0 if first else max(facts.route_ends, _ALWAYS_WHOLE)
            self._noted.append(
                _Noted(facts.events, name, facts.route, facts.workflow_type, until, first, again)
            )

    async def differences(self) -> dict[str, Result]:
        """The new result of each history, noted since the last call, that goes worse under another seed."""
        noted, self._noted = self._noted, []
        if not noted:
            return {}
        if not self._seeds:
            has_sets = self._pool.unmodified or any(map(may_have_sets, (await self._pool.sources()).values()))
            self._seeds = _SEEDS_WITH_SETS if has_sets else _SEEDS_WITHOUT
        by_route = defaultdict(list)
        for history in noted:
            by_route[history.route].append(history)
        sample = [
            h for alike in by_route.values() for h in heapq.nsmallest(_PER_ROUTE, alike, key=lambda h: h[:2])
        ]
        found: dict[tuple[int, str], Result] = {}

        async def try_seed(seed: int) -> None:
            async with self._pool.with_seed(seed) as pool:

                async def goes_worse(history: _Noted, until: int) -> bool:
                    result = await history.again(pool, until)
                    if is_worse := _merged(history.first, result, seed) is not None:
                        found[seed, history.name] = result
                    return is_worse

                suspects = {h.workflow_type for h in sample if await goes_worse(h, h.until)}
                for history in noted:
                    if history.workflow_type in suspects:
                        await goes_worse(history, 0)

        await for_each(range(1, 1 + self._seeds), try_seed, at_once=self._at_once)
        firsts, worse = {history.name: history.first for history in noted}, dict[str, Result]()
        for (seed, name), result in sorted(found.items()):
            if merged := _merged(worse.get(name) or firsts[name], result, seed):
                worse[name] = merged
        self._cleared |= by_route.keys() - {history.route for history in noted if history.name in worse}
        return worse


def _merged(known: Result | None, result: Result, seed: int) -> Result | None:
    """`known`, with what is new in `result`. None if nothing is."""
    if known and known.verdict != "drift":
        return None
    problems = known.problems if known and result.verdict == "drift" else []
    digests = {problem.digest for problem in problems}
    # A list made from a set has another order under each seed, which is one difference and not many.
    reordered = {(problem.event, problem.aspect) for problem in problems if problem.reordered}
    hint = f"only under some hash seeds, such as PYTHONHASHSEED={seed}; sort any set that the code walks"
    new = [
        dataclasses.replace(p, summary=f"{p.summary} ({hint})" if result.verdict != "unknown" else p.summary)
        for p in result.problems
        if p.digest not in digests and not (p.reordered and (p.event, p.aspect) in reordered)
    ]
    return dataclasses.replace(result, problems=[*problems, *new]) if new else None


def may_have_sets(source: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # Written for a later Python than this one.
        return True
    only_searched = {right for node in nodes if isinstance(node, ast.Compare) for right in node.comparators}
    return any(_is_sign_of_set(node) and node not in only_searched for node in nodes)


def _is_sign_of_set(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return _has_view((node.left, node.right))
    if isinstance(node, ast.Name):
        return bool(_NAMES.fullmatch(node.id))
    if isinstance(node, ast.Attribute):
        return node.attr != "value_set" and bool(_METHODS.fullmatch(node.attr))
    return isinstance(node, ast.Set | ast.SetComp)


def _has_view(operands: Iterable[ast.expr]) -> bool:
    """Arithmetic on the keys or items of a dict gives a set."""
    return any(getattr(getattr(each, "func", None), "attr", "") in ("keys", "items") for each in operands)
