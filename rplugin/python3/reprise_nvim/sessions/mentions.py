"""Gives a prompt the text of the conversations that it mentions.

Lua attaches each as a link: its context/conversations.lua is the other side.
"""

from reprise_nvim.model.errors import RepriseError
from reprise_nvim.model.fields import one_line
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.model.rows import Row
from reprise_nvim.store import transcripts
from reprise_nvim.store.database import Connection

SCHEME = "reprise:chat/"
SHORT_ID = 8
SHARED_BUDGET = 120_000
"""Characters, for all of one prompt's conversations."""


def has_any(prompt: Queued) -> bool:
    return any(each.uri.startswith(SCHEME) for each in prompt.attachments)


def filled(db: Connection, attachments: list[Attachment]) -> list[Attachment]:
    """Raise if one cannot be given, so that the prompt goes back to the user."""
    named = {each: _row(db, each) for each in attachments if each.uri.startswith(SCHEME)}
    waiting = {row.id: row for row in named.values()}
    share, result = SHARED_BUDGET // max(1, len(waiting)), []
    for each in attachments:
        if each not in named:
            result.append(each)
        elif row := waiting.pop(named[each].id, None):
            result.append(_attachment(db, row, share))
    return result


def filled_or_excused(db: Connection, attachments: list[Attachment]) -> list[Attachment]:
    """For a prompt that outlived its editor, and so has nobody to go back to."""
    readable = []
    for each in attachments:
        try:
            if each.uri.startswith(SCHEME):
                _row(db, each)
            readable.append(each)
        except RepriseError:
            missing = f"{each.label} (not available)"
            readable.append(Attachment(missing, text=missing))
    return filled(db, readable)


def _row(db: Connection, link: Attachment) -> Row:
    from reprise_nvim.store import titles

    match titles.starting_with(db, link.uri.removeprefix(SCHEME)):
        case [row] if row.stored:
            return row
        case [row]:
            problem = (
                f"is known only from {row.agent}'s list. "
                "Open it once, or run :Reprise import, to fetch its text"
            )
        case []:
            problem = "is not in the history. It may have been deleted"
        case _:
            problem = "could be several. Give its whole id"
    raise RepriseError(f"Not sent: the {link.label} {problem}.")


def _attachment(db: Connection, row: Row, share: int) -> Attachment:
    """The label is what the transcript says of it."""
    from reprise_nvim.model.recall import BUDGET, SMALLEST_BUDGET, recall

    budget = max(SMALLEST_BUDGET, min(BUDGET, share))
    recalled = recall(row, transcripts.load(db, row.id), budget=budget)
    label = f"conversation “{one_line(row.title, 40)}” #{row.id[:SHORT_ID]}"
    if recalled.cut:
        label += f", cut to {budget:,} characters: without {recalled.cut}"
    if row.changed_outside:
        label += ", less any turns made outside Neovim"
    return Attachment(label, text=recalled.text)
