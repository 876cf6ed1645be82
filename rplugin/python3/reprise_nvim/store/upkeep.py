"""The store's slow chores. Each has a thread and a connection of its own, so no save waits."""

import asyncio
import contextlib
import datetime
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from reprise_nvim.store import backups, deleting, files, homes, locks
from reprise_nvim.store.connection import Connection, connect, empty_log
from reprise_nvim.store.errors import StoreError, explained

T = TypeVar("T")

QUIET_SECONDS = 0.5
"""A rewrite that had to give way is tried again once nobody has written for this long."""
CHECK_SECONDS = 5.0
EXIT_SECONDS = 120.0


class Upkeep:
    def __init__(self, path: Path) -> None:
        self._path, self._data_dir = path, path.parent
        self.owes_wipe = False
        """A delete has begun. Neovim can leave before it gets to `wipe`."""
        self._threads: list[threading.Thread] = []
        self._exiting = threading.Event()
        self._tended: datetime.date | None = None

    def is_due(self) -> bool:
        return self._tended != datetime.date.today() and files.size(self._path) > 0

    async def daily(self) -> int:
        """Return how many sessions of the backups the store has lost."""
        self._tended = datetime.date.today()
        return await self._start(self._daily)

    async def back_up(self, path: Path | None) -> Path:
        """To `path`, or as today's backup."""

        def run() -> Path:
            with self._turn("could not be backed up") as db:
                return self._back_up(db, path, lambda: False)

        return await self._start(run)

    async def wipe(self) -> None:
        """Remove every trace of the deleted sessions, from the store and from its backups."""
        self.owes_wipe = False
        await self._start(self._wipe)

    async def check(self) -> bool:
        """Raise if the file is damaged. Return whether all of it was read within CHECK_SECONDS."""
        return await self._start(self._check)

    def finish(self) -> None:
        """At exit. What the user asked for is completed; the daily backup is left to the next."""
        self._exiting.set()
        for thread in self._threads:
            thread.join(EXIT_SECONDS)
        if self.owes_wipe:
            with contextlib.suppress(StoreError):
                self._wipe()

    def _start(self, chore: Callable[[], T]) -> "asyncio.Future[T]":
        """Not an executor's thread: Python would wait for that before our last saves."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(chore())
            except Exception as error:
                future.set_exception(error)

        thread = threading.Thread(target=run, name="upkeep", daemon=True)
        self._threads = [*(each for each in self._threads if each.is_alive()), thread]
        thread.start()
        return asyncio.wrap_future(future)

    @contextlib.contextmanager
    def _turn(self, failure: str) -> Iterator[Connection]:
        with explained(self._path, failure):
            connect(self._path).close()  # a migration needs the lock too
            with locks.upkeep_lock(self._data_dir), contextlib.closing(connect(self._path)) as db:
                files.sweep(self._data_dir)
                yield db
                empty_log(db)

    def _check(self) -> bool:
        deadline = time.monotonic() + CHECK_SECONDS
        with explained(self._path), contextlib.closing(connect(self._path)) as db:
            (timer := threading.Timer(CHECK_SECONDS, db.interrupt)).start()
            try:
                backups.check(db)
            except sqlite3.OperationalError:
                if time.monotonic() < deadline:
                    raise
                return False
            finally:
                timer.cancel()
        return True

    def _daily(self) -> int:
        with explained(self._path), contextlib.closing(connect(self._path)) as db:
            homes.note_the_rest(db)
        with self._turn("could not be backed up") as db:
            missing = len(backups.missing_from(db, *backups.newest_first(self._data_dir)))
            # An empty store must not push out the backups of the one that it replaced.
            has_any = db.execute("SELECT 1 FROM sessions WHERE stored LIMIT 1").fetchone()
            if has_any and not backups.todays(self._data_dir).exists():
                self._back_up(db, None, self._exiting.is_set)
        self._wipe()  # what a kill or an older version has left
        return missing

    def _back_up(self, db: Connection, path: Path | None, stopped: Callable[[], bool]) -> Path:
        if path is None:
            path = backups.todays(self._data_dir)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            if backups.missing_from(db, path):
                raise StoreError(
                    "Today's backup has sessions that the history has lost. "
                    "Run :Reprise recover, or name another file."
                )
        backups.write(db, path, stopped)
        backups.prune(self._data_dir)
        return path

    def _wipe(self) -> None:
        failure = "may keep scraps of deleted sessions"
        with self._turn(failure) as db:
            ids = deleting.unwiped(db)
            try:
                if ids:
                    deleting.wipe_index(db)
                wiped = not ids or deleting.wipe_file(db, ids)
            finally:
                with explained(self._path, "has deleted sessions in its backups still"):
                    backups.drop_deleted(db)
        while not wiped and not self._exiting.is_set():
            self._wait_for_quiet()
            with self._turn(failure) as db:
                wiped = deleting.wipe_file(db, ids)

    def _wait_for_quiet(self) -> None:
        def last_write() -> float:
            with contextlib.suppress(OSError):
                return files.log_of(self._path).stat().st_mtime
            return 0

        seen = None
        while seen != (seen := last_write()) and not self._exiting.wait(QUIET_SECONDS):
            pass
