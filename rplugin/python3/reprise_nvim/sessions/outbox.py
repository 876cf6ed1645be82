"""What Neovim sent or left and no host may have committed. Its other side is outbox.lua."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import msgpack

from reprise_nvim.model.documents import hand_off
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Attachment, Queued, spelt_out
from reprise_nvim.model.rows import Row
from reprise_nvim.sessions import mentions
from reprise_nvim.sessions.config import Config
from reprise_nvim.sessions.queue import CARRIED, CONTEXT, INHERITED
from reprise_nvim.store import attachments, notes, prompts, rows, transcripts
from reprise_nvim.store.database import Connection


@dataclass
class Edit:
    """A change to a session's unsent text."""

    id: SessionId
    typed: Json
    replaces: str

    def keep(self, db: Connection) -> None:
        prompts.keep_unsent(db, self.id, self.typed, self.replaces)


class Sent(NamedTuple):
    id: SessionId
    prompt: Queued
    first_row: Row | None
    edit: Edit | None
    before: int | None  # for a rewind, the key of the first entry that is left behind

    def as_intent(self) -> Json:
        """The arguments of `send`."""
        said = {"text": self.prompt.text, "attachments": list(map(asdict, self.prompt.attachments))}
        edit = {"edit": asdict(self.edit)} if self.edit else {}
        return {"id": self.id, "run": self.prompt.run, "steer": False, **said, **edit}


Found = dict[Path, Sent | Edit]


def left(config: Config, on_damaged: Callable[[Path], None] = lambda _: None) -> Found:
    """Oldest first. Another Neovim's may be among them, on their way: keeping one does no harm."""
    found = {}
    for path in sorted(config.data_dir.glob("outbox/*.prompt")):
        with contextlib.suppress(OSError):  # just committed
            try:
                data = msgpack.unpackb(path.read_bytes(), unicode_errors="replace")
                found[path] = _sent(config, data) if "run" in data else Edit(**data)
            except (ValueError, TypeError, KeyError):  # as after a power failure
                on_damaged(path)
    return found


def _sent(config: Config, data: Json) -> Sent:
    prompt = Queued(data["text"], [Attachment(**item) for item in data["attachments"]], data["run"])
    edit = Edit(**data["edit"]) if "edit" in data else None
    before = data.get("draft", {}).get("before")
    return Sent(data["id"], prompt, _first_row(config, data), edit, before)


def keep(db: Connection, found: Found) -> None:
    """Queue each prompt that the store has never had."""
    for item in found.values():
        if isinstance(item, Edit):
            item.keep(db)
        elif not db.execute("SELECT 1 FROM prompts WHERE id = ?", (item.prompt.run,)).fetchone():
            _queue(db, item)


def commit(db: Connection, row: Row, prompt: Queued, edit: Edit | None) -> bool:
    """With the edit that took its text out of the prompt buffer, or it would be in both.

    A prompt is sent again when its host ends before confirming it, and may have had its turn.
    """
    kept = prompts.has_left_queue(db, prompt.run) or prompts.enqueue(db, row, prompt)
    attachments.keep(db, row.id, prompt)
    if edit:
        edit.keep(db)
    return kept


def _queue(db: Connection, sent: Sent) -> None:
    known = rows.get(db, sent.id)
    if row := known or sent.first_row:
        sent.prompt.attachments = mentions.filled_or_excused(db, sent.prompt.attachments)
        commit(db, row, sent.prompt, sent.edit)
        if row.parent and not known:
            _hand_over(db, row.parent, row.id, sent.before)
    elif not rows.is_deleted(db, sent.id):
        prompts.remember(db, sent.prompt.run, sent.id, sent.prompt.text)


def give_back(db: Connection, draft: SessionId) -> None:
    """The draft could not begin, but a host that was starting has made a row of its prompt."""
    db.execute("DELETE FROM sessions WHERE id = ? AND provider_id IS NULL", (draft,))


def _hand_over(db: Connection, source: SessionId, target: SessionId, before: int | None) -> None:
    entries = list(takewhile(lambda entry: entry.key != before, transcripts.load(db, source)))
    handed = hand_off(entries, notes.get(db, source, INHERITED.name) or "")
    notes.put(db, target, INHERITED.name, handed.transcript)
    notes.put(db, target, CONTEXT.name, [(CARRIED, handed.context)])


def discard(found: Found) -> None:
    for path in found:
        with contextlib.suppress(OSError):
            path.unlink()


def first_title(prompt: str) -> str:
    return one_line(spelt_out(prompt), 80)


def _first_row(config: Config, sent: Json) -> Row | None:
    if (draft := sent.get("draft")) is None:
        return None
    spec = config.agents.get(draft["agent"])
    return Row(
        id=sent["id"],
        agent=draft["agent"],
        history=spec.history if spec else draft["agent"],
        cwd=draft["cwd"],
        agent_title=first_title(sent["text"]),
        updated_at=time.time(),
        stored=True,
        parent=draft.get("source"),
    )
