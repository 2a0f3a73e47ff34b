"""Ports for servers that start side by side."""

import random
import socket

from pinwatch.local.processes import free_port


def test_a_port_is_given_out_once_and_can_still_be_served_on(monkeypatch):
    monkeypatch.setattr(random, "SystemRandom", lambda: draws)
    draws = random.Random(1)
    first = free_port()
    draws = random.Random(1)
    assert free_port() != first
    with socket.create_server(("127.0.0.1", first)):
        pass
