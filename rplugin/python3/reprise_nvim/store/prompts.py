"""Queued and unsent prompts, and the history of prompts that the user can recall."""

from dataclasses import asdict

import msgpack

from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import RunId, SessionId, new_run_id
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.model.rows import Row
from reprise_nvim.store import homes, notes, rows, transcripts
from reprise_nvim.store.connection import Connection

RECALLED = 500


def enqueue(db: Connection, row: Row, prompt: Queued) -> bool:
    """The first prompt makes the row. Return False if the user has deleted it."""
    session = rows.ensure(db, row)
    if session is None:
        return False
    data = {"text": prompt.text, "attachments": [asdict(item) for item in prompt.attachments]}
    db.execute(
        "INSERT OR REPLACE INTO queue (run, session, data) VALUES (?, ?, ?)",
        (prompt.run, session, msgpack.packb(data)),
    )
    remember(db, prompt.run, row.id, prompt.text)
    homes.note(db, session)
    return True


def dequeue(db: Connection, run: RunId) -> None:
    db.execute("DELETE FROM queue WHERE run = ?", (run,))


def has_left_queue(db: Connection, run: RunId) -> bool:
    """Not if the store never had it, as a copy that took the store's place may not."""
    query = "SELECT 1 FROM prompts WHERE id = ? AND id NOT IN (SELECT run FROM queue)"
    return db.execute(query, (run,)).fetchone() is not None


def queued(db: Connection, session_id: SessionId) -> list[Queued]:
    """Prompts that were queued in an earlier run of Neovim wait for the user's word."""
    query = "SELECT run, CAST(data AS BLOB) FROM queue WHERE session = ? ORDER BY num"
    found = db.execute(query, (rows.number(db, session_id),))
    return [_unpack(db, run, data) for run, data in found]


def _unpack(db: Connection, run: RunId, packed: bytes) -> Queued:
    try:
        data = msgpack.unpackb(packed)
        text, attachments = data["text"], [Attachment(**item) for item in data["attachments"]]
    except (ValueError, TypeError, KeyError):  # Damaged, but the prompt history has its text too.
        found = db.execute("SELECT text FROM prompts WHERE id = ?", (run,)).fetchone()
        text, attachments = found[0] if found else "", []
    return Queued(text, attachments, run, "user")


def remember(db: Connection, key: str, session_id: SessionId, text: str) -> None:
    """Put `text` in the history, in place of what `key` held."""
    db.execute("DELETE FROM prompts WHERE id = ?", (key,))
    if text.strip():
        query = "INSERT INTO prompts (id, session_id, text) VALUES (?, ?, ?)"
        db.execute(query, (key, session_id, text))


def keep_unsent(db: Connection, session_id: SessionId, typed: Json, replaces: str) -> None:
    """The later edit stays, whichever arrives first. Text that loses joins the prompt history.

    Stored text that the edit `replaces` has not lost: its author changed it.
    """
    if rows.is_deleted(db, session_id):
        return
    stored = notes.get(db, session_id, "unsent") or {"text": ""}
    if typed.get("at", 0) < stored.get("at", 0):
        if typed["text"] not in stored["text"]:
            remember(db, new_run_id(), session_id, typed["text"])
        return
    if stored["text"] != replaces and stored["text"] not in typed["text"]:
        remember(db, new_run_id(), session_id, stored["text"])
    is_draft = rows.number(db, session_id) is None  # no row, so only the history can hold its text
    remember(db, session_id, session_id, typed["text"] if is_draft else "")
    notes.put(db, session_id, "unsent", typed)


def recall(db: Connection, draft: SessionId) -> list[str]:
    """Newest first, each text once, without what is being typed in `draft`."""
    query = "SELECT text FROM prompts WHERE id != ? ORDER BY num DESC LIMIT ?"
    return list(dict.fromkeys(text for (text,) in db.execute(query, (draft, RECALLED))))


def attached_to(db: Connection, text: str) -> list[str]:
    """The labels of what was attached when `text` was last sent."""
    query = "SELECT id, session_id FROM prompts WHERE text = ? ORDER BY num DESC"
    for run, session_id in db.execute(query, (text,)).fetchall():
        for prompt in queued(db, session_id):
            if prompt.run == run:
                return [item.label for item in prompt.attachments]
        query = """SELECT CAST(data AS BLOB), key, position FROM entries
                   WHERE session = ? AND instr(CAST(data AS BLOB), ?)"""
        for found in db.execute(query, (rows.number(db, session_id), run.encode())).fetchall():
            if isinstance(entry := transcripts.unpack(*found), Prompt) and entry.run == run:
                return entry.attachments
    return []
