"""Replay histories in the candidate's own environment.

`pool` starts runner processes, and `bootstrap` sends them the source of the subpackages here. Those therefore
import only temporalio, `protocol` and each other, with `from`, and run on every Python that the SDK supports.
"""
