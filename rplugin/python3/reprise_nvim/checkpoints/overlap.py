"""Which files other turns, of any Neovim, may have changed while one turn ran.

Each turn has a file, locked for as long as it runs. Its first line is the turn's root. A turn that
ends in order adds a second, with the paths that it changed. No clock is involved.
"""

import fcntl
import json
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class Span:
    """From before a turn's first snapshot until after its second."""

    def __init__(self, folder: Path, root: str) -> None:
        self._folder, self._root = folder, os.path.join(root, "")
        self._path = folder / uuid.uuid4().hex
        with _exclusive(folder):
            others = set(folder.iterdir())
            self._earlier = set(filter(_has_ended, others))
            if self._earlier == others:  # No turn is left that could ask about them.
                for path in others:
                    path.unlink()
            self._file = self._path.open("wb", buffering=0)
            fcntl.flock(self._file, fcntl.LOCK_EX)
            self._write(self._root)

    def end(self, changed: Collection[str]) -> set[str]:
        """Return those of the changed paths that may be another turn's work."""
        mine = {self._root + path: path for path in changed}
        shared: set[str] = set()
        try:
            with _exclusive(self._folder):
                for other in set(self._folder.iterdir()) - self._earlier - {self._path}:
                    root, *ending = map(json.loads, other.read_bytes().splitlines())
                    inside = {path for path in mine if path.startswith(root)}
                    shared |= inside.intersection(*ending)
                self._write(list(mine))
        except (OSError, ValueError):
            return set(changed)  # Not knowing, the user is asked.
        finally:
            self.abandon()
        return {mine[path] for path in shared}

    def abandon(self) -> None:
        """End without saying what changed, as a killed turn does."""
        self._file.close()

    def _write(self, value: object) -> None:
        self._file.write(json.dumps(value).encode() + b"\n")


def _has_ended(path: Path) -> bool:
    with path.open("rb") as file, suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
