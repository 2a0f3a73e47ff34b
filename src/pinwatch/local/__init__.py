"""Private processes and a Temporal server on loopback."""
