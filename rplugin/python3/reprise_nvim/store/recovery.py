"""Puts a sound store in the place of a damaged one, while other Neovims keep it open."""

import contextlib
import shutil
import sqlite3
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from reprise_nvim.store import backups, files, locks, rebuild, salvage
from reprise_nvim.store.connection import Connection, connect, connect_as_it_is, transaction
from reprise_nvim.store.errors import UNREADABLE, explained, is_damage

PAGES_PER_STEP = 16
"""Fewer than an empty store has."""


@dataclass(frozen=True)
class Report:
    outcome: rebuild.Outcome
    set_aside: Path
    newest_backup: str | None  # its day
    is_new_file: bool = False  # The first release would go on writing to the old one.


def recover(path: Path) -> Report | None:
    """None if there is nothing to recover. This process must not have the store open."""
    with explained(path, "could not be recovered"), locks.upkeep_lock(path.parent):
        files.create_private(path)
        if _is_whole(path):
            return None
        files.sweep(path.parent)
        files.need_room(path, copies=4)
        # `held` closes last: closing a file drops all of this process's locks on it.
        with files.scratch(path.parent) as scratch, open(path, "rb") as held:
            with contextlib.closing(connect(scratch / files.FILE_NAME)) as new:
                recovery = _Recovery(path, held.fileno(), new)
                if report := _in_place(recovery):
                    return report
                report = recovery.fill()
            for side_file in files.side_files(path):
                side_file.unlink(missing_ok=True)
            files.publish(scratch / files.FILE_NAME, path)
            return replace(report, is_new_file=True)


def _is_whole(path: Path) -> bool:
    kept = backups.newest_first(path.parent)
    if not files.size(path):
        return not kept
    try:
        with contextlib.closing(connect_as_it_is(path)) as db:
            backups.check(db)
            # SQLite's check does not look inside the index. This does, without a write lock.
            db.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab (main, search, row)")
            db.execute("SELECT sum(doc) FROM temp.words").fetchall()
            return not backups.missing_from(db, *kept)
    except UNREADABLE:
        return False


class _Recovery:
    def __init__(self, path: Path, descriptor: int, new: Connection) -> None:
        self.path, self._descriptor, self.new = path, descriptor, new
        self._aside: Path | None = None

    def set_aside(self) -> Path:
        if self._aside is None:
            (parent := self.path.parent / files.SET_ASIDE).mkdir(mode=0o700, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=parent))
            files.create_private(aside := folder / self.path.name)
            with open(self._descriptor, "rb", closefd=False) as source, open(aside, "wb") as target:
                shutil.copyfileobj(source, target)
            if files.size(files.log_of(self.path)):
                shutil.copy(files.log_of(self.path), files.log_of(aside))
            for each in (*folder.iterdir(), folder, parent):
                files.sync(each)
            self._aside = aside
        return self._aside

    def fill(self) -> Report:
        aside, scratch = self.set_aside(), self.new.path.parent
        kept = list(filter(backups.is_readable, backups.newest_first(self.path.parent)))
        with contextlib.ExitStack() as stack:
            staging = stack.enter_context(contextlib.closing(connect(scratch / "staging")))
            staging.execute("PRAGMA foreign_keys = OFF")
            with transaction(staging):
                rebuild.stage(staging, salvage.read(aside, scratch, self.new))
            opened = [stack.enter_context(files.open_frozen(each)) for each in kept]
            with transaction(self.new):
                outcome = rebuild.rebuild(self.new, staging, opened)
        return Report(outcome, aside, backups.day_of(kept[0]) if kept else None)


def _in_place(recovery: _Recovery) -> Report | None:
    """Replace the content and not the file, in one commit that every open connection sees.

    The copy takes the write lock in its first step, and only then is its source filled. So nothing
    is saved between the salvage and the commit. None if the file is too damaged to be written to.
    """
    reports: list[Report] = []

    def fill_once(status: int, _remaining: int, _total: int) -> None:
        if status == sqlite3.SQLITE_OK and not reports:
            reports.append(recovery.fill())

    try:
        with contextlib.closing(connect_as_it_is(recovery.path)) as db:
            recovery.new.backup(db, pages=PAGES_PER_STEP, progress=fill_once)
    except UNREADABLE as error:
        if reports or not is_damage(error):
            raise
        return None
    return reports[0]
