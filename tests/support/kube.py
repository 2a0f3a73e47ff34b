"""The objects that the controller and the kubelet would write, for a cluster that has neither."""

import copy
import subprocess
from datetime import UTC, datetime, timedelta

import yaml

from pinwatch_core.programs import tool
from tests.support import ROOT

TEMPLATE = {
    "spec": {
        "containers": [
            {"name": "worker", "image": "example.invalid/parcels:1", "command": ["python", "-m", "parcels"]}
        ]
    }
}

# Reasons and messages of a blocked controller. It meets the first three in ordinary releases.
PASSING_REFUSALS = [
    (
        "TemporalStateFetchFailed",
        "Rate limited by Temporal server: too many requests issued to Worker Deployment",
    ),
    (
        "PlanExecutionFailed",
        "Plan execution failed: unable to start test workflow execution: "
        "Pinned version 'shop/parcels:v2' is not present in task queue 'parcels' of type 'Workflow'",
    ),
    (
        "PlanExecutionFailed",
        "Plan execution failed: unable to update metadata after setting current deployment: "
        "BuildID cannot be empty",
    ),
]
LASTING_REFUSAL = (
    "PlanExecutionFailed",
    "Plan execution failed: unable to start test workflow execution: Request unauthorized.",
)


def stamp(ago=timedelta(0)):
    return (datetime.now(UTC) - ago).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind, status, reason, generation=1, ago=timedelta(0), message=""):
    fields = {"reason": reason, "message": message, "observedGeneration": generation}
    return {"type": kind, "status": status, "lastTransitionTime": stamp(ago), **fields}


def settled(build):
    version = {"buildID": build, "status": "Current"}
    conditions = [
        condition("Ready", "True", "RolloutComplete"),
        condition("Progressing", "False", "RolloutComplete"),
    ]
    return {"targetVersion": version, "currentVersion": version, "conditions": conditions}


def render_operator_chart(namespace="pinwatch", **values):
    done = subprocess.run(
        [tool("helm"), "template", "pinwatch", ROOT / "charts/pinwatch-operator", "-n", namespace, "-f", "-"],
        input=yaml.safe_dump({"image": {"repository": "example.invalid/operator"}, **values}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [item for item in yaml.safe_load_all(done.stdout) if item]


class Site:
    """One WorkerDeployment in a Kubernetes namespace."""

    def __init__(self, cluster, client, namespace=None, name="parcels"):
        self.cluster, self.client, self.name = cluster, client, name
        self.namespace = namespace or cluster.new_namespace()
        self.deployment = f"{self.namespace}/{name}"
        self.env = {"KUBECONFIG": str(cluster.kubeconfig)}

    def object(self, api_version, kind, name, labels=None, **body):
        metadata = {"name": name, "namespace": self.namespace, **({"labels": labels} if labels else {})}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}

    def resources(self, connection=None, annotations=None, **spec):
        options = {"connectionRef": {"name": "temporal"}, "temporalNamespace": self.client.namespace}
        spec = {
            "workerOptions": options,
            "rollout": {"strategy": "AllAtOnce"},
            "sunset": {},
            "template": TEMPLATE,
            **spec,
        }
        resource = self.object("temporal.io/v1alpha1", "WorkerDeployment", self.name, spec=spec)
        resource["metadata"]["annotations"] = annotations or {}
        address = {"hostPort": self.client.service_client.config.target_host, **(connection or {})}
        return self.object("temporal.io/v1alpha1", "Connection", "temporal", spec=address), resource

    def declare(self, current=None, **options):
        self.cluster.apply(*self.resources(**options))
        if current:
            self.status(**settled(current))

    def status(self, **status):
        self.cluster.set_status("workerdeployment", self.namespace, self.name, status)

    def labels(self, build):
        return {"temporal.io/deployment-name": self.name, "temporal.io/build-id": build}

    def child(self, build, replicas=1, template=TEMPLATE):
        labels = template.get("metadata", {}).get("labels", {}) | self.labels(build)
        template = {**copy.deepcopy(template), "metadata": {"labels": labels}}
        injected = {"TEMPORAL_NAMESPACE": self.client.namespace, "TEMPORAL_WORKER_BUILD_ID": build}
        container = template["spec"]["containers"][0]
        container["env"] = container.get("env", []) + [{"name": k, "value": v} for k, v in injected.items()]
        spec = {"replicas": replicas, "selector": {"matchLabels": self.labels(build)}, "template": template}
        return self.object("apps/v1", "Deployment", f"{self.name}-{build}", self.labels(build), spec=spec)

    def pod(self, build, number=0, template=TEMPLATE):
        name = f"{self.name}-{build}-{number}"
        return self.object("v1", "Pod", name, self.labels(build), spec=template["spec"])

    def run_pod(self, build, **state):
        self.cluster.apply(self.pod(build))
        self.cluster.set_status("pod", self.namespace, f"{self.name}-{build}-0", self.pod_status(**state))

    def pod_status(self, waiting=None, ready=True):
        state = {"waiting": {"reason": waiting}} if waiting else {"running": {}}
        container = {
            "name": "worker",
            "image": "x",
            "imageID": "",
            "ready": ready and not waiting,
            "restartCount": 1,
        }
        return {
            "phase": "Running",
            "conditions": [
                {"type": "Ready", "status": str(container["ready"]), "lastTransitionTime": stamp()}
            ],
            "containerStatuses": [{**container, "state": state}],
        }

    def up(self, build, **options):
        self.cluster.apply(self.child(build, **options))
        self.run_pod(build)

    def scale_to_zero(self, build, **options):
        self.cluster.apply(self.child(build, 0, **options))
        self.delete("pod", f"{self.name}-{build}-0")

    def delete(self, kind, name):
        self.cluster.kubectl("delete", kind, name, "-n", self.namespace, "--ignore-not-found", "--wait=false")

    def get(self, *arguments):
        return self.cluster.get(*arguments, "-n", self.namespace)

    def records(self):
        return [item["data"] for item in self.get("controllerrevisions")["items"]]

    def events(self):
        return [(event["reason"], event["message"]) for event in self.get("events")["items"]]
