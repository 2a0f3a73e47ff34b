"""Kubernetes quantities, such as 500m and 1Gi."""

import math
import re
from fractions import Fraction
from typing import Any

_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30}))(?:([KMGTPE]i)|[eE]([+-]?\d\d?)|([numkMGTPE]?))"
)
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")


def amount(written: Any) -> Fraction | None:
    """A quantity's value, or None if it is not one."""
    if not (match := _QUANTITY.fullmatch(str(written))):
        return None
    number, binary, exponent, decimal = match.groups()
    if binary:
        return Fraction(number) * Fraction(1024) ** _BINARY.index(binary)
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else 3 * _DECIMAL.index(decimal) - 9)


def quantity(written: Any) -> Any:
    """A quantity as Kubernetes writes it back. The family of the suffix is kept: 1Ki and 1024 differ."""
    if not (match := _QUANTITY.fullmatch(str(written))):
        return written
    _, binary, exponent, _ = match.groups()
    nanos = math.ceil((amount(written) or 0) * 10**9)
    if not nanos:
        return "0"
    if binary and nanos % 10**9 == 0 and abs(nanos) >= 1024 * 10**9:
        digits, step = _reduced(nanos // 10**9, 1024, len(_BINARY))
        return f"{digits}{_BINARY[step]}"
    digits, step = _reduced(nanos, 1000, len(_DECIMAL))
    return f"{digits}e{3 * step - 9}" if exponent and _DECIMAL[step] else f"{digits}{_DECIMAL[step]}"


def _reduced(digits: int, base: int, steps: int) -> tuple[int, int]:
    step = 0
    while digits % base == 0 and step < steps - 1:
        digits, step = digits // base, step + 1
    return digits, step
