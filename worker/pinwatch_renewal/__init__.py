"""Lease renewals on a pinned Temporal worker: the full example of `pinwatch_worker`."""
