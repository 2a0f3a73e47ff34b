"""`pinwatch replay --command`, with drift, against each SDK's own replayer, which looks for none."""

import json
import shlex

from bench.measure import PINWATCH, Row, timed
from tests.polyglot.workers import record, worker_command
from tests.support.server import TemporalServer

_TARGETS = {"go": "under 20 s", "typescript": "1x"}


def copies(folder, histories, count):
    """Closed and open orders of about 60 and 30 events, and shorter loops and gifts, in equal shares."""
    folder.mkdir()
    for number in range(count):
        name, text = histories[number % len(histories)]
        (folder / f"{name}-{number}.json").write_text(text)
    return folder


def with_signals(folder, text, count):
    """An open order that was sent so many signals, each in a task of its own."""
    events = json.loads(text)["events"]
    for _ in range(count):
        first, time = len(events) + 1, events[-1]["eventTime"]
        for offset, (kind, body) in enumerate(
            (
                ("WorkflowExecutionSignaled", {"signalName": "note"}),
                ("WorkflowTaskScheduled", {"startToCloseTimeout": "10s"}),
                ("WorkflowTaskStarted", {"scheduledEventId": first + 1}),
                ("WorkflowTaskCompleted", {"scheduledEventId": first + 1, "startedEventId": first + 2}),
            )
        ):
            event = {"eventId": first + offset, "eventTime": time, "eventType": kind}
            events.append({**event, f"w{kind[1:]}EventAttributes": body})
    folder.mkdir()
    (folder / "long.json").write_text(json.dumps({"events": events}))
    return folder


async def run(folder):
    for language, target in _TARGETS.items():
        command = worker_command(language)
        async with TemporalServer(folder) as server:
            histories = await record(await server.new_namespace(), language, folder)

        def ours(corpus, command=command):
            return timed([*PINWATCH, "replay", corpus, "--command", shlex.join(command)])

        for count in (10, 2000):
            corpus = copies(folder / f"{language}-{count}", list(histories.items()), count)
            row = f"replay, {language}: {count:,} histories"
            yield Row(row, ours(corpus), timed([*command, corpus]), target if count > 10 else "")
        for count in (1000, 10_000):
            corpus = with_signals(folder / f"{language}-long-{count}", histories["open"], count)
            yield Row(f"replay, {language}: 1 history of {4 * count:,} events", ours(corpus), target="linear")
