"""Shows a search's hit: in the picker's preview, and as a place in the transcript."""

import asyncio
from collections.abc import Sequence

from reprise_nvim.model.entries import Body, Changes, Notice
from reprise_nvim.model.fields import Json
from reprise_nvim.model.ids import SessionId
from reprise_nvim.model.query import byte_spans, present, spans, words
from reprise_nvim.model.searched import Section
from reprise_nvim.store import passages, rows, transcripts
from reprise_nvim.store.database import Connection, Database
from reprise_nvim.view.block import INDENT, WHOLE_LINE, Block, Style
from reprise_nvim.view.references import LINK
from reprise_nvim.view.render import Page
from reprise_nvim.view.tool_call import short_path

ENTRIES = 30
LINES = 150
LINE_LENGTH = 2000
EXCERPTS, AROUND_EXCERPT = 3, 3
LINES_AT_ONCE = 200
ONLY_LISTED = "Its text is not stored yet. Open it, or fetch them all with :Reprise import."

_SIGNS = {"+ ": ("RepriseAdded", "RepriseDiffAdd"), "- ": ("RepriseRemoved", "RepriseDiffDelete")}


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
    start = -ENTRIES if hit is None else max(0, hit - 2)
    stop = None if hit is None else start + ENTRIES
    entries = await db.read(transcripts.load, session_id, start, stop)
    at = next((n for n, entry in enumerate(entries) if entry.position == hit), None)
    changed = []
    if at is not None and isinstance(changes := entries[at], Changes):
        changed = await db.read(_changed, session_id, changes)
    return await asyncio.to_thread(_draw, Page(entries, row, style), at, query, changed)


def _changed(db: Connection, session_id: SessionId, changes: Changes) -> list[Section]:
    session = rows.number(db, session_id)
    return [] if session is None else passages.changed(db, session, changes)


def _draw(page: Page, at: int | None, query: str, changed: list[Section]) -> Json:
    """From the end, or from just before the hit, until the window is sure to be full."""
    indexes = range(len(page.entries))
    if at is not None and hides_words(page, at, query):
        page = _expanded(page, at)
    blocks, result, room = list[Block](), dict[str, object](), LINES
    for index in reversed(indexes) if at is None else indexes:
        block = page.block(index)
        line = len(block.lines) - 1
        if index == at:
            _add_excerpts(block, changed, query, page.row.cwd)
            line = (first_hit(block, query) or (0, 0))[0]
        start = max(0, line - LINES)
        if index == at:
            result["focus"] = sum(len(each.lines) for each in blocks) + line - start
        blocks.append(_shortened(block.cut(start, line + LINES), query))
        room -= len(block.lines) * (index >= (at or 0))
        if room <= 0:
            break
    return {**result, "blocks": [block.to_data() for block in blocks[:: -1 if at is None else 1]]}


def _add_excerpts(block: Block, changed: list[Section], query: str, cwd: str) -> None:
    """A list of changes names only files. These are the lines that matched, under their names."""
    counted = [(len(present(query, each.text)), each) for each in changed]
    for _, section in sorted(counted, key=lambda each: -each[0])[:EXCERPTS]:
        lines = section.text.splitlines()
        if (best := _best_line(lines, query)) is not None:
            block.line()
            block.line("  ", (short_path(section.file, cwd), LINK))
            block.label("after", "among the changed lines", "RepriseMuted")
            shown = lines[max(0, best - AROUND_EXCERPT) : best + AROUND_EXCERPT + 1]
            for line in shown:
                if groups := _SIGNS.get(line[:2]):
                    block.marks.append((len(block.lines), 0, WHOLE_LINE, groups[1]))
                    block.line(INDENT, (line[0], groups[0]), line[1:])
                else:
                    block.line(INDENT, line)


def _expanded(page: Page, index: int) -> Page:
    return Page(page.entries, page.row, page.style, {page.entries[index].key})


def hides_words(page: Page, index: int, query: str) -> bool:
    """Whether the entry shows more of the query's words once it is expanded."""

    def count(drawn: Page) -> int:
        return len(present(query, "\n".join(drawn.block(index).lines)))

    shown = count(page)
    return shown < len(words(query)) and count(_expanded(page, index)) > shown


def _shortened(block: Block, query: str) -> Block:
    """With its hits marked."""
    for index, line in enumerate(block.lines):
        if len(line) > LINE_LENGTH:
            first = max(0, min(spans(query, line), default=(0, 0))[0] - 100)
            line = block.lines[index] = line[first : first + LINE_LENGTH]
        if query:
            block.marks += [(index, *match, "RepriseMatch") for match in byte_spans(query, line)]
    block.marks.sort(key=lambda mark: mark[0])
    return block


def first_hit(block: Block, query: str) -> tuple[int, int] | None:
    """The line with the most words, and the byte at which its first match starts."""
    best = _best_line(block.lines, query)
    return None if best is None else (best, byte_spans(query, block.lines[best])[0][0])


def row_of(block: Block, file: str) -> tuple[int, int] | None:
    """Where a list of changes names the file."""
    return next(((row, 0) for row, target in block.targets if target.get("path") == file), None)


def _best_line(lines: Sequence[str], query: str) -> int | None:
    best, most = None, 0
    for start in range(0, len(lines), LINES_AT_ONCE):  # output can have very many
        some = lines[start : start + LINES_AT_ONCE]
        if len(present(query, "\n".join(some))) > most:
            for index, line in enumerate(some, start):
                if (count := len(present(query, line))) > most:
                    best, most = index, count
    return best
