"""Typed views of the Worker Controller's objects, in the shapes of v1.8 and of later releases.

Fields that are not modelled are ignored. A shape that cannot be understood raises UnknownShape, so that a
caller reports "unknown" instead of guessing.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from pinwatch_core.durations import parse_duration
from pinwatch_core.lenient import mapping, mappings
from pinwatch_worker.errors import PinwatchError

NAME_LABEL = "temporal.io/deployment-name"
BUILD_LABEL = "temporal.io/build-id"
RENAMED_KINDS = {"TemporalWorkerDeployment": "WorkerDeployment", "TemporalConnection": "Connection"}

Duration = Annotated[timedelta, BeforeValidator(lambda value: parse_duration(str(value)))]


class UnknownShape(PinwatchError):
    pass


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"].removeprefix("Value error, ")
            raise UnknownShape(f"{'.'.join(map(str, first['loc']))}: {problem}") from error


class Write(Model):
    time: datetime | None = None
    subresource: str = ""


class Metadata(Model):
    name: str
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    annotations: dict[str, str] = {}
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    managed_fields: list[Write] = []

    @property
    def edited(self) -> datetime | None:
        """When anything other than the status was last written."""
        times = [write.time for write in self.managed_fields if write.time and not write.subresource]
        return max(times, default=self.creation_timestamp)


class RampStep(Model):
    ramp_percentage: float
    pause_duration: Duration


class GateSpec(Model):
    workflow_type: str


class Rollout(Model):
    strategy: str
    steps: list[RampStep] = []
    gate: GateSpec | None = None


class Sunset(Model):
    scaledown_delay: Duration = timedelta(hours=1)
    delete_delay: Duration = timedelta(hours=24)


class ConnectionRef(Model):
    name: str = Field(validation_alias=AliasChoices(AliasPath("objectRef", "name"), "name"))
    kind: str = Field(
        default="Connection", validation_alias=AliasChoices(AliasPath("objectRef", "kind"), "kind")
    )


class WorkerOptions(Model):
    connection_ref: ConnectionRef
    temporal_namespace: str
    unsafe_custom_build_id: str | None = Field(default=None, alias="unsafeCustomBuildID")


class WorkerDeploymentSpec(Model):
    worker_options: WorkerOptions
    rollout: Rollout
    sunset: Sunset = Field(default_factory=Sunset)
    template: dict[str, Any] = Field(
        validation_alias=AliasChoices(AliasPath("deployment", "template"), "template")
    )
    replicas: int | None = Field(
        default=None, validation_alias=AliasChoices(AliasPath("deployment", "replicas"), "replicas")
    )

    @model_validator(mode="before")
    @classmethod
    def _one_template(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and data.get("workerGroups"):
            raise ValueError("workerGroups is newer than this version of pinwatch")
        return data


class GateRun(Model):
    workflow_id: str = Field(alias="workflowID")
    run_id: str = Field(default="", alias="runID")
    status: str
    task_queue: str = ""


class VersionStatus(Model):
    build_id: str = Field(default="", alias="buildID")
    status: str = ""
    healthy_since: datetime | None = None
    eligible_for_deletion: bool = False
    ramp_percentage: float | None = None
    ramp_last_modified_at: datetime | None = None
    test_workflows: list[GateRun] = []


class Condition(Model):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    observed_generation: int = 0
    last_transition_time: datetime | None = None


class WorkerDeploymentStatus(Model):
    target_version: VersionStatus = Field(default_factory=VersionStatus)
    current_version: VersionStatus | None = None
    deprecated_versions: list[VersionStatus] = []
    manager_identity: str = ""
    conditions: list[Condition] = []

    def condition(self, kind: str) -> Condition | None:
        return next((condition for condition in self.conditions if condition.type == kind), None)


class WorkerDeployment(Model):
    metadata: Metadata
    spec: WorkerDeploymentSpec
    status: WorkerDeploymentStatus = Field(default_factory=WorkerDeploymentStatus)

    @classmethod
    def by_group(cls, data: Mapping[str, Any]) -> dict[str, Self]:
        """One with worker groups, as if each group were the only one. No groups: the one key is empty."""
        spec = dict(mapping(data, "spec"))
        groups = mappings(spec, "workerGroups")
        if not groups:
            return {"": cls.parse(data)}
        del spec["workerGroups"]
        return {
            str(group.get("name")): cls.parse(
                {**data, "spec": {**spec, "deployment": group.get("deployment")}}
            )
            for group in groups
        }

    @property
    def temporal_name(self) -> str:
        return f"{self.metadata.namespace}/{self.metadata.name}"

    @property
    def reconciled(self) -> bool:
        """Whether the status describes this generation of the spec."""
        ready = self.status.condition("Ready")
        return ready is not None and ready.observed_generation >= self.metadata.generation

    @property
    def rolling_out(self) -> bool:
        target = self.status.target_version
        return bool(target.build_id) and target.status != "Current"


class SecretRef(Model):
    name: str
    key: str | None = None
    namespace: str | None = None  # Only a ClusterConnection names one.


class Tls(Model):
    server_name: str | None = None
    ca_cert_secret_ref: SecretRef | None = None


class ConnectionSpec(Model):
    """The spec of a Connection or a ClusterConnection."""

    host_port: str
    tls: Tls | None = None
    mutual_tls_secret_ref: SecretRef | None = Field(default=None, alias="mutualTLSSecretRef")
    api_key_secret_ref: SecretRef | None = None
