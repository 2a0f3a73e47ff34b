"""The rules of a renewal, as data and pure functions."""
