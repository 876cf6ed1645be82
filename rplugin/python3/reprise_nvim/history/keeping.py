"""Backing up, recovering and sizing up the store, and what the user is told of it."""

import asyncio
import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from reprise_nvim.model import damage
from reprise_nvim.model.entries import Entry
from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import one_line
from reprise_nvim.sessions.editors import Editors
from reprise_nvim.sessions.record import NoSuchSessionError
from reprise_nvim.sessions.registry import Registry
from reprise_nvim.sessions.session import Session
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.store import backups, files, recovery, transcripts
from reprise_nvim.store.database import Connection, StoreError
from reprise_nvim.store.errors import is_damage
from reprise_nvim.store.upkeep import Upkeep

MOST_NAMED = 10


@dataclass
class StoreHealth:
    path: str
    sessions: int | None
    failure: str | None
    sizes: dict[str, int]  # bytes, by what the data folder holds
    last_backup: str | None  # its day
    checked: bool = False  # all of it, for damage


class Keeper:
    def __init__(self, storage: Storage, sessions: Registry, editors: Editors) -> None:
        self._storage, self._sessions, self._editors = storage, sessions, editors
        self._db, self.upkeep = storage.db, Upkeep(storage.db.path)
        self._db.on_rest = self._tend_if_due

    def _tend_if_due(self) -> None:
        if self.upkeep.is_due():
            self._storage.tasks.spawn(self._tend())

    async def _tend(self) -> None:
        try:
            if missing := await self.upkeep.daily():
                lost = _count(missing, "session")
                self._editors.notify(f"The history has lost {lost}. Run :Reprise recover")
        except StoreError as error:
            if is_damage(cause := error.__cause__ or error):  # short: only a line may be shown
                self._editors.notify("The history store is damaged. Run :Reprise recover")
            else:
                self._editors.notify(f"Could not back up or tidy the history: {cause}")

    async def wipe(self) -> None:
        try:
            await self.upkeep.wipe()
        except StoreError as error:
            folder, cause = self._storage.data_dir, error.__cause__ or error
            self._editors.notify(f"Deleted, but scraps of it may stay in {folder}: {cause}")
        if files.size(aside := self._storage.data_dir / files.SET_ASIDE):
            self._editors.notify(f"Deleted, but not from the damaged store in {aside}")

    async def back_up(self, path: str | None, *, overwrite: bool) -> str:
        target = Path(os.path.realpath(path)) if path else None
        if target:
            if target.is_dir():
                target /= f"reprise-{backups.todays(self._storage.data_dir).name}"
            store = self._db.path.resolve()
            if target in (store, *files.side_files(store)):
                raise RepriseError(f"{target} is the store itself. Name another file.")
            if not target.parent.is_dir():
                raise RepriseError(f"Cannot write {target}: there is no such folder.")
            if target.exists() and not target.is_file():
                raise RepriseError(f"Cannot write {target}: it is not an ordinary file.")
            if target.exists() and not overwrite:
                raise RepriseError(f"{target} exists. :Reprise! backup overwrites it.")
        await self._sessions.flush()
        return str(await self.upkeep.back_up(target))

    async def recover(self) -> str:
        self._editors.tell.progress(text="Checking and recovering the history…")
        try:
            report = await self._db.while_closed(recovery.recover)
        finally:
            self._editors.tell.progress(text="")
        if report is None:
            return "The history store is sound, and has every session of its backups."
        for session in list(self._sessions.open.values()):
            if not session.record.draft:
                await self._bring_in_step(session)
                if not any(map(damage.is_mark, session.transcript.entries)):
                    report.outcome.incomplete.pop(session.id, None)
        self._editors.tell.history_changed()
        self._storage.index_soon()
        return _describe(report)

    async def _bring_in_step(self, session: Session) -> None:
        """What is on screen may be more than was recovered, or less."""
        record, attacher = session.record, self._sessions.attacher
        stored, ours = await self._db.read(transcripts.load, session.id), record.transcript.entries
        if record.locked or (_readable(ours) > _readable(stored) and record.lock()):
            record.row_changed()
            await record.try_flush()
        if not session.busy and (not session.state.attached or _readable(ours) < len(ours)):
            attacher.detach(session)
            await attacher.letting_go.cleared(session.id)
            record.revision = -1
            with contextlib.suppress(NoSuchSessionError):
                await self._sessions.latest(session.id)

    async def health(self) -> StoreHealth:
        data_dir = self._storage.data_dir
        found = StoreHealth(str(self._db.path), None, None, {}, None)
        try:
            found.sessions = await self._db.write(_count_rows)
            found.checked = await self.upkeep.check()
        except StoreError as error:
            found.failure = str(error)
        for name in (files.FILE_NAME, files.BACKUPS, "checkpoints", files.SET_ASIDE):
            found.sizes[name] = await asyncio.to_thread(files.size, data_dir / name)
        found.sizes[files.FILE_NAME] += files.size(files.log_of(self._db.path))
        found.last_backup = next(map(backups.day_of, backups.newest_first(data_dir)), None)
        return found


def _readable(entries: list[Entry]) -> int:
    return sum(not damage.is_mark(entry) for entry in entries)


def _count_rows(db: Connection) -> int:
    count: int = db.execute("SELECT count(*) FROM sessions").fetchone()[0]
    return count


def _count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _describe(report: recovery.Report) -> str:
    outcome, day = report.outcome, report.newest_backup
    lines = [f"Recovered {_count(outcome.sessions, 'session')}."]
    if outcome.filled_in:
        lines[0] += f" Backups filled in {len(outcome.filled_in):,}."
    losses = [
        *(
            f"{_count(lost, 'entry', 'entries')} of “{one_line(title, 50)}”"
            for title, lost in outcome.incomplete.values()
        ),
        *(f"the agent and folder of “{one_line(title, 40)}”" for title in outcome.nameless),
    ]
    if len(losses) > MOST_NAMED:
        losses[MOST_NAMED:] = [f"parts of {len(losses) - MOST_NAMED:,} more"]
    if outcome.lost:
        losses.append(f"all of {_count(outcome.lost, 'other session')}")
    lines += [f"Missing: {loss}" for loss in losses] or ["Nothing is known to be missing."]
    since = f"Text newer than the backup of {day}" if day else "There was no backup, so text"
    lines.append(f"{since} may be gone without a trace.")
    lines.append(":Reprise import fetches the sessions that the agents still have.")
    if report.is_new_file:
        lines.append("Restart any Neovim that runs an older reprise, or its saves will be lost.")
    lines.append(f"The damaged file is kept as {report.set_aside}")
    return "\n".join(lines)
