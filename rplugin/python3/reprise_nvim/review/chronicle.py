"""Copies what turns changed from their snapshots into the store, in the background.

The store lists what is left to do. So this finds a turn that has just ended, one whose host was
killed and one from an older version all in the same way.
"""

from __future__ import annotations

import asyncio
import contextlib
import math
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from reprise_nvim.checkpoints.values import CheckpointError
from reprise_nvim.model.entries import Changes, Prompt, ToolCall
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.merges import FOLDER, MAIN, in_place, is_merge, place_of
from reprise_nvim.review.ledger import after, before
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.store import deltas, transcripts, turns
from reprise_nvim.store.database import Connection, StoreError
from reprise_nvim.store.projects import main_tree, upwards

if TYPE_CHECKING:
    from reprise_nvim.checkpoints.engine import Checkpoints

ENTRIES_PER_READ = 20

Key = tuple[int, int]
"""A session's number, and the key of an entry in it."""
Distilled = tuple[deltas.Listing, list[deltas.Delta]]


@dataclass
class Due:
    key: Key
    session_id: SessionId
    folder: str
    project: str
    entry: Changes | None = None  # None if there is nothing to record
    earliest: float = 0
    latest: float = math.inf
    calls: Collection[ToolCall] = ()  # the turn's


class Chronicle:
    def __init__(self, storage: Storage, checkpoints: Callable[[], Checkpoints]) -> None:
        self._storage, self._checkpoints = storage, checkpoints
        self._running = asyncio.Lock()
        self._failed: set[Key] = set()  # The next host tries them again.
        storage.on_unrecorded = self._start

    def _start(self) -> None:
        if not self._running.locked():
            self._storage.tasks.spawn(self.catch_up())

    async def catch_up(self) -> None:
        """A store that cannot be written is told of elsewhere, and keeps its list."""
        db = self._storage.db
        with contextlib.suppress(StoreError):
            async with self._running:
                while batch := await db.read(next_due, frozenset(self._failed)):
                    if done := await asyncio.to_thread(self._work, batch):
                        await db.write(keep, done)
                        self._storage.index_soon()

    def _work(self, batch: list[Due]) -> dict[Key, Distilled | None]:
        """Up to the first that has deltas, so that no write is long."""
        done: dict[Key, Distilled | None] = {}
        for due in batch:
            try:
                done[due.key] = work_out(self._checkpoints(), due)
            except CheckpointError:
                self._failed.add(due.key)
            if done.get(due.key):
                break
        return done


def next_due(db: Connection, failed: Collection[Key] = ()) -> list[Due]:
    """The latest session comes first, and its turns in order."""
    if not deltas.behind(db):
        return []
    listed = db.execute(
        """SELECT session, key, id, folder, project FROM unrecorded JOIN sessions ON num = session
           ORDER BY updated_at DESC, session, key LIMIT ?""",
        (ENTRIES_PER_READ + len(failed),),
    )
    found = (Due((session, key), *rest) for session, key, *rest in listed.fetchall())
    return [_with_its_turn(db, due) for due in found if due.key not in failed]


def _with_its_turn(db: Connection, due: Due) -> Due:
    session, entry = due.key[0], transcripts.load_entry(db, *due.key)
    if not isinstance(entry, Changes) or deltas.has_run(db, session, entry.run):
        return due
    prompt = turns.prompt_of(db, session, entry.run, entry.position) or Prompt()
    following = turns.prompt_after(db, session, entry.position)
    due.entry, due.earliest = entry, prompt.at
    due.latest = (following and following.at) or math.inf
    if prompt.run:
        entries = transcripts.load(db, due.session_id, prompt.position, entry.position)
        due.calls = [each for each in entries if isinstance(each, ToolCall)]
    return due


def work_out(checkpoints: Checkpoints, due: Due) -> Distilled | None:
    """None if its snapshots are gone, or are those of the session that this one came from."""
    from reprise_nvim.review import distilling, fetching  # history need not wait for them

    if not (entry := due.entry):
        return None
    owner, folder, merged = str(due.session_id), due.folder, ""
    if place_of(entry.run) == MAIN:
        owner, folder = in_place(MAIN, owner), entry.files[0][FOLDER]
        merged = _top(due.folder, due.project)
    elif is_merge(entry.run):  # What comes from the main folder is known there.
        return None
    store, top = checkpoints.session(owner, folder), _top(folder, due.project)
    since, at = store.taken_at(before(entry.run)), store.taken_at(after(entry.run))
    if not (since and at):
        return None
    prefix = os.path.join(folder, "").removeprefix(os.path.join(top, ""))
    reported = distilling.reported_lines(due.calls, due.folder)
    at = max(due.earliest, min(at, due.latest))  # A copy of the data folder has new file times.
    listing = deltas.Listing(due.key[0], entry.run, due.key[1], at, top * (top != due.project))
    files = (os.path.join(folder, file["path"]) for file in entry.files)
    fetched = not merged and (
        fetching.by_command(due.calls)
        or fetching.by_moving_head(files, since if since <= at else due.earliest, at)
    )
    found = distilling.distil(store, entry, prefix, reported, fetched=fetched)
    return listing, [replace(each, merged=merged, text="") for each in found] if merged else found


def keep(db: Connection, done: dict[Key, Distilled | None]) -> None:
    for key, distilled in done.items():
        if deltas.settle(db, *key) and distilled:
            deltas.put(db, *distilled)


def _top(folder: str, project: str) -> str:
    """That of the folder's work tree: the project's own, or a linked one."""
    tops = (top for top in upwards(folder) if project in (top, main_tree(top)))
    return next(tops, folder)
