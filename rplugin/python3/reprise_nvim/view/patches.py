"""Keeps one buffer in step with a transcript, by patches of a bounded size.

The tail is drawn first, and older entries are filled in above it, so that no patch stalls the
editor however long the transcript is.
"""

from collections import deque
from dataclasses import dataclass

from reprise_nvim.model.entries import Entry
from reprise_nvim.model.fields import Json
from reprise_nvim.model.rows import Row
from reprise_nvim.model.transcript import Transcript
from reprise_nvim.view import footer
from reprise_nvim.view.block import Block
from reprise_nvim.view.render import FOLDED, appended_lines, render

LINES_PER_PATCH = 800
FIRST_PATCH_LINES = 400
CHARACTERS_PER_LINE = 400
"""A longer line counts as several."""
REDRAW_FROM = 200
"""With more new entries than this, it is quicker to start again from the tail."""


@dataclass(slots=True)
class _Drawn:
    revision: int
    shown: int
    look: int


class Patcher:
    def __init__(self) -> None:
        self.expanded: set[int] = set()
        self._dirty: dict[int, Entry] = {}
        self._drawn: dict[int, _Drawn] = {}
        self._unsent: dict[int, deque[str]] = {}  # the rest of blocks too long for one patch
        self._transcript = Transcript()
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

    def mark(self, entry: Entry) -> None:
        self._dirty[entry.key] = entry

    def toggle(self, entry: Entry) -> None:
        if isinstance(entry, FOLDED):
            self.expanded ^= {entry.key}
            self._drawn.pop(entry.key, None)
            self.mark(entry)

    @property
    def behind(self) -> bool:
        """Whether the buffer lacks anything, after the last patch."""
        waiting = self._dirty or self._unsent or self._end < len(self._transcript.entries)
        return bool(waiting) or self._first > 0

    def patch(self, row: Row, foot: Block) -> list[Json]:
        self._ops, self._room = [], LINES_PER_PATCH
        entries = self._transcript.entries
        if self._layout != self._transcript.layout or len(entries) - self._end > REDRAW_FROM:
            self._reset()
        if foot != self._footer:
            self._footer = foot
            self._ops.append({"op": "replace", "block": foot.to_data()})
        for key in list(self._unsent):
            self._append(key, self._unsent.pop(key))
        for entry in list(self._dirty.values()):
            if self._room > 0 and entry.key not in self._unsent:
                del self._dirty[entry.key]
                if self._first <= entry.position < self._end:
                    self._update(entry, row)
        self._fill(row)
        return self._ops

    def block(self, position: int, row: Row) -> Block:
        entries = self._transcript.entries
        entry, previous = entries[position], entries[position - 1] if position else None
        return render(entry, previous, row, entry.key in self.expanded)

    def _reset(self) -> None:
        self._layout, self._footer = self._transcript.layout, None
        self._first = self._end = len(self._transcript.entries)
        for state in (self._dirty, self._drawn, self._unsent):
            state.clear()
        self._ops.append({"op": "reset"})
        self._room = FIRST_PATCH_LINES

    def _fill(self, row: Row) -> None:
        newer, older = [], []
        while self._room > 0 and self._end < len(self._transcript.entries):
            newer.append(self._draw(self._end, self.block(self._end, row)))
            self._end += 1
        while self._room > 0 and self._first > 0:
            self._first -= 1
            older.append(self._draw(self._first, self.block(self._first, row)))
        if newer:
            self._ops.append({"op": "insert", "blocks": newer, "before": footer.KEY})
        if older:
            self._ops.append({"op": "insert", "blocks": older[::-1]})

    def _draw(self, position: int, block: Block) -> Json:
        entry = self._transcript.entries[position]
        self._drawn[entry.key] = _Drawn(entry.revision, block.shown, _look(block))
        return block.to_data(len(self._take(entry.key, deque(block.lines), FIRST_PATCH_LINES)))

    def _update(self, entry: Entry, row: Row) -> None:
        drawn = self._drawn.get(entry.key)
        if drawn and drawn.shown and drawn.revision == entry.revision:
            if text := entry.body.since(drawn.shown).rstrip("\r\n"):
                drawn.shown, drawn.look = drawn.shown + len(text), 0
                self._append(entry.key, deque(appended_lines(entry, text)))
            return
        block = self.block(entry.position, row)
        if drawn and drawn.look == _look(block):
            drawn.revision, drawn.shown = entry.revision, block.shown
        else:
            self._ops.append({"op": "replace", "block": self._draw(entry.position, block)})

    def _append(self, key: int, lines: deque[str]) -> None:
        self._ops.append({"op": "append", "key": key, "lines": self._take(key, lines, 2)})

    def _take(self, key: int, lines: deque[str], least_room: int) -> list[str]:
        """The lines that fit in this patch. The others wait for the next."""
        taken, used, room = [], 0, max(self._room, least_room)
        while lines and used < room:
            taken.append(lines.popleft())
            used += 1 + len(taken[-1]) // CHARACTERS_PER_LINE
        self._room -= used
        if lines:
            lines.appendleft("")
            self._unsent[key] = lines
        return taken


def _look(block: Block) -> int:
    return hash((*block.lines, *block.marks, *block.labels, str(block.targets)))
