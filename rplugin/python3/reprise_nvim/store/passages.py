"""How a session's searched text is cut into passages, and how those are numbered."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from reprise_nvim.model import query, searched
from reprise_nvim.model.entries import Changes
from reprise_nvim.model.searched import Section
from reprise_nvim.store import transcripts
from reprise_nvim.store.connection import Connection

TITLE = -1
"""The key that stands for the session's title."""

SESSION_SHIFT = 24
LENGTH = 4000
OVERLAP = 2 * query.MAX_WORD_LENGTH
"""A passage runs this far into the next, so that no match is cut in two."""


class Tier(enum.IntEnum):
    """Where a kind of passage is numbered from. See model/searched.py for what each holds.

    Work has parts below 0 and numbers of its own. So an older version neither finds nor replaces
    it, and yet removes it with its session.
    """

    SAID = 0
    WORK = 1 << 48


@dataclass(frozen=True)
class Source:
    """The searchable text of an entry, or of a title, which has no position."""

    sections: list[Section]
    position: int | None = None

    @cached_property
    def text(self) -> str:
        return "\n".join(section.text for section in self.sections)

    @property
    def parts(self) -> int:
        return -(-len(self.text) // LENGTH)

    def passage(self, part: int) -> str:
        return self.text[self.span(part)]

    def span(self, part: int) -> slice:
        stop = (part + 1) * LENGTH + OVERLAP
        return slice(min(stop, query.next_word_start(self.text, part * LENGTH)), stop)

    def section_at(self, offset: int) -> tuple[Section, int]:
        """And the offset in it."""
        for section in self.sections:
            if offset <= len(section.text):
                return section, offset
            offset -= len(section.text) + 1
        return Section(""), 0


Reader = Callable[[Connection, int, int, Tier], Source]
"""`read`, or one that gives blanks for some of the text, which then matches nothing."""


def numbers(session: int, tier: Tier) -> tuple[int, int]:
    """The first and the last number that a passage of this session can have."""
    return tier + (session << SESSION_SHIFT), tier + ((session + 1) << SESSION_SHIFT) - 1


def session_of(number: int) -> int:
    return (number % Tier.WORK) >> SESSION_SHIFT


def read(db: Connection, session: int, key: int, tier: Tier) -> Source:
    if key == TITLE:
        select = "SELECT coalesce(nullif(user_title, ''), agent_title) FROM sessions WHERE num = ?"
        return Source([Section(db.execute(select, (session,)).fetchone()[0])])
    if (entry := transcripts.load_entry(db, session, key)) is None:
        return Source([])
    if tier is Tier.SAID:
        return Source([Section(searched.said(entry))], entry.position)
    work = changed(db, session, entry) if isinstance(entry, Changes) else searched.work(entry)
    return Source([section for section in work if section.text.strip()], entry.position)


def changed(db: Connection, session: int, changes: Changes) -> list[Section]:
    """The lines that a turn changed, by the paths that its list has."""
    from reprise_nvim.store import deltas  # slow to import, and few searches need it

    listed = sorted((file["path"] for file in changes.files), key=len)
    return [
        Section(text, file=next((each for each in listed if f"/{each}".endswith(f"/{path}")), path))
        for path, text in deltas.changed_by_file(db, session, changes.run).items()
    ]
