"""Comparing the commands that code gives now with those that a history recorded."""
