"""The SDK runtime. Left alone, its Rust core logs to standard output, which corrupts a JSON report."""

from __future__ import annotations

import logging

from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    PrometheusConfig,
    Runtime,
    TelemetryConfig,
    TelemetryFilter,
)


def quiet_runtime() -> Runtime:
    """For commands, which report the SDK's errors in their own words."""
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)


def worker_runtime(metrics_address: str | None) -> Runtime:
    """Core's logs join Python's, and the SDK's metrics are served for Prometheus."""
    logs = LoggingConfig(
        filter=TelemetryFilter(core_level="WARN", other_level="ERROR"),
        forwarding=LogForwardingConfig(logger=logging.getLogger("temporalio.core")),
    )
    metrics = PrometheusConfig(bind_address=metrics_address) if metrics_address else None
    return Runtime(telemetry=TelemetryConfig(logging=logs, metrics=metrics))
