"""pyte's terminal, with no bottom edge, and with colours that suit any scheme."""

import colorsys
import functools
import itertools
import re
from typing import Any

import pyte
from wcwidth import wcwidth

from reprise_nvim.view.block import Block, Span

REACH = 200
"""How many rows the cursor can go back up."""

_HUES = ("Red", "Yellow", "Green", "Cyan", "Blue", "Magenta")
_NAMED = {hue.lower(): hue for hue in _HUES} | {"brown": "Yellow"}
_STRING = r"\x1b[\]P_^X][^\x07\x1b\n]*"
_SKIPPED = re.compile(
    rf"\x1b\[[0-9;]*[:<=>][0-?]*[ -/]*[@-~]|{_STRING}(?:\x07|\x1b\\)?|[\x80-\x9f]|\x1bc|\x1b#8"
)
"""pyte would print their arguments, wait for ever for their end, or wipe the text."""
_UNFINISHED = re.compile(rf"(?:{_STRING}\x1b?|\x1b\[[0-?]*[ -/]*|\x1b)\Z")


class Screen(pyte.Screen):
    """What is cleared away stays above, as in a terminal's scrollback."""

    def __init__(self, columns: int, indent: str) -> None:
        self._indent, self._top, self._last, self._held = indent, 0, 0, ""
        super().__init__(columns, 1)
        self._stream = pyte.Stream(self)

    def write(self, text: str) -> None:
        text = self._held + text
        unfinished = _UNFINISHED.search(text, max(0, len(text) - 2000))
        self._held = unfinished[0] if unfinished else ""
        text = _SKIPPED.sub("", text.removesuffix(self._held)).replace("\n", "\r\n")
        for piece in re.split("(?=\x1b)", text):
            try:
                self._stream.feed(piece)
            except Exception:  # a sequence with arguments that pyte does not take
                self._stream.feed(piece[2:].lstrip("?0123456789; ")[1:])

    def rows(self) -> tuple[int, Block]:
        """The first row that has changed, and all from there to the last with text."""
        written = (y for y in range(self.lines - 1, self._top, -1) if self._spans(y))
        last = next(written, self._top)
        first = max(self._top, min(last, self._last, *self.dirty))
        block = Block()
        for y in range(first, last + 1):
            block.spans([Span(self._indent), *self._spans(y)])
        self.dirty.clear()
        for y in range(self._top, last - REACH):
            self.buffer.pop(y, None)
        self._top, self._last = max(self._top, last - REACH), last
        return first, block

    def breaks(self) -> str:
        """Those that have followed the last row with text."""
        return "\n" * (self.cursor.y - self._last)

    def _spans(self, y: int) -> list[Span]:
        line = self.buffer[y]
        end = max((x for x, cell in line.items() if cell.data != " "), default=-1)
        cells = (line[x] for x in range(end + 1))
        runs = itertools.groupby(cells, lambda cell: (cell.fg, cell.bg, cell.bold))
        return [Span("".join(cell.data for cell in run), _groups(*look)) for look, run in runs]

    def draw(self, data: str) -> None:
        """pyte drops the text from a character that has no width on, as in Thai or an emoji."""
        for piece in [data] if data.isascii() else data:
            line, x = self.buffer[self.cursor.y], self.cursor.x - 1
            if piece.isascii() or wcwidth(piece) > 0:
                super().draw(piece)
            elif x >= 0:
                line[x] = line[x]._replace(data=line[x].data + piece)
                self.dirty.add(self.cursor.y)

    def set_mode(self, *_: int, **__: Any) -> None:
        """Some would move the cursor home, or wipe the text."""

    reset_mode = set_mode

    def cursor_position(self, line: int | None = None, column: int | None = None) -> None:
        if self.buffer[self.cursor.y]:
            self.index()
        self.cursor_to_column(column)

    def cursor_to_line(self, line: int | None = None) -> None:
        self.cursor_position(line, self.cursor.x + 1)

    def erase_in_display(self, how: int = 0, *_: Any, **__: Any) -> None:
        if how == 0:
            super().erase_in_display()

    def insert_characters(self, count: int | None = None) -> None:
        line, at = self.buffer[self.cursor.y], self.cursor.x
        line.update({x + (count or 1): line.pop(x) for x in [x for x in line if x >= at]})
        self.dirty.add(self.cursor.y)

    def index(self) -> None:
        self.lines = max(self.lines, self.cursor.y + 2)
        super().index()

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        line, at = self.buffer[self.cursor.y], self.cursor.x
        for x in [x for x in line if how == 2 or (x <= at if how else x >= at)]:
            del line[x]
        self.dirty.add(self.cursor.y)

    def set_margins(self, *_: Any, **__: Any) -> None:
        """Nothing scrolls away here."""


@functools.lru_cache(maxsize=256)
def _groups(foreground: str, background: str, bold: bool) -> tuple[str, ...]:
    hue = _hue(background) or _hue(foreground)
    return (f"RepriseAnsi{hue}",) * bool(hue) + ("@markup.strong",) * bold


def _hue(colour: str) -> str:
    """Nothing for black, white and greys, of which some would be unreadable."""
    if not re.fullmatch("[0-9a-f]{6}", colour):
        return _NAMED.get(colour.removeprefix("bright"), "")
    hue, saturation, _ = colorsys.rgb_to_hsv(*bytes.fromhex(colour))
    return _HUES[round(hue * 6) % 6] if saturation > 0.2 else ""
