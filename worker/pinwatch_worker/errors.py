"""The one error type that commands print without a traceback."""


class PinwatchError(Exception):
    """Bad input or set-up. The message names the cause and, where there is one, the fix."""
