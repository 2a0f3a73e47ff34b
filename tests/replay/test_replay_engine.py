"""Many histories share a runner, and a run may be caught at any moment."""

import json
import subprocess
import sys

from pinwatch_ci.corpus.histories import EXPORT_READER
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_worker.prover import REHEARSER
from pinwatch_worker.replay.protocol import Code, Job
from tests.replay.recording import SHOP

# Passes only if an earlier run has left something behind, which no real worker's sandbox would show it.
LEAKY = """
import collections, functools, io, itertools, random
from datetime import date
from temporalio import workflow

{state}

@workflow.defn(name="{name}")
class Flow:
    @workflow.run
    async def run(self, name: str) -> str:
        {touch}
        return f"wrapped for {{name}}" if seen else "first"
"""
LEFTOVERS = {
    "number": ("N = 0", "global N; seen = N; N += 1"),
    "list": ("L = []", "seen = len(L); L.append(1)"),
    "dict_key": ("D = {'a': 1}", "seen = 'b' in D; D.clear(); D['b'] = 1"),
    "nested": ("T = ({'a': [0]},)", "seen = T[0]['a'][0]; T[0]['a'][0] = 1"),
    "moved": ("A, B = [1], []", "seen = len(B); A and B.append(A.pop())"),
    "set": ("S = set()", "seen = len(S); S.add(1)"),
    "class_attribute": ("", "seen = hasattr(Flow, 'x'); Flow.x = 1"),
    "instance": ("class C: x = 0\nO = C()", "seen = O.x; O.x = 1"),
    "slots": ("class C: __slots__ = ('x',)\nO = C()", "seen = hasattr(O, 'x'); O.x = 1"),
    "default": ("def f(memo=[]): memo.append(1); return len(memo) > 1", "seen = f()"),
    "cache": ("f = functools.cache(lambda: [])", "seen = len(f()); f().append(1)"),
    "counter": ("C = itertools.count()", "seen = next(C)"),
    "generator": ("G = (n for n in range(99))", "seen = next(G)"),
    "iterator": ("G = iter(range(99))", "seen = next(G)"),
    "bytes": ("B = bytearray(1)", "seen = B[0]; B[0] = 1"),
    "deque": ("Q = collections.deque([0, 1])", "seen = Q[0]; Q.rotate()"),
    "stream": ("S = io.StringIO()", "seen = S.tell(); S.write('x')"),
    "random": ("R = random.Random(1)", "seen = R.random() > 0.2"),
    "abstract": ("import abc\nclass A(abc.ABC): pass", "seen = issubclass(Flow, A); A.register(Flow)"),
    "dataclass": (
        "import dataclasses\n@dataclasses.dataclass\nclass D: x: int = 0",
        "seen = D().x; D.__init__.__defaults__ = (1,)",
    ),
    "late_import": ("", "import late; seen = len(late.L); late.L.append(1)"),
}


async def test_one_history_leaves_nothing_behind_for_the_next(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = {**LEFTOVERS, "clean": ("", "seen = name != 'today' or date.today()")}
    for name, (state, touch) in cases.items():
        (tmp_path / f"leaky_{name}.py").write_text(LEAKY.format(name=name, state=state, touch=touch))
    (tmp_path / "late.py").write_text("L = []")
    history = (exported / "child.json").read_text()

    async with Candidate(Code(modules=tuple(f"leaky_{name}" for name in cases))).pool(1) as pool:

        async def verdicts(name, times, text=history):
            data = text.replace('"Gift"', f'"{name}"').encode()
            return {(await pool.run(Job(reader=EXPORT_READER), data)).verdict for _ in range(times)}

        assert {name: await verdicts(name, 2) for name in LEFTOVERS} == {
            name: {"drift"} for name in LEFTOVERS
        }
        assert await verdicts("clean", 10) == {"pass"}

        # The restrictions still hold on the eleventh run.
        document = json.loads(history)
        document["events"][0]["workflowExecutionStartedEventAttributes"]["input"] = ["today"]
        assert await verdicts("clean", 1, json.dumps(document)) == {"fail"}


async def test_unchanged_code_passes_a_run_at_every_moment_of_its_life(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.py").write_text(SHOP)
    events = json.loads((exported / "gift.json").read_text())["events"]

    def written_with_its_task(event):
        return "workflowTaskCompletedEventId" in json.dumps(event) or "UPDATE" in event["eventType"]

    async with Candidate(Code(modules=("shop",))).pool(1) as pool:
        for length in (n for n in range(2, len(events)) if not written_with_its_task(events[n])):
            for job in (
                Job(reader=EXPORT_READER),
                Job(reader=EXPORT_READER, handler=REHEARSER, request={"private": False}),
            ):
                result = await pool.run(job, json.dumps(events[:length]).encode())
                assert result.verdict == "pass", (length, job, result.message())


def test_code_that_seizes_the_interpreter_before_the_watchdog_looks_is_ended():
    script = """
from pinwatch_worker.replay.runner.watchdog import Watchdog
watchdog = Watchdog(1)
watchdog.start(print)
watchdog.in_task(3, None)
exponent = 10**10
10**exponent
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "Timeout (0:00:06)" in done.stderr
