"""Write a file so that an interruption or a full disk leaves the old one whole."""

import shutil
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """A link is followed, and the file keeps its permissions."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.partial")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
