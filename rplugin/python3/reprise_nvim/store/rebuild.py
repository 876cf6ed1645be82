"""Makes a sound store from what was salvaged of a damaged one, and from its backups."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from reprise_nvim.model import damage
from reprise_nvim.model.entries import Entry, Prompt
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.ids import SessionId, new_session_id
from reprise_nvim.model.rows import Row
from reprise_nvim.store import deltas, notes, passages, rows, transcripts
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.errors import UNREADABLE
from reprise_nvim.store.salvage import KEY_TABLES, Values

UNKNOWN_AGENT = "unknown"
MOST_MARKS_IN_A_ROW = 1000
"""A wider gap is more likely a damaged position than lost entries."""

Source = tuple[sqlite3.Connection, int]
"""A store that has some of a session, and the session's number there."""
Entries = tuple[dict[int, Entry], set[sqlite3.Connection]]
"""By key, and the stores that they are from."""


@dataclass
class Outcome:
    """Sessions are named by their titles."""

    sessions: int = 0
    filled_in: list[str] = field(default_factory=list)  # partly or wholly from a backup
    incomplete: dict[SessionId, tuple[str, int]] = field(default_factory=dict)  # entries lost
    nameless: list[str] = field(default_factory=list)  # text whose agent and folder are lost
    lost: int = 0


def stage(staging: Connection, salvaged: Iterable[tuple[str, Values]]) -> None:
    """Keep rows whose session is lost too. Of a passage, only that its entry existed matters."""
    triggers = staging.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
    for (name,) in triggers:
        staging.execute(f"DROP TRIGGER {name}")
    for table, row in salvaged:
        _insert(staging, table, (*row[:-1], "") if table == "passages" else row)


def rebuild(db: Connection, staging: Connection, backups: Sequence[sqlite3.Connection]) -> Outcome:
    """`backups` come newest first. What was salvaged is newer than any, and so it wins."""
    stores, outcome = [staging, *backups], Outcome()
    for store in stores:
        for table in KEY_TABLES:
            for row in _read(store, f"SELECT * FROM {table}"):
                _insert(db, table, row)
    found = _sessions(staging, backups)
    # Sessions keep their numbers where they can, so that the backups still match the store.
    spare = max((number for sources in found.values() for _, number in sources), default=0)
    for session_id, sources in found.items():
        if rows.is_deleted(db, session_id):
            continue
        number = sources[0][1]
        if db.execute("SELECT 1 FROM sessions WHERE num = ?", (number,)).fetchone():
            number = spare = spare + 1
        _restore(db, session_id, number, sources, staging, outcome)
    for store in reversed(stores):
        for row in _read(store, "SELECT id, session_id, text FROM prompts ORDER BY num"):
            db.execute("INSERT OR REPLACE INTO prompts VALUES (NULL, ?, ?, ?)", row)
    db.execute("DELETE FROM prompts WHERE session_id IN deleted")
    return outcome


def _sessions(
    staging: Connection, backups: Sequence[sqlite3.Connection]
) -> dict[SessionId, list[Source]]:
    salvaged = dict(staging.execute("SELECT num, id FROM sessions"))
    found: dict[SessionId, list[Source]] = {id_: [(staging, n)] for n, id_ in salvaged.items()}
    traces = " UNION ".join(f"SELECT session FROM {table}" for table in ("entries", "passages"))
    orphans = {number for (number,) in _read(staging, traces)} - set(salvaged)
    for backup in backups:
        backed_up = _read(backup, "SELECT num, id FROM sessions")
        same_numbers = all(salvaged.get(number, id_) == id_ for number, id_ in backed_up)
        for number, session_id in backed_up:
            if session_id not in found and same_numbers and number in orphans:
                orphans.remove(number)
                found[session_id] = [(staging, number)]
            found.setdefault(session_id, []).append((backup, number))
    for number in sorted(orphans):
        found.setdefault(_id_by_prompts(staging, number), []).insert(0, (staging, number))
    return found


def _id_by_prompts(staging: Connection, number: int) -> SessionId:
    """Undo knows a session by its id, and so does the prompt history."""
    for entry in _entries([(staging, number)])[0].values():
        query = "SELECT session_id FROM prompts WHERE id = ?"
        if isinstance(entry, Prompt) and (known := _read(staging, query, entry.run)):
            return SessionId(known[0][0])
    return new_session_id()


def _restore(
    db: Connection,
    session_id: SessionId,
    number: int,
    sources: list[Source],
    staging: Connection,
    outcome: Outcome,
) -> None:
    by_key, used = _entries(sources)
    unchanged = _unchanged_since_backup(sources)
    if unchanged and _contents(unchanged[0]) != _contents(by_key):
        by_key, used = unchanged
    entries = _with_marks(by_key, sources)
    whole = [entry for entry in entries if not damage.is_mark(entry)]
    if not _copy_row(db, number, sources, used):
        if not whole:
            outcome.lost += 1
            return
        outcome.nameless.append(_make_row(db, session_id, number, whole[0]))
    db.executemany(
        "INSERT INTO entries (session, key, position, data) VALUES (?, ?, ?, ?)",
        [(number, *each) for each in transcripts.packed(entries)],
    )
    _copy_belongings(db, number, sources, {e.run for e in whole if isinstance(e, Prompt)})
    row = rows.get(db, session_id)
    if row and row.stored:
        outcome.sessions += 1
        if used - {staging}:
            outcome.filled_in.append(row.title)
        if len(whole) < len(entries):
            outcome.incomplete[row.id] = (row.title, len(entries) - len(whole))


def _contents(entries: dict[int, Entry]) -> dict[int, tuple[int, bytes]]:
    return {key: (entry.position, transcripts.pack(entry)) for key, entry in entries.items()}


def _unchanged_since_backup(sources: list[Source]) -> Entries | None:
    """Then the backup is the better copy: damaged text can look like any other."""
    query = "SELECT revision, updated_at FROM sessions WHERE num = ?"
    now, *backed_up = (_read(store, query, number) for store, number in sources)
    if now not in backed_up:
        return None
    found = _entries([sources[1 + backed_up.index(now)]])
    return found if found[0] and not any(map(damage.is_mark, found[0].values())) else None


def _entries(sources: list[Source]) -> Entries:
    """The newest readable version of each."""
    entries: dict[int, Entry] = {}
    packed: dict[int, bytes] = {}
    appended: dict[int, dict[int, str]] = {}
    used = set()
    for store, number in sources:
        same = set()
        query = "SELECT data, key, position FROM entries WHERE session = ?"
        for data, key, position in _read(store, query, number):
            entry = transcripts.unpack(data, key, position)
            if key not in entries or _is_spoilt(entries[key], entry):
                if not damage.is_mark(entry):
                    packed[key] = data
                    used.add(store)
                entry.position = entries.get(key, entry).position
                entries[key] = entry
            if packed.get(key) == data:
                same.add(key)
        query = "SELECT key, num, text FROM appends WHERE session = ?"
        for key, order, text in _read(store, query, number):
            if key in same:  # or it continues another text
                appended.setdefault(key, {}).setdefault(order, text)
    for key, pieces in appended.items():
        entries[key].body.append("".join(pieces[order] for order in sorted(pieces)))
    return entries, used


def _is_spoilt(newer: Entry, older: Entry) -> bool:
    """Text grows, or is replaced. Only damage changes it and keeps its size."""
    new, old = str(newer.body).encode(), str(older.body).encode()
    return damage.is_mark(newer) or (len(new) == len(old) and new != old)


def _with_marks(by_key: dict[int, Entry], sources: list[Source]) -> list[Entry]:
    """In order, with a mark for each gap, and for each last entry that only the index knows."""
    query = """SELECT key FROM passages WHERE session = ?1
               UNION SELECT key FROM appends WHERE session = ?1"""
    store, number = sources[0]
    lost = sorted({key for (key,) in _read(store, query, number)} - {passages.TITLE, *by_key})
    in_order: list[Entry | None] = []
    for entry in sorted(by_key.values(), key=lambda entry: (entry.position, entry.key)):
        in_order += [None] * min(entry.position - len(in_order), MOST_MARKS_IN_A_ROW)
        in_order.append(None if damage.is_mark(entry) else entry)
    last = max(by_key, default=0)
    in_order += [None] * sum(key > last for key in lost)
    taken = {entry.key for entry in in_order if entry}
    free = (key for key in range(1, len(in_order) + 1) if key not in taken)
    return [
        entry or damage.mark(damage.LOST, next(free), position)
        for position, entry in enumerate(in_order)
    ]


def _copy_row(
    db: Connection, number: int, sources: list[Source], used: set[sqlite3.Connection]
) -> bool:
    for store, old in sources:
        for row in _read(store, "SELECT * FROM sessions WHERE num = ?", old):
            if _insert(db, "sessions", (number, *row[1:])):
                used.add(store)
                # No Neovim that has it open may take its own copy for this one.
                revision = "UPDATE sessions SET revision = ? WHERE num = ?"
                db.execute(revision, (time.time_ns() // 1000, number))
                return True
    return False


def _make_row(db: Connection, session_id: SessionId, number: int, first: Entry) -> str:
    title = f"Recovered: {one_line(first.body.head(2000), 60)}"
    row = Row(id=session_id, agent=UNKNOWN_AGENT, history=UNKNOWN_AGENT, cwd="", agent_title=title)
    row.updated_at, row.stored, row.heard = time.time(), True, True
    rows.insert(db, row, number)
    return title


def _copy_belongings(db: Connection, number: int, sources: list[Source], sent: set[str]) -> None:
    for store, old in sources:
        for name, value in _read(store, "SELECT name, value FROM notes WHERE session = ?", old):
            if notes.unpack(value) is not None:
                _insert(db, "notes", (number, name, value))
        for home in _read(store, "SELECT path, mark FROM homes WHERE session = ?", old):
            _insert(db, "homes", (number, *home))
        for delta in _read(store, "SELECT * FROM deltas WHERE session = ? ORDER BY num", old):
            if deltas.is_sound(*delta[-2:]):
                _insert(db, "deltas", (None, number, *delta[2:]))
        query = "SELECT run, data FROM queue WHERE session = ? ORDER BY num"
        for run, data in _read(store, query, old):
            if run not in sent:
                _insert(db, "queue", (None, run, number, data))


def _read(store: sqlite3.Connection, query: str, *values: object) -> list[Values]:
    """A backup can be damaged too, or older than a table."""
    try:
        return store.execute(query, values).fetchall()
    except UNREADABLE:
        return []


def _insert(db: Connection, table: str, row: Values) -> bool:
    statement = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})"
    return db.execute(statement, row).rowcount > 0
