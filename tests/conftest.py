"""Real servers, started for each test file that asks for one. An idle one still costs CPU."""

import os

import pytest
from hypothesis import HealthCheck, settings
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest

from pinwatch.local.temporal import FAST
from tests.support import server as servers
from tests.support.cluster import Cluster
from tests.support.kube import Site
from tests.support.real_temporal import RealTemporalServer
from tests.support.workers import Fleet

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# A dozen Go programs share the cores, and their spare threads would spin while they wait for one.
os.environ["GOMAXPROCS"] = "1"
if "TEMPORAL_SERVER_BIN" in os.environ:
    servers.TemporalServer = RealTemporalServer  # Before any test file imports it.


def pytest_itemcollected(item):
    if {"temporal", "cluster", "postgres"} & set(item.fixturenames):
        item.add_marker(pytest.mark.slow)


def pytest_collection_modifyitems(items):
    """Long files go first, so that no core is left waiting for one at the end."""
    early = (
        "release/test_images",
        "rescue/",
        "release/test_adoption",
        "cluster/",
        "pipeline/",
        "integration/",
        "replay/test_replay_command",
        "replay/test_hard_cases",
        "capture/",
        "replay/",
    )

    def place(item):
        return next((n for n, part in enumerate(early) if part in item.nodeid), len(early))

    items.sort(key=place)


@pytest.fixture(scope="module")
async def temporal(request, tmp_path_factory):
    judges_liveness = request.path.parent.name in ("cluster", "integration", "rescue")
    chosen = FAST if judges_liveness else servers.CALM
    async with servers.TemporalServer(tmp_path_factory.mktemp("temporal"), chosen) as server:
        yield server


@pytest.fixture
async def client(temporal):
    """A client in a Temporal namespace of the test's own."""
    own = await temporal.new_namespace()
    yield own
    # Or the server would go on looking at its draining versions, which takes CPU from the tests that follow.
    retire = UpdateNamespaceRequest(namespace=own.namespace, update_info={"state": "NAMESPACE_STATE_DELETED"})
    await own.workflow_service.update_namespace(retire, retry=True)


@pytest.fixture(scope="module")
async def cluster(tmp_path_factory):
    async with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def fleet(client, tmp_path):
    with Fleet(client, tmp_path) as workers:
        yield workers


@pytest.fixture
def site(cluster, fleet):
    """A Kubernetes namespace of the test's own, whose WorkerDeployment the fleet's workers belong to."""
    place = Site(cluster, fleet.client)
    fleet.deployment = place.deployment
    return place
