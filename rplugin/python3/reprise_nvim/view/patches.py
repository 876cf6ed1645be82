"""Keeps one buffer in step with a transcript, by patches of a bounded size.

The tail is drawn first, and older entries are filled in above it, so that no patch stalls the
editor however long the transcript is.
"""

import contextlib
import itertools
import time
from dataclasses import dataclass

from reprise_nvim.model.entries import Entry, Prompt, Thought, ToolCall
from reprise_nvim.model.fields import Json
from reprise_nvim.model.rows import Row
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.view import footer, runs
from reprise_nvim.view.block import Block, Growth, Style, size
from reprise_nvim.view.render import FOLDED, Page

LINES_PER_PATCH = 800
FIRST_PATCH_LINES = 120
CHARACTERS_PER_LINE = 400
"""A longer line counts as several."""
SECONDS_PER_PATCH = 0.01
"""For entries that are not new, so that a stream does not wait for them."""
REDRAW_FROM = 200
"""With more new entries than this, it is quicker to start again from the tail."""


@dataclass(slots=True)
class _Growing:
    growth: Growth
    row: int  # of the block, where its rows start
    fed: int  # how much of the body it has had
    start: int  # the row of the block at which `lines` start
    lines: list[str]  # the end of the block, as the buffer has it


@dataclass(slots=True)
class _Drawn:
    revision: int
    look: int
    elastic: bool


@dataclass(slots=True)
class _Rest:
    """Of a block that was too long for one patch."""

    block: Block
    start: int  # the row at which `block` starts
    sent: int


class Patcher:
    def __init__(self) -> None:
        self.expanded: set[int] = set()
        self._style = Style()
        self._dirty: dict[int, Entry] = {}
        self._drawn: dict[int, _Drawn] = {}
        self._growing: dict[int, _Growing] = {}
        self._unsent: dict[int, _Rest] = {}
        self._turns: dict[int, int] = {}
        self._turns_of: tuple[Transcript, int] | None = None  # and its layout then
        self._transcript = Transcript()
        self._streaming: Entry | None = None
        self._layout: int | None = None
        self._first = self._end = 0  # the positions that the buffer holds
        self._footer: Block | None = None
        self._ops: list[Json] = []
        self._room = 0

    def show(self, transcript: Transcript) -> None:
        self._transcript, self._layout = transcript, None

    def complete(self, transcript: Transcript) -> None:
        """Go on from a transcript that held only the last entries of this one."""
        missing = len(transcript.entries) - len(self._transcript.entries)
        self._transcript = transcript
        self._first += missing
        self._end += missing
        for entry in transcript.entries[missing : missing + 1]:  # it had nothing before it
            self.mark(entry)
        self._renumber(missing)

    def _renumber(self, start: int) -> None:
        for entry in self._transcript.entries[start:]:
            if isinstance(entry, Prompt):
                self.mark(entry)

    def mark(self, entry: Entry) -> None:
        self._dirty[entry.key] = entry

    def restyle(self, style: Style) -> None:
        old, self._style = self._style, style
        if style.source != old.source:
            self._layout = None
        elif style.width != old.width:
            self._growing.clear()
            for entry in reversed(self._transcript.entries):
                if (drawn := self._drawn.get(entry.key)) and drawn.elastic:
                    self.mark(entry)

    def toggle(self, entry: Entry) -> None:
        if isinstance(entry, FOLDED):
            self.expanded ^= {entry.key}
            self._growing.pop(entry.key, None)
            if run := runs.find(self._transcript.entries, entry.position)[1]:
                self.expanded.add(run.key)
            self.mark(entry)

    def toggle_run(self, entry: Entry) -> None:
        if run := runs.find(self._transcript.entries, entry.position)[1]:
            keys = {run.key, *(each.key for each in run.entries)}
            is_open = not self.expanded.isdisjoint(keys)
            self.expanded = self.expanded - keys if is_open else self.expanded | {run.key}
            for key in keys:
                self._growing.pop(key, None)
            self.mark(entry)

    @property
    def behind(self) -> bool:
        """Whether the buffer lacks anything, after the last patch."""
        waiting = self._dirty or self._unsent or self._end < len(self._transcript.entries)
        return bool(waiting) or self._first > 0

    def patch(self, row: Row, foot: Block, *, live: bool) -> list[Json]:
        """While it is `live`, the last entry may stop in the middle of its markup."""
        self._ops, self._room = [], LINES_PER_PATCH
        entries, deadline = self._transcript.entries, time.monotonic() + SECONDS_PER_PATCH
        if len(entries) - self._end > REDRAW_FROM or not self._keep_up_with_layout(row):
            self._reset()
            deadline += 1
        streaming = entries[-1] if live and entries else None
        if self._streaming and self._streaming is not streaming:
            self.mark(self._streaming)
        self._streaming = streaming
        if foot != self._footer:
            self._footer = foot
            self._ops.append({"op": "replace", "block": foot.to_data()})
        for key in list(self._unsent):
            self._splice(key, self._unsent.pop(key))
        page = self._page(row)
        self._update_dirty(page, deadline)
        self._fill(page, deadline)
        if not (live or self._dirty):
            self._growing.clear()
        return self._ops

    def block(self, position: int, row: Row) -> Block:
        return self._page(row).block(position)

    def _page(self, row: Row) -> Page:
        if self._turns_of != (now := (self._transcript, self._transcript.layout)):
            self._turns, self._turns_of = {}, now
        entries = self._transcript.entries
        return Page(entries, row, self._style, self.expanded, self._streaming, self._turns)

    def _keep_up_with_layout(self, row: Row) -> bool:
        """Put in what was added between drawn entries, like a subagent's steps, if that is all."""
        if self._layout == self._transcript.layout:
            return True
        entries, page = self._transcript.entries, self._page(row)
        drawn = [each.position for each in entries[self._first :] if each.key in self._drawn]
        if self._layout is None or drawn[:1] != [self._first] or len(drawn) != len(self._drawn):
            return False
        for above, below in itertools.pairwise(drawn):
            if blocks := [self._draw(entries[n], page.block(n)) for n in range(above + 1, below)]:
                self._ops.append({"op": "insert", "blocks": blocks, "before": entries[below].key})
            if any(isinstance(each, Prompt) for each in entries[above + 1 : below]):
                self._renumber(below)
        self._layout, self._end = self._transcript.layout, drawn[-1] + 1
        return True

    def _reset(self) -> None:
        self._layout, self._footer = self._transcript.layout, None
        self._first = self._end = len(self._transcript.entries)
        for state in (self._dirty, self._drawn, self._growing, self._unsent):
            state.clear()
        self._ops.append({"op": "reset"})
        self._room = FIRST_PATCH_LINES

    def _update_dirty(self, page: Page, deadline: float) -> None:
        entries, done = page.entries, set[int]()
        for entry in sorted(self._dirty.values(), key=lambda entry: -entry.position):
            if self._room <= 0 or (done and time.monotonic() > deadline):
                return
            del self._dirty[entry.key]
            if entry.position in done or entries[entry.position : entry.position + 1] != [entry]:
                continue
            in_runs = isinstance(entry, ToolCall | Thought)  # its neighbours may fold or unfold
            for position in runs.stretch(entries, entry.position) if in_runs else [entry.position]:
                if entries[position].key in self._unsent:
                    self.mark(entries[position])
                elif self._first <= position < self._end and position not in done:
                    self._update(entries[position], page)
                    done.add(position)

    def _fill(self, page: Page, deadline: float) -> None:
        newer, older = [], []
        while self._room > 0 and self._end < len(page.entries):
            newer.append(self._draw(page.entries[self._end], page.block(self._end)))
            self._end += 1
        while self._room > 0 and self._first > 0 and time.monotonic() < deadline:
            self._first -= 1
            older.append(self._draw(page.entries[self._first], page.block(self._first)))
        if newer:
            self._ops.append({"op": "insert", "blocks": newer, "before": footer.KEY})
        if older:
            self._ops.append({"op": "insert", "blocks": older[::-1]})

    def _note(self, entry: Entry, block: Block) -> None:
        self._drawn[entry.key] = _Drawn(entry.revision, _look(block), block.elastic)
        self._growing.pop(entry.key, None)
        if block.growth and self._streaming and entry.position > self._end - REDRAW_FROM:
            row, growth = block.growth
            self._growing[entry.key] = _Growing(growth, row, len(entry.body), 0, block.lines)

    def _draw(self, entry: Entry, block: Block, least_room: int = FIRST_PATCH_LINES) -> Json:
        self._note(entry, block)
        return block.to_data(self._take(entry.key, _Rest(block, 0, 0), least_room))

    def _update(self, entry: Entry, page: Page) -> None:
        drawn, growing = self._drawn[entry.key], self._growing.get(entry.key)
        if growing and drawn.revision == entry.revision and not page.run_at(entry.position)[0]:
            with contextlib.suppress(Exception):  # drawing it whole says what went wrong
                return self._grow(entry, drawn, growing)
        block = page.block(entry.position)
        if drawn.look == _look(block):
            self._note(entry, block)
        else:  # whole if it can be, or a reader inside it would lose their place
            self._ops.append({"op": "replace", "block": self._draw(entry, block, 5000)})

    def _grow(self, entry: Entry, drawn: _Drawn, growing: _Growing) -> None:
        text, growing.fed = entry.body.since(growing.fed), len(entry.body)
        row, part = growing.growth.feed(text, unfinished=entry is self._streaming)
        start, drawn.look = growing.row + row, 0
        drawn.elastic |= part.elastic
        present = growing.lines[start - growing.start :] if start >= growing.start else []
        growing.start, growing.lines = start, part.lines
        self._splice(entry.key, _Rest(part, start, 0), len(present) + 2)
        op, last = self._ops[-1], len(present) - 1
        lines = op["lines"]
        is_same_above = 0 <= last < len(lines) and lines[:last] == present[:last]
        if is_same_above and lines[last].startswith(present[last]):  # a huge line is sent once
            op["lines"] = [lines[last][len(present[last]) :], *lines[last + 1 :]]
            op["column"] = size(present[last])

    def _splice(self, key: int, rest: _Rest, least_room: int = 2) -> None:
        sent = rest.sent
        end = self._take(key, rest, least_room)
        details = rest.block.details(sent, end, rest.start)
        op = {"op": "splice", "key": key, "row": rest.start + sent, "details": details}
        self._ops.append({**op, "lines": rest.block.lines[sent:end]})

    def _take(self, key: int, rest: _Rest, least_room: int) -> int:
        """Up to where the lines fit in this patch. The others wait for the next."""
        lines, used, room = rest.block.lines, 0, max(self._room, least_room)
        while rest.sent < len(lines) and used < room:
            used += 1 + len(lines[rest.sent]) // CHARACTERS_PER_LINE
            rest.sent += 1
        self._room -= used
        if rest.sent < len(lines):
            self._unsent[key] = rest
        return rest.sent


def _look(block: Block) -> int:
    return hash((*block.lines, *block.marks, *block.labels, *block.links, str(block.targets)))
