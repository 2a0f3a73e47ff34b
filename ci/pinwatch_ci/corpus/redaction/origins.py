"""Tell the parts of a value that the code could have made without the user's data or the environment."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from random import Random
from uuid import UUID

from temporalio.api.history.v1 import History

from pinwatch_ci.corpus.redaction.pseudonyms import SHORT
from pinwatch_ci.corpus.redaction.quantities import MOMENT, quantity
from pinwatch_ci.corpus.redaction.vocabulary import Vocabulary, words
from pinwatch_worker.replay.history.facts import attributes
from pinwatch_worker.replay.protocol import HistoryFacts

_DAY = 86400
_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\b[0-9a-f]{8}\b", re.IGNORECASE)
_EPOCH = re.compile(r"\b(\d{10})(?:\d{3}){0,3}(?:\.\d+)?\b")
_COMPACT_DATE = re.compile(r"\b(\d{4})(\d\d)(\d\d)(?:T?\d{4,6}Z?)?\b")
_DIGIT = re.compile(r"\d")
_WITH_IDS = {
    "activity_task_scheduled_event_attributes": "activity_id",
    "start_child_workflow_execution_initiated_event_attributes": "workflow_id",
    "timer_started_event_attributes": "timer_id",
}
_RANDOM_WORDS_PER_EVENT = 16


class Origins:
    def __init__(self, history: History, facts: HistoryFacts, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._events = vocabulary, len(history.events)
        self.seeds: Collection[int] = ()  # Of workflow.random(). Known after the first replay.
        start = attributes(history.events[0])
        self.names = {
            facts.workflow_type,
            facts.namespace,
            facts.build,
            start.task_queue.name,
            *facts.patches,
        }
        self._run_ids = {
            start.original_execution_run_id,
            start.first_execution_run_id,
            start.continued_execution_run_id,
            start.parent_workflow_execution.run_id,
        }
        self.task_times = [history.events[0].event_time.ToNanoseconds() / 1e9]
        for event in history.events:
            kind, body = event.WhichOneof("attributes"), attributes(event)
            if kind == "workflow_task_started_event_attributes":
                self.task_times.append(event.event_time.ToNanoseconds() / 1e9)
            elif kind == "activity_task_scheduled_event_attributes":
                self.names.add(body.activity_type.name)
            elif kind == "start_child_workflow_execution_initiated_event_attributes":
                self.names.add(body.workflow_type.name)
            elif kind == "nexus_operation_scheduled_event_attributes":
                self.names.update((body.endpoint, body.service, body.operation))
            elif kind == "workflow_task_failed_event_attributes":  # A reset.
                self._run_ids.update((body.base_run_id, body.new_run_id))
            elif hasattr(body, "workflow_execution"):
                self._run_ids.add(body.workflow_execution.run_id)
            if not vocabulary.is_complete and kind in _WITH_IDS:
                # Other SDKs make these ids from the run's id, in ways of their own. No secret is an id.
                made = getattr(body, _WITH_IDS[kind])
                self._run_ids.update([made.lower()] if _UUID.fullmatch(made) and len(made) == 36 else ())
        self._name_words = {word for name in self.names for word in words(name)}
        self._fractions = {round(time % 1, 3) for time in self.task_times}

    def unexplained(self, text: str) -> list[str]:
        """The words that are left."""
        if text in self._vocabulary.literals or self._vocabulary.has_number(text):
            return []
        return [word for word in words(self.without_own(text)) if not self._is_public(word)]

    def _is_public(self, word: str) -> bool:
        if word in self._vocabulary.words or word in self._name_words:
            return True
        return len(word) > SHORT and word.isdigit() and self._vocabulary.has_number(word)

    def without_own(self, text: str) -> str:
        """Less the run's own ids and times."""
        if len(text) < 8 or not _DIGIT.search(text):
            return text
        text = _UUID.sub(lambda found: "|" if self._is_generated(found[0].lower()) else found[0], text)
        text = MOMENT.sub(lambda found: "|" if self._is_now(found[0]) else found[0], text)
        text = _COMPACT_DATE.sub(
            lambda found: "|" if self._is_now("-".join(found.groups())) else found[0], text
        )
        return _EPOCH.sub(lambda found: "|" if self._is_clock(float(found[1]), found[0]) else found[0], text)

    def _is_now(self, text: str) -> bool:
        moment = quantity(text)
        return moment is not None and self._is_clock(float(moment.amount), text)

    def _is_clock(self, seconds: float, text: str) -> bool:
        """During the run, or in the year after at the very fraction of a second at which a task started."""
        if not self.task_times[0] - _DAY <= seconds <= self.task_times[-1] + 366 * _DAY:
            return False
        fraction = re.search(r"\.\d{3,}", text)
        later = fraction is not None and round(float(fraction[0]), 3) in self._fractions
        return seconds <= self.task_times[-1] + _DAY or later

    def _is_generated(self, text: str) -> bool:
        digits = text.replace("-", "")
        if text in self._run_ids:
            return True
        found = _uuids(tuple(self.seeds), 1000 + _RANDOM_WORDS_PER_EVENT * self._events).get(digits[:8])
        return found is not None and found.startswith(digits)


@functools.lru_cache(maxsize=1)
def _uuids(seeds: tuple[int, ...], count: int) -> dict[str, str]:
    """Each UUID that workflow.uuid4() can give, whatever else has drawn from the generator, by its start."""
    found = {}
    for seed in seeds:
        chance = Random(seed)
        bits = chance.getrandbits(128)
        for _ in range(count):
            digits = UUID(int=bits, version=4).hex
            found[digits[:8]] = digits
            bits = bits >> 32 | chance.getrandbits(32) << 96
    return found
