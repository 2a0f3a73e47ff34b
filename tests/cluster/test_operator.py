"""The operator under kopf, with its chart's RBAC, against a real API server and a real Temporal server."""

import signal

import pytest

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current
from pinwatch_core.kube import open_cluster
from pinwatch_operator.access import Access, ClusterScope
from pinwatch_operator.assessment import assess
from pinwatch_operator.collect import deployments
from pinwatch_operator.collect.cluster import ClusterReader
from pinwatch_operator.collect.pace import CONTINUOUS
from pinwatch_operator.scan import Scanner
from pinwatch_operator.temporal.calls import Unreadable
from pinwatch_operator.thresholds import Thresholds
from tests.support import argo
from tests.support.checking import check, found, run_printed
from tests.support.cli import pinwatch_async
from tests.support.cluster import Cluster, minimal_crd
from tests.support.kube import Site, condition, settled
from tests.support.operator import Operator, fetch
from tests.support.server import TemporalServer

ORPHANED = "OrphanedPinnedWorkflows"


@pytest.fixture(scope="module")
async def cluster(tmp_path_factory):
    """One of its own, since these tests restart it and watch all of it."""
    async with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
async def temporal(tmp_path_factory):
    async with TemporalServer(tmp_path_factory.mktemp("temporal"), persistent=True) as server:
        yield server


async def draining(fleet, site):
    """v1 holds two runs, and v2 is current."""
    fleet.launch("v2")
    old = await fleet.release("v1")
    runs = [await fleet.sleeper(id=f"parcel-{n}") for n in range(2)]
    await set_current(fleet.client, fleet.deployment, "v2")
    site.declare(current="v2")
    site.up("v1")
    site.up("v2")
    return old, runs


async def test_cluster_wide_it_reports_an_orphan_and_never_writes_to_a_worker_deployment(
    cluster, fleet, site, tmp_path
):
    old, _ = await draining(fleet, site)
    before = site.get("workerdeployment", site.name)
    cluster.apply(site.object("pinwatch.io/v1alpha1", "WorkerHealth", site.name))

    async def argo_shows(word, words):
        def shown():
            told = argo.health(site.get("workerhealth", site.name))
            return told["status"] == word and words in told["message"]

        await eventually(shown, f"Argo CD's script to say {word}")

    with Operator(cluster, tmp_path) as operator:
        await operator.reports()
        assert await operator.value("pinwatch_version_pinned_runs") == 2
        await argo_shows("Healthy", "v1 Draining, 2 pinned runs")

        old.kill()
        site.scale_to_zero("v1")
        await operator.reports((ORPHANED, "v1", "scaled-to-zero"))
        assert await operator.value("pinwatch_finding_runs") == 2
        await argo_shows("Degraded", "Run: pinwatch restore")
        assert "parcel-0" not in (await fetch(operator.ports["metrics"], "/metrics"))[1]
        await eventually(
            lambda: any(r == ORPHANED and "pinwatch restore" in m for r, m in site.events()), "the Event"
        )

        await fleet.start("v1")
        site.up("v1")
        await operator.reports()
        await argo_shows("Healthy", "v2 Current")
        await eventually(lambda: "FindingResolved" in dict(site.events()), "the closing Event")
        assert (await fetch(operator.ports["health"], "/healthz"))[0] == 200
        operator.process.signal(signal.SIGTERM)
        await eventually(lambda: operator.process.popen.poll() is not None, "a clean exit")
        assert operator.process.popen.returncode == 0

    assert site.get("workerdeployment", site.name) == before
    calls = [event for event in cluster.audit_events(operator.user) if "objectRef" in event]
    assert {event["verb"] for event in calls if event["objectRef"]["resource"] == "workerdeployments"} == {
        "list",
        "watch",
    }
    writes = {
        event["objectRef"]["resource"] for event in calls if event["verb"] not in ("get", "list", "watch")
    }
    assert writes == {"events", "controllerrevisions", "workerhealths"}
    assert not [event for event in calls if event.get("responseStatus", {}).get("code") == 403]
    site.delete("workerdeployment", site.name)


async def test_a_build_whose_queues_are_unread_is_probed_only_once_its_pods_are_gone(
    fleet, site, monkeypatch
):
    old, _ = await draining(fleet, site)

    async def unread(*_, **__):
        raise Unreadable("not read yet")

    monkeypatch.setattr(deployments, "describe_version", unread)
    # The client reads KUBECONFIG when it is imported.
    monkeypatch.setattr(
        "kubernetes.aio.config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION", site.env["KUBECONFIG"]
    )
    async with open_cluster() as kube:
        reader = ClusterReader(kube, ClusterScope((site.namespace,)), Thresholds(), continuous=True)
        scanner = Scanner(Access(), Thresholds(), CONTINUOUS, reader)

        async def runs_are_seen():
            assessment = assess(await scanner.scan())
            return any(build.holds_runs for _, build in assessment.snapshot.builds()) and assessment

        waiting = await eventually(runs_are_seen, "the pinned runs")
        assert not waiting.findings and "v1" in {gap.build_id for gap in waiting.gaps}
        (namespace,) = scanner.readers.values()
        assert namespace.call.made["query_workflow"] == 0

        old.kill()
        site.scale_to_zero("v1")
        orphaned = await eventually(runs_are_seen, "the pinned runs")
        assert [(finding.check, finding.build_id) for finding in orphaned.findings] == [(ORPHANED, "v1")]
        assert namespace.call.made["query_workflow"] > 0
        namespace.close()


async def test_its_rights_are_the_least(cluster, site, tmp_path):
    secrets = [{"namespace": site.namespace, "name": "granted"}]
    operator = Operator(cluster, tmp_path, watchNamespaces=[site.namespace], secrets=secrets)

    def may(verb, what, namespace=site.namespace):
        return cluster.kubectl(
            "auth", "can-i", verb, what, "-n", namespace, "--as", operator.user, check=False
        ).startswith("yes")

    assert may("get", "secrets/granted")
    refused = [
        ("list", "secrets"),
        ("get", "secrets/other"),
        ("patch", "workerdeployments"),
        ("list", "pods", "default"),
    ]
    refused += [(verb, "deployments") for verb in ("create", "patch", "update", "delete")]
    assert not [request for request in refused if may(*request)]


async def test_an_unregistered_build_is_reported_with_its_cause(cluster, fleet, site, tmp_path):
    await fleet.release("v1")
    site.declare(current="v1")
    site.up("v1")
    site.cluster.apply(site.child("v2"))
    site.run_pod("v2", waiting="ImagePullBackOff")
    waiting = [
        condition("Ready", "False", "WaitingForPollers"),
        condition("Progressing", "True", "WaitingForPollers"),
    ]
    site.status(targetVersion={"buildID": "v2", "status": "NotRegistered"}, conditions=waiting)
    with Operator(
        cluster, tmp_path, watchNamespaces=[site.namespace], thresholds={"unregistered-after": "1s"}
    ) as operator:
        await operator.reports(("BuildIdNotRegistered", "v2", "pods-not-running"))
        await eventually(
            lambda: "image cannot be pulled" in dict(site.events()).get("BuildIdNotRegistered", ""),
            "the Event",
        )
        await fleet.start("v2")
        site.run_pod("v2")
        await operator.reports()


async def test_it_watches_a_deleted_worker_deployment_until_its_runs_end(cluster, fleet, site, tmp_path):
    old, runs = await draining(fleet, site)
    with Operator(
        cluster, tmp_path, watchNamespaces=[site.namespace], thresholds={"record-kept-for": "1s"}
    ) as operator:
        await eventually(lambda: len(site.records()) == 3, "two versions and the namespace to be recorded")
        operator.process.kill()
        old.kill()
        await set_current(fleet.client, fleet.deployment, "")
        cluster.kubectl(
            "delete", "workerdeployments,connections,deployments,pods", "--all", "-n", site.namespace
        )

        operator.start()
        await operator.reports((ORPHANED, "v1", "worker-deployment-deleted"))
        await eventually(
            lambda: {r.get("buildId") for r in site.records()} == {"v1", None}, "v2's record to go"
        )

        await fleet.start("v1")
        for run in runs:
            await run.signal("go")
        await eventually(lambda: not site.records(), "the last records to go")
        await operator.reports()


async def test_outages_neither_page_nor_clear_a_finding(cluster, temporal, fleet, site, tmp_path):
    old, _ = await draining(fleet, site)
    await fleet.sleeper()
    other = Site(cluster, fleet.client, site.namespace, "other")
    other.declare()
    old.kill()
    site.scale_to_zero("v1")
    orphan = (ORPHANED, "v1", "scaled-to-zero")
    with Operator(cluster, tmp_path, watchNamespaces=[site.namespace]) as operator:
        await operator.reports(orphan)

        temporal.stop()
        await operator.until("pinwatch_unknown", lambda count: count > 0)
        assert await operator.after_scans(2) == {orphan}
        await temporal.start()
        assert await operator.after_scans(6) == {orphan}
        await operator.reports(orphan, seconds=90)

        cluster.apiserver.kill()
        await operator.until("pinwatch_unknown", lambda count: count > 0)
        assert {finding[:2] for finding in await operator.after_scans(2)} == {orphan[:2]}
        # Deleted while the operator cannot see it, which kopf's own index would never notice.
        operator.process.signal(signal.SIGSTOP)
        await cluster.start_apiserver()
        site.delete("workerdeployment", site.name)
        operator.process.signal(signal.SIGCONT)
        await operator.reports((ORPHANED, "v1", "worker-deployment-deleted"))


async def test_liveness_fails_while_the_scan_loop_is_stuck(cluster, temporal, fleet, site, tmp_path):
    await fleet.release("v1")
    site.declare(current="v1")
    site.up("v1")

    async def health_is(code):
        return (await fetch(operator.ports["health"], "/healthz"))[0] == code

    flags = ["--interval-seconds=0.1", "--stuck-seconds=1"]
    with Operator(cluster, tmp_path, flags, watchNamespaces=[site.namespace]) as operator:
        await operator.process.wait_for(lambda: health_is(200), "a healthy answer")
        temporal.process.signal(signal.SIGSTOP)
        try:
            await operator.process.wait_for(lambda: health_is(500), "liveness to fail")
        finally:
            temporal.process.signal(signal.SIGCONT)


@pytest.fixture
async def loose_crds(cluster):
    """The real CRDs of this controller release refuse to create older kinds, and do not know newer ones."""
    cluster.kubectl("delete", "crd", "workerdeployments.temporal.io", "temporalconnections.temporal.io")
    api = "temporal.io/v1alpha1"
    cluster.apply(
        minimal_crd(api, "WorkerDeployment"),
        minimal_crd(api, "TemporalConnection"),
        minimal_crd(api, "ClusterConnection", "Cluster"),
    )
    await cluster.crds_served()


async def test_older_and_newer_kinds(cluster, loose_crds, fleet, site):
    await fleet.release("v1")
    connection, resource = site.resources()
    shared = {**connection, "kind": "ClusterConnection", "metadata": {"name": "shared"}}
    resource["spec"]["deployment"] = {"template": resource["spec"].pop("template")}
    resource["spec"]["workerOptions"]["connectionRef"] = {
        "objectRef": {"kind": "ClusterConnection", "name": "shared"}
    }
    cluster.apply(shared, resource, {**connection, "kind": "TemporalConnection"})
    site.status(**settled("v1"))
    site.up("v1")

    result = await check(None, "--kube", "-n", site.namespace, env=site.env)
    assert (found(result), result.json["unknown"], len(result.json["versions"])) == (
        {("DeprecatedKind", None, None)},
        [],
        1,
    )
    await run_printed(result.json["findings"][0]["commands"][0], site.env)


async def test_worker_groups_are_scanned_and_an_autoscaler_that_fights_is_named(
    cluster, loose_crds, fleet, site
):
    await fleet.release("v1")
    await fleet.sleeper(id="parcel")
    connection, resource = site.resources()
    template = resource["spec"].pop("template")
    resource["spec"]["workerGroups"] = [
        {"name": "parse", "deployment": {"template": template}},
        {"name": "workflows", "deployment": {"template": template, "replicas": 1}},
    ]
    cluster.apply(connection, resource)
    site.status(**settled("v1"))
    for group in ("parse", "workflows"):
        child = site.child("v1")
        child["metadata"] |= {
            "name": group,
            "labels": site.labels("v1") | {"temporal.io/worker-group": group},
        }
        scaler = {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": group},
            "maxReplicas": 3,
        }
        cluster.apply(child, site.object("autoscaling/v2", "HorizontalPodAutoscaler", group, spec=scaler))
    site.run_pod("v1")
    flags = ("--kube", "--deployment", site.deployment)

    result = await check(None, *flags, env=site.env)
    (finding,) = result.json["findings"]
    assert (finding["subject"], result.json["unknown"]) == ("HorizontalPodAutoscaler workflows", [])
    await run_printed(finding["commands"][0], site.env)
    assert (await check(None, *flags, env=site.env)).code == 0
    assert "It costs 1 pod" in (await pinwatch_async("why", *flags, "--build", "v1", env=site.env)).out
    assert (await pinwatch_async("why", "parcel", "--kube", "-n", site.namespace, env=site.env)).code == 0


async def test_it_refuses_to_start_without_the_crd(cluster):
    cluster.kubectl("delete", "crd", "workerdeployments.temporal.io")
    result = await pinwatch_async("operator", env={"KUBECONFIG": str(cluster.kubeconfig)})
    assert (result.code, "no WorkerDeployment CRD" in result.err) == (2, True)
