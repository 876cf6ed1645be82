"""Sessions at work with no editor: a file each, which their host keeps locked.

It tells what a socket cannot: that the host was killed, or lives on where nobody can reach it.
"""

import contextlib
import fcntl
import os
from collections.abc import Set
from pathlib import Path
from urllib.parse import quote, unquote

from reprise_nvim.hosts import unseen
from reprise_nvim.model.ids import SessionId

FOLDER = "unattended"


class Marks:
    """Those of this host."""

    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / FOLDER
        self._held: dict[SessionId, int] = {}

    def keep(self, ids: Set[SessionId]) -> None:
        for each in self._held.keys() - ids:
            with contextlib.suppress(OSError):
                self._path(each).unlink()
            os.close(self._held.pop(each))
        for each in ids - self._held.keys():
            with contextlib.suppress(OSError):  # the store reports a folder that cannot be written
                self._add(each)

    def _path(self, session_id: SessionId) -> Path:
        return self._folder / f"{os.getpid()}-{quote(session_id, safe='')}"

    def _add(self, session_id: SessionId) -> None:
        # Until it is locked it would be taken for a dead host's, so it gets its name last.
        early = self._folder / f".{os.getpid()}"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._held[session_id] = os.open(early, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._held[session_id], fcntl.LOCK_EX | fcntl.LOCK_NB)
        early.rename(self._path(session_id))


def holders(data_dir: Path) -> dict[SessionId, str]:
    """The pid of each one's host. One whose host has died is from now on marked as stopped."""
    found = {}
    for path in data_dir.glob(f"{FOLDER}/[0-9]*-*"):
        pid, _, name = path.name.partition("-")
        with contextlib.suppress(OSError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                found[SessionId(unquote(name))] = pid
            else:
                path.unlink()  # it fails if a living host has just done so
                unseen.mark(data_dir, SessionId(unquote(name)), "stopped")
    return found


def out_of_reach(pid: str) -> str:
    return (
        f"runs in process {pid}, which cannot be reached. If its socket was removed, it makes"
        f" another at its next step. `kill {pid}` on its machine ends it and keeps the text."
    )
