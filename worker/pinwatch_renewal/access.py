"""Who may call which route. A caller is known by its bearer token."""

from __future__ import annotations

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from pinwatch_renewal.settings import Settings
from pinwatch_worker.errors import PinwatchError

SHORTEST_TOKEN = 16
_VARIABLES = {"portal": "RENEWAL_TOKEN", "pms": "RENEWAL_REPORT_TOKEN", "staff": "RENEWAL_STAFF_TOKEN"}
# Staff may do everything, so a new route is theirs alone until it is listed here.
_ALLOWED = {"portal": {"decision", "status"}, "pms": {"report"}}


@dataclass(frozen=True)
class Access:
    tokens: Mapping[str, str] = field(repr=False)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        given = {"portal": settings.token, "pms": settings.report_token, "staff": settings.staff_token}
        tokens = {role: token.get_secret_value() for role, token in given.items() if token}
        if not tokens:
            raise PinwatchError(
                "refusing to serve without a token: set RENEWAL_TOKEN and RENEWAL_STAFF_TOKEN"
            )
        for role, token in tokens.items():
            if len(token) < SHORTEST_TOKEN:
                raise PinwatchError(
                    f"{_VARIABLES[role]} is too short: it needs at least {SHORTEST_TOKEN} characters. "
                    "`openssl rand -hex 32` makes a good one."
                )
            if len(sharing := [_VARIABLES[each] for each in tokens if tokens[each] == token]) > 1:
                raise PinwatchError(f"{' and '.join(sharing)} are the same: give each a token of its own")
        return cls(tokens)

    def role_of(self, authorization: str) -> str | None:
        given = authorization.encode(errors="replace")
        matching = [r for r, t in self.tokens.items() if hmac.compare_digest(given, f"Bearer {t}".encode())]
        return next(iter(matching), None)


def may(role: str, action: str) -> bool:
    return role == "staff" or action in _ALLOWED[role]
