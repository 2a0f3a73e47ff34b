"""Mistakes in worker manifests that a cluster accepts and a rollout then suffers from."""
