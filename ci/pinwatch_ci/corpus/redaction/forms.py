"""Valid values of kinds that validators know well."""

from __future__ import annotations

import re
import string
from collections.abc import Callable
from random import Random

_IBAN = re.compile(r"[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}")
_CARD = re.compile(r"\d(?:[ -]?\d){8,18}")


def _digits(chance: Random, count: int) -> str:
    return "".join(chance.choices(string.digits, k=count))


def _letters(chance: Random) -> str:
    return "".join(chance.choices(string.ascii_lowercase, k=8))


def _iban_remainder(text: str) -> int:
    """ISO 7064, MOD 97-10. It is 1 for a valid number."""
    return int("".join(str(int(char, 36)) for char in text[4:] + text[:4] if char != " ")) % 97


def _checked_iban(text: str) -> str:
    return f"{text[:2]}{98 - _iban_remainder(f'{text[:2]}00{text[4:]}'):02}{text[4:]}"


def _luhn_remainder(text: str) -> int:
    digits = [int(char) for char in reversed(text) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10


def with_check_digits(old: str, new: str) -> str:
    """Makes `new` a valid IBAN or card number, if `old` is one."""
    if _IBAN.fullmatch(old) and _IBAN.fullmatch(new) and _iban_remainder(old) == 1:
        return _checked_iban(new)
    if _CARD.fullmatch(old) and _CARD.fullmatch(new) and _luhn_remainder(old) == 0:
        return f"{new[:-1]}{-_luhn_remainder(new[:-1] + '0') % 10}"
    return new


def low_digits(old: str, new: str, chance: Random) -> str:
    """`new`, with each number small enough for a day, a month, an hour, a port or a field of a schedule."""

    def low(found: re.Match[str]) -> str:
        size, year = len(found[0]), chance.randint(2001, 2012)
        pairs = f"{chance.randint(1, 12):02}{chance.randint(1, 12):02}"
        if size in (4, 8) and found[0].startswith(("19", "20")):
            return f"{year}{pairs}"[:size]
        forms = {
            1: str(chance.randint(1, 6)),
            2: pairs[:2],
            6: f"{pairs}{year % 100:02}",
            8: f"{pairs}{year}",
        }
        return forms.get(size) or "1" + _digits(chance, size - 1)

    lowered = zip(re.sub(r"[0-9]+", low, old), new, strict=True)
    return "".join(digit if digit in string.digits else char for digit, char in lowered)


def _one_of(*values: str) -> Callable[[Random], str]:
    return lambda chance: chance.choice(values)


# For validators that look a part of the value up in a list.
_SPECIMENS: dict[str, Callable[[Random], str]] = {
    r"[^@\s]+@[^@\s]+\.\w+": lambda chance: f"{_letters(chance)}@{_letters(chance)}.com",
    r"https?://\S+": lambda chance: f"https://{_letters(chance)}.com/{_letters(chance)}",
    r"[\d.]+/\d+": lambda chance: f"10.{chance.randrange(256)}.0.0/16",
    r"[\da-f]*:[\da-f:]*/\d+": lambda chance: f"fd00:{chance.randrange(1, 2**16):x}::/32",
    r"[\da-f]*:[\da-f:]*:": lambda chance: f"fd00:{chance.randrange(1, 2**16):x}::",
    r"\+\d[\d ()-]{6,}": lambda chance: f"+120255501{_digits(chance, 2)}",
    _IBAN.pattern: lambda chance: _checked_iban(f"NL00ABNA{_digits(chance, 10)}"),
    r"[A-Z]\w+(/[\w+-]+){1,2}": lambda chance: f"Etc/GMT{chance.choice('+-')}{chance.randint(1, 11)}",
    r"[A-Z]{2}": _one_of("AQ", "FO", "IS", "MT", "NZ", "UY"),
    r"[A-Z]{3}": _one_of("CHF", "DKK", "ISK", "NZD", "SGD", "UYU"),
}


def specimen(value: str, chance: Random) -> str | None:
    """A value of the same kind that shares nothing with this one, not even its length."""
    make = next((make for form, make in _SPECIMENS.items() if re.fullmatch(form, value[:300])), None)
    return make(chance) if make else None
