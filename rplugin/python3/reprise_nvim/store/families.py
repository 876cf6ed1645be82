"""Sessions that go back to one conversation, by rewinds, forks and hand-offs."""

from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.store import rows
from reprise_nvim.store.connection import Connection

# A deleted parent's id stays in its children, and so still joins them.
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
