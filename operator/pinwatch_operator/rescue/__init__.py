"""Move pinned runs to a live build, each after a proof. All state is in Temporal, none in the journal."""
