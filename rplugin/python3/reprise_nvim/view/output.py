"""A command's output, as a terminal would leave it."""

import re
from typing import TYPE_CHECKING

from reprise_nvim.model.fields import ESCAPE
from reprise_nvim.view import libraries
from reprise_nvim.view.block import INDENT, Block

if TYPE_CHECKING:
    from reprise_nvim.view.screen import Screen

LONGEST_LINE = 4000
"""Longer ones are broken up: they slow redraws."""
MOST_INTERPRETED = 50_000
"""Characters at a time. A terminal takes 3 µs for each, so those before them lose their colours."""

_CONTROL = re.compile(r"[\x1b\x07\x08]|\r(?!\n|\Z)")


class Output:
    """Text stays away from the terminal until it has a control character."""

    def __init__(self, indent: str = INDENT) -> None:
        self._indent = indent
        self._final_rows = 0
        self._open_line = ""
        self._screen: Screen | None = None

    def feed(self, text: str, *, unfinished: bool = False) -> tuple[int, Block]:
        start, block = self._final_rows, Block()
        if self._screen and len(text) > MOST_INTERPRETED:
            first, block = self._screen.rows()
            self._open_line = block.lines[-1].removeprefix(self._indent) + self._screen.breaks()
            start, block = start + first, block.cut(0, len(block.lines) - 1)
            self._final_rows, self._screen = start + len(block.lines), None
        text, self._open_line = self._open_line + text, ""
        if not self._screen:
            plain = _plain_part(text)
            if plain:
                block.add(self._plain(text[:plain]))
            if plain == len(text):
                return start, block
            from reprise_nvim.view.screen import Screen

            self._screen = Screen(LONGEST_LINE, self._indent)
            text, self._open_line = self._open_line + text[plain:], ""
            block.lines[-1:] = []  # the terminal draws that line again
        self._screen.write(text)
        first, rows = self._screen.rows()
        block.add(rows)
        return start + first, block

    def _plain(self, text: str) -> Block:
        """Line breaks at the end wait for what follows them."""
        shown, pieces = text.rstrip("\r\n"), []
        for line in ESCAPE.sub("", shown).split("\n"):
            line = line.rstrip("\r").rpartition("\r")[2]
            starts = range(0, len(line) or 1, LONGEST_LINE)
            pieces += [line[start : start + LONGEST_LINE] for start in starts]
        self._final_rows += len(pieces) - 1
        self._open_line = pieces[-1] + text[len(shown) :]
        return Block(lines=[self._indent + piece for piece in pieces])


def _plain_part(text: str) -> int:
    """How much of the text does without a terminal."""
    if libraries.missing() or not _CONTROL.search(text):
        return len(text)
    plain = text.rfind("\n", 0, max(0, len(text) - MOST_INTERPRETED)) + 1
    return plain if len(text) - plain < 2 * MOST_INTERPRETED else len(text)


def output(text: str, indent: str = INDENT) -> Block:
    return Output(indent).feed(text)[1]
