"""Deterministic code, pinned by the worker library. A change here must pass replay against histories/."""
