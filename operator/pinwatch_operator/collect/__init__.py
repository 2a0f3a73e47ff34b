"""Collectors: they read Temporal and the cluster, and decide nothing."""
