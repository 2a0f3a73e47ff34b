"""What a rescue did and when, one JSON object a line, for the incident report. Nothing reads it back."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pinwatch_operator.temporal.runs import Run

FORMAT = 1


def default_path() -> Path:
    return Path(f"pinwatch-rescue-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.jsonl")


class Journal:
    """Without a path, as in a dry run, it writes nothing."""

    def __init__(self, path: Path | None) -> None:
        self.path = path

    def note(self, step: str, run: Run, **fields: Any) -> None:
        self.write(step, workflow_id=run.workflow_id, run_id=run.run_id, **fields)

    def write(self, step: str, **fields: Any) -> None:
        if self.path:
            entry = {"format": FORMAT, "time": datetime.now(UTC).isoformat(), "step": step, **fields}
            # Workflow ids and failure messages may be personal, so only its owner can read it.
            with open(self.path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(json.dumps(entry, default=vars) + "\n")
