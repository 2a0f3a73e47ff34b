"""Access to Temporal, shared by everything that observes it or acts on it."""
