"""History rows: making, merging and organising them."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any, Literal

from reprise_nvim.model.ids import ProviderSessionId, SessionId, new_session_id
from reprise_nvim.model.rows import Listed, Row
from reprise_nvim.store import homes, notes
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.projects import locate

_NAMES = [field.name for field in fields(Row)]
_FLAGS = ("stored", "heard", "pinned", "archived")
COLUMNS = ", ".join(_NAMES)

UserField = Literal["user_title", "pinned", "archived"]


def from_columns(values: Sequence[Any]) -> Row:
    data = dict(zip(_NAMES, values, strict=False))
    for flag in _FLAGS:
        data[flag] = bool(data[flag])
    return Row(**data)


def get(db: Connection, session_id: SessionId) -> Row | None:
    found = db.execute(f"SELECT {COLUMNS} FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return from_columns(found) if found else None


def number(db: Connection, session_id: SessionId) -> int | None:
    """The short key that the other tables know a session by."""
    found = db.execute("SELECT num FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return found[0] if found else None


def revision(db: Connection, session_id: SessionId) -> int | None:
    found = db.execute("SELECT revision FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return found[0] if found else None


def is_deleted(db: Connection, session_id: SessionId) -> bool:
    return db.execute("SELECT 1 FROM deleted WHERE id = ?", (session_id,)).fetchone() is not None


def ensure(db: Connection, row: Row) -> int | None:
    """Insert the row if it is absent. Return its number, or None if the user deleted it."""
    if (known := number(db, row.id)) is not None:
        return known
    if is_deleted(db, row.id):
        return None
    return insert(db, row)


def insert(db: Connection, row: Row, number: int | None = None) -> int | None:
    place = locate(row.cwd)
    names = [name for name in _NAMES if name != "provider_id"]
    return db.execute(
        f"INSERT INTO sessions (num, folder, project, {', '.join(names)}) "
        f"VALUES (?, ?, ?{', ?' * len(names)})",
        (number, place.folder, place.project, *(getattr(row, name) for name in names)),
    ).lastrowid


def update(db: Connection, row: Row) -> None:
    """Save what the driving Neovim knows. The user's title and marks may be newer elsewhere."""
    db.execute(
        """UPDATE sessions SET agent_title = ?, updated_at = max(updated_at, ?),
           synced_at = max(synced_at, ?), stored = ?, heard = ?, revision = revision + 1
           WHERE id = ?""",
        (row.agent_title, row.updated_at, row.synced_at, row.stored, row.heard, row.id),
    )
    # IGNORE: should an agent hand out an id twice, the older row keeps it.
    db.execute(
        "UPDATE OR IGNORE sessions SET provider_id = ?1 WHERE id = ?2 AND provider_id IS NOT ?1",
        (row.provider_id, row.id),
    )
    if row.heard:  # Should damage take the row, a listing can then bring it back.
        db.execute(
            "DELETE FROM unlisted WHERE history = ? AND provider_id = ? AND ? NOT IN deleted",
            (row.history, row.provider_id, row.id),
        )


def synced(db: Connection, ids: Iterable[SessionId], at: float) -> None:
    query = "UPDATE sessions SET synced_at = max(synced_at, ?) WHERE id = ?"
    db.executemany(query, [(at, id_) for id_ in ids])


def move(db: Connection, session_id: SessionId, cwd: str) -> None:
    if (session := number(db, session_id)) is not None:
        homes.put(db, session, cwd, locate(cwd))
        homes.note(db, session)


def projects_under(db: Connection, top: str) -> list[str]:
    """Of the sessions that work in this folder or below it."""
    query = f"SELECT DISTINCT project FROM sessions WHERE {homes.UNDER.format('folder')}"
    return [project for (project,) in db.execute(query, {"old": locate(top).folder})]


def count_under(db: Connection, top: str) -> int:
    query = f"SELECT count(*) FROM sessions WHERE {homes.UNDER.format('folder')}"
    count: int = db.execute(query, {"old": locate(top).folder}).fetchone()[0]
    return count


def latest_under(db: Connection, top: str) -> SessionId | None:
    """An archived one only if there is no other."""
    query = f"""SELECT id FROM sessions WHERE {homes.UNDER.format("folder")}
                ORDER BY archived, updated_at DESC LIMIT 1"""
    found = db.execute(query, {"old": locate(top).folder}).fetchone()
    return found[0] if found else None


def set_field(db: Connection, ids: Iterable[SessionId], name: UserField, value: str | bool) -> None:
    db.executemany(f"UPDATE sessions SET {name} = ? WHERE id = ?", [(value, id_) for id_ in ids])


def record_opened(db: Connection, history: str, provider_id: ProviderSessionId) -> None:
    """Keep an unprompted session out of the history, even if a listing got there first."""
    key = (history, provider_id)
    db.execute("INSERT OR IGNORE INTO unlisted VALUES (?, ?)", key)
    db.execute("DELETE FROM sessions WHERE history = ? AND provider_id = ? AND NOT stored", key)


def merge_listing(db: Connection, agent: str, history: str, listing: Iterable[Listed]) -> bool:
    """Add and update rows, never remove or blank one. Return whether any changed.

    A listing does not reorder a stored row: some agents move `updatedAt` on a mere load. A title
    that is the user's own, passed on, does not replace the agent's.
    """
    place_of = functools.cache(locate)
    changed = 0
    for item in listing:
        key = (history, item.provider_id)
        changed += db.execute(
            """UPDATE sessions SET
                 agent_title = CASE WHEN ?3 IN ('', user_title) THEN agent_title ELSE ?3 END,
                 listed_at = max(listed_at, ?4),
                 updated_at = CASE WHEN stored THEN updated_at ELSE max(updated_at, ?4) END
               WHERE history = ?1 AND provider_id = ?2
                 AND (listed_at < ?4 OR ?3 NOT IN ('', agent_title, user_title))""",
            (*key, item.title, item.updated_at),
        ).rowcount
        place = place_of(item.cwd)
        changed += db.execute(
            """INSERT INTO sessions (history, provider_id, agent_title, listed_at, updated_at,
                                     id, agent, cwd, folder, project, heard)
               SELECT ?1, ?2, ?3, ?4, ?4, ?5, ?6, ?7, ?8, ?9, 1
               WHERE NOT EXISTS (SELECT 1 FROM unlisted WHERE history = ?1 AND provider_id = ?2)
                 AND NOT EXISTS (SELECT 1 FROM sessions WHERE history = ?1 AND provider_id = ?2)""",
            (
                *(*key, item.title, item.updated_at, new_session_id(), agent),
                *(item.cwd, place.folder, place.project),
            ),
        ).rowcount
        if item.other_folders:
            query = "SELECT id FROM sessions WHERE history = ? AND provider_id = ?"
            for (session_id,) in db.execute(query, key).fetchall():
                notes.put(db, session_id, notes.OTHER_FOLDERS, item.other_folders)
    return changed > 0


def agents_with_rows(db: Connection) -> list[str]:
    return [agent for (agent,) in db.execute("SELECT DISTINCT agent FROM sessions")]


def only_listed(db: Connection) -> list[Row]:
    query = f"SELECT {COLUMNS} FROM sessions WHERE NOT stored ORDER BY updated_at DESC"
    return [from_columns(values) for values in db.execute(query)]
