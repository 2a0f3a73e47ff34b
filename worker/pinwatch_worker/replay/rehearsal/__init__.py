"""Trying an open run's next task on other code, for rescue's proof."""
