"""The job that redacts a history in a runner. Its judge is the runner's engine: Python's, or the stand-in."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
from collections import defaultdict
from operator import attrgetter
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from temporalio.api.history.v1 import History

from pinwatch_ci.corpus.redaction.draft import Policy
from pinwatch_ci.corpus.redaction.origins import Origins
from pinwatch_ci.corpus.redaction.other_source import read_folder
from pinwatch_ci.corpus.redaction.pseudonyms import Pseudonyms
from pinwatch_ci.corpus.redaction.python_source import read_vocabulary
from pinwatch_ci.corpus.redaction.request import Redaction, Withheld
from pinwatch_ci.corpus.redaction.rewrite import record_afresh
from pinwatch_ci.corpus.redaction.search import Lessons, Search
from pinwatch_ci.corpus.redaction.substitutes import KEY
from pinwatch_ci.corpus.redaction.trial import Observed, Trial
from pinwatch_ci.corpus.redaction.walk import Walker
from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.steps import Step, paired
from pinwatch_worker.replay.history.facts import attributes, read_facts
from pinwatch_worker.replay.protocol import HistoryFacts, Job, Result
from pinwatch_worker.replay.runner.engine import Engine

_WITH_IDS = (kinds.ACTIVITY, kinds.LOCAL_ACTIVITY, kinds.CHILD, kinds.TIMER)


class Redactor:
    """Its answer has `export`, `kept` and `not_compared`, or else `withheld`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        candidate = getattr(engine, "candidate", None)  # An unmodified worker shows nothing of its code.
        self._vocabulary = read_vocabulary(candidate) if candidate else read_folder(Path.cwd())
        self._converter = candidate.data_converter.payload_converter if candidate else None
        self._lessons: dict[str, Lessons] = {}
        self._telling_fields: dict[str, set[str]] = defaultdict(set)

    async def run(self, history: History, facts: HistoryFacts, job: Job) -> Result:
        redaction = Redaction(**job.request["redaction"])
        attributes(history.events[0]).workflow_id = facts.workflow_id
        before = job.request["traced"] and Result.from_json(job.request["traced"])
        before = before or (await self._engine.replay(history, facts, trace=True)).result
        if redaction.key is None:
            return dataclasses.replace(
                before, answer={"export": _as_file(history), "kept": {}, "not_compared": []}
            )
        if before.verdict not in ("pass", "drift", "fail") or not before.trace:
            return before
        try:
            return await self._redacted(history, before, redaction)
        except Withheld as reason:
            return dataclasses.replace(before, answer={"withheld": str(reason)})

    async def _redacted(self, history: History, before: Result, redaction: Redaction) -> Result:
        facts, vocabulary = before.facts, self._vocabulary
        try:
            encoded = await self._engine.codec.decode(history, facts)
        except Exception as error:
            raise Withheld(f"the codec raised {type(error).__name__} on it") from error
        vocabulary.add_names(
            part for name in (*redaction.keep, *redaction.never_keep) for part in name.split(".")
        )
        queue = attributes(history.events[0]).task_queue.name
        rules = Policy(vocabulary, redaction, Pseudonyms(redaction.key or ""), facts.fingerprint, queue)
        walker = Walker(history, vocabulary, self._converter)
        judge = _EngineJudge(self._engine, facts.namespace, encoded, sees_all=vocabulary.is_complete)
        assert before.trace
        lessons = self._lessons.setdefault(
            before.trace.path, Lessons(self._telling_fields[facts.workflow_type])
        )
        while True:
            trial = Trial(history, before, rules, Origins(history, facts, vocabulary), walker, judge)
            plan = await Search(trial, lessons).run()
            keys = {str(unit.value) for unit, choice in plan.items() if choice.why == KEY}
            if vocabulary.is_complete or not (keys := keys or await trial.keys_sent(plan)):
                break
            vocabulary.add_names(keys)
        if before.verdict == "fail" and walker.unread:
            advice = "; give --app, with the codec" if self._converter else ""
            raise Withheld(f"it does not replay, and {walker.unread} cannot be read{advice}")
        redacted = await trial.finish(plan)
        await judge.encode(redacted.history)
        answer = {
            "export": _as_file(redacted.history),
            "kept": redacted.kept,
            "not_compared": redacted.not_compared,
        }
        return dataclasses.replace(redacted.result, answer=answer)


class _EngineJudge:
    def __init__(self, engine: Engine, namespace: str, encoded: set[int], *, sees_all: bool) -> None:
        """Without `sees_all`, the engine shows the commands of only some tasks."""
        self._sees_all = sees_all
        self._engine, self._namespace, self._encoded = engine, namespace, encoded

    def progress(self) -> None:
        self._engine.on_progress()

    async def encode(self, history: History) -> HistoryFacts:
        """Puts the codec back on the events that had it."""
        facts = read_facts(history, Job(namespace=self._namespace))
        await self._engine.codec.encode(history, facts, self._encoded)
        return facts

    async def observe(self, history: History) -> Observed:
        stored = copy.deepcopy(history) if self._encoded else history
        replay = await self._engine.replay(stored, await self.encode(stored), trace=True)
        # By order, since an id that differs is what is looked for.
        key = attrgetter("name") if self._sees_all else attrgetter("task", "name")
        recorded = [step for step in replay.recorded if step.kind in _WITH_IDS]
        ids = {event.event: command.key for event, command in paired(recorded, replay.emitted, key)}
        if not self._sees_all and replay.result.verdict != "fail":  # The worker's SDK has checked the rest.
            ids = {event.event: event.key for event in recorded} | ids
        return Observed(
            replay.result,
            ids,
            {
                event.event: functools.partial(record_afresh, command=command)
                for event, command in replay.faithful
            },
            replay.seen.seeds,
            [event.event for event, command in replay.faithful if _is_reversed(event, command)],
        )


def _is_reversed(event: Step, command: Step) -> bool:
    if event.kind is not kinds.UPDATE_END:
        return False
    failure = event.kind.aspects[0]
    return bool(event.value(failure).ListFields()) != bool(command.value(failure).ListFields())


def _as_file(history: History) -> str:
    """The form that `temporal workflow show -o json` writes, with one event on each line."""
    events = ",\n".join(json.dumps(MessageToDict(event)) for event in history.events)
    return f'{{"events": [\n{events}\n]}}\n'
