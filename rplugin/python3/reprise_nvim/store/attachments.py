"""What went with each prompt, so that a rewind can give it back.

They are notes of the session, and so go when it does. Opening it does not read them.
"""

import zlib
from dataclasses import asdict, replace
from typing import Any

from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.store import notes, rows
from reprise_nvim.store.database import Connection

BYTES_PER_SESSION = 16 * 2**20
"""Beyond this the oldest go. Those of the newest prompt stay, whatever their size."""


def keep(db: Connection, session_id: SessionId, prompt: Queued) -> None:
    if not prompt.attachments:
        return
    notes.put(db, session_id, notes.SENT + prompt.run, list(map(_packed, prompt.attachments)))
    query = """SELECT rowid, length(value) FROM notes WHERE session = ? AND name GLOB ?
               ORDER BY rowid DESC"""
    found = db.execute(query, (rows.number(db, session_id), f"{notes.SENT}*")).fetchall()
    total = 0
    for place, (rowid, size) in enumerate(found):
        total += size
        if place and total > BYTES_PER_SESSION:
            db.execute("DELETE FROM notes WHERE rowid = ?", (rowid,))


def sent_with(db: Connection, run: str) -> list[Attachment]:
    """Nothing, if they are no longer kept. A fork or a branch finds those of its original."""
    query = "SELECT value FROM notes WHERE session IN (SELECT num FROM sessions) AND name = ?"
    found = db.execute(query, (notes.SENT + run,)).fetchone()
    try:
        return list(map(_unpacked, notes.unpack(found[0]))) if found else []
    except (ValueError, TypeError, KeyError, zlib.error):  # damaged
        return []


def _packed(attachment: Attachment) -> dict[str, Any]:
    text = attachment.text
    return asdict(attachment) | {"text": None if text is None else zlib.compress(text.encode(), 1)}


def _unpacked(data: dict[str, Any]) -> Attachment:
    text = None if data["text"] is None else zlib.decompress(data["text"]).decode()
    return replace(Attachment(**data), text=text)
