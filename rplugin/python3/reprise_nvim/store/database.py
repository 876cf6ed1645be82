"""One connection on one thread, so that jobs run in order and never on the event loop."""

import asyncio
import contextlib
import os
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from reprise_nvim.store import files
from reprise_nvim.store.connection import (
    Connection,
    connect,
    connect_read_only,
    empty_log,
    transaction,
)
from reprise_nvim.store.errors import FAILURES, StoreError, explained

__all__ = ["Connection", "Database", "StoreError"]

P = ParamSpec("P")
T = TypeVar("T")

REST_SECONDS = 3.0


class Database:
    """Opens on use, and closes after a rest.

    While no Neovim has it open, the store is one whole file, which can be copied or replaced.
    """

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / files.FILE_NAME
        self.on_rest: Callable[[], object] = lambda: None
        self._thread = ThreadPoolExecutor(1, "store")
        self._connection: Connection | None = None
        self._opened: dict[Path, tuple[int, int] | None] = {}
        self._rest_timer: asyncio.TimerHandle | None = None

    def read(
        self, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> "asyncio.Future[T]":
        return self._submit(lambda: self._read(lambda db: job(db, *args, **kwargs)))

    def write(
        self, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> "asyncio.Future[T]":
        """The commit outlives any process. A power failure can undo the last few."""
        return self._submit(lambda: self._write(lambda db: job(db, *args, **kwargs), "NORMAL"))

    def write_durably(
        self, job: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> "asyncio.Future[T]":
        """The commit, and each before it, is on the disk when this ends."""
        return self._submit(lambda: self._write(lambda db: job(db, *args, **kwargs), "FULL"))

    def while_closed(self, job: Callable[[Path], T]) -> "asyncio.Future[T]":
        """For a job that handles the store's files itself. Later jobs wait for it."""

        def run() -> T:
            self._close()
            return job(self.path)

        return self._submit(run)

    def write_at_exit(self, job: Callable[[Connection], object]) -> None:
        """For when the event loop is gone. Jobs already submitted finish first."""
        self._thread.shutdown()
        try:
            self._write(job, "FULL")
        finally:
            self._close()

    def _submit(self, job: Callable[[], T]) -> "asyncio.Future[T]":
        if self._rest_timer:
            self._rest_timer.cancel()
        self._rest_timer = asyncio.get_running_loop().call_later(REST_SECONDS, self.rest)
        # Shielded: a job that has been handed over runs, even if its caller is cancelled.
        return asyncio.shield(asyncio.wrap_future(self._thread.submit(job)))

    def rest(self) -> None:
        if self._rest_timer:
            self._rest_timer.cancel()
        self._thread.submit(self._close)
        self.on_rest()

    def _read(self, job: Callable[[Connection], T]) -> T:
        with explained(self.path):
            try:
                db = self._connect()
            except FAILURES:  # What cannot be written may still be read.
                if not files.size(self.path):
                    raise
                with contextlib.closing(connect_read_only(self.path)) as db:
                    return self._run(db, "BEGIN", job)
            return self._run(db, "BEGIN", job)

    def _write(self, job: Callable[[Connection], T], synchronous: str) -> T:
        """IMMEDIATE waits for other writers; a read that turned into a write would just fail."""

        def unless_replaced(db: Connection) -> tuple[T] | None:
            return None if self._is_replaced() else (job(db),)  # as it may be, after a wait

        with explained(self.path):
            while True:
                db = self._connect()
                db.execute(f"PRAGMA synchronous = {synchronous}")
                if done := self._run(db, "BEGIN IMMEDIATE", unless_replaced):
                    return done[0]

    def _run(self, db: Connection, begin: str, job: Callable[[Connection], T]) -> T:
        try:
            with transaction(db, begin):
                return job(db)
        except FAILURES:
            self._close()
            raise

    def _connect(self) -> Connection:
        if self._connection and self._is_replaced():
            self._close()
        if self._connection is None:
            if _is_read_only(self.path):
                raise sqlite3.OperationalError("attempt to write a readonly database")
            self._connection = connect(self.path)
            paths = (self.path, *files.side_files(self.path))
            self._opened = {path: files.identity(path) for path in paths}
        return self._connection

    def _is_replaced(self) -> bool:
        """SQLite would go on writing to files that no longer have a name."""
        return any(files.identity(path) != known for path, known in self._opened.items())

    def _close(self) -> None:
        db, self._connection = self._connection, None
        if db is None:
            return
        # SQLite does this at the last close, but two that close at once leave it to each other.
        with contextlib.suppress(*FAILURES):
            empty_log(db)
        if files.identity(self.path) != self._opened[self.path]:
            for path in files.side_files(self.path):  # The old file's would corrupt the new one.
                if files.identity(path) == self._opened[path]:
                    path.unlink(missing_ok=True)
        db.close()


def _is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))
