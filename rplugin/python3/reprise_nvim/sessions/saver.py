"""Commits what changes in a session, soon and in order, and keeps the search index caught up."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace

from reprise_nvim.sessions.session import Phase, Session
from reprise_nvim.sessions.tasks import Tasks
from reprise_nvim.sessions.unsaved import Batch
from reprise_nvim.store import search
from reprise_nvim.store.database import Database, StoreError

DELAY_SECONDS = 0.1
RETRY_SECONDS = 1.0
INDEX_DELAY_SECONDS = 1.0


class Saver:
    def __init__(self, db: Database, tasks: Tasks, notify: Callable[[str, str], None]) -> None:
        self._db, self._tasks, self._notify = db, tasks, notify
        self._due: set[Session] = set()
        self._failing: set[Session] = set()
        self._unlock_when_saved: set[Session] = set()
        self._index_timer: asyncio.TimerHandle | None = None

    def mark(self, session: Session) -> None:
        if session not in self._due and _has_work(session):
            self._due.add(session)
            delay = RETRY_SECONDS if session in self._failing else DELAY_SECONDS
            asyncio.get_running_loop().call_later(delay, self._on_due, session)

    def _on_due(self, session: Session) -> None:
        self._due.discard(session)
        self._tasks.spawn(self.try_flush(session))

    async def flush(self, session: Session) -> None:
        if error := await asyncio.shield(self._tasks.spawn(self._write(session))):
            raise error

    async def try_flush(self, session: Session) -> None:
        with contextlib.suppress(StoreError):
            await self.flush(session)

    async def save_and_unlock(self, session: Session) -> None:
        """The lock stays until all is saved, or another writer would bury the rest."""
        self._unlock_when_saved.add(session)
        await self.try_flush(session)

    async def _write(self, session: Session) -> StoreError | None:
        async with session.saving:
            if batch := take_batch(session):
                try:
                    revision = await self._db.write(batch.save)
                except StoreError as error:
                    session.unsaved.put_back(batch, session.transcript)
                    self._on_failure(session, error)
                    return error
                session.revision = revision or 0
                self._on_saved(session)
        if session in self._unlock_when_saved and not _has_work(session):
            self._unlock_when_saved.remove(session)
            if session.lock and not (session.driver or session.binding):  # not in use again
                session.lock.release()
                session.lock = None
        return None

    def _on_failure(self, session: Session, error: StoreError) -> None:
        if not self._failing:
            self._notify(f"{error}. New text stays on screen until it can be saved.", "error")
        self._failing.add(session)
        self.mark(session)

    def _on_saved(self, session: Session) -> None:
        if self._failing == {session}:
            self._notify("The history store works again, and the text on screen is saved.", "info")
        self._failing.discard(session)
        if not session.turn:
            self.index_soon()

    def index_soon(self) -> None:
        if self._index_timer:
            self._index_timer.cancel()
        self._index_timer = asyncio.get_running_loop().call_later(
            INDEX_DELAY_SECONDS, lambda: self._tasks.spawn(self.index())
        )

    async def index(self) -> None:
        """In short steps, with saves between them. A store that is read-only is still searched."""
        with contextlib.suppress(StoreError):
            while await self._db.read(search.behind) and await self._db.write(search.catch_up):
                pass


def _has_work(session: Session) -> bool:
    """Only the holder of a session's lock writes to it, and a draft is no row."""
    return bool(session.lock and not session.draft and session.unsaved)


def take_batch(session: Session) -> Batch | None:
    if not _has_work(session):
        return None
    row = session.row
    if session.phase is Phase.ATTACHED:
        row.synced_at = max(time.time(), row.listed_at, row.synced_at)
    batch = Batch(replace(row), len(session.transcript.entries))
    session.unsaved.take(batch)
    batch.requeued = [prompt for prompt in batch.requeued if prompt in session.queue]
    return batch
