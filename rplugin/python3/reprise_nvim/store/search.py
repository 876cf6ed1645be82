"""Keeps the full-text index in step with the store.

Triggers note in `stale` what has changed. Whichever version indexes what an entry said, another
trigger then moves it to `stale_work`, which only those versions empty that index work too.
"""

import sqlite3
import time

from reprise_nvim.model.query import tokenise
from reprise_nvim.store import passages
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.passages import Tier

SLICE_SECONDS = 0.01
"""For tokenising. Writing the result to the index takes about as long again."""
MERGED_PAGES = 50
MERGES_BEFORE_REBUILD = 400
"""Each merge adds two levels to the index, and SQLite 3.40 calls one with over 2,000 corrupt."""


def behind(db: Connection) -> bool:
    return lacks_said(db) or db.execute("SELECT 1 FROM stale_work LIMIT 1").fetchone() is not None


def lacks_said(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM stale LIMIT 1").fetchone() is not None


def catch_up(db: Connection) -> bool:
    """Index for a moment, so that other writers never wait long. Return whether more is left."""
    deadline = time.monotonic() + SLICE_SECONDS
    added: list[tuple[int, str]] = []
    while stale := db.execute("SELECT session, key, part FROM stale LIMIT 1").fetchone():
        session, key, part = stale
        added += _refresh(db, session, key, part)
        if time.monotonic() > deadline:
            break
    newest = "SELECT session, key FROM stale_work ORDER BY num DESC LIMIT 1"
    while not stale and (entry := db.execute(newest).fetchone()):
        added += _refresh_work(db, *entry)
        if time.monotonic() > deadline:
            break
    # All at once, in rising order: FTS5 would otherwise write a segment for each passage.
    db.executemany("INSERT INTO search (rowid, tokens) VALUES (?, ?)", sorted(added))
    return behind(db)


def begin_merge(db: Connection) -> None:
    """The index keeps the words of deleted text until `merge` has rewritten all of it."""
    db.execute("UPDATE search_merges SET count = count + 1")
    (count,) = db.execute("SELECT count FROM search_merges").fetchone()
    if count % MERGES_BEFORE_REBUILD:
        merge(db, -MERGED_PAGES)
    else:
        clear(db)


def merge(db: Connection, pages: int = MERGED_PAGES) -> bool:
    """Merge for a moment. Return whether more may be left."""
    before = db.total_changes
    db.execute("INSERT INTO search (search, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - before > 1


def clear(db: sqlite3.Connection) -> None:
    """Empty the index, which is most of a store, and leave all of it to `catch_up`."""
    select = "SELECT sql FROM sqlite_master WHERE name = 'passage_removed'"
    (trigger,) = db.execute(select).fetchone()
    db.execute("DROP TRIGGER passage_removed")  # it would take each word out by itself
    db.execute("DELETE FROM passages")
    db.execute(trigger)
    db.execute("INSERT INTO search (search) VALUES ('delete-all')")
    db.execute(
        """INSERT OR REPLACE INTO stale
           SELECT num, ?, 0 FROM sessions UNION ALL SELECT session, key, 0 FROM entries""",
        (passages.TITLE,),
    )


def _refresh(db: Connection, session: int, key: int, part: int) -> list[tuple[int, str]]:
    """Bring an entry's passages up to date from `part` on, for one slice. Return the new ones."""
    started = time.monotonic()
    source, added = passages.read(db, session, key, Tier.SAID), []
    # Each slice reads the whole entry again, so a huge one gets longer slices.
    deadline = time.monotonic() + max(SLICE_SECONDS, 10 * (time.monotonic() - started))
    entry = "session = ? AND key = ?"
    while part < source.parts:
        added += _put(db, (session, key, part), source.passage(part), Tier.SAID)
        part += 1
        # Never pause among the last parts: text appended meanwhile would change them.
        if part < source.parts - 1 and time.monotonic() > deadline:
            db.execute(f"UPDATE stale SET part = ? WHERE {entry}", (part, session, key))
            return added
    db.execute(f"DELETE FROM passages WHERE {entry} AND part >= ?", (session, key, source.parts))
    db.execute(f"DELETE FROM stale WHERE {entry}", (session, key))
    return added


def _refresh_work(db: Connection, session: int, key: int) -> list[tuple[int, str]]:
    """In one go, since work is capped. Its parts count down from -1."""
    source, added = passages.read(db, session, key, Tier.WORK), []
    for part in range(source.parts):
        added += _put(db, (session, key, ~part), source.passage(part), Tier.WORK)
    entry = "session = ? AND key = ?"
    db.execute(f"DELETE FROM passages WHERE {entry} AND part < ?", (session, key, -source.parts))
    db.execute(f"DELETE FROM stale_work WHERE {entry}", (session, key))
    return added


def _put(
    db: Connection, place: tuple[int, int, int], text: str, tier: Tier
) -> list[tuple[int, str]]:
    """Return the passage, unless it was there already."""
    there, tokens = "FROM passages WHERE session = ? AND key = ? AND part = ?", tokenise(text)
    if (old := db.execute(f"SELECT tokens {there}", place).fetchone()) == (tokens,):
        return []
    if old:
        db.execute(f"DELETE {there}", place)
    free = "SELECT coalesce(max(num) + 1, ?1) FROM passages WHERE num BETWEEN ?1 AND ?2"
    (num,) = db.execute(free, passages.numbers(place[0], tier)).fetchone()
    db.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", (num, *place, tokens))
    return [(num, tokens)]
