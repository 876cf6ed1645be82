"""A session's entries, and the one transaction that saves a session."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgpack

from reprise_nvim.model import damage
from reprise_nvim.model.entries import Entry, from_data, to_data
from reprise_nvim.model.ids import RunId, SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.store import notes, rows
from reprise_nvim.store.connection import Connection


@dataclass
class Batch:
    """What changed in one session. A copy: the session moves on while this is written."""

    row: Row
    length: int
    written: list[tuple[int, int, bytes]] = field(default_factory=list)  # key, position, data
    appended: list[tuple[int, str]] = field(default_factory=list)  # key, text
    notes: dict[str, object] = field(default_factory=dict)
    dequeued: list[RunId] = field(default_factory=list)


def pack(entry: Entry) -> bytes:
    """Without its images, a field that older versions would take for damage. They are notes."""
    fields = to_data(entry)
    fields.pop("images", None)
    data: bytes = msgpack.packb(fields)
    return data


def packed(entries: Iterable[Entry]) -> list[tuple[int, int, bytes]]:
    """A whole transcript, as `Batch.written`."""
    return [(entry.key, position, pack(entry)) for position, entry in enumerate(entries)]


def unpack(data: bytes, key: int, position: int) -> Entry:
    """SQLite does not notice damage inside a value. It costs only that entry."""
    try:
        entry = from_data(msgpack.unpackb(data), key, position)
        str(entry.body)  # fails unless it is text
    except (ValueError, TypeError, KeyError):
        return damage.mark(damage.DAMAGED, key, position)
    return entry


def save(db: Connection, batch: Batch) -> int | None:
    """Return the row's new revision, or None if the user has deleted it."""
    session = rows.ensure(db, batch.row)
    if session is None:
        return None
    rows.update(db, batch.row)
    db.executemany(
        """INSERT INTO entries (session, key, position, data) VALUES (?, ?, ?, ?)
           ON CONFLICT (session, key) DO UPDATE
           SET position = excluded.position, data = excluded.data""",
        [(session, *entry) for entry in batch.written],
    )
    db.executemany(
        "DELETE FROM appends WHERE session = ? AND key = ?",
        [(session, key) for key, _, _ in batch.written],
    )
    db.executemany(
        "INSERT INTO appends (session, key, text) VALUES (?, ?, ?)",
        [(session, *piece) for piece in batch.appended],
    )
    db.execute("DELETE FROM entries WHERE session = ? AND position >= ?", (session, batch.length))
    db.executemany("DELETE FROM queue WHERE run = ?", [(run,) for run in batch.dequeued])
    for name, value in batch.notes.items():
        notes.put(db, batch.row.id, name, value)
    return rows.revision(db, batch.row.id)


def load(
    db: Connection, session_id: SessionId, start: int = 0, stop: int | None = None
) -> list[Entry]:
    """The entries at positions `start` to `stop`. A negative start counts from the end."""
    session = rows.number(db, session_id)
    query = "SELECT coalesce(max(position), -1) + 1 FROM entries WHERE session = ?"
    length = db.execute(query, (session,)).fetchone()[0]
    start, stop, _ = slice(start, stop).indices(length)
    appended = defaultdict(list)
    query = "SELECT key, CAST(text AS BLOB) FROM appends WHERE session = ? ORDER BY key, num"
    for key, text in db.execute(query, (session,)):
        appended[key].append(text)
    entries = [
        unpack(*values)
        for values in db.execute(
            """SELECT CAST(data AS BLOB), key, position FROM entries
               WHERE session = ? AND position >= ? AND position < ? ORDER BY position""",
            (session, start, stop),
        )
    ]
    for entry in entries:
        if entry.key in appended:
            _append(entry, appended[entry.key])
    return entries


def load_entry(db: Connection, session: int, key: int) -> Entry | None:
    query = "SELECT CAST(data AS BLOB), key, position FROM entries WHERE session = ? AND key = ?"
    if (found := db.execute(query, (session, key)).fetchone()) is None:
        return None
    entry = unpack(*found)
    query = "SELECT CAST(text AS BLOB) FROM appends WHERE session = ? AND key = ? ORDER BY num"
    _append(entry, [text for (text,) in db.execute(query, (session, key))])
    return entry


def _append(entry: Entry, pieces: list[bytes]) -> None:
    if not damage.is_mark(entry):
        entry.body.append(b"".join(pieces).decode(errors="replace"))
