"""Commits what changes in a session, soon and in order, and keeps the search index caught up."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace

from reprise_nvim.sessions.session import Phase, Session
from reprise_nvim.sessions.tasks import Tasks
from reprise_nvim.store import search, transcripts
from reprise_nvim.store.database import Database, StoreError
from reprise_nvim.store.transcripts import Batch

DELAY_SECONDS = 0.1
INDEX_DELAY_SECONDS = 1.0


class Saver:
    def __init__(self, db: Database, tasks: Tasks, complain: Callable[[str], None]) -> None:
        self._db, self._tasks, self._complain = db, tasks, complain
        self._due: set[Session] = set()
        self._failing = False
        self._index_timer: asyncio.TimerHandle | None = None

    def mark(self, session: Session) -> None:
        if session not in self._due and _has_work(session):
            self._due.add(session)
            asyncio.get_running_loop().call_later(DELAY_SECONDS, self._on_due, session)

    def _on_due(self, session: Session) -> None:
        self._due.discard(session)
        self._tasks.spawn(self.try_flush(session))

    async def flush(self, session: Session) -> None:
        if error := await asyncio.shield(self._tasks.spawn(self._write(session))):
            raise error

    async def try_flush(self, session: Session) -> None:
        """A failure is reported once, and the text waits in memory for the next attempt."""
        try:
            await self.flush(session)
        except StoreError as error:
            if not self._failing:
                self._complain(f"{error}. New text stays on screen, and is saved once that works.")
            self._failing = True

    async def _write(self, session: Session) -> StoreError | None:
        async with session.saving:
            if (batch := take_batch(session)) is None:
                return None
            try:
                revision = await self._db.write(transcripts.save, batch)
            except StoreError as error:
                session.unsaved.put_back(batch, session.transcript)
                return error
            session.revision = revision or 0
        self._failing = False
        if not session.turn:
            self.index_soon()
        return None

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
    return batch
