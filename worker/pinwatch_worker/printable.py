"""Other people's text, made safe for a terminal or a log."""


def printable(text: str) -> str:
    """One line, with control characters spelled out, so that it cannot drive a terminal or forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
