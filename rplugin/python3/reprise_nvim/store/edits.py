"""Tells an edit in place from a chat, by its prompts."""

from reprise_nvim.model import replacement
from reprise_nvim.model.entries import Prompt
from reprise_nvim.model.ids import SessionId
from reprise_nvim.store import prompts, transcripts
from reprise_nvim.store.connection import Connection

FIRST_ENTRIES = 20
"""The first prompt is among these. A long chat is not read to its end."""


def is_only_an_edit(db: Connection, session_id: SessionId) -> bool:
    """It began as an edit in place, and the user has sent it nothing since."""
    sent = _prompts(db, session_id, FIRST_ENTRIES)
    if not (sent and any(label.endswith(replacement.LABEL) for label in sent[0][1])):
        return False
    return all(text == replacement.REMINDER for text, _ in _prompts(db, session_id)[1:])


def _prompts(
    db: Connection, session_id: SessionId, stop: int | None = None
) -> list[tuple[str, list[str]]]:
    """The text of each, and the labels of its attachments. The queued ones come last."""
    entries = transcripts.load(db, session_id, 0, stop)
    return [(str(each.body), each.attachments) for each in entries if isinstance(each, Prompt)] + [
        (each.text, [attachment.label for attachment in each.attachments])
        for each in prompts.queued(db, session_id)
    ]
