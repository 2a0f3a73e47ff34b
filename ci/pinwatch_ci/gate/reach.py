"""Which lines and branches of workflow code no history reaches. coverage.py knows which there are."""

import json
import tempfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import coverage

# Replay never runs these.
_NOT_WORKFLOW_CODE = [r"@(\w+\.)*(activity\.defn|workflow\.query|validator)\b", "pragma: no cover"]


@dataclass(frozen=True)
class Reach:
    file: str
    lines: int
    branches: int
    missing_lines: list[int]
    missing_branches: list[tuple[int, int]]  # From a line to a line; a negative one leaves the function.


def reach(
    sources: Mapping[str, str], arcs: Mapping[str, Collection[tuple[int, int]]], defining: Iterable[str]
) -> list[Reach]:
    """Reports on the files that define workflows, and on the team's other files that replay entered."""
    names = sorted(sources.keys() & {*defining, *arcs})
    if not names:
        return []
    # The sources may be an image's, so they are laid out here under names of their own.
    with tempfile.TemporaryDirectory(prefix="pinwatch-coverage-") as temporary:
        folder = Path(temporary).resolve()
        files = [folder / f"file{number}.py" for number in range(len(names))]
        measurement = coverage.Coverage(data_file=None, config_file=False, branch=True)
        measurement.set_option("report:exclude_lines", _NOT_WORKFLOW_CODE)
        for name, file in zip(names, files, strict=True):
            file.write_text(sources[name], "utf-8")
            measurement.get_data().add_arcs({str(file): set(arcs.get(name, ())) or {(-1, 0)}})
        measurement.json_report([str(file) for file in files], outfile=str(folder / "report.json"))
        reported = json.loads((folder / "report.json").read_bytes())["files"]
    by_name = {Path(path).name: report for path, report in reported.items()}
    found = []
    for name, file in zip(names, files, strict=True):
        functions = [part for function, part in by_name[file.name]["functions"].items() if function]
        missing = sorted(line for part in functions for line in part["missing_lines"])
        branches = [(start, end) for part in functions for start, end in part["missing_branches"]]
        totals = [
            sum(part["summary"][total] for part in functions) for total in ("num_statements", "num_branches")
        ]
        found.append(Reach(name, totals[0], totals[1], missing, sorted(branches)))
    return found


def line_ranges(lines: Iterable[int]) -> str:
    ranges: list[list[int]] = []
    for line in lines:
        if ranges and ranges[-1][1] == line - 1:
            ranges[-1][1] = line
        else:
            ranges.append([line, line])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)
