"""From a passage that matches to what is shown of it: the line, its file and its turn."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from reprise_nvim.model import fields, query
from reprise_nvim.store import passages
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.matching import Passage
from reprise_nvim.store.schema import is_kind

SNIPPET_LENGTH = 160
SNIPPET_LEAD = 24
MOST_INDENT = 16

_SIGN_AND_INDENT = re.compile(r"(?:[-+] [ \t]*)?")

_PROMPTS_UP_TO = f"""SELECT count(*) FROM entries
    WHERE session = ? AND position <= ? AND {is_kind("prompt")}"""


class Hit(NamedTuple):
    """One in the title has no key, position or turn."""

    snippet: str
    key: int | None
    position: int | None
    turn: int | None
    file: str | None
    weight: float  # of the words in the snippet


def find(
    db: Connection,
    session: int,
    passage: Passage,
    weights: Mapping[str, float],
    read: passages.Reader,
) -> Hit:
    """The snippet is one line, from just before where the words are closest together."""
    source = read(db, session, passage.key, passage.tier)
    span = source.span(max(passage.part, ~passage.part))
    weight, offset = query.densest(weights, source.text[span], SNIPPET_LENGTH - SNIPPET_LEAD)
    section, at = source.section_at(span.start + offset)
    text, label = section.text, os.path.basename(section.file) or section.kind
    line_start = text.rfind("\n", 0, at) + 1 if label else 0
    start = min(at, query.next_word_start(text, max(line_start, at - SNIPPET_LEAD)))
    line = fields.one_line(text[start : start + 8 * SNIPPET_LENGTH], SNIPPET_LENGTH)
    line = "…" * (start > line_start) + line
    if section.file:
        line = _changed_line(text, line_start, at)
    snippet = f"{fields.one_line(label)}: " * bool(label) + line
    if source.position is None:
        return Hit(snippet, None, None, None, None, weight)
    turn = max(1, db.execute(_PROMPTS_UP_TO, (session, source.position)).fetchone()[0])
    return Hit(snippet, passage.key, source.position, turn, section.file or None, weight)


def _changed_line(text: str, line_start: int, at: int) -> str:
    """With its sign and its indentation, and without the lines after it."""
    line = text[line_start:].partition("\n")[0]
    lead: str = _SIGN_AND_INDENT.findall(line)[0]
    code = len(lead)
    at -= line_start
    start = max(code, min(at, query.next_word_start(line, max(code, at - SNIPPET_LEAD))))
    shown = "…" * (start > code) + fields.one_line(line[start:], SNIPPET_LENGTH)
    return lead.replace("\t", "    ")[: 2 + MOST_INDENT] + shown
