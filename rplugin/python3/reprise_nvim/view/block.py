"""The lines of one entry, and how to draw them. Lua's render/document.lua is the other side."""

import re
from dataclasses import dataclass, field

import msgpack

from reprise_nvim.model.fields import Json

LONGEST_OUTPUT_LINE = 4000
INDENT = "    "

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


@dataclass(slots=True)
class Block:
    key: int
    kind: str
    lines: list[str] = field(default_factory=list)
    marks: list[tuple[int, int, int, str]] = field(
        default_factory=list
    )  # row, bytes from-to, group
    labels: list[tuple[int, str, str, str]] = field(default_factory=list)  # row, style, text, group
    targets: list[tuple[int, Json]] = field(default_factory=list)  # from this row on, keys act on
    markdown: tuple[int, int] | None = None  # first row, and how many rows follow the text
    output: int | None = None  # from this row on, the lines are a command's output
    head: int | None = None  # if it folds, the row that stays
    shown: int = 0
    """How much of the entry's body the lines end with, if they can grow by appending the rest."""

    def line(self, *pieces: str | tuple[str, str]) -> None:
        """Add a line of pieces, each plain or with a highlight group. None holds a line break."""
        text = ""
        for piece in pieces:
            if isinstance(piece, tuple):
                start, (piece, group) = len(text.encode()), piece
                self.marks.append((len(self.lines), start, start + len(piece.encode()), group))
            text += piece
        self.lines.append(text)

    def paragraph(self, text: str, group: str, first: str = "", rest: str = "") -> None:
        for index, line in enumerate(split_lines(text)):
            self.line(((rest if index else first) + line, group))

    def indent(self, rows: range) -> None:
        for row in rows:
            self.lines[row] = "  " + self.lines[row]
        self.marks = [
            (row, start + 2, end + 2, group) if row in rows else (row, start, end, group)
            for row, start, end, group in self.marks
        ]

    def label(self, style: str, text: str, group: str) -> None:
        """Virtual text on the last line: a "rule" across it, "over" it, or "after" it."""
        self.labels.append((len(self.lines) - 1, style, text, group))

    def target(self, **target: object) -> None:
        self.targets.append((len(self.lines), {k: v for k, v in target.items() if v is not None}))

    def to_data(self, line_limit: int | None = None) -> Json:
        """Most blocks are never looked at, so Lua unpacks the details only when it needs them."""
        details = {
            "marks": self.marks,
            "labels": self.labels,
            "targets": self.targets,
            "markdown": self.markdown,
            "output": self.output,
            "head": self.head,
        }
        given = {name: value for name, value in details.items() if value not in (None, [])}
        lines = self.lines[:line_limit]
        return {"key": self.key, "kind": self.kind, "lines": lines, "details": msgpack.packb(given)}


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")


def output_lines(text: str) -> list[str]:
    """Command output as a terminal would leave it. Huge lines are broken up: they slow redraws."""
    lines = []
    for raw in split_lines(_ESCAPES.sub("", text)):
        line = raw.rstrip("\r").rpartition("\r")[2]
        starts = range(0, len(line) or 1, LONGEST_OUTPUT_LINE)
        lines += [INDENT + line[start : start + LONGEST_OUTPUT_LINE] for start in starts]
    return lines
