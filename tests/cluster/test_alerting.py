"""From killed workers to a page: the chart's rules under promtool, and the whole chain for real."""

import json
import re
import subprocess

import pytest
import yaml
from aiohttp import web

from pinwatch.local.processes import Process, eventually, free_port
from pinwatch.local.temporal import set_current
from pinwatch_core.findings import Severity
from pinwatch_core.programs import tool
from pinwatch_operator.checks.catalogue import CHECKS
from pinwatch_operator.sinks.metrics import SERIES
from tests.support import ROOT, system_program
from tests.support.cluster import minimal_crd
from tests.support.kube import render_operator_chart
from tests.support.operator import Operator

RUNBOOK = "https://example.invalid/RUNBOOK.md"
JOB = "pinwatch/pinwatch"
PLACE = {"job": JOB, "temporal_namespace": "shop", "deployment": "shop/parcels", "build_id": 'v"1'}


def rules_in(objects):
    (rule,) = (item for item in objects if item["kind"] == "PrometheusRule")
    return rule["spec"]


def series(name, values, **labels):
    return {
        "series": name + "{" + ",".join(f"{k}={json.dumps(v)}" for k, v in labels.items()) + "}",
        "values": values,
    }


def scans(values="1x60"):
    return series("pinwatch_last_complete_scan_timestamp_seconds", values, job=JOB)


def promtool(folder, *tests):
    rules = rules_in(render_operator_chart(prometheusRule={"runbookUrl": RUNBOOK}))
    (folder / "rules.yaml").write_text(yaml.safe_dump(rules))
    (folder / "tests.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": tests}))
    command = [system_program("promtool", "prometheus"), "test", "rules", "tests.yaml"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def firing(alert, minute, fires):
    expected = [{"labels": "{}", "value": 1}] if fires else []
    return {
        "expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})',
        "eval_time": f"{minute}m",
        "exp_samples": expected,
    }


def test_each_checks_alert_is_silent_before_its_time_and_fires_with_its_text(tmp_path):
    def case(check):
        labels = {**PLACE, "check": check.id}
        due = 2 if check.severity is Severity.CRITICAL else 12
        alert = {
            "exp_labels": {**PLACE, "severity": check.severity, "namespace": "pinwatch"},
            "exp_annotations": {
                "summary": check.summary,
                "description": 'Deployment shop/parcels. Build v"1. Temporal namespace shop. Runs: 7. '
                "Cause: why. "
                f"{check.remedy} For the exact commands, run: pinwatch check --kube",
                "runbook_url": f"{RUNBOOK}#{check.id.lower()}",
            },
        }
        return {
            "interval": "1m",
            "input_series": [
                series("pinwatch_findings", "_ _ 1x12 stale", **labels, cause="why"),
                series("pinwatch_finding_runs", "7x14", **labels),
                scans(),
            ],
            "alert_rule_test": [
                {"alertname": check.id, "eval_time": f"{minute}m", "exp_alerts": alerts}
                for minute, alerts in ((due - 1, []), (due, [alert]), (20, []))
            ],
        }

    done = promtool(tmp_path, *map(case, CHECKS))
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_blind_or_dead_operator_pages_and_resolves_nothing(tmp_path):
    orphan = series("pinwatch_findings", "1x3 stale", **PLACE, check="OrphanedPinnedWorkflows")
    healthy = {
        "input_series": [series("pinwatch_scans_total", "0+12x60", job=JOB), scans("0+60x60")],
        "promql_expr_test": [
            firing("PinwatchOperatorGone", 30, False),
            firing("PinwatchNoCompleteScan", 30, False),
        ],
    }
    gone = {
        "input_series": [series("pinwatch_scans_total", "1x3 stale", job=JOB), scans("1x3 stale"), orphan],
        "promql_expr_test": [
            *(firing("PinwatchOperatorGone", minute, minute == 9) for minute in (8, 9)),
            firing("OrphanedPinnedWorkflows", 30, True),
        ],
    }
    restarted_blind = {
        "input_series": [scans("0+60x3 0x26 1860+60x30"), orphan],
        "promql_expr_test": [
            *(firing("PinwatchNoCompleteScan", minute, minute == 15) for minute in (14, 15, 40)),
            *(firing("OrphanedPinnedWorkflows", minute, minute == 25) for minute in (25, 40)),
        ],
    }
    done = promtool(tmp_path, *({"interval": "1m", **case} for case in (healthy, gone, restarted_blind)))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_dashboard_asks_only_for_metrics_that_exist(tmp_path):
    (config,) = (item for item in render_operator_chart() if item["kind"] == "ConfigMap")
    queries = [
        target["expr"]
        for panel in json.loads(config["data"]["pinwatch.json"])["panels"]
        for target in panel["targets"]
    ]
    assert set(re.findall(r"pinwatch_\w+", " ".join(queries))) <= {each.name for each in SERIES}
    done = promtool(tmp_path, {"interval": "1m", "promql_expr_test": [{"expr": query} for query in queries]})
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_runbook_section_with_all_its_parts():
    alerts = {rule["alert"] for rule in rules_in(render_operator_chart())["groups"][0]["rules"]}
    assert alerts == {check.id for check in CHECKS} | {"PinwatchOperatorGone", "PinwatchNoCompleteScan"}
    sections = dict(
        re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", (ROOT / "RUNBOOK.md").read_text(), re.M | re.S)
    )
    for alert in alerts:
        assert re.findall(r"^\*\*(.+?)\.\*\*", sections[alert], re.M) == [
            "Meaning",
            "Impact",
            "Confirm",
            "Fix",
            "It worked when",
        ]


async def test_its_rules_and_monitor_carry_the_labels_that_prometheus_selects_by(cluster):
    def labels(objects):
        kinds = ("PodMonitor", "PrometheusRule")
        return [item["metadata"]["labels"]["release"] for item in objects if item and item["kind"] in kinds]

    assert labels(render_operator_chart()) == ["kube-prometheus-stack"] * 2
    assert labels(render_operator_chart(podMonitor={"labels": {"release": "own"}}))[0] == "own"

    api = "monitoring.coreos.com/v1"
    crd = minimal_crd(api, "Prometheus")
    crd["metadata"]["name"], crd["spec"]["names"]["plural"] = (
        "prometheuses.monitoring.coreos.com",
        "prometheuses",
    )
    cluster.apply(crd)
    await cluster.crds_served()
    spec = {name: {"matchLabels": {"release": name}} for name in ("podMonitorSelector", "ruleSelector")}
    metadata = {"name": "main", "namespace": cluster.new_namespace()}
    cluster.apply({"apiVersion": api, "kind": "Prometheus", "metadata": metadata, "spec": spec})
    command = [tool("helm"), "template", "pinwatch", ROOT / "charts/pinwatch-operator", "--dry-run=server"]
    command += ["--kubeconfig", cluster.kubeconfig, "--set", "image.repository=example.invalid/operator"]
    rendered = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert labels(yaml.safe_load_all(rendered)) == ["podMonitorSelector", "ruleSelector"]


@pytest.mark.parametrize(
    "values", [{"watchNamespace": ["typo"]}, {"thresholds": {"unregistered-after": "7d"}}, {"image": {}}]
)
def test_the_values_schema_refuses_mistakes(values):
    with pytest.raises(AssertionError, match="schema"):
        render_operator_chart(**values)


async def test_killed_workers_page_a_webhook_and_their_return_resolves_it(cluster, fleet, site, tmp_path):
    prometheus = system_program("prometheus", "prometheus")
    alertmanager = system_program("prometheus-alertmanager", "prometheus-alertmanager")
    fleet.launch("v2")
    old = await fleet.release("v1")
    await fleet.sleeper()
    await set_current(fleet.client, fleet.deployment, "v2")
    site.declare(current="v2")
    site.up("v1")
    site.up("v2")

    received = []

    async def hook(request):
        received.extend((await request.json())["alerts"])
        return web.Response()

    application = web.Application()
    application.router.add_post("/", hook)
    runner = web.AppRunner(application)
    await runner.setup()
    hook_port, manager_port = free_port(), free_port()
    await web.TCPSite(runner, "127.0.0.1", hook_port).start()

    rule_values = {"runbookUrl": RUNBOOK, "keepFiringFor": "1s"}
    operator = Operator(cluster, tmp_path, watchNamespaces=[site.namespace], prometheusRule=rule_values)
    files = {
        "rules.yaml": rules_in(operator.objects),
        "alertmanager.yaml": {
            "route": {"receiver": "hook", "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "hook", "webhook_configs": [{"url": f"http://127.0.0.1:{hook_port}/"}]}],
        },
        "prometheus.yaml": {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{manager_port}"]}]}]},
            "scrape_configs": [
                {
                    "job_name": f"{operator.home}/pinwatch",
                    "static_configs": [{"targets": [f"127.0.0.1:{operator.ports['metrics']}"]}],
                }
            ],
        },
    }
    for name, content in files.items():
        (tmp_path / name).write_text(yaml.safe_dump(content))

    def serve(program, name, port, *flags):
        command = [program, f"--config.file={name}.yaml", f"--web.listen-address=127.0.0.1:{port}", *flags]
        return Process(command, tmp_path / f"{name}.log", cwd=tmp_path)

    with (
        operator,
        serve(
            alertmanager, "alertmanager", manager_port, "--cluster.listen-address=", "--storage.path=alerts"
        ),
        serve(
            prometheus,
            "prometheus",
            free_port(),
            "--storage.tsdb.path=series",
            "--rules.alert.resend-delay=1s",
        ),
    ):
        await operator.reports()
        old.kill()
        site.scale_to_zero("v1")
        await eventually(lambda: received, "the page")
        page = received[0]
        assert (page["status"], page["labels"]["alertname"], page["labels"]["build_id"]) == (
            "firing",
            "OrphanedPinnedWorkflows",
            "v1",
        )
        assert page["annotations"]["runbook_url"] == f"{RUNBOOK}#orphanedpinnedworkflows"
        assert "Runs: 1. Cause: scaled-to-zero." in page["annotations"]["description"]

        await fleet.start("v1")
        site.up("v1")
        await eventually(lambda: received[-1]["status"] == "resolved", "the page to resolve")
    await runner.cleanup()
    assert {alert["labels"]["alertname"] for alert in received} == {"OrphanedPinnedWorkflows"}
