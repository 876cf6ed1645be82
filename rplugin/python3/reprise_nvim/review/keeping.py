"""What the user has kept in a session's reviews: for each path in hex, the keys of its hunks.

The note goes straight to the store, without the session's lock, since a review also works during a
turn and while another Neovim drives the session.
"""

from collections.abc import Collection

from reprise_nvim.model.ids import SessionId
from reprise_nvim.store import notes
from reprise_nvim.store.database import Connection

_NOTE = "kept"


def read(db: Connection, session_id: SessionId) -> dict[str, list[str]]:
    kept = notes.get(db, session_id, _NOTE)
    return kept if isinstance(kept, dict) else {}


def change(
    db: Connection, session_id: SessionId, path: str, keys: Collection[str], kept: bool
) -> None:
    known = read(db, session_id)
    before = set(known.get(path, ()))
    known[path] = sorted(before.union(keys) if kept else before.difference(keys))
    notes.put(db, session_id, _NOTE, {name: each for name, each in known.items() if each})
