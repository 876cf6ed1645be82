"""A found session as the Lua API and the command line give it."""

from dataclasses import dataclass

from reprise_nvim.model import documents
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.query import byte_spans
from reprise_nvim.store import listing
from reprise_nvim.worktrees.worktree import around


@dataclass
class Row:
    id: SessionId
    agent: str
    provider_session_id: str | None
    title: str
    cwd: str
    worktree: str | None
    updated_at: int
    pinned: bool
    archived: bool
    stored: bool  # else it is only listed, and its text is not fetched
    changed_outside: bool
    parent: SessionId | None
    snippet: str | None
    matches: list[tuple[int, int]] | None  # in the snippet, as byte offsets
    hit: int | None  # the position of the entry that holds the snippet
    turn: int | None  # that entry's, from 1
    file: str | None  # if the snippet is from its changed lines
    partial: str | None  # if it was ranked by some of the words: those that were looked for


def describe(found: listing.Found, query: str) -> Row:
    names = ("pinned", "archived", "stored", "changed_outside", "parent")
    data = documents.describe(found.row) | {name: getattr(found.row, name) for name in names}
    return Row(
        **data,
        worktree=worktree.name if (worktree := around(found.row.cwd)) else None,
        snippet=found.snippet or None,
        matches=byte_spans(found.partial or query, found.snippet) if found.snippet else None,
        hit=found.position,
        turn=found.turn,
        file=found.file,
        partial=found.partial or None,
    )
