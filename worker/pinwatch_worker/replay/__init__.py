"""Replay histories in the candidate's own environment.

`pool` starts runner processes and sends them this package's source, under another name, so that a candidate
needs only temporalio and may have any version of pinwatch_worker or none. Every other module here therefore
imports its siblings relatively, nothing else of pinwatch, and runs on every Python that the SDK supports.
"""
