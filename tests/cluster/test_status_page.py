"""The status page, in a real browser."""

import asyncio
import os
import subprocess

from pinwatch.local.temporal import set_current, set_ramp
from tests.support import system_program
from tests.support.kube import condition, stamp
from tests.support.operator import Operator, fetch

MARKUP = '<img src=x onerror="document.title=1">'


def browse(port, folder):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={folder / 'browser'}",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    flags += ["--window-size=1200,900", f"--screenshot={folder / 'status.png'}", "--dump-dom"]
    command = [system_program("chromium", "chromium"), *flags, f"http://127.0.0.1:{port}/"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


async def test_it_shows_findings_and_versions_as_text_and_only_locally(cluster, fleet, site, tmp_path):
    fleet.launch("v2")
    (await fleet.release("v0")).kill()
    site.scale_to_zero("v0")
    old = await fleet.release("v1")
    for workflow_id in ("parcel-1", MARKUP):
        await fleet.sleeper(id=workflow_id)
    await set_current(fleet.client, fleet.deployment, "v2")
    site.declare(current="v2")
    site.up("v2")
    old.kill()
    site.scale_to_zero("v1")
    await fleet.start("v3")
    await set_ramp(fleet.client, fleet.deployment, "v3", 25)
    site.up("v3")
    steps = [{"rampPercentage": share, "pauseDuration": "10m"} for share in (5, 25, 50)]
    site.declare(rollout={"strategy": "Progressive", "steps": steps})
    ramping = {"buildID": "v3", "status": "Ramping", "rampPercentage": 25, "rampLastModifiedAt": stamp()}
    waiting = [condition("Ready", "False", "Ramping", 2), condition("Progressing", "True", "Ramping", 2)]
    site.status(targetVersion=ramping, conditions=waiting)
    links = {
        "temporalUiUrl": "https://ui.invalid",
        "prometheusRule": {"runbookUrl": "https://git.invalid/R.md"},
    }
    with Operator(cluster, tmp_path, watchNamespaces=[site.namespace], **links) as operator:
        await operator.reports(("OrphanedPinnedWorkflows", "v1", "scaled-to-zero"))
        port = operator.ports["status"]
        assert (await fetch(port, "/", headers={"Host": "elsewhere.example"}))[0] == 403
        page = await asyncio.to_thread(browse, port, tmp_path)

    for shown in (
        "OrphanedPinnedWorkflows",
        "critical, cause: scaled-to-zero, since 20",
        f'<a href="https://ui.invalid/namespaces/{fleet.client.namespace}/workflows/parcel-1">parcel-1</a>',
        ">&lt;img",
        "v3 has had too little traffic to tell",
        '<a href="https://git.invalid/R.md#orphanedpinnedworkflows">',
        "Rolling out v3: it takes 25% of new runs, step 2 of 3; the next step is due in",
        f"pinwatch restore --deployment {site.deployment} --build v1",
        "<td>Draining</td>",
        "<td>Current</td>",
    ):
        assert shown in page
    assert page.count("Zero pods is fine: it holds no pinned runs") == 1
    assert "<img" not in page
    assert (tmp_path / "status.png").stat().st_size > 10_000
