"""Deleting sessions and wiping their text, in steps that leave room for every other save."""

import time

from reprise_nvim.model.rows import Row
from reprise_nvim.store import files, heirs, locks, search
from reprise_nvim.store.connection import Connection, empty_log, transaction

ENTRIES_PER_STATEMENT = 10
PAGES_PER_STEP = 256
MOST_REWRITTEN_BYTES = 128 * 2**20
"""Rewriting a larger store for each delete would wear the disk."""


class _NeededElsewhereError(Exception):
    pass


def begin(db: Connection, doomed: list[Row]) -> None:
    """See to it that nothing brings these back. `proceed` removes them, if need be after a kill."""
    heirs.provide_for(db, [row.id for row in doomed])
    for row in doomed:
        if row.provider_id is not None:
            key = (row.history, row.provider_id)
            db.execute("INSERT OR IGNORE INTO unlisted VALUES (?, ?)", key)
        db.execute("INSERT OR IGNORE INTO deleted VALUES (?)", (row.id,))
        db.execute("INSERT OR IGNORE INTO unwiped VALUES (?)", (row.id,))


def proceed(db: Connection) -> bool:
    """Remove for a moment. Return whether more is left."""
    deadline = time.monotonic() + search.SLICE_SECONDS
    for (session,) in db.execute("SELECT num FROM sessions WHERE id IN unwiped").fetchall():
        for table in ("deltas", "entries"):
            some = f"SELECT num FROM {table} WHERE session = ? LIMIT {ENTRIES_PER_STATEMENT}"
            while db.execute(f"DELETE FROM {table} WHERE num IN ({some})", (session,)).rowcount:
                if time.monotonic() > deadline:
                    return True
        db.execute("DELETE FROM sessions WHERE num = ?", (session,))
        if time.monotonic() > deadline:
            return True
    db.execute("DELETE FROM prompts WHERE session_id IN unwiped")
    return False


def unwiped(db: Connection) -> list[str]:
    return [session_id for (session_id,) in db.execute("SELECT id FROM unwiped")]


def wipe_index(db: Connection) -> None:
    for step in (proceed, search.begin_merge, search.merge):
        more: bool | None = True
        while more:
            with transaction(db):
                more = step(db)


def wipe_file(db: Connection, ids: list[str]) -> bool:
    """Return False, to be tried again, if the store is in use.

    Deleted text stays in the log, and in pages that it once moved out of: `secure_delete` wipes
    only where it was last.
    """
    size = "SELECT page_size * (page_count - freelist_count)"
    tables = "pragma_page_size, pragma_page_count, pragma_freelist_count"
    try:
        if db.execute(f"{size} FROM {tables}").fetchone()[0] <= MOST_REWRITTEN_BYTES:
            _rewrite(db)
    except _NeededElsewhereError:
        return False
    finally:  # A rewrite that ran out of room has left all of that room in the log.
        emptied = empty_log(db)
    if emptied:
        with transaction(db):
            db.executemany("DELETE FROM unwiped WHERE id = ?", [(each,) for each in ids])
    return emptied


def _rewrite(db: Connection) -> None:
    """As VACUUM does, but it gives up the moment that anyone else wants to write."""
    files.need_room(db.path, copies=2)
    with files.scratch(db.path.parent) as scratch, files.open_own(db.path) as watcher:

        def changes() -> int:
            count: int = watcher.execute("PRAGMA data_version").fetchall()[0][0]
            return count

        def give_way(_status: int, remaining: int, _total: int) -> None:
            if remaining and (changes() != before or locks.someone_waits(db.path.parent)):
                raise _NeededElsewhereError

        before = changes()
        db.execute("VACUUM INTO ?", (str(scratch / files.FILE_NAME),))
        with files.open_frozen(scratch / files.FILE_NAME) as tidy:
            # The first step takes the write lock, and must not be the last, which commits.
            pages = tidy.execute("PRAGMA page_count").fetchone()[0]
            tidy.backup(db, pages=min(PAGES_PER_STEP, pages - 1), progress=give_way)
