"""The application's edges, with no Temporal: its tokens, what it takes from the PMS, and its manifests."""

import asyncio
import contextlib
import dataclasses
from datetime import timedelta
from types import SimpleNamespace

import aiohttp
import pytest
import yaml
from aiohttp import web
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from pinwatch_renewal.access import Access
from pinwatch_renewal.activities import CycleActivities
from pinwatch_renewal.adapters.http import HttpPms, Service
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Notice
from pinwatch_renewal.domain.saga import Phase, Saga
from pinwatch_renewal.domain.timing import PAGE_TIMEOUT, PREPARE_TIMEOUT
from pinwatch_renewal.local_pms import LocalPms
from pinwatch_renewal.ports import Unavailable, Unreadable
from pinwatch_renewal.settings import Settings
from pinwatch_renewal.sweeps import PAGE_ATTEMPTS, SweepActivities
from pinwatch_worker.errors import PinwatchError
from tests.support import ROOT
from tests.support.helm import of_kind, render
from tests.support.renewal import PORTAL_TOKEN, TOKEN, Renewals, serving

SAGA = Saga(Address("L-1", "20300131"), Phase.DECLINED, revision=1)


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ({}, "without a token"),
        ({"token": "a" * 15, "staff_token": TOKEN}, "RENEWAL_TOKEN is too short"),
        ({"token": PORTAL_TOKEN, "staff_token": "a" * 15}, "RENEWAL_STAFF_TOKEN is too short"),
        ({"token": TOKEN, "staff_token": TOKEN}, "RENEWAL_TOKEN and RENEWAL_STAFF_TOKEN are the same"),
    ],
)
def test_weak_tokens_are_refused(tokens, cause):
    with pytest.raises(PinwatchError, match=cause):
        Access.of(Settings(**tokens))


def test_with_no_staff_token_nobody_is_staff():
    access = Access.of(Settings(token=PORTAL_TOKEN))
    assert [access.role_of(f"Bearer {each}") for each in (PORTAL_TOKEN, "", "None")] == ["portal", None, None]


@contextlib.asynccontextmanager
async def pms_that_answers(answer, status=200):
    async def respond(_):
        return web.json_response(answer, status=status)

    application = web.Application()
    application.router.add_route("*", "/{path:.*}", respond)
    async with serving(application) as url, aiohttp.ClientSession() as session:
        yield HttpPms(Service("the PMS", session, url, None))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("rent_cents", rent) for rent in (0, -5, 10**30, True, False, 1500.5, None, "")),
        *(("ends_at", end) for end in ("9999-12-31T23:59:59-05:00", "0001-01-01T00:00:00+01:00", 0)),
    ],
)
async def test_nonsense_in_a_lease_is_refused_by_name(field, value):
    async with pms_that_answers({**LocalPms().put("L-1"), field: value}) as pms:
        with pytest.raises(Unreadable, match=field):
            await pms.lease("L-1")


@pytest.mark.parametrize("document", [{}, {"document": None}, {"document": " \n"}])
async def test_an_offer_with_no_document_is_a_rejection(document):
    async with pms_that_answers({"status": "ready", **document}) as pms:
        assert (await pms.prepare(SAGA)).code == "no_document"


@pytest.mark.parametrize("status", [404, 405, 501, 500, 401])
async def test_only_a_pms_that_lacks_the_call_is_spared_an_outcome(status):
    async with pms_that_answers({}, status) as pms:
        with pytest.raises(Unavailable) if status in (500, 401) else contextlib.nullcontext():
            assert await pms.tell_outcome(SAGA.outcome()) is None


def environment(**info):
    found = ActivityEnvironment()
    found.info = dataclasses.replace(found.info, **info)
    return found


async def test_operations_hear_of_a_listing_that_stays_down(tmp_path):
    @web.middleware
    async def no_listing(request, handler):
        return web.Response(status=503) if request.path == "/leases" else await handler(request)

    renewals = Renewals(None, tmp_path)
    renewals.pms_application.middlewares.append(no_listing)
    async with renewals:
        scan = SweepActivities(lambda: renewals.services).scan_page
        for attempt, error, told in [(1, Unavailable, 0), (PAGE_ATTEMPTS, ApplicationError, 1)]:
            with pytest.raises(error, match="503"):
                await environment(attempt=attempt).run(scan, "")
            assert len(renewals.sent("scan_failed")) == told


async def test_a_notifier_that_hangs_does_not_hold_up_the_record(tmp_path):
    async with Renewals(None, tmp_path) as renewals:
        store = renewals.services.store
        hanging = SimpleNamespace(store=store, outbox=SimpleNamespace(flush=lambda _: asyncio.Event().wait()))
        quick = environment(start_to_close_timeout=timedelta(seconds=0.1))
        notice = Notice("k", "manager", "decision", "L-1")
        assert await quick.run(CycleActivities(lambda: hanging).record, SAGA, notice) is True
        assert {each.to for each, _ in await store.owed(SAGA.address)} == {"manager", "pms"}


def shipped(**api):
    values = yaml.safe_load((ROOT / "manifests/renewal/values.yaml").read_text())
    image = yaml.safe_load((ROOT / "manifests/renewal/production.yaml").read_text())["image"]
    return render({**values, "image": image, "api": values["api"] | api})


def test_the_shipped_grace_period_outlasts_every_activity():
    (worker,) = of_kind(shipped(), "WorkerDeployment")
    pod = worker["spec"]["template"]["spec"]
    (drain,) = (
        each["value"] for each in pod["containers"][0]["env"] if each["name"].endswith("DRAIN_SECONDS")
    )
    longest = max(PAGE_TIMEOUT, PREPARE_TIMEOUT).total_seconds()
    assert longest <= int(drain) < pod["terminationGracePeriodSeconds"]


def test_the_shipped_policy_admits_only_named_callers_to_the_routes():
    objects = shipped()
    (policy,), (api,) = of_kind(objects, "NetworkPolicy"), of_kind(objects, "Deployment")
    assert policy["spec"]["podSelector"]["matchLabels"] == api["spec"]["template"]["metadata"]["labels"]
    (rule,) = policy["spec"]["ingress"]
    assert rule["ports"] == [{"port": 8700, "protocol": "TCP"}]
    assert rule["from"] and all(
        selector["matchLabels"] for peer in rule["from"] for selector in peer.values()
    )


def test_a_policy_with_no_callers_admits_nobody_and_one_that_is_off_is_absent():
    (closed,) = of_kind(shipped(networkPolicy={"enabled": True, "from": []}), "NetworkPolicy")
    assert (closed["spec"]["policyTypes"], closed["spec"].get("ingress")) == (["Ingress"], None)
    assert not of_kind(shipped(networkPolicy={}), "NetworkPolicy")
