"""Opening the store, bringing its tables up to date, and taking turns with its other writers."""

import contextlib
import datetime
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from reprise_nvim.store import files, locks
from reprise_nvim.store.errors import StoreError
from reprise_nvim.store.schema import FORMAT, MIGRATIONS

BUSY_SECONDS = 60.0
RETRY_SECONDS = 0.001


class Connection(sqlite3.Connection):
    path: Path


def connect(path: Path) -> Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.create_private(path)
    db = connect_as_it_is(path)
    try:
        _when_free(db, "PRAGMA journal_mode = WAL")
        for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
            db.execute(f"PRAGMA {pragma}")
        db.execute("PRAGMA fullfsync = ON")  # on macOS, a plain sync stops at the disk's cache
        # Once one statement's undo log has spilled to a file, so does each later one's.
        db.execute("PRAGMA temp_store = MEMORY")
        if version(db) < len(MIGRATIONS):
            _migrate(db)
    except BaseException:
        db.close()
        raise
    return db


def connect_as_it_is(path: Path) -> Connection:
    return _open(path, "mode=rw")


def connect_read_only(path: Path) -> Connection:
    """Makes no side files: there may be no room, or they would be read-only too, and stay so."""
    return _open(path, f"mode=ro&immutable={int(not files.size(files.log_of(path)))}")


def _open(path: Path, options: str) -> Connection:
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=Connection,
        uri=True,
    )
    db.path = path
    try:
        if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise StoreError(
                f"The history store {path} is from a newer version of reprise.nvim "
                f"(format {found}; this one reads up to {FORMAT}). Update the plugin."
            )
    except BaseException:
        db.close()
        raise
    return db


@contextlib.contextmanager
def transaction(db: Connection, begin: str = "BEGIN IMMEDIATE") -> Iterator[Connection]:
    if begin == "BEGIN":
        db.execute(begin)
    else:
        if locks.someone_waits(db.path.parent):  # or a job in slices would never let them in
            time.sleep(2 * RETRY_SECONDS)
        _when_free(db, begin)
    with db:
        yield db


def empty_log(db: Connection) -> bool:
    """Move the log into the main file, unless that means waiting. Return whether it is done."""
    db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()  # the slow part, which blocks nobody
    with _impatient(db):
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]


@contextlib.contextmanager
def _impatient(db: Connection) -> Iterator[None]:
    db.execute("PRAGMA busy_timeout = 0")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}")


def _when_free(db: Connection, statement: str) -> None:
    """Run a statement that needs a lock, waiting for it more keenly than SQLite does.

    SQLite tries only every 100 ms, and so misses the gaps between another Neovim's slices of
    indexing. For the switch to WAL, when two make a new store at once, it does not wait at all.
    """
    deadline = time.monotonic() + BUSY_SECONDS

    def attempt() -> bool:
        try:
            db.execute(statement)
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            return False
        return True

    with _impatient(db):
        if not attempt():
            with locks.waiting_to_write(db.path.parent):
                while not attempt():
                    time.sleep(RETRY_SECONDS)


def version(db: sqlite3.Connection) -> int:
    """How many of the migrations the store has had."""
    counted = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'version'").fetchone()
    query = "SELECT coalesce(max(number), 2) FROM version" if counted else "PRAGMA user_version"
    number: int = db.execute(query).fetchone()[0]
    return number


def _migrate(db: Connection) -> None:
    """In one transaction, so that a kill leaves the store as it was."""
    if version(db):
        with locks.upkeep_lock(db.path.parent):
            _back_up_as_it_is(db)
    with transaction(db):
        if steps := MIGRATIONS[version(db) :]:  # unless another Neovim was quicker
            for step in steps:
                for statement in step:
                    db.execute(statement)
            db.execute("UPDATE version SET number = ?", (len(MIGRATIONS),))
            db.execute(f"PRAGMA user_version = {FORMAT}")


def _back_up_as_it_is(db: Connection) -> None:
    folder, old = db.path.parent / files.BACKUPS, version(db)
    path = folder / f"{datetime.date.today()}-version-{old}.db"
    if old < len(MIGRATIONS) and not path.exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        files.need_room(db.path)
        with files.scratch(db.path.parent) as scratch:
            files.copy(db, scratch / path.name)
            files.publish(scratch / path.name, path)
