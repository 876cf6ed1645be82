"""Sessions that go back to one conversation, by rewinds, forks and hand-offs."""

from reprise_nvim.model import branch_titles, query
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.store import notes, rows, transcripts
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.schema import is_kind

REWOUND = "rewound"
"""A branch's note. Its `notice` is the key of the entry that follows the inherited ones."""

# A deleted original's id stays in its children, and so still joins them.
_FAMILY = f"""
    WITH RECURSIVE
      links AS (SELECT id, parent FROM sessions WHERE parent IS NOT NULL),
      above (id) AS (SELECT ? UNION SELECT parent FROM links JOIN above USING (id)),
      family (id) AS (
        SELECT id FROM above UNION SELECT links.id FROM links JOIN family ON parent = family.id)
    SELECT {rows.COLUMNS} FROM sessions WHERE id IN family ORDER BY num"""


def of(db: Connection, session_id: SessionId) -> list[Row]:
    """In the order in which they were made, so the original comes first."""
    return [rows.from_columns(values) for values in db.execute(_FAMILY, (session_id,))]


def inherited_until(db: Connection, row: Row) -> int:
    """A branch's own entries have higher keys. 0 for any other session."""
    note = row.parent and notes.get(db, row.id, REWOUND)
    return int(note["notice"]) if note else 0


def is_named_by(row: Row, text: str) -> bool:
    """Whether any of the words is in the part of its title that is not the family's."""
    return bool(query.present(text, branch_titles.own_part(row.title)))


def elders_with(db: Connection, row: Row, turn: int) -> list[int]:
    """The numbers of the older relatives that have the same turn, counted from 1."""
    select = f"""SELECT CAST(data AS BLOB), key, position FROM entries
        WHERE session = ? AND {is_kind("prompt")} ORDER BY position LIMIT 1 OFFSET ?"""

    def prompt_in(session: int) -> tuple[str, str] | None:
        found = db.execute(select, (session, turn - 1)).fetchone()
        prompt = transcripts.unpack(*found) if found else None
        return (prompt.run, str(prompt.body)) if isinstance(prompt, Prompt) else None

    own = rows.number(db, row.id) or 0
    numbers, ours = (rows.number(db, each.id) or own for each in of(db, row.id)), prompt_in(own)
    return [each for each in numbers if each < own and prompt_in(each) == ours]
