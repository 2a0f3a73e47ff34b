"""`python -m pinwatch_worker run MODULE:ATTR`. Every flag has a variable, for use in a pod template."""

from __future__ import annotations

import argparse
import asyncio
import logging
import os
import signal
import sys
from datetime import timedelta
from typing import Any

from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.logs import configure_logs
from pinwatch_worker.run import Ending, RunOptions, run

logger = logging.getLogger("pinwatch_worker")


OPTIONS: dict[str, tuple[object, str, dict[str, Any]]] = {
    "host": (None, "Address for probes and metrics. Default: every interface in a pod, else loopback.", {}),
    "health-port": (8080, "Serves /livez and /readyz; 0 for none.", {"type": int}),
    "metrics-port": (9090, "Serves the SDK's Prometheus metrics; 0 for none.", {"type": int}),
    "drain-seconds": (60, "Time that running activities get after SIGTERM.", {"type": float}),
    "schedule-seconds": (30, "How often to look whether schedules need writing.", {"type": float}),
    "log-format": ("text", "text or json.", {"choices": ["text", "json"]}),
    "log-level": (
        "info",
        "debug, info, warning or error.",
        {"choices": ["debug", "info", "warning", "error"]},
    ),
}


def variable_of(flag: str) -> str:
    return "PINWATCH_" + flag.upper().replace("-", "_")


def _parse_arguments() -> argparse.Namespace:
    root = argparse.ArgumentParser(prog="python -m pinwatch_worker")
    command = root.add_subparsers(dest="command", required=True).add_parser("run", help="Run a WorkerApp.")
    command.add_argument("app", metavar="MODULE:ATTR")
    command.add_argument("--unversioned", action="store_true", help="Run with versioning off, on a laptop.")
    for flag, (default, meaning, details) in OPTIONS.items():
        command.add_argument(f"--{flag}", default=default, help=f"{meaning} [{variable_of(flag)}]", **details)
    # Variables go in as flags, so that they are checked alike; real flags come later, and win.
    given = [f"--{flag}={value}" for flag in OPTIONS if (value := os.environ.get(variable_of(flag)))]
    return root.parse_args([*sys.argv[1:2], *given, *sys.argv[2:]])


def main() -> None:
    # Until polling starts there is nothing to drain. As a container's first process, it would ignore these.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    arguments = _parse_arguments()
    configure_logs(arguments.log_format, arguments.log_level)
    settings = RunOptions(
        unversioned=arguments.unversioned,
        # The kubelet and Prometheus reach a pod from outside it; a laptop should expose nothing.
        host=arguments.host or ("0.0.0.0" if "KUBERNETES_SERVICE_HOST" in os.environ else "127.0.0.1"),
        health_port=arguments.health_port,
        metrics_port=arguments.metrics_port,
        drain=timedelta(seconds=arguments.drain_seconds),
        schedule_interval=timedelta(seconds=arguments.schedule_seconds),
    )
    try:
        ending = asyncio.new_event_loop().run_until_complete(run(arguments.app, settings))
    except PinwatchError as error:
        logger.error("%s", error)
        sys.exit(2)
    sys.stdout.flush()
    if ending is Ending.NEW_CREDENTIALS:
        # The application may hold the old client anywhere, so only a new start replaces them all.
        logger.info("credentials were rotated; starting again with the new ones")
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    # An ordinary exit would wait for abandoned activities, and a pod must end within its grace period.
    os._exit(1 if ending is Ending.WORKER_DIED else 0)


if __name__ == "__main__":
    main()
