"""Bringing a session back from the store. Nothing here waits for an agent."""

import time
from dataclasses import dataclass
from typing import Any

from reprise_nvim.model.entries import INTERRUPTED, RUNNING, Entry, Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.rows import Row
from reprise_nvim.model.settings import Settings
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.sessions.binding import Binding
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session
from reprise_nvim.store import notes, prompts, rows, transcripts
from reprise_nvim.store.database import Connection
from reprise_nvim.store.locks import try_lock

FIRST_SCREEN_ENTRIES = 150


class NoSuchSessionError(RepriseError):
    def __init__(self) -> None:
        super().__init__("That session is not in the history. It may have been deleted.")


@dataclass
class _Stored:
    row: Row
    revision: int
    notes: dict[str, Any]
    queue: list[Queued]
    entries: list[Entry] | None


def _read(db: Connection, session_id: SessionId, known: int | None, start: int = 0) -> _Stored:
    """The entries are read only if the store is at another revision than `known`."""
    row, revision = rows.get(db, session_id), rows.revision(db, session_id)
    if row is None or revision is None:
        raise NoSuchSessionError
    entries = None if revision == known else transcripts.load(db, session_id, start)
    return _Stored(
        row, revision, notes.get_all(db, session_id), prompts.queued(db, session_id), entries
    )


async def load(hub: Hub, session_id: SessionId, *, shown: bool) -> Session:
    """A session that is `shown` has its last screen drawn before the rest is read."""
    if letting_go := hub.letting_go.get(session_id):
        await letting_go
    stored = await hub.db.read(_read, session_id, None, -FIRST_SCREEN_ENTRIES if shown else 0)
    session = Session(stored.row, hub.on_change if shown else lambda _: None, draft=False)
    session.queue = stored.queue
    _adopt(session, stored)
    if stored.entries and stored.entries[0].position > 0:
        hub.editor.preview(session)
        stored = await hub.db.read(_read, session_id, None)
        _adopt(session, stored, completes_view=stored.revision == session.revision)
    return session


async def catch_up(hub: Hub, session: Session) -> None:
    """Take over what other Neovims and list refreshes have written meanwhile."""
    known = {prompt.run for prompt in session.queue}
    async with session.saving:
        stored = await hub.db.read(_read, session.row.id, session.revision)
    still_queued = {prompt.run for prompt in stored.queue}
    present = {prompt.run for prompt in session.queue}
    session.queue = [
        *(prompt for prompt in stored.queue if prompt.run not in known | present),
        *(prompt for prompt in session.queue if prompt.run not in known - still_queued),
    ]
    if stored.entries is None:
        take_marks(session, stored.row)
    else:
        _adopt(session, stored)
    session.changed()


async def up_to_date(hub: Hub, session: Session) -> Session:
    """Without its lock, a session may lack turns that another Neovim has made."""
    if not (session.draft or session.lock or session.driver):
        await catch_up(hub, session)
    return session


def take_marks(session: Session, stored: Row) -> None:
    """The fields that change without the session's lock."""
    row = session.row
    row.user_title, row.pinned, row.archived = stored.user_title, stored.pinned, stored.archived
    row.listed_at = stored.listed_at
    if not session.unsaved.row:
        row.agent_title = stored.agent_title
    session.changed()


def _adopt(session: Session, stored: _Stored, *, completes_view: bool = False) -> None:
    session.row, session.revision, session.notes = stored.row, stored.revision, stored.notes
    if settings := stored.notes.get("settings"):
        session.settings = Settings.from_data(settings)
    session.adopt(Transcript(stored.entries or ()), completes_view=completes_view)


async def claim(hub: Hub, session: Session) -> bool:
    """Become the one Neovim that writes to the session, unless another is."""
    if session.lock:
        return True
    session.lock = try_lock(hub.config.data_dir, session.row.id)
    if session.lock and not session.draft:
        try:
            await catch_up(hub, session)
        except BaseException:
            unlock(session)
            raise
        mark_cut_off(session)
    return session.lock is not None


def unlock(session: Session) -> None:
    if session.lock:
        session.lock.release()
        session.lock = None


def mark_cut_off(session: Session) -> None:
    """For when we hold the lock and nobody will end the last turn."""
    prompt = session.transcript.last(Prompt)
    if prompt and prompt.outcome == RUNNING:
        session.transcript.end_turn(prompt, INTERRUPTED)
        session.transcript.note("warning", "This turn was cut off before it ended.")


async def hydrate_and_activate_session(hub: Hub, session: Session, binding: Binding) -> None:
    """Merge a replay, and commit it together with its row in one transaction.

    The row is inserted if it is absent and not deleted. The editor has shown this session since
    it was picked, so nothing here can pull back a user who has moved on.
    """
    row = session.row
    if binding.merge_replay() and row.stored:
        row.updated_at = row.listed_at if row.changed_outside else time.time()
    row.stored, row.synced_at = True, max(time.time(), row.listed_at)
    if not row.title and (first := next(iter(session.transcript.entries), None)):
        row.agent_title = one_line(first.body.head(2000))
    session.row_changed()
    await hub.saver.try_flush(session)
