"""The operator halts a ramp by itself. The test plays the controller."""

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_ramp
from pinwatch_core import visibility
from pinwatch_operator.halts import Halt, HaltKind
from tests.support.checking import run_printed
from tests.support.cli import pinwatch_async
from tests.support.kube import condition
from tests.support.operator import Operator
from tests.support.tolls import ramp, routing, traffic

ASKS = {"pinwatch.io/auto-halt": "true"}


def aim_at(site, build, state):
    conditions = [condition("Ready", "False", "Ramping"), condition("Progressing", "True", "Ramping")]
    site.status(targetVersion={"buildID": build, "status": state}, conditions=conditions)


async def begin(fleet, site, fault, **declared):
    await ramp(fleet, fault)
    site.declare(**declared)
    site.up("v1")
    site.up("v2")
    aim_at(site, "v2", "Ramping")


async def until_routing(fleet, *expected):
    async def reached():
        return await routing(fleet) == expected

    await eventually(reached, f"the routing {expected}", seconds=90)


async def test_it_halts_hands_back_for_a_fix_and_bars_the_bad_build(cluster, fleet, site, tmp_path):
    await begin(fleet, site, "workflow")
    halt = Halt("v2", HaltKind.CLEARED, "operator")
    with Operator(cluster, tmp_path, watchNamespaces=[site.namespace]) as operator:
        await traffic(fleet, 60)
        await operator.reports(("BuildFailing", "v2", "workflows-fail"))
        await operator.after_scans(2)
        assert await routing(fleet) == (None, "v1", "v2")
        samples = await operator.samples("pinwatch_release_runs")
        assert {s.labels["build_id"] for s in samples if s.labels["outcome"] == "failed" and s.value} == {
            "v2"
        }

        site.declare(annotations=ASKS)
        await until_routing(fleet, halt, "v1", None)
        await operator.reports(("RolloutHalted", "v2", "ramp-cleared"))

        operator.process.kill()
        aim_at(site, "v3", "NotRegistered")
        operator.start()
        await until_routing(fleet, None, "v1", None)

        aim_at(site, "v2", "Drained")
        await until_routing(fleet, halt, "v1", None)
        flags = ("--kube", "--deployment", site.deployment, "--yes", "--format", "json")
        resumed = await pinwatch_async("resume", *flags, env=site.env)
        await run_printed(resumed.json["commands"][0], site.env)
        await set_ramp(fleet.client, fleet.deployment, "v2", 50)
        await operator.reports()
        assert await routing(fleet) == (None, "v1", "v2")


async def test_it_only_holds_a_ramp_on_which_auto_upgrade_runs_have_advanced(cluster, fleet, site, tmp_path):
    await begin(fleet, site, "first task", annotations=ASKS)
    await traffic(fleet, 20, "Pass")
    await fleet.visible(visibility.AUTO_UPGRADE, 20)
    await traffic(fleet, 50)
    with Operator(cluster, tmp_path, watchNamespaces=[site.namespace]) as operator:
        await until_routing(fleet, Halt("v2", HaltKind.HELD, "operator"), "v1", "v2")

        async def pages():
            return ("RolloutHalted", "v2", "ramp-held") in await operator.findings()

        await eventually(pages, "the page")
