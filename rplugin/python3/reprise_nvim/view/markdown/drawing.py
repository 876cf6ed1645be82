"""What the two ways of drawing Markdown have in common."""

from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it.token import Token

from reprise_nvim.view.block import Block
from reprise_nvim.view.markdown.parser import Environment

LONG_PARAGRAPH = 40
"""Lines. One with more is parsed by the line, or each new word would cost all of it."""


class Seam(NamedTuple):
    """A place from which the rest can be parsed and drawn on its own."""

    line: int = 0
    row: int = 0
    fence: str = ""  # the line that opened the code block which goes on here
    number: int | None = None  # of the list item that starts here
    by_line: bool = False  # a long paragraph goes on here


@dataclass
class Drawing:
    lines: list[str]
    environment: Environment
    start: Seam
    width: int
    unfinished: bool
    block: Block = field(default_factory=Block)
    seams: list[Seam] = field(default_factory=list)

    def is_long(self, paragraph: Token) -> bool:
        first, end = lines_of(paragraph)
        goes_on = self.start.by_line and first == 0
        return paragraph.level == 1 and (goes_on or end - first > LONG_PARAGRAPH)

    def seam_in_paragraph(self, line: int, row: int) -> None:
        if self.lines[line][:1].isalpha():  # it cannot be taken for another kind of block
            self.seams.append(Seam(line, row, by_line=True))

    def seams_in_fence(self, fence: Token, first_row: int, count: int) -> None:
        first = lines_of(fence)[0]
        for index in range(max(1, count - 4), count) if fence.level == 0 else ():
            self.seams.append(Seam(first + 1 + index, first_row + index, self.lines[first]))


def lines_of(token: Token) -> list[int]:
    return token.map or [0, 0]


def code_lines(token: Token) -> list[str]:
    return token.content.removesuffix("\n").split("\n") if token.content else []


def language_of(fence: Token) -> str:
    """Also of `12:20:src/a.py` and `rust,ignore`."""
    word = next(iter(fence.info.replace(",", " ").split()), "")
    return word.strip("{.}").rpartition(":")[2].rpartition("/")[2]
