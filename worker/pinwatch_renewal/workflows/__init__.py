"""Deterministic code. A change here must pass replay against histories/."""
