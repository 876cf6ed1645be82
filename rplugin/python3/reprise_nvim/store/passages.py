"""Which text of a session is searched, and how it is cut into passages."""

from dataclasses import dataclass

from reprise_nvim.model import query
from reprise_nvim.model.entries import Answer, Changes, Entry, Prompt, ToolCall
from reprise_nvim.store import transcripts
from reprise_nvim.store.database import Connection

TITLE = -1
"""The key that stands for the session's title."""

SESSION_SHIFT = 24
LENGTH = 4000
OVERLAP = 2 * query.MAX_WORD_LENGTH
"""A passage runs this far into the next, so that no match is cut in two."""


@dataclass(frozen=True)
class Source:
    """The searchable text of an entry, or of a title, which has no position."""

    text: str
    position: int | None = None

    @property
    def parts(self) -> int:
        return -(-len(self.text) // LENGTH)

    def passage(self, part: int) -> str:
        before = min(1, part)
        text = self.text[part * LENGTH - before : (part + 1) * LENGTH + OVERLAP]
        return text[query.next_word_start(text, before) :]


def numbers(session: int) -> tuple[int, int]:
    """The first and the last number that a passage of this session can have."""
    return session << SESSION_SHIFT, ((session + 1) << SESSION_SHIFT) - 1


def read(db: Connection, session: int, key: int) -> Source:
    if key == TITLE:
        select = "SELECT coalesce(nullif(user_title, ''), agent_title) FROM sessions WHERE num = ?"
        return Source(db.execute(select, (session,)).fetchone()[0])
    entry = transcripts.load_entry(db, session, key)
    return Source(_searched_text(entry), entry.position) if entry else Source("")


def _searched_text(entry: Entry) -> str:
    match entry:
        case Prompt() | Answer():
            return str(entry.body)
        case ToolCall():
            return "\n".join([entry.title, *entry.paths])
        case Changes():
            return "\n".join(file["path"] for file in entry.files)
    return ""
