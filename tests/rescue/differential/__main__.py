"""`python -m tests.rescue.differential [FIRST] COUNT` runs that many seeds, and counts the outcomes."""

import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.rescue.differential.trial import Trial
from tests.support.server import TemporalServer

SEEDS_AT_ONCE = 125


async def main(seeds, folder):
    counts = Counter()
    for start in range(0, len(seeds), SEEDS_AT_ONCE):
        async with TemporalServer(folder) as server:
            trial = Trial(await server.new_namespace(), folder)
            for verdict in await trial.run(seeds[start : start + SEEDS_AT_ONCE]):
                counts["unchanged" if verdict.case.neutral else "changed", verdict.outcome] += 1
                left = verdict.case.neutral and verdict.outcome not in ("moved", "redirected")
                counts["all", "harmed"] += bool(verdict.harm)
                counts["all", "met a bug later"] += verdict.later_bug
                counts["all", "restarted with other arguments"] += (
                    verdict.case.restarts_with_other_arguments and verdict.outcome != "refused"
                )
                counts["unchanged", "left"] += left
                if verdict.harm or left:
                    print(verdict, flush=True)
        print(", ".join(f"{' '.join(key)}: {count}" for key, count in sorted(counts.items())), flush=True)
    return bool(counts["all", "harmed"] or counts["unchanged", "left"])


if __name__ == "__main__":
    first, count = [0, *map(int, sys.argv[1:])][-2:]
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(range(first, first + count), Path(scratch))))
