"""`python -m tests.replay.judge_mutants REAL REDACTED` writes each mutant's results to judged.json.

All run in this one process, since starting a runner for each would take most of the time.
"""

import asyncio
import gc
import json
import os
import sys
from pathlib import Path

from pinwatch_ci.corpus.exports.loader import load_history
from pinwatch_worker.replay.history.facts import read_facts
from pinwatch_worker.replay.protocol import Code, Job
from pinwatch_worker.replay.runner.compiling import compile_once
from pinwatch_worker.replay.runner.engine import Engine
from pinwatch_worker.replay.runner.loading import load_candidate
from tests.replay import mutants
from tests.replay.recording import SHOP, edited, load


async def main(folders):
    corpora = [[load_history(file.read_bytes()) for file in sorted(Path(f).rglob("*.json"))] for f in folders]
    gc.freeze()
    compile_once()
    judged, engines = {}, []
    for number, (name, old, new, _) in enumerate(mutants.BREAKING + mutants.DRIFTING + mutants.HARMLESS):
        load(Path.cwd(), f"mutant{number}", edited(SHOP, old, new))
        engines.append(engine := Engine(await load_candidate(Code(modules=(f"mutant{number}",)))))
        judged[name] = [
            [(await engine.replay(history, read_facts(history, Job()))).result for history in corpus]
            for corpus in corpora
        ]
    Path("judged.json").write_text(json.dumps(judged, default=vars))
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
