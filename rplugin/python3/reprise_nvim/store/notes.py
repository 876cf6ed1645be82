"""Small named values that belong to a session, such as its settings and its unsent text."""

from typing import Any

import msgpack

from reprise_nvim.model.ids import SessionId
from reprise_nvim.store.connection import Connection

OTHER_FOLDERS = "other_folders"
"""The additional directories that the agent lists for a session."""
SENT = "sent:"
"""With a run, that prompt's attachments. They can be large, so `get_all` leaves them out."""


def put(db: Connection, session_id: SessionId, name: str, value: object) -> None:
    db.execute(
        "INSERT OR REPLACE INTO notes SELECT num, ?, ? FROM sessions WHERE id = ?",
        (name, msgpack.packb(value), session_id),
    )


def get(db: Connection, session_id: SessionId, name: str) -> Any:
    query = "SELECT value FROM notes JOIN sessions ON num = session WHERE id = ? AND name = ?"
    found = db.execute(query, (session_id, name)).fetchone()
    return unpack(found[0]) if found else None


def get_all(db: Connection, session_id: SessionId) -> dict[str, Any]:
    query = "SELECT name, value FROM notes JOIN sessions ON num = session WHERE id = ?"
    every = db.execute(f"{query} AND name NOT GLOB '{SENT}*'", (session_id,))
    found = {name: unpack(value) for name, value in every}
    return {name: value for name, value in found.items() if value is not None}


def holders(db: Connection, name: str, folder: str = "") -> list[SessionId]:
    """The sessions in the folder or below it, for which the note is neither empty nor false."""
    query = "SELECT id, cwd, value FROM sessions CROSS JOIN notes ON num = session AND name = ?"
    found = db.execute(query, (name,))
    return [id for id, cwd, value in found if f"{cwd}/".startswith(f"{folder}/") and unpack(value)]


def newest(db: Connection, history: str, name: str) -> Any:
    """The value from the agent's most recent session that has one."""
    found = db.execute(
        """SELECT value FROM notes JOIN sessions ON num = session
           WHERE history = ? AND name = ? ORDER BY updated_at DESC LIMIT 1""",
        (history, name),
    ).fetchone()
    return unpack(found[0]) if found else None


def unpack(packed: bytes) -> Any:
    """A damaged value counts as absent, so that its session still opens."""
    try:
        return msgpack.unpackb(packed)
    except (ValueError, TypeError):
        return None
