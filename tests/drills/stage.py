"""All that the drills know about where they run. A team describes its own staging cluster in the same way."""

import json
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from pinwatch_core.programs import tool
from pinwatch_worker.errors import PinwatchError

STAGE_VARIABLE = "PINWATCH_DRILLS_STAGE"
DISPOSABLE_LABEL = "pinwatch.io/disposable"


@dataclass(frozen=True, kw_only=True)
class Stage:
    kubeconfig: str
    git_url: str  # The repository that the root Application follows. The drills push to its main branch.
    team_git_url: str  # Another repository that Argo CD can read, which the drills overwrite.
    argocd_url: str  # Its REST API. A token, if it needs one, is in ARGOCD_AUTH_TOKEN.
    temporal_address: str  # Reachable from here and from pods, without credentials.
    other_temporal_address: str  # Another spelling of the same server, to change a Connection to.
    repository: str  # Where the drills push their images.
    worker_image: str
    operator_image: str
    postgres_url: str  # A server on which the renewal worker may have a new database.
    restart_database: str  # A shell command: restart the database under Temporal.
    notifications: str = ""  # A file that receives what the shipped trigger sends, if there is one.

    def save(self, path):
        path.write_text(json.dumps(asdict(self), indent=2))

    @classmethod
    def load(cls, path):
        """The only way to a Stage for a drill, so that none can skip the check."""
        try:
            stage = cls(**json.loads(Path(path).read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise PinwatchError(f"{path} does not describe a stage: {error}") from error
        system = json.loads(stage.kubectl("get", "namespace", "kube-system", "-o", "json"))
        if system["metadata"].get("labels", {}).get(DISPOSABLE_LABEL) != "true":
            raise PinwatchError(
                "the drills destroy things, and this cluster is not marked as disposable. If it is, run: "
                f"kubectl label namespace kube-system {DISPOSABLE_LABEL}=true"
            )
        return stage

    def kubectl(self, *arguments, stdin=None):
        command = [tool("kubectl"), "--kubeconfig", self.kubeconfig, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        if done.returncode:
            raise PinwatchError(f"kubectl {' '.join(arguments)}: {done.stderr.strip()}")
        return done.stdout
