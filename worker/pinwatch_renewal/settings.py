"""Configuration. Each field is the variable RENEWAL_<NAME>; the worker, routes and command share them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, SecretStr, ValidationError

from pinwatch_renewal.domain.timing import Timing
from pinwatch_worker.errors import PinwatchError

Seconds = Annotated[float, Field(gt=0, le=10 * 365 * 86400)]
# The run's age is looked at on each upgrade check, so the two together must stay under the run timeout.
CheckSeconds = Annotated[float, Field(gt=0, le=7 * 86400)]
RunAgeSeconds = Annotated[float, Field(gt=0, le=Timing.run_age_seconds)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    database_url: SecretStr = SecretStr("sqlite:///renewal.db")
    pms_url: HttpUrl = HttpUrl("http://127.0.0.1:8710")
    pms_token: SecretStr | None = None
    notifier_url: HttpUrl | None = None
    notifier_token: SecretStr | None = None
    pms_outcomes: bool = True
    token: SecretStr | None = None
    staff_token: SecretStr | None = None
    report_token: SecretStr | None = None
    task_queue: str = "renewals"
    default_namespace: str | None = None
    window_days: Annotated[float, Field(gt=0, le=3650)] = 90
    scan_seconds: Annotated[Seconds, Field(ge=1)] = 86400
    sweep_seconds: Annotated[Seconds, Field(ge=1)] = 900
    stall_seconds: Seconds = 3600
    remind_seconds: Seconds = Timing.remind_seconds
    report_seconds: Seconds = Timing.report_seconds
    upgrade_check_seconds: CheckSeconds = Timing.upgrade_check_seconds
    run_age_seconds: RunAgeSeconds = Timing.run_age_seconds
    step_seconds: Seconds = Timing.step_seconds
    backoff_seconds: Seconds = Timing.backoff_seconds

    @property
    def timing(self) -> Timing:
        durations = self.model_dump(include={field.name for field in fields(Timing)})
        return Timing(**durations, from_first_release=False)

    @classmethod
    def from_environment(cls, environ: Mapping[str, str] = os.environ) -> Self:
        values = {name: environ.get(f"RENEWAL_{name.upper()}", "").strip() for name in cls.model_fields}
        try:
            return cls.model_validate({name: value for name, value in values.items() if value})
        except ValidationError as error:
            problems = (f"RENEWAL_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
            raise PinwatchError("; ".join(problems)) from None
