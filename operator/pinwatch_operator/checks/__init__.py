"""Checks: pure functions of a snapshot. They never print, log or call out."""
