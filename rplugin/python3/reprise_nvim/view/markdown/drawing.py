"""What the two ways of drawing Markdown have in common."""

from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it.token import Token

from reprise_nvim.view.block import Block, Style
from reprise_nvim.view.markdown.parser import Environment

LONG_PARAGRAPH = 40
"""Lines. One with more is parsed by the line, or each new word would cost all of it."""


class Seam(NamedTuple):
    """A place from which the rest can be parsed and drawn on its own."""

    line: int = 0
    row: int = 0
    fence: str = ""  # the line that opened the code block which goes on here
    numbers: tuple[int, int] | None = None  # in a list: its first, and that of the item here
    by_line: bool = False  # a long paragraph goes on here


@dataclass
class Drawing:
    lines: list[str]
    environment: Environment
    start: Seam
    style: Style
    unfinished: bool  # more may come of its last line
    goes_on: bool  # or at least of its last block
    block: Block = field(default_factory=Block)
    seams: list[Seam] = field(default_factory=list)

    def is_long(self, paragraph: Token) -> bool:
        first, end = lines_of(paragraph)
        goes_on = self.start.by_line and first == 0
        return paragraph.level == 1 and (goes_on or end - first > LONG_PARAGRAPH)

    def seam_in_paragraph(self, line: int, row: int) -> None:
        if self.lines[line][:1].isalpha():  # it cannot be taken for another kind of block
            self.seams.append(Seam(line, row, by_line=True))

    def code_lines(self, token: Token) -> list[str]:
        """A list's indent does not eat into a tab, as it would by the rules. Makefiles need it."""
        code = token.content.removesuffix("\n").split("\n") if token.content else []
        first = lines_of(token)[0]
        margin = self.lines[first].partition(token.markup or "\n")[0]
        if token.type != "fence" or not margin or "\t" in margin:
            return code
        written = zip(self.lines[first + 1 :], code, strict=False)
        return [
            line.lstrip(" ") if line[: len(margin)].lstrip(" ").startswith("\t") else text
            for line, text in written
        ]

    def seams_in_fence(self, fence: Token, first_row: int, count: int) -> None:
        first = lines_of(fence)[0]
        for index in range(max(1, count - 4), count) if fence.level == 0 else ():
            self.seams.append(Seam(first + 1 + index, first_row + index, self.lines[first]))


def lines_of(token: Token) -> list[int]:
    return token.map or [0, 0]


def language_of(fence: Token) -> str:
    """Also of `12:20:src/a.py` and `rust,ignore`."""
    word = next(iter(fence.info.replace(",", " ").split()), "")
    return word.strip("{.}").rpartition(":")[2].rpartition("/")[2]
