"""The lines of one entry, and how to draw them. Lua's render/document.lua is the other side."""

import bisect
import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import msgpack

from reprise_nvim.model.fields import Json

INDENT = "    "
WHOLE_LINE = -1
"""As a mark's end: a background, to the window's edge."""

Piece = str | tuple[str, str]

_BY_ROW = ("marks", "labels", "links", "targets", "zones")
_row = operator.itemgetter(0)


@dataclass(frozen=True)
class Style:
    width: int = 80
    source: bool = False
    """Markdown is shown as it was written."""
    aside: bool = False
    """It is no answer, and is set off like a quote."""


class Span(NamedTuple):
    text: str
    groups: tuple[str, ...] = ()
    link: str = ""


class Growth(Protocol):
    """Draws a text that arrives in pieces, without going back over what is final."""

    def feed(self, text: str, *, unfinished: bool) -> tuple[int, "Block"]:
        """The first of its rows that may have changed, and all rows from there."""


@dataclass(slots=True)
class Block:
    """Each list of details is in the order of its rows."""

    key: int = 0
    kind: str = ""
    lines: list[str] = field(default_factory=list)
    marks: list[tuple[int, int, int, str]] = field(default_factory=list)  # row, bytes, group
    labels: list[tuple[int, str, str, str]] = field(default_factory=list)  # row, style, text, group
    links: list[tuple[int, int, int, str]] = field(default_factory=list)  # row, bytes, address
    targets: list[tuple[int, Json]] = field(default_factory=list)  # from this row on, keys act on
    zones: list[tuple[int, Json]] = field(default_factory=list)  # from this row on, the lines are
    head: int | None = None  # if it folds, the row that stays; of a prompt, its first line
    paste: tuple[int, int] | None = None  # the first and last row that Neovim folds away
    elastic: bool = False
    """It looks different at another width."""
    growth: tuple[int, Growth] | None = None
    """If the lines end with the entry's body: from which row, and what draws more of it."""

    def line(self, *pieces: Piece) -> None:
        """Add a line of pieces, each plain or with a highlight group. None holds a line break."""
        text = ""
        for piece in pieces:
            if isinstance(piece, tuple):
                start, (piece, group) = size(text), piece
                self.marks.append((len(self.lines), start, start + size(piece), group))
            text += piece
        self.lines.append(text)

    def spans(self, spans: Iterable[Span]) -> None:
        """Add a line, as `line` does."""
        row, start, texts = len(self.lines), 0, []
        for text, groups, link in spans:
            end = start + size(text)
            for group in groups:
                self.marks.append((row, start, end, group))
            if link:
                self.links.append((row, start, end, link))
            texts.append(text)
            start = end
        self.lines.append("".join(texts))

    def paragraph(self, text: str, group: str, first: str = "", rest: str = "") -> None:
        for index, line in enumerate(split_lines(text)):
            self.line(((rest if index else first) + line, group))

    def label(self, style: str, text: str, group: str) -> None:
        """Virtual text on the last line. render/decorations.lua has the styles."""
        self.labels.append((len(self.lines) - 1, style, text, group))

    def target(self, **target: object) -> None:
        self.targets.append((len(self.lines), {k: v for k, v in target.items() if v is not None}))

    def zone(self, style: str = "", language: str = "", column: int = 0) -> None:
        """The next lines are "code", a "command", a "diff" or "output", from this byte on."""
        about = {"style": style, "language": language, "column": column}
        self.zones.append((len(self.lines), about if style else {"style": ""}))

    def add(self, other: "Block") -> None:
        for name in _BY_ROW:
            getattr(self, name).extend(_moved(getattr(other, name), len(self.lines)))
        self.lines += other.lines
        self.elastic |= other.elastic

    def grow(self, growth: Growth, text: str, *, unfinished: bool = False) -> None:
        self.growth = (len(self.lines), growth)
        self.add(growth.feed(text, unfinished=unfinished)[1])

    def cut(self, start: int, stop: int) -> "Block":
        """These rows alone."""
        part = Block(self.key, self.kind, self.lines[start:stop])
        for name in _BY_ROW:
            setattr(part, name, _moved(_within(getattr(self, name), start, stop), -start))
        part.zones[:0] = [(0, zone) for _, zone in _within(self.zones, 0, start)[-1:]]
        return part

    def details(self, start: int, stop: int, shift: int = 0) -> bytes:
        """Most blocks are never looked at, so Lua unpacks these only when it needs them."""
        lists = ((name, _within(getattr(self, name), start, stop)) for name in _BY_ROW)
        data: Json = {name: _moved(items, shift) for name, items in lists if items}
        if self.head is not None:
            data["head"] = self.head
        packed: bytes = msgpack.packb(data)
        return packed

    def to_data(self, line_limit: int | None = None) -> Json:
        lines = self.lines[:line_limit]
        data = {"key": self.key, "kind": self.kind, "lines": lines}
        data["details"] = self.details(0, len(lines))
        return {**data, "paste": self.paste} if self.paste else data


def _within(items: list[Any], start: int, stop: int) -> list[Any]:
    first, end = (bisect.bisect_left(items, row, key=_row) for row in (start, stop))
    return items[first:end]


def _moved(items: list[Any], rows: int) -> list[Any]:
    return [(item[0] + rows, *item[1:]) for item in items] if rows else items


def size(text: str) -> int:
    """In bytes, as Neovim counts columns."""
    return len(text) if text.isascii() else len(text.encode())


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")
