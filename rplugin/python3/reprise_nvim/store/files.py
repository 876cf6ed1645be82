"""The store's files, and copies of them."""

import contextlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

FILE_NAME = "history.db"
BACKUPS = "backups"
SET_ASIDE = "damaged"
SCRATCH_PREFIX = ".reprise-partial-"
SPARE_BYTES = 16 * 2**20


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def side_files(path: Path) -> list[Path]:
    return [log_of(path), path.with_name(f"{path.name}-shm")]


def identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def size(path: Path) -> int:
    """Of a file, or of all that a folder holds. What is not there has none."""
    try:
        return sum(map(size, path.iterdir())) if path.is_dir() else path.stat().st_size
    except OSError:
        return 0


def create_private(path: Path) -> None:
    """SQLite gives its side files the mode of the main one.

    Never open one that exists: closing it would drop this process's locks on it.
    """
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


@contextlib.contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A private folder for work in progress. `sweep` removes one that a kill has left."""
    import tempfile  # slow to import, and no search needs it

    # A TemporaryDirectory would go as Python begins to exit, while we still finish the work.
    made = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=folder))
    try:
        yield made
    finally:
        shutil.rmtree(made, ignore_errors=True)


def sweep(folder: Path) -> None:
    """Only for the holder of the upkeep lock."""
    for left in folder.glob(f"{SCRATCH_PREFIX}*"):
        shutil.rmtree(left, ignore_errors=True)


def need_room(path: Path, folder: Path | None = None, copies: int = 1) -> None:
    """A copy that filled the disk would make the saves of every session fail."""
    needed = copies * (size(path) + size(log_of(path))) + SPARE_BYTES
    if shutil.disk_usage(folder or path.parent).free < needed:
        raise OSError(f"a copy of it needs {needed / 2**20:,.0f} MB of free disk space")


def open_own(path: Path) -> "contextlib.closing[sqlite3.Connection]":
    """A file that nobody else uses, and that is thrown away if work on it fails."""
    create_private(path)
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def open_frozen(path: Path) -> "contextlib.closing[sqlite3.Connection]":
    """For reading a file that nobody writes to. It makes no file."""
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    return contextlib.closing(sqlite3.connect(uri, uri=True))


def copy(db: sqlite3.Connection, path: Path) -> None:
    """As one file. It is one read of the store, and so holds up no writer."""
    with open_own(path) as target:
        unjournalled(target)
        db.backup(target)
        unjournalled(target)  # it has taken on the store's mode


def unjournalled(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA synchronous = OFF")
    db.execute("PRAGMA journal_mode = OFF").fetchall()


def publish(partial: Path, path: Path) -> None:
    """Whatever happens, `path` is what it was, or whole."""
    sync(partial)
    os.replace(partial, path)
    sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
