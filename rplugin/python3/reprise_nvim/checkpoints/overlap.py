"""Which files other turns, of any Neovim, may have changed while one turn ran.

Each turn has a file, locked for as long as it runs. Its first line is the turn's root. A turn that
ends in order adds a second, with the paths that it changed. A file of the same name in a second
folder has the edits that its agent has reported so far. No clock is involved.
"""

import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_TURN = ".turn"  # Ends the name of a turn's file, unlike an undo's or that of the time after it.


class Overlap(NamedTuple):
    """Paths that changed during a turn, and which turns beside it..."""

    possible: set[str]  # ...changed, or may have, having not ended.
    claimed: set[str]  # ...say that they edited.


class Span:
    """From before a turn's first snapshot until after its second."""

    def __init__(
        self, folder: Path, root: str, *, listening: bool = False, is_turn: bool = False
    ) -> None:
        """One that is `listening` learns of the others, and to them has changed nothing."""
        self._folder, self._root = folder, os.path.join(root, "")
        self._claims = folder.with_name(f"{folder.name}-claims")
        self._claimed: dict[str, list[str]] = {}
        self._path = folder / (uuid.uuid4().hex + _TURN * is_turn)
        with _exclusive(folder):
            others = set(folder.iterdir())
            self._earlier = set(filter(_has_ended, others))
            if self._earlier == others:  # No turn is left that could ask about them.
                shutil.rmtree(self._claims, ignore_errors=True)
                for path in others:
                    path.unlink()
            self._file = self._path.open("wb", buffering=0)
            fcntl.flock(self._file, fcntl.LOCK_EX)
            self._write(self._root)
            if listening:
                self._write([])

    def claim(self, key: str, real_paths: Collection[str]) -> None:
        """Replaces the earlier claim with that key. If it fails, the others ask the user."""
        paths = sorted(real_paths)
        if paths != self._claimed.get(key, []) and not self._file.closed:
            self._claimed[key] = paths
            with suppress(OSError):
                self._claims.mkdir(0o700, exist_ok=True)
                with (self._claims / self._path.name).open("a") as file:
                    file.write(json.dumps([key, paths]) + "\n")

    def end(self, changed: Collection[str]) -> Overlap:
        mine = {self._root + path: path for path in changed}
        possible: set[str] = set()
        claimed: set[str] = set()
        try:
            with _exclusive(self._folder):
                for other in set(self._folder.iterdir()) - self._earlier - {self._path}:
                    root, *ending = map(json.loads, other.read_bytes().splitlines())
                    theirs = {path for path in mine if path.startswith(root)}.intersection(*ending)
                    possible |= theirs
                    claimed |= theirs & _read_claims(self._claims / other.name)
                self._write(list(mine))
        except (OSError, ValueError):
            return Overlap(set(changed), set())  # Not knowing, the user is asked.
        finally:
            self.abandon()
        return Overlap({mine[path] for path in possible}, {mine[path] for path in claimed})

    def drop(self) -> None:
        """End, having changed nothing."""
        with suppress(OSError, ValueError), _exclusive(self._folder):
            self._write([])
        self.abandon()

    def abandon(self) -> None:
        """End without saying what changed, as a killed turn does."""
        self._file.close()

    def _write(self, value: object) -> None:
        self._file.write(json.dumps(value).encode() + b"\n")


def is_turn_running(folder: Path, root: str) -> bool:
    with _exclusive(folder):
        running = [path for path in folder.glob(f"*{_TURN}") if not _has_ended(path)]
        roots = [json.loads(path.read_bytes().partition(b"\n")[0]) for path in running]
    ours = os.path.join(root, "")
    return any(other.startswith(ours) or ours.startswith(other) for other in roots)


def _read_claims(file: Path) -> set[str]:
    with suppress(FileNotFoundError):
        by_key = dict(map(json.loads, file.read_bytes().split(b"\n")[:-1]))
        return {path for paths in by_key.values() for path in paths}
    return set()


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
