"""Rows, previews and hits, for the picker and the Lua API. They need no editor or agent."""

import asyncio
from dataclasses import dataclass, replace

from reprise_nvim.model import documents
from reprise_nvim.model.entries import Body, Notice
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.query import spans
from reprise_nvim.sessions.storage import Storage
from reprise_nvim.store import listing, rows, transcripts
from reprise_nvim.store.database import Database
from reprise_nvim.view.block import Block, Style
from reprise_nvim.view.render import Page

PREVIEW_ENTRIES = 30
PREVIEW_LINES = 150
PREVIEW_LINE_LENGTH = 2000
ONLY_LISTED = "Its text is not stored yet. Open it, or fetch them all with :Reprise import."


@dataclass
class Row:
    id: SessionId
    agent: str
    provider_session_id: str | None
    title: str
    cwd: str
    updated_at: int
    pinned: bool
    archived: bool
    stored: bool  # else it is only listed, and its text is not fetched
    changed_outside: bool
    parent: SessionId | None
    snippet: str | None
    matches: list[tuple[int, int]] | None  # in the snippet, as byte offsets
    hit: int | None  # the position of the entry that holds the snippet


async def find(
    storage: Storage, wanted: listing.Filter, keep: SessionId | None = None
) -> list[Row]:
    """`keep` is the picker's selected row: it stays, even if new rows push it past the limit."""
    if wanted.query.strip():
        await storage.index()
    found = await storage.db.read(listing.find, wanted)
    if keep and len(found) == wanted.limit and all(each.row.id != keep for each in found):
        everything = await storage.db.read(listing.find, replace(wanted, limit=None))
        found += [each for each in everything if each.row.id == keep]
    return [_describe(each, wanted.query) for each in found]


def _describe(found: listing.Found, query: str) -> Row:
    names = ("pinned", "archived", "stored", "changed_outside", "parent")
    data = documents.describe(found.row) | {name: getattr(found.row, name) for name in names}
    matches = _matches(query, found.snippet) if found.snippet else None
    return Row(**data, snippet=found.snippet or None, matches=matches, hit=found.position)


async def preview(
    db: Database, session_id: SessionId, hit: int | None, query: str, style: Style
) -> Json:
    """The end of the transcript, or what surrounds the hit; `focus` is the line to show."""
    row = await db.read(rows.get, session_id)
    if row is None:
        return {"blocks": []}
    if not row.stored:
        notice = Notice(key=1, body=Body(ONLY_LISTED))
        return {"blocks": [Page([notice], row, style).block(0).to_data()]}
    start = -PREVIEW_ENTRIES if hit is None else max(0, hit - 2)
    stop = None if hit is None else start + PREVIEW_ENTRIES
    entries = await db.read(transcripts.load, session_id, start, stop)
    return await asyncio.to_thread(_draw, Page(entries, row, style), hit, query)


def _draw(page: Page, hit: int | None, query: str) -> Json:
    """From the end, or from just before the hit, until the window is sure to be full."""
    indexes = range(len(page.entries))
    at = next((n for n in indexes if page.entries[n].position == hit), None)
    if at is not None and not first_hit(page.block(at), query):
        page = Page(page.entries, page.row, page.style, {page.entries[at].key})
    blocks, result, room = list[Block](), dict[str, object](), PREVIEW_LINES
    for index in reversed(indexes) if at is None else indexes:
        block = page.block(index)
        line = (first_hit(block, query) or (0, 0))[0] if index == at else len(block.lines) - 1
        start = max(0, line - PREVIEW_LINES)
        if index == at:
            result["focus"] = sum(len(each.lines) for each in blocks) + line - start
        blocks.append(_shortened(block.cut(start, line + PREVIEW_LINES), query))
        room -= len(block.lines) * (index >= (at or 0))
        if room <= 0:
            break
    return {**result, "blocks": [block.to_data() for block in blocks[:: -1 if at is None else 1]]}


def _shortened(block: Block, query: str) -> Block:
    """With its hits marked."""
    for index, line in enumerate(block.lines):
        if len(line) > PREVIEW_LINE_LENGTH:
            first = max(0, min(spans(query, line), default=(0, 0))[0] - 100)
            line = block.lines[index] = line[first : first + PREVIEW_LINE_LENGTH]
        if query:
            block.marks += [(index, *match, "RepriseMatch") for match in _matches(query, line)]
    block.marks.sort(key=lambda mark: mark[0])
    return block


def _matches(query: str, line: str) -> list[tuple[int, int]]:
    return [(len(line[:a].encode()), len(line[:b].encode())) for a, b in spans(query, line)]


def first_hit(block: Block, query: str) -> tuple[int, int] | None:
    """The line with the most matches, and the byte at which its first one starts."""
    best, most = None, 0
    for index, line in enumerate(block.lines):
        found = spans(query, line)
        if (count := len({line[start:stop].lower() for start, stop in found})) > most:
            best, most = (index, len(line[: min(found)[0]].encode())), count
    return best
