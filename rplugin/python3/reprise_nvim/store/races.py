"""Which sessions were sent one prompt. Each of them has a note that names them all."""

from reprise_nvim.model.ids import SessionId
from reprise_nvim.store import notes, rows
from reprise_nvim.store.database import Connection
from reprise_nvim.store.projects import locate

NOTE = "race"


def newest(db: Connection, cwd: str) -> list[SessionId]:
    """The project's last race of which a session is left."""
    found = db.execute(
        """SELECT value FROM sessions JOIN notes ON num = session AND name = ?
           WHERE project = ? ORDER BY num DESC LIMIT 1""",
        (NOTE, locate(cwd).project),
    ).fetchone()
    return (notes.unpack(found[0]) or []) if found else []


def around(db: Connection, session_id: SessionId | None, cwd: str) -> list[SessionId]:
    """The session's own race, else the project's last, without sessions that were deleted."""
    ids = (session_id and notes.get(db, session_id, NOTE)) or newest(db, cwd)
    return [each for each in ids if rows.get(db, each)]
