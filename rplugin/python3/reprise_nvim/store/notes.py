"""Small named values that belong to a session, such as its settings and its unsent text."""

from typing import Any

import msgpack

from reprise_nvim.model.ids import SessionId
from reprise_nvim.store.database import Connection


def put(db: Connection, session_id: SessionId, name: str, value: object) -> None:
    db.execute(
        "INSERT OR REPLACE INTO notes SELECT num, ?, ? FROM sessions WHERE id = ?",
        (name, msgpack.packb(value), session_id),
    )


def get(db: Connection, session_id: SessionId, name: str) -> Any:
    query = "SELECT value FROM notes JOIN sessions ON num = session WHERE id = ? AND name = ?"
    found = db.execute(query, (session_id, name)).fetchone()
    return msgpack.unpackb(found[0]) if found else None


def get_all(db: Connection, session_id: SessionId) -> dict[str, Any]:
    query = "SELECT name, value FROM notes JOIN sessions ON num = session WHERE id = ?"
    return {name: msgpack.unpackb(value) for name, value in db.execute(query, (session_id,))}


def newest(db: Connection, history: str, name: str) -> Any:
    """The value from the agent's most recent session that has one."""
    found = db.execute(
        """SELECT value FROM notes JOIN sessions ON num = session
           WHERE history = ? AND name = ? ORDER BY updated_at DESC LIMIT 1""",
        (history, name),
    ).fetchone()
    return msgpack.unpackb(found[0]) if found else None
