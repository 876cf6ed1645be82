"""Conversations by their titles or their ids, for mentions."""

import itertools

from reprise_nvim.model import query
from reprise_nvim.model.rows import Row
from reprise_nvim.store import rows
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.edits import is_only_an_edit
from reprise_nvim.store.projects import locate

_TITLE = "coalesce(nullif(user_title, ''), agent_title)"
_MAY_HAVE = f"(instr(lower({_TITLE}), ?) OR length({_TITLE}) < length(CAST({_TITLE} AS BLOB)))"
"""SQLite folds only ASCII, so any other title may have any word."""


def matching(db: Connection, text: str, cwd: str, but: str, limit: int) -> list[Row]:
    """Stored chats whose title has every word: this project's first, and the newest first."""
    words, place = query.words(text), locate(cwd)
    found = db.execute(
        f"""SELECT id, {_TITLE} FROM sessions
            WHERE stored AND id != ? AND id NOT IN deleted {f" AND {_MAY_HAVE}" * len(words)}
            ORDER BY project IN (?, ?) DESC, archived, updated_at DESC""",
        (but, *words, place.project, place.folder),
    )
    named = (id_ for id_, title in found if len(query.present(text, title)) == len(words))
    chats = (rows.get(db, id_) for id_ in named if not is_only_an_edit(db, id_))
    return list(itertools.islice(filter(None, chats), limit))


def starting_with(db: Connection, start: str) -> list[Row]:
    """Two at most, which shows that the start of an id is not enough."""
    select = f"""SELECT {rows.COLUMNS} FROM sessions
                 WHERE id >= ?1 AND id < ?1 || '~' AND id NOT IN deleted LIMIT 2"""
    return [rows.from_columns(values) for values in db.execute(select, (start,))]
