"""Which turn wrote a line, and which conversations changed a file."""

import asyncio
import os
from dataclasses import dataclass

from reprise_nvim.checkpoints.values import path_from_hex
from reprise_nvim.editor.client import Client
from reprise_nvim.editor.intents import after_all, background
from reprise_nvim.history import blame as tracing
from reprise_nvim.model.entries import Answer, Body, Entry, Prompt
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.rows import Row
from reprise_nvim.sessions.record import NoSuchSessionError
from reprise_nvim.store import deltas, rows, transcripts, turns
from reprise_nvim.store.database import Connection
from reprise_nvim.view.render import Page

PROMPT_LINES, PROMPT_LENGTH = 8, 600
ANSWER_LINES = 200
PATIENCE_SECONDS = 0.5
"""After this, the user is told why the answer takes long."""


@dataclass
class Blamed:
    origin: tracing.Origin | None
    lines: list[int]  # all that this turn wrote in the file, from 1
    known: int  # how many of the file's lines any turn wrote


@dataclass
class FileConversation:
    title: str
    turns: list[int]
    last: tracing.Origin


@dataclass
class TurnSummary:
    title: str
    blocks: list[Json]


@after_all
async def blame(client: Client, path: str, line: int, text: str | None) -> Blamed:
    """The path is in hex. `text` is the buffer's; without it the file is read."""
    path = path_from_hex(path)

    def look(db: Connection) -> Blamed:
        lines = tracing.read_lines(path) if text is None else text.split("\n")
        found = tracing.origins(db, path, lines) if lines else []
        origin = found[line - 1] if 0 < line <= len(found) else None
        same = [number for number, each in enumerate(found, 1) if origin and each == origin]
        return Blamed(origin, same, len(list(filter(None, found))))

    await _catch_up(client, path)
    return await client.app.db.read(look)


@after_all
async def file_conversations(client: Client, path: str) -> list[FileConversation]:
    path = path_from_hex(path)
    await _catch_up(client, path)
    return [
        FileConversation(each.row.title, [origin.turn for origin in each.turns], each.turns[-1])
        for each in await client.app.db.read(tracing.conversations, path)
    ]


@background
async def turn_summary(
    client: Client, session: SessionId, position: int, width: int
) -> TurnSummary:
    """The prompt at this position, and the agent's last word on it."""
    row, entries = await client.app.db.read(_prompt_and_answer, session, position)
    page = Page(entries, row, client.style(width))
    blocks = await asyncio.to_thread(lambda: list(map(page.block, range(len(entries)))))
    return TurnSummary(row.title, [block.cut(0, ANSWER_LINES).to_data() for block in blocks])


def _prompt_and_answer(
    db: Connection, session_id: SessionId, position: int
) -> tuple[Row, list[Entry]]:
    row, session = rows.get(db, session_id), rows.number(db, session_id)
    if row is None or session is None:
        raise NoSuchSessionError
    first = transcripts.load(db, session_id, position, position + 1)
    if not (first and isinstance(prompt := first[0], Prompt)):
        raise NoSuchSessionError
    whole = str(prompt.body).strip()
    start = "\n".join(whole[:PROMPT_LENGTH].split("\n")[:PROMPT_LINES])
    prompt.body = Body(start + "…" * (start != whole))
    rest = transcripts.load(db, session_id, position + 1, turns.end_of(db, session, prompt))
    answers = [e for e in rest if isinstance(e, Answer) and str(e.body).strip()]
    own = [answer for answer in answers if "/" not in answer.ref] or answers  # not a subagent's
    return row, [prompt, *own[-1:]]


async def _catch_up(client: Client, path: str) -> None:
    app = client.app
    await app.sessions.flush()
    await app.mover.follow(os.path.dirname(path))
    if not await app.db.read(deltas.behind):
        return
    recording = app.tasks.spawn(app.recorder.chronicle.catch_up())
    if (await asyncio.wait([recording], timeout=PATIENCE_SECONDS))[1]:
        app.editors.tell.progress(text="Reading what earlier turns changed…")
        await asyncio.wait([recording])
        app.editors.tell.progress(text="")
