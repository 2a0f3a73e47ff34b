"""The worker, the routes and the command as a user runs them."""

import asyncio
import gc
from datetime import timedelta
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp import web
from temporalio.client import WorkflowFailureError

from pinwatch.local.processes import Process, eventually, free_port
from pinwatch.local.temporal import WorkerProcess
from pinwatch_renewal import intake, search_attributes
from pinwatch_renewal.domain.messages import Choice, Decision
from pinwatch_renewal.ports import Unavailable
from pinwatch_renewal.requests import REQUESTS
from tests.support.renewal import APP, PORTAL_TOKEN, RENEWAL, REPORT_TOKEN, TOKEN, Renewals, run_schedule


async def call(url, body=None, *, method="POST", token=TOKEN, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with aiohttp.request(method, url, json=body, headers=headers, **options) as response:
        return response.status, await response.json() if response.content_type == "application/json" else None


@pytest.fixture(scope="module")
async def running(temporal, tmp_path_factory):
    async with Renewals(await temporal.new_namespace(), tmp_path_factory.mktemp("renewals")) as renewals:
        await renewals.schedules_written(await renewals.worker())
        await renewals.routes()
        yield renewals


async def test_a_whole_cycle_from_the_terminal(client, tmp_path, database_url):
    async with Renewals(client, tmp_path, database_url=database_url) as renewals:
        await renewals.worker()
        renewals.pms.put("L-1", suppression=True)
        held = await renewals.command("outreach", "L-1")
        assert (held.code, held.out.splitlines()[-1]) == (1, "reasons: suppressed")
        assert (
            await renewals.command("outreach", "L-1", "--force", "suppressed", "--by", "A\x1b[2J")
        ).code == 0
        await renewals.until("L-1", offer_sent=1)
        assert (await renewals.command("supersede", "L-1", "--rent-cents", 140000)).code == 0
        await renewals.until("L-1", offer_sent=2)
        assert (await renewals.command("decide", "L-1", "accepted", "--offer", 2)).code == 0
        await renewals.until("L-1", phase="accepted")
        status = (await renewals.command("status", "L-1")).out
        assert "phase: accepted\n" in status
        assert "forced:\n- gates: suppressed\n  by: A\\x1b[2J\n" in status
        assert [each["detail"]["terms"]["rent_cents"] for each in renewals.sent("offer")] == [150000, 140000]


async def test_the_prepare_comes_first_and_every_run_has_timeouts(running):
    routes = running.pms.report_url
    running.pms.put("first", prepare="later")
    _, answer = await call(f"{routes}/leases/first/outreach")
    await running.until("first", phase="offer_sent")
    assert (await call(f"{routes}/leases/first/status", method="GET"))[1]["phase"] == "offer_sent"
    running.pms.put("early")
    _, early = await call(f"{routes}/leases/early/decision", {"key": "k", "choice": "declined"})
    assert await running.client.get_workflow_handle(early["workflow_id"]).result() == "declined"

    for started, first_activity, days in [(answer, "prepare_offer", 89), (early, "read_saga", 60)]:
        latest = await running.client.get_workflow_handle(started["workflow_id"]).describe()
        first_run = running.client.get_workflow_handle(latest.id, run_id=latest.raw_info.first_run_id)
        events = (await first_run.fetch_history()).events
        scheduled = (event.activity_task_scheduled_event_attributes for event in events)
        assert next(each for each in scheduled if each.activity_id).activity_type.name == first_activity
        start = events[0].workflow_execution_started_event_attributes
        assert start.workflow_run_timeout.ToTimedelta() == timedelta(days=60)
        assert start.workflow_execution_timeout.ToTimedelta().days == days
    for name in ("renewal-scan", "renewal-retry-sweep", "renewal-health-sweep"):
        assert (await running.client.get_schedule_handle(name).describe()).schedule.action.execution_timeout

    async def found():
        return (await running.client.count_workflows("RenewalLease='first'")).count

    assert await eventually(found, "the search attribute") == 1


@pytest.mark.parametrize("action", ["outreach", "approve", "decision", "wrap-up", "status"])
@pytest.mark.parametrize("token", [None, "wrong", "é"])
async def test_the_routes_need_the_token(running, action, token):
    running.pms.put("guarded", 200 * 86400)
    url = f"{running.pms.report_url}/leases/guarded/{action}"
    assert (await call(url, method="GET" if action == "status" else "POST", token=token))[0] == 401
    assert (await call(f"{running.pms.report_url}/healthz", method="GET", token=None))[0] == 200


@pytest.mark.parametrize(
    ("token", "allowed"), [(PORTAL_TOKEN, {"decision", "status"}), (REPORT_TOKEN, {"report"}), (TOKEN, None)]
)
async def test_each_token_opens_its_own_routes(running, token, allowed):
    actions, opened = {*REQUESTS, "status"}, set()
    for action in actions:
        url, method = (
            f"{running.pms.report_url}/leases/nobody/{action}",
            "GET" if action == "status" else "POST",
        )
        if (await call(url, method=method, token=token))[0] not in (401, 403):
            opened.add(action)
    assert opened == (allowed or actions)


async def test_each_request_is_logged_without_secrets(running):
    url, (log,) = running.pms.report_url, running.folder.glob("routes-*.log")
    await call(f"{url}/leases/logged/outreach?token={TOKEN}", {"by": "hunter2"}, token=PORTAL_TOKEN)
    await call(f"{url}/{TOKEN}", token="hunter2")
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    writer.write(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()
    text = log.read_text()
    assert "POST /leases/logged/outreach 403, portal at 127.0.0.1" in text
    assert "POST (no such route) 401, nobody at 127.0.0.1" in text
    assert not [secret for secret in (TOKEN, PORTAL_TOKEN, "hunter2") if secret in text]


@pytest.mark.parametrize(
    ("path", "body", "status", "says"),
    [
        ("nobody/outreach", b"", 404, "answered 404"),
        ("a%20b/outreach", b"", 400, "lease"),
        ("far/outreach", b"{", 400, "JSON object"),
        ("far/outreach", b"[]", 400, "JSON object"),
        ("far/outreach", b"[" * 50000, 400, "JSON object"),
        ("far/outreach", b'{"force": ["invalid_email"]}', 400, "cannot be forced"),
        ("far/outreach", b'{"froce": []}', 400, "froce"),
        ("far/outreach", b'{"by": "\\ud800"}', 400, "by"),
        ("far/outreach", b'\xef\xbb\xbf{"by": "a BOM"}\r\n', 409, "outside_window"),
        ("far/decision", b'{"choice": "accepted"}', 400, "key"),
        ("far/decision", b'{"key": "k", "choice": "cancelled"}', 400, "choice"),
        ("far/decision", b'{"key": "k", "choice": "accepted", "cycle": "2030-01-31"}', 400, "cycle"),
        ("far/supersede", b'{"key": "k", "rent_cents": -1}', 400, "rent_cents"),
        ("far/supersede", b'{"key": "k", "rent_cents": true}', 400, "rent_cents"),
        ("far/supersede", b'{"key": "k", "rent_cents": 1000, "months": 9999}', 400, "months"),
        ("far/decision", b'{"key": "k", "choice": "accepted", "offer": true}', 400, "offer"),
        ("far/decision", b'{"key": "k", "choice": "accepted", "cycle": "99999999"}', 400, "cycle"),
        ("far/report", b'{"offer": 1, "status": "ready"}', 400, "needs a document"),
        ("far/outreach", b" " * 100000, 413, ""),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_bad_request_gets_its_cause(running, path, body, status, says):
    running.pms.put("far", 200 * 86400)
    found, answer = await call(f"{running.pms.report_url}/leases/{path}", data=body)
    assert (found, says in str(answer)) == (status, True)


async def test_a_decision_that_could_mean_two_cycles_must_say_which(running):
    lease, url = running.pms.put("extended"), f"{running.pms.report_url}/leases/extended/decision"
    _, first = await call(url, {"key": "1", "choice": "declined"})
    await running.until("extended", phase="declined")
    lease["ends_at"] = "2199-01-01T00:00:00+00:00"
    assert await call(url, {"key": "2", "choice": "declined"}) == (
        409,
        {"error": f"say which cycle of lease extended: {first['cycle']} or 21990101"},
    )


@pytest.mark.parametrize(
    ("arguments", "env", "says"),
    [
        (["serve"], {"RENEWAL_TOKEN": "hunter2"}, "RENEWAL_TOKEN is too short"),
        (["status"], {"RENEWAL_DATABASE_URL": "mysql://h/d"}, "must start with"),
        (["status"], {"RENEWAL_DATABASE_URL": "sqlite://"}, "a file"),
        (["status"], {"RENEWAL_DATABASE_URL": "postgresql://u:hunter2@127.0.0.1:{port}/d"}, "u:***@"),
        (["outreach", "L-1"], {"RENEWAL_PMS_URL": "http://127.0.0.1:{port}"}, "cannot be reached"),
        (["outreach", "L-1"], {"TEMPORAL_ADDRESS": "127.0.0.1:{port}"}, "cannot connect to Temporal"),
        (["decide", "../L-1", "accepted"], {}, "lease: String should match"),
    ],
)
async def test_a_command_that_cannot_run_says_why(running, arguments, env, says):
    result = await running.command(*arguments, **{k: v.format(port=free_port()) for k, v in env.items()})
    assert (result.code, result.out) == (2, "")
    assert says in result.err
    assert "hunter2" not in result.err


async def test_a_release_moves_a_waiting_cycle_and_a_build_with_no_pms_fails_its_gate(client, tmp_path):
    async def gate():
        return await client.execute_workflow("PinwatchGate", id="gate", task_queue="renewals")

    async with Renewals(client, tmp_path, upgrade_check_seconds=1) as renewals:
        old = await renewals.worker()
        assert await gate() == ["database_answers", "pms_answers"]
        renewals.pms.put("L-1")
        handle = client.get_workflow_handle((await renewals.services.intake.outreach("L-1")).workflow_id)
        saga = await renewals.until("L-1", phase="offer_sent")

        async def on_the_new_build():
            info = (await handle.describe()).raw_description.workflow_execution_info
            return info.versioning_info.deployment_version.build_id == "v2"

        await renewals.worker("v2")
        await eventually(on_the_new_build, "the upgrade")
        old.kill()
        await renewals.services.intake.decide(saga.address, Decision("k", Choice.ACCEPTED))
        assert await handle.result() == "accepted"
        assert len(renewals.sent("offer")) == 1

        await renewals.worker("v3", RENEWAL_PMS_URL=f"http://127.0.0.1:{free_port()}")
        with pytest.raises(WorkflowFailureError) as failure:
            await gate()
        assert "pms_answers" in str(failure.value.__cause__)


async def test_a_prepare_that_outlasts_its_heartbeat_timeout_runs_once(client, tmp_path):
    asked = []

    @web.middleware
    async def count(request, handler):
        asked.append(request.path)
        return await handler(request)

    renewals = Renewals(client, tmp_path, step_seconds=5)
    renewals.pms_application.middlewares.append(count)
    async with renewals:
        await renewals.worker()
        renewals.pms.put("L-1", prepare_seconds=8)
        await renewals.services.intake.outreach("L-1")
        await renewals.until("L-1", phase="offer_sent")
    assert asked.count("/leases/L-1/offers") == 1
    # Once for the start and once for the last check.
    assert [asked.count(f"/leases/L-1{fact}") for fact in ("", "/transfer", "/suppression")] == [2, 2, 2]


async def test_a_scan_asks_only_about_due_leases_and_bad_ones_do_not_stop_it(client, tmp_path):
    """All but 20 of the due leases are refused, to keep this quick. The benchmark starts all 1,000."""
    asked, in_flight, most = set(), set(), [0]

    @web.middleware
    async def watch(request, handler):
        asked.add(request.match_info.get("lease"))
        in_flight.add(request.match_info.get("lease"))
        most[0] = max(most[0], len(in_flight))
        await asyncio.sleep(0.01)
        in_flight.discard(request.match_info.get("lease"))
        return await handler(request)

    renewals = Renewals(client, tmp_path)
    renewals.pms_application.middlewares.append(watch)
    for number in range(9000):
        renewals.pms.put(f"far-{number}", 200 * 86400)
    for number in range(997):
        renewals.pms.put(f"due-{number}", non_renewal_reason=None if number % 50 == 0 else "sale")
    renewals.pms.put("a bad id")
    renewals.pms.put("bad-1", rent_cents=None)
    renewals.pms.put("bad-2", occupancies="n/a")
    async with renewals:
        await renewals.schedules_written(await renewals.worker())
        assert await run_schedule(client, "renewal-scan") == {"start": 20, "refuse": 977, "error": 3}
    assert not [lease for lease in asked if lease and lease.startswith("far")]
    assert most[0] > 5
    assert (len(renewals.sent("unreadable")), len(renewals.sent("leases_skipped"))) == (3, 1)
    action = (await client.get_schedule_handle("renewal-scan").describe()).info.recent_actions[-1].action
    assert (await client.get_workflow_handle(action.workflow_id).describe()).history_length < 50


async def test_a_cycle_on_a_laptop_with_versioning_off(client, tmp_path):
    async with Renewals(client, tmp_path) as renewals:
        worker = WorkerProcess(client, APP, "", "", tmp_path, env=renewals.env, flags=["--unversioned"])
        await renewals.enter_context(worker).ready()
        renewals.pms.put("L-1")
        await renewals.services.intake.outreach("L-1")
        await renewals.until("L-1", phase="offer_sent")


async def test_a_wrap_up_that_no_worker_answers_is_one_clear_error(client, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(intake, "CALL_SECONDS", 1)
    async with Renewals(client, tmp_path) as renewals:
        await search_attributes.register(client)
        await renewals.services.routing.adopt_default(client.namespace)
        renewals.pms.put("L-1")
        address = await renewals.services.intake.address("L-1", None)
        with pytest.raises(Unavailable, match="no answer from Temporal"):
            await renewals.services.intake.wrap_up(address, Decision("k", Choice.CANCELLED, by="a manager"))
    gc.collect()
    assert "never retrieved" not in caplog.text


async def test_the_local_pms_command(tmp_path):
    port = free_port()
    with Process([*RENEWAL, "local-pms", "--port", str(port), "--leases", "3"], tmp_path / "log") as pms:
        await pms.wait_for(lambda: "serving on" in pms.output, "the local PMS")
        url = f"http://127.0.0.1:{port}"
        assert (await call(f"{url}/leases/L-9", {"ends_in_seconds": 20}, method="PUT"))[0] == 200
        assert (await call(f"{url}/leases/L-8", {"ends_at": "soon"}, method="PUT"))[0] == 400
        assert (await call(f"{url}/stats", method="GET"))[1]["leases"] == 4
