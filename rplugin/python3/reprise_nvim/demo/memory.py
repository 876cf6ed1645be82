"""The demo agent's own sessions, in one SQLite file that any number of its processes share."""

import sqlite3
import uuid
from datetime import datetime, timezone
from pathlib import Path

from acp import schema
from pydantic import TypeAdapter

Entry = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
)
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)

_TABLES = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, cwd TEXT NOT NULL, mode TEXT NOT NULL, title TEXT, updated_at TEXT
);
CREATE TABLE IF NOT EXISTS entries (
    position INTEGER PRIMARY KEY, session_id TEXT NOT NULL, entry BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS entries_by_session ON entries (session_id);
COMMIT;
"""


class Memory:
    """Nothing is cached, so each process sees the turns that the others add."""

    def __init__(self, folder: Path) -> None:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        path = folder / "sessions.db"
        path.touch(mode=0o600)
        self._db = sqlite3.connect(path, timeout=30)
        self._db.executescript(_TABLES)

    def create(self, cwd: str, mode: str) -> str:
        session_id = f"demo-{uuid.uuid4()}"
        with self._db:
            self._db.execute(
                "INSERT INTO sessions (id, cwd, mode) VALUES (?, ?, ?)", (session_id, cwd, mode)
            )
        return session_id

    def mode(self, session_id: str) -> str | None:
        """The session's mode, or None if there is no such session."""
        row = self._db.execute("SELECT mode FROM sessions WHERE id = ?", (session_id,)).fetchone()
        return str(row[0]) if row else None

    def set_mode(self, session_id: str, mode: str) -> None:
        with self._db:
            self._db.execute("UPDATE sessions SET mode = ? WHERE id = ?", (mode, session_id))

    def add_prompt(self, session_id: str, prompt: list[Entry], title: str) -> None:
        """Start a turn. The title is kept only if the session has none."""
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        with self._db:
            self._db.execute(
                "UPDATE sessions SET title = coalesce(title, ?), updated_at = ? WHERE id = ?",
                (title, now, session_id),
            )
            for entry in prompt:
                self._insert(session_id, entry)

    def add(self, session_id: str, *entries: Entry) -> None:
        with self._db:
            for entry in entries:
                self._insert(session_id, entry)

    def entries(self, session_id: str) -> list[Entry]:
        rows = self._db.execute(
            "SELECT entry FROM entries WHERE session_id = ? ORDER BY position", (session_id,)
        )
        return [_ENTRY.validate_json(entry) for (entry,) in rows]

    def prompted_sessions(self) -> list[schema.SessionInfo]:
        """Newest first."""
        rows = self._db.execute(
            "SELECT id, cwd, title, updated_at FROM sessions"
            " WHERE updated_at IS NOT NULL ORDER BY updated_at DESC"
        )
        return [
            schema.SessionInfo(session_id=session_id, cwd=cwd, title=title, updated_at=updated_at)
            for session_id, cwd, title, updated_at in rows
        ]

    def _insert(self, session_id: str, entry: Entry) -> None:
        self._db.execute(
            "INSERT INTO entries (session_id, entry) VALUES (?, ?)",
            (session_id, _ENTRY.dump_json(entry, by_alias=True, exclude_none=True)),
        )
