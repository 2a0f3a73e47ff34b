"""Replay on an unmodified worker, in any language, by standing where Temporal's frontend would.

A runner process starts the worker in a network of its own (`worker`), and answers its polls (`frontend`) with
workflow tasks cut from a history (`tasks`). What the worker answers becomes the same steps that the Python
runner produces (`answers`). `engine` gives the verdict from whole replays, and `reruns` finds drift.

This package is sent to the runner, so of pinwatch it imports only the runner's modules.
"""
