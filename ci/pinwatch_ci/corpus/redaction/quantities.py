"""Read a number, a decimal or a date as a point on a line, and pick another point near it."""

from __future__ import annotations

import bisect
import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from random import Random
from typing import Any, NamedTuple

from pinwatch_ci.corpus.redaction.pseudonyms import NUMBER

MOMENT = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)?)?", re.ASCII
)
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001
_MOST_DIGITS = 40
_FEWEST_CHOICES = 10


class Quantity(NamedTuple):
    amount: Fraction  # For a date, seconds since 1970.
    step: Fraction  # The smallest difference that its form can show.
    write: Callable[[Fraction], Any]
    is_date: bool = False


def quantity(value: object) -> Quantity | None:
    if isinstance(value, bool | bytes) or len(text := str(value)) > _MOST_DIGITS:
        return None
    if moment := MOMENT.fullmatch(text):
        try:
            return _date(*moment.groups(""))
        except ValueError:
            return None
    if not (number := NUMBER.fullmatch(text)):
        return None
    places = max(0, -int(Decimal(text).as_tuple().exponent))
    padded = len(text) if number[2].startswith("0") else 1

    def write(amount: Fraction) -> Any:
        written = f"{Decimal(f'{amount * 10**places}e-{places}'):0{padded}f}"
        return type(value)(written)  # type: ignore[call-arg]

    return Quantity(Fraction(Decimal(text)), Fraction(1, 10**places), write)


def _date(day: str, gap: str, clock: str, fraction: str, zone: str) -> Quantity:
    moment = datetime.fromisoformat(f"{day}T{clock or '00:00:00'}{zone.strip('Z')}")
    seconds = moment.replace(tzinfo=None) - _EPOCH - (moment.utcoffset() or timedelta())
    scale = 10 ** len(fraction)

    def write(amount: Fraction) -> str:
        text = (_EPOCH + timedelta(seconds=math.floor(amount))).isoformat(gap or "T")
        part = f".{int(amount % 1 * scale):0{len(fraction)}}" if fraction else ""
        return f"{text}{part}{zone if zone in ('', 'Z') else '+00:00'}" if clock else text[:10]

    amount = int(seconds.total_seconds()) + Fraction(int(fraction or 0), scale)
    return Quantity(amount, Fraction(1, scale) if clock else Fraction(86400), write, is_date=True)


def near(
    point: Quantity, chance: Random, *, marks: Sequence[Fraction], origin: Fraction, digits: int | None
) -> Any:
    """Another value on the same side of every one of the sorted `marks`, or None if there is none.

    Its distance from `origin` has the same order of magnitude and the same first `digits`, unless that is
    None. It is drawn from the whole of that range, so it says nothing about where in it the real one lay.
    """
    amount, step = point.amount, point.step
    below, above = bisect.bisect_left(marks, amount), bisect.bisect_right(marks, amount)
    reach = max(abs(amount - origin), step) * 10 if digits is not None else Fraction(10**9)
    low = marks[below - 1] if below else origin - reach
    high = marks[above] if above < len(marks) else origin + reach
    if below < above:  # It lies on a mark, and the code may test < or <=.
        low, high = chance.choice([(low, amount), (amount, high)])
    first, last = math.floor(low / step) + 1, math.ceil(high / step) - 1
    if digits is not None and (distance := abs(amount - origin)):
        power = Fraction(10) ** math.floor(math.log10(distance))
        width = power / 10 ** (digits - 1) if digits else 9 * power
        start = distance // width * width if digits else power
        if digits and width / step < _FEWEST_CHOICES:
            return None
        ends = sorted(origin + (1 if amount > origin else -1) * end for end in (start, start + width - step))
        first, last = max(first, math.ceil(ends[0] / step)), min(last, math.floor(ends[1] / step))
    picks = (chance.randint(first, last) * step for _ in range(8 if first <= last else 0))
    return next((point.write(pick) for pick in picks if pick != amount), None)
