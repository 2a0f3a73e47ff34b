"""The job that redacts a history in a Python runner, with the replay engine as its judge."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
from collections import defaultdict
from operator import attrgetter

from google.protobuf.json_format import MessageToDict
from temporalio.api.history.v1 import History

from pinwatch_ci.corpus.redaction.draft import Rules
from pinwatch_ci.corpus.redaction.origins import Origins
from pinwatch_ci.corpus.redaction.pseudonyms import Pseudonyms
from pinwatch_ci.corpus.redaction.python_source import read_vocabulary
from pinwatch_ci.corpus.redaction.request import Redaction, Withheld
from pinwatch_ci.corpus.redaction.search import Lessons, Search
from pinwatch_ci.corpus.redaction.trial import Observed, Trial
from pinwatch_ci.corpus.redaction.walk import Walker
from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.rewrite import record_afresh
from pinwatch_worker.replay.compare.steps import Step, paired
from pinwatch_worker.replay.history.facts import attributes, read_facts
from pinwatch_worker.replay.protocol import Facts, Job, Result
from pinwatch_worker.replay.runner.engine import Engine

_WITH_IDS = (kinds.ACTIVITY, kinds.LOCAL_ACTIVITY, kinds.CHILD)


class Redactor:
    """Its answer has `export`, `kept` and `not_compared`, or else `withheld`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._vocabulary = read_vocabulary(engine.candidate)
        self._lessons: dict[str, Lessons] = {}
        self._telling_fields: dict[str, set[str]] = defaultdict(set)

    async def run(self, history: History, facts: Facts, job: Job) -> Result:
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
        rules = Rules(vocabulary, redaction, Pseudonyms(redaction.key or ""), facts.fingerprint, queue)
        walker = Walker(history, vocabulary, self._engine.candidate.data_converter.payload_converter)
        judge = _EngineJudge(self._engine, facts.namespace, encoded)
        trial = Trial(history, before, rules, Origins(history, facts, vocabulary), walker, judge)
        assert before.trace
        lessons = self._lessons.setdefault(
            before.trace.path, Lessons(self._telling_fields[facts.workflow_type])
        )
        plan = await Search(trial, lessons).run()
        if before.verdict == "fail" and walker.unread:
            raise Withheld(
                f"it does not replay, and {walker.unread} cannot be read; give --app, with the codec"
            )
        redacted = await trial.finish(plan)
        await judge.encode(redacted.history)
        answer = {
            "export": _as_file(redacted.history),
            "kept": redacted.kept,
            "not_compared": redacted.not_compared,
        }
        return dataclasses.replace(redacted.result, answer=answer)


class _EngineJudge:
    def __init__(self, engine: Engine, namespace: str, encoded: set[int]) -> None:
        self._engine, self._namespace, self._encoded = engine, namespace, encoded

    def progress(self) -> None:
        self._engine.on_progress()

    async def encode(self, history: History) -> Facts:
        """Puts the codec back on the events that had it."""
        facts = read_facts(history, Job(namespace=self._namespace))
        await self._engine.codec.encode(history, facts, self._encoded)
        return facts

    async def observe(self, history: History) -> Observed:
        stored = copy.deepcopy(history) if self._encoded else history
        replay = await self._engine.replay(stored, await self.encode(stored), trace=True)
        # By order, since an id that differs is what is looked for.
        named = paired(replay.recorded, replay.emitted, key=attrgetter("name"))
        return Observed(
            replay.result,
            {event.event: command.key for event, command in named if event.kind in _WITH_IDS},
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
