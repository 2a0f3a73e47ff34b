"""What only looks like the code's fault, and what only looks like a pass."""

import asyncio
import json
import os
import subprocess
import sys
import textwrap

import pytest
import yaml
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.worker import Worker

from pinwatch.local.processes import eventually
from pinwatch_ci.corpus.index import Corpus, Fixture, checksum
from tests.replay.recording import load
from tests.support.cli import pinwatch
from tests.support.sdks import SDKS, python_with

PRELUDE = """
import asyncio, dataclasses, logging.config, time
from datetime import timedelta
from temporalio import activity, workflow
logging.config.dictConfig({"version": 1})
LIMIT = {"start_to_close_timeout": timedelta(seconds=30)}

@activity.defn
async def pay(data=None) -> None: ...

@workflow.defn
class Flow:
    signals = 0

    @workflow.signal
    def go(self) -> None:
        self.signals += 1

    async def wait(self, count):
        await workflow.wait_condition(lambda: self.signals >= count)

    @workflow.run
    async def run(self):
"""


class Lab:
    """One workflow, whose body is given as text, in a folder with its exported run."""

    def __init__(self, client, folder):
        self.client, self.folder, self.file = client, folder, folder / "runs/run.json"
        self.file.parent.mkdir()

    def source(self, body, after=""):
        return PRELUDE + textwrap.indent(textwrap.dedent(body), " " * 8) + "\n" + textwrap.dedent(after)

    def serving(self, body):
        module = load(self.folder, f"recorded_{self.client.namespace.replace('-', '_')}", self.source(body))
        return Worker(
            self.client, task_queue="q", workflows=[module.Flow], activities=[module.pay], debug_mode=True
        )

    async def settled(self, handle):
        async def is_idle():
            state = (await handle.describe()).raw_description
            return not (state.HasField("pending_workflow_task") or state.pending_activities)

        await eventually(is_idle, "the run to wait")

    async def record(self, body, signals=0):
        async with self.serving(body):
            handle = await self.client.start_workflow("Flow", id="run", task_queue="q")
            for _ in range(signals):
                await self.settled(handle)
                await handle.signal("go")
            await self.settled(handle)
        await self.export(handle)
        return handle

    async def export(self, handle):
        self.file.write_text((await handle.fetch_history()).to_json())

    def index(self, *digests):
        accepted = [{"what": "", "digest": digest} for digest in digests]
        fixture = Fixture("run.json", checksum(self.file.read_bytes()), accepted_drift=accepted)
        Corpus(self.file.parent, {"run.json": fixture}).save()

    def replay(self, body, *flags, after="", env=None):
        (self.folder / "flows.py").write_text(self.source(body, after))
        code = ("--app", "flows:app") if "WorkerApp" in after else ("--workflows", "flows")
        variables = {"PYTHONDONTWRITEBYTECODE": "1", **(env or {})}
        return pinwatch("replay", "runs", *code, *flags, cwd=self.folder, env=variables)


@pytest.fixture
def lab(client, tmp_path):
    return Lab(client, tmp_path)


async def test_accepting_one_dropped_wait_leaves_the_next_to_be_seen(lab):
    def body(first, second):
        return f"""
            {first} and await self.wait(1)
            await workflow.execute_activity(pay, "review", **LIMIT)
            {second} and await self.wait(2)
            await workflow.execute_activity(pay, "pay", **LIMIT)
        """

    await lab.record(body(True, True), signals=2)
    lab.index()
    assert lab.replay(body(False, True), "--accept-drift").code == 0
    assert lab.replay(body(False, True)).code == 0
    assert "no longer waits for WorkflowExecutionSignaled at event 15" in lab.replay(body(False, False)).out


async def test_drift_that_the_first_release_accepted_stays_accepted(lab):
    def body(how, cents, extra=""):
        return f"""
            calls = [{how}_activity(pay, {{"cents": {cents}, {extra}}}, **LIMIT) for _ in range(3)]
            await self.wait(1)
        """

    await lab.record(body("await workflow.execute", 1))
    lab.index(
        "bb05f9c5412d81df", "49b63a3669e6bf21", "1f71e3669bc8e5e2", "019986a0d55dcd96"
    )  # As 0.1.0 wrote them.
    assert "with 5 accepted differences" in lab.replay(body("workflow.start", 2), "--format", "json").out
    assert lab.replay(body("workflow.start", 2, '"payee": 1')).code == 1


async def test_code_that_walks_a_set_does_not_pass_by_luck(lab):
    names = "debit", "credit"
    script = f"print(list(set({names!r})))"
    under_zero = subprocess.check_output(
        [sys.executable, "-c", script], env={"PYTHONHASHSEED": "0"}, text=True
    )
    lucky = under_zero.strip()
    await lab.record(f"await workflow.execute_activity(pay, {lucky}, **LIMIT)")
    lab.index()
    walks = f"await workflow.execute_activity(pay, list(set({names!r})), **LIMIT)"
    first, second = lab.replay(walks), lab.replay(walks, "--accept-drift")
    assert (first.code, second.code) == (1, 0)
    assert "only under some hash seeds" in first.out
    (entry,) = yaml.safe_load((lab.file.parent / "index.yaml").read_bytes())["histories"]
    assert len(entry["accepted_drift"]) == 1


async def test_an_activity_that_is_called_must_be_registered(lab):
    body = 'await workflow.execute_activity("pay", **LIMIT)'
    await lab.record(body)
    app = "from pinwatch_worker import WorkerApp\n"
    app += "app = WorkerApp(task_queue={!r}, workflows=[Flow], activities={})"
    missing = lab.replay(body, after=app.format("q", "[]"))
    assert (missing.code, "activity pay, which the app does not register" in missing.out) == (1, True)
    assert lab.replay(body, after=app.format("q", "[pay]")).code == 0
    assert lab.replay(body, after=app.format("elsewhere", "[]")).code == 0


async def test_a_crash_in_a_task_that_has_only_started_is_seen_with_logging_off(lab):
    await lab.record("await self.wait(2)", signals=1)
    events = json.loads(lab.file.read_text())["events"]
    lab.file.write_text(json.dumps(events[:-1]))
    result = lab.replay("await self.wait(1); 1 / 0")
    assert (result.code, "raised ZeroDivisionError" in result.out, "flows.py:" in result.out) == (
        1,
        True,
        True,
    )


async def test_a_reset_is_not_the_codes_change(lab):
    body = """
        first = workflow.info().run_id
        await workflow.execute_activity(pay, first, **LIMIT)
        await self.wait(1)
        await workflow.execute_activity(pay, [first, str(workflow.uuid4())], **LIMIT)
        await workflow.start_child_workflow("Absent", id=workflow.info().run_id, task_queue="nowhere")
    """
    async with lab.serving(body):
        await lab.settled(handle := await lab.client.start_workflow("Flow", id="run", task_queue="q"))
        request = ResetWorkflowExecutionRequest(
            namespace=lab.client.namespace,
            workflow_execution={"workflow_id": "run"},
            workflow_task_finish_event_id=10,
            request_id="reset",
        )
        await lab.client.workflow_service.reset_workflow_execution(request)
        await (handle := lab.client.get_workflow_handle("run")).signal("go")
        await handle.result()
    await lab.export(handle)
    assert lab.replay(body).code == 0
    assert "event 5, activity pay: arguments" in lab.replay(body.replace("pay, first,", "pay, 1,")).out


async def test_imports_tracing_and_a_busy_machine_are_no_hang_but_a_blocking_call_is(lab):
    await lab.record("return 1")
    (lab.folder / "heavy.py").write_text("import time; time.sleep(2.5)")
    (lab.folder / "stall.py").write_text(
        "import os, time\n"
        "def stopped(): os.system('kill -STOP $PPID; sleep 2.5; kill -CONT $PPID')\n"
        "def blocked(): time.sleep(60)\n"
        "def traced():\n"
        "    import sys\n"
        "    end = time.process_time() + 2.5\n"
        "    while sys.gettrace() and time.process_time() < end: pass\n"
    )
    using = "with workflow.unsafe.imports_passed_through():\n    {}\nreturn 1"
    assert (
        lab.replay(using.format("import heavy, stall; stall.stopped(); stall.traced()"), "--coverage").code
        == 0
    )
    blocked = lab.replay(using.format("import stall; stall.blocked()"))
    assert "did not yield for 2 s in the task at event 3 (at stall.py:3)" in blocked.out


@pytest.mark.parametrize("sdk", SDKS)
async def test_a_runner_that_cannot_say_no_gives_no_verdict(lab, sdk):
    await lab.record("return 1")
    blind = """
        if not workflow.unsafe.in_sandbox():
            from temporalio.worker import _workflow_instance as sdk
            activate = sdk._WorkflowInstanceImpl.activate
            def forgiving(self, activation):
                completion = activate(self, activation)
                completion.successful.SetInParent()
                return completion
            sdk._WorkflowInstanceImpl.activate = forgiving
    """
    result = lab.replay("return 1", "--python", python_with(sdk), after=blind)
    assert (result.code, "'crash in the last task' must give fail, but gave pass" in result.err) == (2, True)


async def test_replay_stores_nothing_in_external_storage(lab):
    body = 'await workflow.execute_activity(pay, "x" * 500, **LIMIT)'
    await lab.record(body)
    storing = """
        if not workflow.unsafe.in_sandbox():
            from temporalio.converter import DataConverter, ExternalStorage, StorageDriver
            from pinwatch_worker import WorkerApp
            class Bucket(StorageDriver):
                def name(self): return "bucket"
                async def store(self, context, payloads): open("stored", "w")
                async def retrieve(self, context, claims): ...
            storage = ExternalStorage([Bucket()], payload_size_threshold=100)
            converter = DataConverter(external_storage=storage)
            app = WorkerApp(task_queue="q", workflows=[Flow], activities=[pay], data_converter=converter)
    """
    assert (lab.replay(body, after=storing).code, (lab.folder / "stored").exists()) == (0, False)


async def test_odd_files_and_text_cause_no_hang_and_forge_no_line(lab):
    await lab.record("return 1")
    for name in ("latest", "current"):
        (lab.file.parent / name).symlink_to(".")
    os.mkfifo(lab.file.parent / "pipe.json")
    result = await asyncio.to_thread(lab.replay, "raise KeyError('##[error]x\\n::error::y')", "--show-values")
    assert "it is not a regular file" in result.out
    (lab.file.parent / "index.yaml").write_text(
        '{format: 1, histories: [{file: "/\\n::error::y", sha256: a}]}'
    )
    broken = lab.replay("return 1")
    for text in (result.out, broken.err):
        assert "error:" in text and "##[" not in text
        assert not any(line.lstrip().startswith("::") for line in text.splitlines())
