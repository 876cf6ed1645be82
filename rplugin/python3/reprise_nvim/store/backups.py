"""Backups: whole stores in one file each, without the search index, which makes itself again."""

import contextlib
import datetime
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from reprise_nvim.model import damage
from reprise_nvim.store import files, search, transcripts
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.errors import UNREADABLE

KEPT = 3
MOST_BYTES = 2**30
"""Older backups go to keep all within this. The newest stays, whatever its size."""
STEPS_BETWEEN_CHECKS = 10_000


def newest_first(data_dir: Path) -> list[Path]:
    return sorted((data_dir / files.BACKUPS).glob("????-??-??*.db"), reverse=True)


def day_of(backup: Path) -> str:
    return backup.name[: len("YYYY-MM-DD")]


def todays(data_dir: Path) -> Path:
    return data_dir / files.BACKUPS / f"{datetime.date.today()}.db"


def write(db: Connection, path: Path, stopped: Callable[[], bool]) -> None:
    """A damaged store is refused, so that it never takes the place of a sound backup."""
    files.need_room(db.path, path.parent, copies=2)
    ours = path.parent == db.path.parent / files.BACKUPS
    with files.scratch(db.path.parent if ours else path.parent) as scratch:
        files.copy(db, scratch / "copy")
        with _editing(scratch / "copy", path, stopped) as copy:
            check(copy)


def prune(data_dir: Path) -> None:
    total = 0
    for count, backup in enumerate(newest_first(data_dir), 1):
        total += files.size(backup)
        if count > KEPT or (count > 1 and total > MOST_BYTES):
            backup.unlink()


def drop_deleted(db: Connection) -> None:
    """Whichever Neovim deleted them, and whatever version it runs."""
    deleted = {session_id for (session_id,) in db.execute("SELECT id FROM deleted")}
    for backup in newest_first(db.path.parent) if deleted else ():
        if deleted & _ids(backup, "id FROM sessions UNION SELECT session_id FROM prompts"):
            files.need_room(backup, copies=2)
            with files.scratch(db.path.parent) as scratch:
                shutil.copy(backup, scratch / "copy")
                with _editing(scratch / "copy", backup, lambda: False) as copy:
                    copy.executemany("INSERT OR IGNORE INTO deleted VALUES (?)", zip(deleted))


def missing_from(db: sqlite3.Connection, *backups: Path) -> set[str]:
    """The backups' conversations that the store lacks, though nobody deleted them."""
    kept = set[str]().union(*(_ids(backup, "id FROM sessions WHERE stored") for backup in backups))
    known = db.execute("SELECT id FROM sessions UNION ALL SELECT id FROM deleted")
    return kept - {session_id for (session_id,) in known}


def is_readable(backup: Path) -> bool:
    return bool(_ids(backup, "id FROM sessions LIMIT 1"))


def _ids(backup: Path, selection: str) -> set[str]:
    with contextlib.suppress(*UNREADABLE), files.open_frozen(backup) as db:
        return {session_id for (session_id,) in db.execute(f"SELECT {selection}")}
    return set()


@contextlib.contextmanager
def _editing(copy: Path, path: Path, stopped: Callable[[], bool]) -> Iterator[sqlite3.Connection]:
    """Afterwards the copy becomes `path`, without its index and with no trace of deleted text."""
    files.create_private(tidy := copy.with_name("tidy"))
    with files.open_own(copy) as db:
        files.unjournalled(db)
        db.execute("PRAGMA secure_delete = OFF")
        db.set_progress_handler(stopped, STEPS_BETWEEN_CHECKS)
        search.clear(db)
        yield db
        db.executescript(
            """PRAGMA foreign_keys = ON;
               INSERT OR IGNORE INTO unlisted SELECT history, provider_id FROM sessions
               WHERE id IN deleted AND provider_id IS NOT NULL;
               DELETE FROM prompts WHERE session_id IN deleted;
               DELETE FROM sessions WHERE id IN deleted"""
        )
        db.execute("VACUUM INTO ?", (str(tidy),))
    files.publish(tidy, path)


def check(db: sqlite3.Connection) -> None:
    query = "SELECT CAST(data AS BLOB), key, position FROM entries"
    entries = (transcripts.unpack(*values) for values in db.execute(query))
    sound = db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
    if not sound or any(map(damage.awaits_recovery, entries)):
        raise sqlite3.DatabaseError("it is damaged")
