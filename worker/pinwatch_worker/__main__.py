"""`python -m pinwatch_worker run MODULE:ATTR`. Every flag has a variable, for use in a pod template."""

from __future__ import annotations

import argparse
import asyncio
import logging
import os
import sys
from datetime import timedelta
from typing import Any

from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.logs import configure_logs
from pinwatch_worker.run import Settings, run


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="python -m pinwatch_worker")
    command = root.add_subparsers(required=True).add_parser("run", help="run a WorkerApp")
    command.add_argument("app", metavar="MODULE:ATTR")
    command.add_argument("--unversioned", action="store_true", help="run with versioning off, on a laptop")

    def option(flag: str, default: object, help: str, **details: Any) -> None:
        variable = "PINWATCH_" + flag.upper().replace("-", "_")
        value = os.environ.get(variable, default)
        command.add_argument(f"--{flag}", default=value, help=f"{help} [{variable}; {default}]", **details)

    # The kubelet and Prometheus reach a pod from outside it; a laptop should expose nothing.
    host = "0.0.0.0" if "KUBERNETES_SERVICE_HOST" in os.environ else "127.0.0.1"
    option("host", host, "address for probes and metrics")
    option("health-port", 8080, "port for /livez and /readyz; 0 for none", type=int)
    option("metrics-port", 9090, "port for the SDK's Prometheus metrics; 0 for none", type=int)
    option("drain-seconds", 60, "how long running activities get after SIGTERM", type=float)
    option("schedule-seconds", 30, "how often to check whether schedules need writing", type=float)
    option("log-format", "text", "text or json", choices=["text", "json"])
    option(
        "log-level", "info", "debug, info, warning or error", choices=["debug", "info", "warning", "error"]
    )
    return root


def main() -> None:
    arguments = parser().parse_args()
    configure_logs(arguments.log_format, arguments.log_level)
    settings = Settings(
        unversioned=arguments.unversioned,
        host=arguments.host,
        health_port=arguments.health_port,
        metrics_port=arguments.metrics_port,
        drain=timedelta(seconds=arguments.drain_seconds),
        schedule_interval=timedelta(seconds=arguments.schedule_seconds),
    )
    try:
        code = asyncio.new_event_loop().run_until_complete(run(arguments.app, settings))
    except PinwatchError as error:
        logging.getLogger("pinwatch_worker").error("%s", error)
        code = 2
    # An ordinary exit would wait for abandoned activities, and a pod must end within its grace period.
    logging.shutdown()
    sys.stdout.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
