"""A session's row, notes and transcript, kept in step with the store by the holder of its lock."""

import asyncio
import contextlib
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from reprise_nvim.model.entries import INTERRUPTED, RUNNING, Entry, Prompt
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import Json
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.rows import Row
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.sessions.state import State
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.sessions.unsaved import Batch, OutOfStepError, Unsaved
from reprise_nvim.sessions.workspace import Workspace
from reprise_nvim.store import notes, prompts, rows, transcripts
from reprise_nvim.store.database import Connection, StoreError
from reprise_nvim.store.locks import Lock, try_lock

SAVE_SECONDS = 0.1
RETRY_SECONDS = 1.0

SETTLING_SECONDS = 2.0
"""Agents go on writing to a session after their response, which moves its listed time."""

T = TypeVar("T")


@dataclass(frozen=True)
class Note(Generic[T]):
    """A named value that is stored with a session. Replace it; never change it in place."""

    name: str
    default: T


UNSENT = Note[Json | None]("unsent", None)
DETACHED = Note("detached", False)
AT_WORK = Note[Sequence[str]]("at_work", ())  # what would go on without a turn
WORK_CUT_OFF = Note("work_cut_off", False)  # and its changes are yet to be listed
OTHER_FOLDERS = Note[Sequence[str]](notes.OTHER_FOLDERS, ())
IMAGES = "images:"  # and an entry's key


class NoSuchSessionError(RepriseError):
    def __init__(self) -> None:
        super().__init__("That session is not in the history. It may have been deleted.")


class Stored(NamedTuple):
    row: Row
    revision: int
    notes: dict[str, Any]
    queue: list[Queued]
    entries: list[Entry] | None


def read(db: Connection, session_id: SessionId, known: int | None = None, start: int = 0) -> Stored:
    """The entries are read only if the store is at another revision than `known`."""
    row, revision = rows.get(db, session_id), rows.revision(db, session_id)
    if row is None or revision is None:
        raise NoSuchSessionError
    entries = None if revision == known else transcripts.load(db, session_id, start)
    return Stored(
        row, revision, notes.get_all(db, session_id), prompts.queued(db, session_id), entries
    )


class Record:
    def __init__(
        self, row: Row, storage: Storage, state: State[Any], shown: Callable[[Entry | None], None]
    ) -> None:
        self.draft = True
        """A draft is no row, and nothing of it is saved."""
        self._storage, self._state, self._shown = storage, state, shown
        self._lock: Lock | None = None
        self._saving = asyncio.Lock()
        self._save_due = self._unlock_when_saved = False
        self.adopt(Stored(row, 0, {}, [], []))

    def adopt(self, stored: Stored) -> None:
        self.row, self.revision, self._notes = stored.row, stored.revision, stored.notes
        self.transcript = Transcript(stored.entries or ())
        if any(name.startswith(IMAGES) for name in stored.notes):
            for entry in self.transcript.entries:
                entry.images = stored.notes.get(f"{IMAGES}{entry.key}", ())
        self.assembler, self._unsaved = Assembler(self.transcript), Unsaved()
        # Weakly: in a cycle, a session that was left would keep its text until a full collection.
        report = weakref.WeakMethod(self.changed)
        self.transcript.on_change = lambda entry: method(entry) if (method := report()) else None

    def changed(self, entry: Entry | None = None) -> None:
        if entry:
            self._unsaved.entries[entry.key] = entry
            if entry.images and self._notes.get(name := f"{IMAGES}{entry.key}") != entry.images:
                self._notes[name] = self._unsaved.notes[name] = entry.images
        self._shown(entry)
        if not self._save_due and self._has_work:
            self._save_due = True
            seconds = RETRY_SECONDS if self in self._storage.failing else SAVE_SECONDS
            self._storage.tasks.later(seconds, self._save_as_due)

    def row_changed(self) -> None:
        self._unsaved.row = True
        self.changed()

    def queue_changed(self, prompt: Queued, *, queued: bool) -> None:
        """Saved with the transcript in one commit, so that a prompt is always in just one."""
        if self._lock:
            self._unsaved.queue[prompt.run] = prompt if queued else None
        self.changed()

    def get(self, note: Note[T]) -> T:
        value: T = self._notes.get(note.name, note.default)
        return value

    def put(self, note: Note[T], value: T) -> None:
        self._notes[note.name] = self._unsaved.notes[note.name] = value
        self.changed()

    def turn_ended(self) -> None:
        self._unsaved.consolidate()
        self.row_changed()
        self._storage.tasks.later(SETTLING_SECONDS, self._finish_turn)

    async def _finish_turn(self) -> None:
        self._settle()
        if not self._state.turn:
            await self.try_flush()
            await self._storage.rest()

    def mark_cut_off(self) -> None:
        """For when we hold the lock and nobody will end the last turn."""
        prompt = self.transcript.last(Prompt)
        if prompt and prompt.outcome == RUNNING:
            self.transcript.end_turn(prompt, INTERRUPTED)
            self.transcript.note("warning", "This turn was cut off before it ended.")
        self.mark_work_ended()

    def mark_work_ended(self) -> None:
        if titles := self.get(AT_WORK):
            self.put(AT_WORK, [])
            self.put(WORK_CUT_OFF, True)
            self.transcript.give_up_on(self.transcript.unfinished(), "cancelled")
            self.transcript.note("warning", f"Background work was ended: {', '.join(titles)}")

    def expect_touch(self, seconds: float) -> None:
        """What the agent has done to the session, or does within so long, is no outside change."""
        if self.locked:
            self.row.synced_at = max(time.time(), self.row.listed_at) + seconds
            self.row_changed()

    def _settle(self) -> None:
        if self._state.attached:
            self.row_changed()  # saving an attached row moves its `synced_at`

    def take_marks(self, stored: Row) -> None:
        """The fields that change without the session's lock."""
        row = self.row
        row.user_title, row.pinned, row.archived = stored.user_title, stored.pinned, stored.archived
        row.listed_at, row.cwd = stored.listed_at, stored.cwd
        if not self._unsaved.row:
            row.agent_title = stored.agent_title
        if 0 < row.listed_at - row.synced_at < SETTLING_SECONDS:
            self._settle()
        self.changed()

    async def follow_folder(self) -> None:
        """If the session's folder is gone and the disk shows where to, go there too."""
        if not (self.draft or Workspace(self.row.cwd).exists):
            with contextlib.suppress(RepriseError):
                await self._storage.find_folder(self.row.id)
                if row := await self._storage.db.read(rows.get, self.row.id):
                    self.take_marks(row)

    async def read_again(self) -> Stored:
        async with self._saving:
            return await self._storage.db.read(read, self.row.id, self.revision)

    @property
    def locked(self) -> bool:
        return self._lock is not None

    @property
    def lock_counts(self) -> bool:
        """Not once the data folder was replaced, until the next save."""
        return self._lock is not None and self._lock.holds()

    @property
    def unsaved(self) -> bool:
        return bool(self._unsaved) or self._saving.locked()

    def lock(self) -> bool:
        self._lock = self._lock or try_lock(self._storage.data_dir, self.row.id)
        return self.locked

    def unlock(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None
            self._shown(None)  # other hosts wait to hear of it

    async def flush(self) -> None:
        if error := await asyncio.shield(self._storage.tasks.spawn(self._write())):
            raise error

    async def try_flush(self) -> None:
        with contextlib.suppress(StoreError):
            await self.flush()

    async def save_and_unlock(self) -> None:
        """The lock stays until all is saved, or another writer would bury the rest."""
        self._unlock_when_saved = True
        await self.try_flush()

    def save_at_exit(self, db: Connection) -> None:
        if self._lock and not self.draft:
            if (rows.revision(db, self.row.id) or 0) != self.revision:
                self._take_batch(whole=True).save(db)
            elif self._unsaved:
                self._take_batch(whole=False).save(db)

    def _take_batch(self, *, whole: bool) -> Batch:
        if self._state.attached:
            self.row.synced_at = max(time.time(), self.row.listed_at, self.row.synced_at)
        batch = Batch(replace(self.row), len(self.transcript.entries), revision=self.revision)
        if not whole:
            return self._unsaved.take(batch)
        apart = (UNSENT.name, DETACHED.name)  # stored without the lock, so ours may be old
        ours = {name: value for name, value in self._notes.items() if name not in apart}
        return self._unsaved.take_all(batch, self.transcript, ours)

    @property
    def _has_work(self) -> bool:
        return bool(self._lock and not self.draft and self._unsaved)

    async def _save_as_due(self) -> None:
        self._save_due = False
        await self.try_flush()

    async def _write(self) -> StoreError | None:
        storage = self._storage
        async with self._saving:
            if self._has_work:
                try:
                    self._renew_lock()
                    try:
                        await self._commit(self._take_batch(whole=False))
                    except OutOfStepError:
                        await self._commit(self._take_batch(whole=True))
                except StoreError as error:
                    storage.on_failure(self, error)
                    self.changed()
                    return error
                storage.on_saved(self)
                if not self._state.turn:
                    storage.index_soon()
        if self._unlock_when_saved and not self._has_work:
            self._unlock_when_saved = False
            if not self._state.needs_lock:  # else it is in use again
                self.unlock()
        return None

    async def _commit(self, batch: Batch) -> None:
        db = self._storage.db
        try:
            # Or after a power failure, a prompt that the agent has had would be queued again.
            write = db.write_durably if batch.dequeued else db.write
            revision = await write(batch.save)
        except (StoreError, OutOfStepError):
            self._unsaved.put_back(batch, self.transcript)
            raise
        self.revision = revision or 0
        if batch.other_copy:
            self._storage.on_diverged(batch.other_copy)

    def _renew_lock(self) -> None:
        if self._lock and not self._lock.holds():
            if (lock := try_lock(self._storage.data_dir, self.row.id)) is None:
                raise StoreError(
                    "The data folder was replaced, and another Neovim has this session"
                )
            self._lock.release()
            self._lock = lock
