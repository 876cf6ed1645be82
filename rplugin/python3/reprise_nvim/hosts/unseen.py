"""Sessions whose work ended while no editor showed them: a file each, until one is opened."""

import contextlib
import os
import time
from pathlib import Path
from urllib.parse import quote, unquote

from reprise_nvim.model.ids import SessionId

KEEP_SECONDS = 7 * 24 * 3600
ENDINGS = ("finished", "failed", "stopped")


def _path(data_dir: Path, session_id: SessionId) -> Path:
    return data_dir / "unseen" / quote(session_id, safe="")


def mark(data_dir: Path, session_id: SessionId, ending: str) -> None:
    with contextlib.suppress(OSError):  # the store reports a folder that cannot be written
        path = _path(data_dir, session_id)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "w") as file:
            file.write(ending)


def clear(data_dir: Path, session_id: SessionId) -> None:
    with contextlib.suppress(OSError):
        _path(data_dir, session_id).unlink()


def endings(data_dir: Path) -> dict[SessionId, str]:
    found = {}
    with contextlib.suppress(OSError):
        for path in (data_dir / "unseen").iterdir():
            with contextlib.suppress(OSError):  # just opened
                if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                    path.unlink()
                elif (ending := path.read_text(errors="replace")) in ENDINGS:
                    found[SessionId(unquote(path.name))] = ending
    return found
