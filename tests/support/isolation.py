"""Unmodified workers are started in namespaces of their own."""

from pinwatch_ci.runners.isolation import isolating
from pinwatch_worker.errors import PinwatchError
from tests.support import missing


def need_isolation():
    try:
        isolating()
    except PinwatchError:
        missing("Linux namespaces, through util-linux's unshare")
