"""`python -m tests.pipeline` plays every scenario and prints how the outcomes differ from the golden file."""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from tests.pipeline import golden
from tests.pipeline.harness import Harness
from tests.pipeline.scenarios import PINS, SCENARIOS


async def play_all():
    with tempfile.TemporaryDirectory(prefix="pinwatch-pipeline-") as folder:
        async with Harness(Path(folder)) as harness:
            outcomes = await asyncio.gather(*map(harness.play, SCENARIOS), return_exceptions=True)
    named = dict(zip((scenario.name for scenario in SCENARIOS), outcomes, strict=True))
    return {
        name: {"error": repr(found)} if isinstance(found, Exception) else found
        for name, found in named.items()
    }


parser = argparse.ArgumentParser(prog="python -m tests.pipeline", description=__doc__)
parser.add_argument("--update", action="store_true", help="write the outcomes to the golden file")
parser.add_argument("--base", type=Path, help="play nothing: compare the golden file with this older copy")
arguments = parser.parse_args()
before = golden.read(arguments.base or golden.GOLDEN)
after = golden.read() if arguments.base else asyncio.run(play_all())
print(golden.table(before, after, PINS))
played = [] if arguments.base else SCENARIOS
if unmet := [f"{each.name}: {found}" for each in played if (found := each.unmet(after[each.name]))]:
    sys.exit("\n".join(["These do not have their stated verdict. The golden file is as it was.", *unmet]))
elif any("error" in outcome for outcome in after.values()):
    sys.exit("Some scenarios could not be played. The golden file is as it was.")
elif arguments.update:
    golden.write(after)
elif not golden.passes(before, after, PINS):
    sys.exit(1)
