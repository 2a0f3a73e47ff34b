"""Find the values that cannot take their usual pseudonym, and a substitute for each.

With every value as it was, the history takes its own path. Delta debugging narrows that down to the few
values that matter. These are then given substitutes, a few at a time, while the others keep their real value.
So each step starts from a plan that is known to hold. No real value is left at the end, except one that the
rules allow. Everything here stays in memory.
"""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeVar

from pinwatch_ci.corpus.redaction.draft import Plan, Replacement, Unit
from pinwatch_ci.corpus.redaction.guard import shares_a_part
from pinwatch_ci.corpus.redaction.quantities import quantity
from pinwatch_ci.corpus.redaction.request import Withheld
from pinwatch_ci.corpus.redaction.substitutes import BROAD_WAYS, KEY, RANGE, SMALL, Substitutes, Way, ways_for
from pinwatch_ci.corpus.redaction.trial import Trial
from pinwatch_ci.corpus.redaction.vocabulary import words
from pinwatch_ci.corpus.redaction.walk import Value

T = TypeVar("T")
_FEW = 40  # Up to this many values are narrowed down one by one. More are treated field by field.
_MOST_HALVES = 64
_LOOKED_UP = ("(key)", ".signal_name", ".accepted_request.input.name")
_ONE_WORD = re.compile(r"[A-Za-z_][\w-]{0,63}")


@dataclass
class Lessons:
    """What earlier histories on one path needed. It saves most of the search."""

    fields: set[str]  # Shared by all paths of a workflow type. They are only looked at first.
    ways: dict[str, Way] = field(default_factory=dict)
    stayed: dict[Unit, str] = field(default_factory=dict)


async def fewest(
    holds: Callable[[list[T]], Awaitable[bool]], offer: list[T], given: Sequence[T] = ()
) -> list[T]:
    """A minimal part of `offer` that holds together with `given`, as all of it does. Earlier ones win."""
    if await holds([*given]):
        return []
    if len(offer) <= 1:
        return offer
    first, second = offer[: len(offer) // 2], offer[len(offer) // 2 :]
    second = await fewest(holds, second, [*given, *first])
    return await fewest(holds, first, [*given, *second]) + second


def _real(units: Iterable[Unit]) -> dict[Unit, Replacement]:
    return {unit: Replacement(unit.value) for unit in units}


class Search:
    def __init__(self, trial: Trial, lessons: Lessons) -> None:
        self._trial, self._lessons = trial, lessons
        self._substitutes = Substitutes(trial.rules, trial.origins)
        self._plan: dict[Unit, Replacement] = {}
        self._left: dict[Unit, str] = {}  # Those that still have their real value, each with its field.
        self._settled: set[frozenset[Unit]] = set()

    async def run(self) -> Plan:
        if await self._trial.holds({}):
            return {}
        self._fields = {name: list(units) for name, units in self._trial.made_up.items()}
        self._banned = {
            unit
            for name, units in self._fields.items()
            for unit in units
            if self._trial.rules.redaction.bans(name) or unit.value in self._trial.rules.banned
        }
        if await self._trial.holds(plan := self._as_before()):
            return plan
        await self._narrow()
        for name in dict.fromkeys(self._left.values()):
            await self._settle(self._with_related(self._fields[name]))
        for way in BROAD_WAYS:
            if len(self._left) > _FEW:
                await self._settle_most(
                    sorted(self._left, key=lambda unit: (len(text := str(unit.value)), text)), way
                )
        for unit in list(self._left):
            await self._settle(self._with_related([unit]))
            await self._settle([unit])
        await self._settle([unit for unit in self._left if not self._may_stay(unit)])
        if stuck := [unit for unit in self._left if not self._may_stay(unit)]:
            raise Withheld(await self._obstacle(stuck))
        stayed = {unit: str(self._may_stay(unit)) for unit in self._left}
        self._lessons.stayed.update(stayed)
        return {**self._plan, **{unit: Replacement(unit.value, why) for unit, why in stayed.items()}}

    def _may_stay(self, unit: Unit) -> str | None:
        if unit in self._banned:
            return None
        is_key = self._left.get(unit, "").endswith(_LOOKED_UP) and _ONE_WORD.fullmatch(str(unit.value))
        if is_key and not self._trial.rules.vocabulary.is_complete:
            return KEY  # Only this very word will do, so it is spelled in code that was not read.
        return self._substitutes.may_stay(unit)

    def _as_before(self) -> Plan:
        plan: dict[Unit, Replacement] = {}
        for name in self._lessons.fields & self._fields.keys():
            if way := self._lessons.ways.get(name):
                plan |= self._offer(self._fields[name], way)
            # Where two numbers in turn had no substitute on this path, the field counts something.
            counts = (
                sum(unit.field == name and why == SMALL for unit, why in self._lessons.stayed.items()) > 1
            )
            for unit in set(self._fields[name]) - self._banned:
                if unit in self._lessons.stayed or (counts and self._may_stay(unit) == SMALL):
                    plan[unit] = Replacement(unit.value, self._lessons.stayed.get(unit, SMALL))
        return plan

    async def _narrow(self) -> None:
        def holds(names: list[str]) -> Awaitable[bool]:
            return self._trial.holds(_real(unit for name in names for unit in self._fields[name]))

        known = [name for name in self._fields if name in self._lessons.fields]
        if not await holds(known) and not await holds(known := list(self._fields)):
            why = await self._trial.what_changes(
                _real(unit for units in self._fields.values() for unit in units)
            )
            raise Withheld(f"even with every value as it was, but no identity or stack trace, {why}")
        names = await fewest(holds, known)
        self._lessons.fields.update(names)
        self._left = {unit: name for name in reversed(names) for unit in self._fields[name]}
        if len(names) < len(self._left) <= _FEW:
            needed = await fewest(lambda units: self._trial.holds(_real(units)), list(self._left))
            self._left = {unit: self._left[unit] for unit in needed}
        self._plan = _real(self._left)

    def _with_related(self, units: Sequence[Unit]) -> list[Unit]:
        """Values that share a word may be compared with each other, and must then change together."""
        own = {word for unit in units if unit in self._left for word in words(str(unit.value))}
        return [unit for unit in self._left if unit in units or not own.isdisjoint(words(str(unit.value)))]

    async def _settle(self, units: Sequence[Unit]) -> None:
        units = [unit for unit in units if unit in self._left]
        if frozenset(units) in self._settled:
            return
        self._settled.add(frozenset(units))
        for way in ways_for({self._may_stay(unit) for unit in units}):
            if not (units := [unit for unit in units if unit in self._left]):
                return
            if way.pieces is None and not (way := await self._with_fewest_pieces(units, way)).pieces:
                continue
            await self._try(units, way)

    async def _settle_most(self, units: list[Unit], way: Way) -> None:
        """Among many values, a few may lie too close to a threshold. Halving settles the rest."""
        waiting = deque([units])
        for _ in range(_MOST_HALVES):
            if waiting and not await self._try(part := waiting.popleft(), way) and len(part) > 1:
                waiting += part[: len(part) // 2], part[len(part) // 2 :]

    async def _try(self, units: Sequence[Unit], way: Way) -> bool:
        offer = self._offer(units, way)
        if offer and not await self._trial.holds({**self._plan, **offer}):
            return False
        self._plan |= offer
        self._lessons.ways.update({self._left.pop(unit): way for unit in offer})
        return True

    async def _with_fewest_pieces(self, units: Sequence[Unit], way: Way) -> Way:
        def holds(pieces: list[str]) -> Awaitable[bool]:
            return self._trial.holds({**self._plan, **self._offer(units, way.keeping(pieces), vetted=False)})

        pieces = list(
            dict.fromkeys(piece for unit in units for piece in self._substitutes.pieces_in(unit.value))
        )
        return way.keeping(await fewest(holds, pieces[::-1]) if pieces and await holds(pieces) else ())

    def _offer(self, units: Sequence[Unit], way: Way, *, vetted: bool = True) -> dict[Unit, Replacement]:
        new = {unit: self._substitutes.offer(unit.value, way) for unit in units}
        new = {unit: value for unit, value in new.items() if value is not None}
        if way.why == RANGE:
            new = _in_the_same_order(new)
        return {
            unit: Replacement(value, way.why)
            for unit, value in new.items()
            if not (vetted and (value == unit.value or shares_a_part(unit.value, value, self._trial.origins)))
            and not (way.pieces and unit in self._banned)
        }

    async def _obstacle(self, stuck: Sequence[Unit]) -> str:
        fields = ", ".join(dict.fromkeys(self._left[unit] for unit in stuck))
        why = await self._trial.what_changes({unit: c for unit, c in self._plan.items() if unit not in stuck})
        if any(isinstance(unit.value, bytes) for unit in stuck):
            if not self._trial.rules.vocabulary.is_complete:
                return f"replay needs {fields}, which only the worker's own codec or converter can read"
            return (
                f"replay needs {fields}, whose format pinwatch cannot read. Name the code with --app, so "
                "that its codec and converter are used; if they are, give the converter the methods "
                "`to_plain` and `from_plain`"
            )
        advice = (
            "It is a field never to keep"
            if self._banned.intersection(stuck)
            else "If the field can never hold anything private, name it with --keep"
        )
        return f"no substitute was found for {fields}: with a made-up value {why}. {advice}"


def _in_the_same_order(new: dict[Unit, Value]) -> dict[Unit, Value]:
    """Deals the substitutes out again among values of one form, so that a start stays before its end."""
    forms: dict[object, dict[Fraction, list[Unit]]] = defaultdict(lambda: defaultdict(list))
    amounts: dict[Value, Fraction] = {}
    for unit, value in new.items():
        if (point := quantity(unit.value)) and (moved := quantity(value)):
            forms[unit.kind, point.step, point.is_date][point.amount].append(unit)
            amounts[value] = moved.amount
    dealt = dict(new)
    for by_amount in forms.values():
        values = sorted((new[units[0]] for units in by_amount.values()), key=amounts.__getitem__)
        for amount, value in zip(sorted(by_amount), values, strict=True):
            dealt.update(dict.fromkeys(by_amount[amount], value))
    return dealt
