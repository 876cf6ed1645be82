"""What Neovim sent or left and no host may have committed. Its other side is outbox.lua."""

import contextlib
import time
from pathlib import Path

import msgpack

from reprise_nvim.model.documents import hand_off
from reprise_nvim.model.fields import Json, one_line
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.prompts import Attachment, Queued
from reprise_nvim.model.rows import Row
from reprise_nvim.sessions import handoff
from reprise_nvim.sessions.config import Config
from reprise_nvim.store import notes, prompts, rows, transcripts
from reprise_nvim.store.database import Connection


def left(config: Config) -> dict[Path, Json]:
    """Oldest first. Another Neovim's may be among them, on their way: keeping one does no harm."""
    found = {}
    for path in sorted(config.data_dir.glob("outbox/*.prompt")):
        with contextlib.suppress(OSError, ValueError):  # just committed, or cut by a power failure
            found[path] = msgpack.unpackb(path.read_bytes(), unicode_errors="replace")
    return found


def keep(db: Connection, config: Config, found: dict[Path, Json]) -> None:
    """Queue each prompt that the store has never had. A file with no run holds unsent text."""
    for item in found.values():
        if "run" not in item:
            keep_unsent(db, item)
        elif not db.execute("SELECT 1 FROM prompts WHERE id = ?", (item["run"],)).fetchone():
            _queue(db, config, item)


def keep_unsent(db: Connection, intent: Json) -> None:
    prompts.keep_unsent(db, intent["id"], intent["typed"], intent["replaces"])


def _queue(db: Connection, config: Config, sent: Json) -> None:
    known = rows.get(db, sent["id"])
    if row := known or _first_row(config, sent):
        attachments = [Attachment(**item) for item in sent["attachments"]]
        prompts.enqueue(db, row, Queued(sent["text"], attachments, sent["run"]))
        if row.parent and not known:
            _hand_over(db, row.parent, row.id)
    elif not rows.is_deleted(db, sent["id"]):
        prompts.remember(db, sent["run"], sent["id"], sent["text"])


def _hand_over(db: Connection, source: SessionId, target: SessionId) -> None:
    inherited = notes.get(db, source, "inherited") or ""
    for name, value in handoff.as_notes(hand_off(transcripts.load(db, source), inherited)).items():
        notes.put(db, target, name, value)


def discard(found: dict[Path, Json]) -> None:
    for path in found:
        with contextlib.suppress(OSError):
            path.unlink()


def _first_row(config: Config, sent: Json) -> Row | None:
    if (draft := sent.get("draft")) is None:
        return None
    spec = config.agents.get(draft["agent"])
    return Row(
        id=sent["id"],
        agent=draft["agent"],
        history=spec.history if spec else draft["agent"],
        cwd=draft["cwd"],
        agent_title=one_line(sent["text"], 80),
        updated_at=time.time(),
        stored=True,
        parent=draft.get("source"),
    )
