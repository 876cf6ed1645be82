"""Markdown that arrives in pieces. Only what follows the last seam is parsed again."""

import re

from reprise_nvim.view.block import Block, Style
from reprise_nvim.view.markdown import parser
from reprise_nvim.view.markdown.drawing import Drawing, Seam
from reprise_nvim.view.markdown.rendered import Rendered
from reprise_nvim.view.markdown.source import Source

LONGEST_PARSED_LINE = 10_000
"""The rest of a longer one is shown as it is."""

_STAND_IN = "\ufdd0{}\ufdd1"
_STOOD_IN = re.compile("\ufdd0(\\d+)\ufdd1")
_UNDECIDED = re.compile(
    r"(?:[\s>]|[-*+] |\d+[.)] )*(?:[-*+_=#~`\s>]*|\[[ xX]?\]?|\[!\w*|(?:```|~~~)[^`]*|\|.*)"
)
"""An unfinished line that may yet be markup, or that is a row of a table."""
_TABLE_ROW = re.compile(r"[\s>]*\|")


class Flow:
    def __init__(self, style: Style) -> None:
        self._style = style
        self._final: list[str] = []  # the text before the seam
        self._text = ""
        self._seam = Seam()
        self._has_definitions = False
        self._last: tuple[object, Drawing] | None = None

    def feed(self, text: str, *, unfinished: bool) -> tuple[int, Block]:
        self._text = (self._text + text).replace("\r\n", "\n")
        if not self._final:
            self._text = self._text.lstrip("\r\n")
        start, lead = self._seam, [self._seam.fence] * bool(self._seam.fence)
        lines = lead + self._text.split("\n")
        drawing = self._draw(lines, unfinished)
        self._has_definitions |= "references" in drawing.environment
        if self._has_definitions and self._final and not unfinished:  # they reach back
            self._text = "\n".join([*self._final, self._text])
            self._final, self._seam = [], Seam()
            return self.feed("", unfinished=False)
        later = (each for each in reversed(drawing.seams) if each.line > len(lead))
        seams = (each for each in later if _is_sure(each, lines))
        if seam := next(seams, None):
            self._final += lines[len(lead) : seam.line]
            self._text = "\n".join(lines[seam.line :])
            self._seam = seam._replace(row=start.row + seam.row)
        return start.row, drawing.block

    def _draw(self, lines: list[str], unfinished: bool) -> Drawing:
        is_open = unfinished and bool(lines[-1])
        shown = [*lines[:-1], lines[-1].removesuffix("\r")]
        if unfinished and not self._style.source:
            shown = self._decided(shown)
            is_open &= len(shown) == len(lines)
        goes_on = unfinished and bool(shown and shown[-1].strip())
        while shown and not shown[-1]:
            shown.pop()
        given = self._seam, is_open, goes_on, list(shown)
        if not (self._last and self._last[0] == given):  # as while a table's row is held back
            self._last = given, self._draw_anew(shown, is_open, goes_on)
        return self._last[1]

    def _draw_anew(self, shown: list[str], is_open: bool, goes_on: bool) -> Drawing:
        excess: list[str] = []
        for index, line in enumerate(shown):
            if len(line) > LONGEST_PARSED_LINE:
                shown[index] = line[:LONGEST_PARSED_LINE] + _STAND_IN.format(len(excess))
                shown[index] += ")" * line.endswith(")")  # an image can be a whole address
                excess.append(line[LONGEST_PARSED_LINE:].removesuffix(")"))
        environment: parser.Environment = {}
        tokens = parser.blocks("\n".join(shown), environment)
        too_deep = any(token.level >= parser.DEEPEST - 2 for token in tokens)
        kind = Source if self._style.source or too_deep else Rendered
        drawing = kind(shown, environment, self._seam, self._style, is_open, goes_on)
        if self._seam.row and not self._seam.fence:
            drawing.block.zone()  # code may have ended right at the seam
        drawing.draw(tokens)
        if excess:
            _put_back(drawing.block, excess)
        return drawing

    def _decided(self, lines: list[str]) -> list[str]:
        """Without the last lines, while it is open what they will turn out to be."""
        if len(lines[-1]) < 2000 and _UNDECIDED.fullmatch(lines[-1]):
            lines = lines[:-1]
            rows = [bool(_TABLE_ROW.match(line)) for line in ["", "", *lines[-2:]]]
            if rows[-2:] == [False, True] and not self._seam.fence:
                lines = lines[:-1]  # a header, without the line that makes it one
        return lines


def _is_sure(seam: Seam, lines: list[str]) -> bool:
    """What a line is can depend on its end, and on the next one, as for a table's header."""
    if seam.fence:
        return seam.line < len(lines) - 1
    starts_prose = not lines[seam.line - 1] and lines[seam.line][:1].isalpha()
    return starts_prose or seam.line < len(lines) - 2


def _put_back(block: Block, excess: list[str]) -> None:
    def whole(text: str) -> str:
        return _STOOD_IN.sub(lambda m: excess[int(m[1])] if int(m[1]) < len(excess) else m[0], text)

    block.lines = [whole(line) for line in block.lines]
    block.links = [(*link[:3], whole(link[3])) for link in block.links]
