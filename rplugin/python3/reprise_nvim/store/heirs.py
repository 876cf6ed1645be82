"""What a deleted session leaves to the branches and forks that hold its turns."""

from collections.abc import Sequence

from reprise_nvim.model.entries import Changes, Prompt
from reprise_nvim.model.ids import SessionId
from reprise_nvim.store import families, notes, rows, transcripts
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.schema import is_kind

_DELTA = "at, tree, path, source, sample, base, outline, edits, text"
_TURNS = f"""SELECT CAST(data AS BLOB), key, position FROM entries
    WHERE session = ? AND ({is_kind("prompt")} OR {is_kind("changes")}) ORDER BY position"""


def of(db: Connection, doomed: Sequence[SessionId]) -> list[SessionId]:
    """The rest of their families."""
    kin = dict.fromkeys(row.id for each in doomed for row in families.of(db, each))
    return [each for each in kin if each not in doomed and not rows.is_deleted(db, each)]


def provide_for(db: Connection, doomed: Sequence[SessionId]) -> None:
    for heir in of(db, doomed):
        givers = [rows.number(db, row.id) for row in families.of(db, heir) if row.id in doomed]
        taker = rows.number(db, heir)
        for found in db.execute(_TURNS, (taker,)).fetchall():
            entry = transcripts.unpack(*found)
            for giver in givers:
                if isinstance(entry, Prompt):  # Any one holder serves all.
                    move = "UPDATE OR IGNORE notes SET session = ? WHERE session = ? AND name = ?"
                    db.execute(move, (taker, giver, notes.SENT + entry.run))
                elif isinstance(entry, Changes):
                    _copy_deltas(db, giver, taker, entry)
    for each in doomed:  # Else the family would fall apart where a branch had branches.
        if (row := rows.get(db, each)) and row.parent:
            db.execute("UPDATE sessions SET parent = ? WHERE parent = ?", (row.parent, each))


def _copy_deltas(db: Connection, giver: int | None, taker: int | None, listed: Changes) -> None:
    copy = f"""INSERT OR IGNORE INTO deltas (session, key, run, {_DELTA})
               SELECT ?, ?, run, {_DELTA} FROM deltas WHERE session = ? AND run = ? ORDER BY num"""
    if db.execute(copy, (taker, listed.key, giver, listed.run)).rowcount:
        db.execute("INSERT OR REPLACE INTO stale VALUES (?, ?, 0)", (taker, listed.key))
