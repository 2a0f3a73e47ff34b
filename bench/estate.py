"""Thousands of versions and a hundred thousand open runs, made cheaply enough for two cores.

A version's worker is a bare long poll that answers each task with no command, which leaves the run open and
pinned. Most runs are copies of real runs' rows in the visibility table: the server counts and lists them as
it does any other, but cannot describe them.
"""

import asyncio
import contextlib
import functools
import sqlite3

from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion
from temporalio.service import RPCError

from bench.parcel_fleet import Versions
from pinwatch.local.processes import eventually


class BareVersions(Versions):
    async def release(self, deployment, builds, queue):
        """Make each build current in turn."""
        versions = [WorkerDeploymentVersion(deployment, build) for build in builds]
        for version in versions:
            self.workers[version] = asyncio.create_task(self._poll(version, queue))
            self.callback(self.workers[version].cancel)
            await asyncio.sleep(0.3)  # A promotion that comes before the poll is refused, and costs a write.
            await eventually(
                functools.partial(self._promoted, version), f"{version} to be current", seconds=300
            )
        return versions

    async def _poll(self, version, queue):
        service, namespace = self.client.workflow_service, self.client.namespace
        options = {
            "deployment_name": version.deployment_name,
            "build_id": version.build_id,
            "worker_versioning_mode": "WORKER_VERSIONING_MODE_VERSIONED",
        }
        who = {"namespace": namespace, "identity": version.build_id, "deployment_options": options}
        while True:
            with contextlib.suppress(RPCError):
                task = await service.poll_workflow_task_queue(
                    api.PollWorkflowTaskQueueRequest(task_queue={"name": queue}, **who)
                )
                if task.HasField("query"):
                    await service.respond_query_task_completed(
                        api.RespondQueryTaskCompletedRequest(
                            namespace=namespace,
                            task_token=task.task_token,
                            completed_type="QUERY_RESULT_TYPE_ANSWERED",
                        )
                    )
                elif task.task_token:
                    await service.respond_workflow_task_completed(
                        api.RespondWorkflowTaskCompletedRequest(
                            task_token=task.task_token,
                            versioning_behavior="VERSIONING_BEHAVIOR_PINNED",
                            **who,
                        )
                    )


def copy_rows(database, times):
    """Each open Parcel appears that many times in all. The copies are older, so samples meet real runs."""
    with contextlib.closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        columns = [row[1] for row in connection.execute("PRAGMA table_info(executions_visibility)")]
        older = "strftime('%Y-%m-%d %H:%M:%f+00:00', start_time, '-' || copy || ' minutes')"
        changed = {
            "run_id": "printf('%08x', copy) || substr(run_id, 9)",
            "workflow_id": "workflow_id || '-copy-' || copy",
            "start_time": older,
            "execution_time": older,
        }
        connection.execute(
            f"""
            WITH RECURSIVE copies(copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy + 1 < ?)
            INSERT INTO executions_visibility ({", ".join(columns)})
            SELECT {", ".join(changed.get(column, column) for column in columns)}
            FROM executions_visibility, copies WHERE workflow_type_name = 'Parcel'
            """,
            [times],
        )
