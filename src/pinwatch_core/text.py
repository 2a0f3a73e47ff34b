"""Keep other people's text (workflow ids, build ids, failure messages) as text wherever it is shown."""

import re
import shlex
from datetime import timedelta

from pinwatch_worker.printable import printable

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~#@$!]|^[-+]|(?<=[0-9])[.)](?= |$)")
_LIVE_IN_DOUBLE_QUOTES = frozenset('$`\\"!')


def markdown(text: str) -> str:
    """For a paragraph or a table cell."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text).strip())


def markdown_block(lines: list[str]) -> str:
    """A fenced block that its content cannot close."""
    body = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}\n{body}\n{fence}"


def shell(*words: str) -> str:
    """A command to paste into bash or zsh, on one line."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if not word.isprintable():
        return _ansi_c_quoted(word)
    # Queries are full of single quotes, which read badly inside single quotes.
    return f'"{word}"' if "'" in word and not _LIVE_IN_DOUBLE_QUOTES & set(word) else shlex.quote(word)


def _ansi_c_quoted(word: str) -> str:
    plain = range(0x20, 0x7F)
    return (
        "$'"
        + "".join(chr(b) if b in plain and b not in b"'\\" else f"\\x{b:02x}" for b in word.encode())
        + "'"
    )


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def span(duration: timedelta) -> str:
    """A duration in its largest sensible unit."""
    seconds = max(0, int(duration.total_seconds()))
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit}"
    return f"{seconds} s"
