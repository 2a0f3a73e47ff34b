"""Make the engine that replays on Python code."""

from __future__ import annotations

from pinwatch_worker.replay import sdk
from pinwatch_worker.replay.protocol import Code
from pinwatch_worker.replay.runner.compiling import compile_once
from pinwatch_worker.replay.runner.engine import Engine
from pinwatch_worker.replay.runner.loading import load_candidate
from pinwatch_worker.replay.runner.selftest import prove_replay_works
from pinwatch_worker.replay.runner.watchdog import Watchdog


async def start_engine(code: Code, watchdog: Watchdog) -> Engine:
    sdk.silence_runtimes()  # Several runners import the app at once, perhaps beside its worker.
    candidate = await load_candidate(code)
    compile_once()
    await prove_replay_works()  # Now, since the code's imports may have changed anything.
    return Engine(candidate, watchdog)
