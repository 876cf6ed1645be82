"""One connection on one thread, so that jobs run in order and never on the event loop."""

import asyncio
import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.store.schema import MIGRATIONS

P = ParamSpec("P")
T = TypeVar("T")
Connection = sqlite3.Connection

FILE_NAME = "history.db"
BUSY_SECONDS = 60.0
RETRY_SECONDS = 0.001
MOST_REWRITTEN_BYTES = 128 * 2**20
"""A rewrite holds up every writer, for about 12 ms a megabyte."""


class StoreError(RepriseError):
    """The store cannot be read or written."""


class Database:
    """Opens on first use, and tries again on each use until that works."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / FILE_NAME
        self._thread = ThreadPoolExecutor(1, "store")
        self._connection: Connection | None = None

    def read(
        self, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> "asyncio.Future[T]":
        return self._submit("BEGIN", lambda db: job(db, *args, **kwargs))

    def write(
        self, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> "asyncio.Future[T]":
        """IMMEDIATE waits for other writers; a read that turned into a write would just fail."""
        return self._submit("BEGIN IMMEDIATE", lambda db: job(db, *args, **kwargs))

    def scrub(self) -> "asyncio.Future[None]":
        return self._submit("", scrub)

    def write_at_exit(self, job: Callable[[Connection], object]) -> None:
        """For when the event loop is gone. Jobs already submitted finish first."""
        self._thread.shutdown()
        self._run("BEGIN IMMEDIATE", job)

    def _submit(self, begin: str, job: Callable[[Connection], T]) -> "asyncio.Future[T]":
        # Shielded: a job that has been handed over runs, even if its caller is cancelled.
        return asyncio.shield(asyncio.wrap_future(self._thread.submit(self._run, begin, job)))

    def _run(self, begin: str, job: Callable[[Connection], T]) -> T:
        try:
            if self._connection is None and _is_read_only(self.path):
                return _run_read_only(self.path, begin, job)
            self._connection = self._connection or connect(self.path)
            with transaction(self._connection, begin) as db:
                return job(db)
        except (sqlite3.Error, OSError) as error:
            if self._connection:
                self._connection.close()
                self._connection = None
            raise StoreError(f"The history store {self.path} cannot be used: {error}") from error


@contextlib.contextmanager
def transaction(db: Connection, begin: str = "BEGIN IMMEDIATE") -> Iterator[Connection]:
    _when_free(db, begin)
    with db:
        yield db


def scrub(db: Connection) -> None:
    """Deleted text stays in the log, and in pages that it once moved out of: `secure_delete`
    wipes only where it was last."""
    size = "SELECT page_size * (page_count - freelist_count)"
    tables = "pragma_page_size, pragma_page_count, pragma_freelist_count"
    try:
        if db.execute(f"{size} FROM {tables}").fetchone()[0] <= MOST_REWRITTEN_BYTES:
            db.execute("VACUUM")
    finally:  # A rewrite that ran out of room has left all of that room in the log.
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def _is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def _run_read_only(path: Path, begin: str, job: Callable[[Connection], T]) -> T:
    """Makes no side files: they would be read-only too, and stay so once the store is not."""
    has_log = path.with_name(f"{path.name}-wal").exists()
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable={int(not has_log)}"
    with contextlib.closing(
        sqlite3.connect(uri, timeout=BUSY_SECONDS, isolation_level=None, uri=True)
    ) as db:
        _version(db, path)
        with transaction(db, begin):
            return job(db)


def connect(path: Path) -> Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite gives its side files the mode of the main one. Never open one that exists:
    # closing it would drop this process's locks on it.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        version = _version(db, path)
        _when_free(db, "PRAGMA journal_mode = WAL")
        for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
            db.execute(f"PRAGMA {pragma}")
        # Once one statement's undo log has spilled to a file, so does each later one's.
        db.execute("PRAGMA temp_store = MEMORY")
        if version < len(MIGRATIONS):
            _migrate(db, path)
    except BaseException:
        db.close()
        raise
    return db


def _version(db: Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The history store {path} is from a newer version of reprise.nvim "
            f"(format {version}; this one reads up to {len(MIGRATIONS)}). Update the plugin."
        )
    return version


def _when_free(db: Connection, statement: str) -> None:
    """Run a statement that needs a lock, waiting for it more keenly than SQLite does.

    SQLite tries only every 100 ms, and so misses the gaps between another Neovim's slices of
    indexing. For the switch to WAL, when two make a new store at once, it does not wait at all.
    """
    deadline = time.monotonic() + BUSY_SECONDS
    db.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                db.execute(statement)
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(RETRY_SECONDS)
            else:
                return
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}")


def _migrate(db: Connection, path: Path) -> None:
    with transaction(db):
        for step in MIGRATIONS[_version(db, path) :]:
            for statement in step:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
