"""`python -m bench [NAME...]` runs each `bench/NAME_bench.py` and prints one Markdown table."""

import asyncio
import importlib
import sys
import tempfile
from pathlib import Path


def line(row):
    stock = f"{row.stock.seconds:.3g}" if row.stock else ""
    ratio = f"{row.stock.seconds / row.ours.seconds:.1f}x" if row.stock else ""
    peak = f"{row.ours.peak_mb:.0f}" if row.ours.peak_mb else ""
    return f"| {row.name} | {row.ours.seconds:.3g} | {stock} | {ratio} | {peak} | {row.target} |"


async def main(names):
    print("| Job | pinwatch, s | Stock, s | Ratio | Peak MB | Target |\n|---|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory(prefix="pinwatch-bench-") as folder:
            async for row in importlib.import_module(f"bench.{name}_bench").run(Path(folder)):
                print(line(row), flush=True)


known = sorted(path.stem.removesuffix("_bench") for path in Path(__file__).parent.glob("*_bench.py"))
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"no benchmark named {', '.join(unknown)}; there are: {', '.join(known)}")
asyncio.run(main(sys.argv[1:] or known))
