"""A table at a width: in columns with wrapped cells, or as records if those would not fit."""

import re
from collections.abc import Iterator

from reprise_nvim.view.block import Span

Cell = list[list[Span]]
Line = list[Span]

RULE = ("RepriseRule",)
BETWEEN = Span(" │ ", RULE)
LONGEST_KEPT_WORD = 30
LEAST_FOR_PROSE = 14

_UNSPACED = "\u2e80-\u9fff\uff00-\uffef"
_WORD = re.compile(rf" +|[{_UNSPACED}][，。、；：）]?|[^ /{_UNSPACED}]*/+|[^ /{_UNSPACED}]+")


def cells_wide(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    width: int = wcswidth(text)
    return len(text) if width < 0 else width


def _width(line: Line) -> int:
    return sum(cells_wide(span.text) for span in line)


def draw(rows: list[list[Cell]], alignments: list[str], width: int) -> list[Line]:
    """The first row is the header."""
    columns = [[line for cell in column for line in cell] for column in zip(*rows, strict=True)]
    widths = _widths(columns, width - len(BETWEEN.text) * (len(columns) - 1))
    if widths is None:
        return list(_records(rows, width))
    drawn = [_row(row, widths, alignments) for row in rows]
    lines, is_tall = [], any(len(row) > 1 for row in drawn[1:])
    for index, row in enumerate(drawn):
        if index == 1 or (index and is_tall):
            lines.append([Span("─┼─".join("─" * each for each in widths), RULE)])
        lines += row
    return lines


def _widths(columns: list[list[Line]], room: int) -> list[int] | None:
    wanted = [max(1, *map(_width, column)) for column in columns]
    if sum(wanted) <= room:
        return wanted
    widths = []
    for column, whole in zip(columns, wanted, strict=True):
        words = (word for line in column for word in _WORD.findall("".join(s.text for s in line)))
        longest = min(LONGEST_KEPT_WORD, max(map(cells_wide, words), default=1))
        widths.append(max(longest, min(whole, 2), LEAST_FOR_PROSE * (whole > 2 * LEAST_FOR_PROSE)))
    if sum(widths) > room:
        return None
    for _ in range(room - sum(widths)):  # short columns get whole first, long ones their share
        short = (n for n in range(len(widths)) if widths[n] < wanted[n])
        widths[min(short, key=lambda n: widths[n] / wanted[n] ** 0.3)] += 1
    return widths


def _row(row: list[Cell], widths: list[int], alignments: list[str]) -> list[Line]:
    cells = [
        [piece for line in cell for piece in _wrapped(line, width)]
        for cell, width in zip(row, widths, strict=True)
    ]
    lines = []
    for index in range(max(map(len, cells))):
        line: Line = []
        for cell, width, alignment in zip(cells, widths, alignments, strict=True):
            spans = cell[index] if index < len(cell) else []
            spare = width - _width(spans)
            before = {"right": spare, "center": spare // 2}.get(alignment, 0)
            line += [Span(" " * before), *spans, Span(" " * (spare - before)), BETWEEN]
        lines.append(line[:-2])
    return lines


def _wrapped(line: Line, width: int) -> list[Line]:
    if _width(line) <= width:
        return [line]
    lines: list[Line] = [[]]
    used, gap = 0, Span("")
    for word in _words(line, width):
        if word[0].text.isspace():
            gap = word[0]
            continue
        if used and used + len(gap.text) + _width(word) > width:
            lines.append([])
            used = 0
        word = [gap, *word] if used else word
        lines[-1] += word
        used, gap = used + _width(word), Span("")
    return lines


def _words(line: Line, width: int) -> Iterator[Line]:
    """A word can run through several spans. One that is wider than the column is broken."""
    letters = [span._replace(text=letter) for span in line for letter in span.text]
    for found in _WORD.finditer("".join(span.text for span in line)):
        word: Line = []
        for letter in letters[found.start() : found.end()]:
            if word and _width(word) + cells_wide(letter.text) > width:
                yield word
                word = []
            if word and word[-1][1:] == letter[1:]:
                letter = letter._replace(text=word.pop().text + letter.text)
            word.append(letter)
        yield word


def _records(rows: list[list[Cell]], width: int) -> Iterator[Line]:
    names = [[span for line in cell for span in line] for cell in rows[0]]
    if len(rows) == 1:
        yield from names
    column = max(map(_width, names)) + 2
    is_beside = column <= width // 2
    for index, row in enumerate(rows[1:]):
        if index:
            yield [Span("─" * width, RULE)]
        for name, cell in zip(names, row, strict=True):
            lead = [*name, Span(" " * (column - _width(name)))] if is_beside else [Span("  ")]
            if not is_beside:
                yield name
            for line in (piece for each in cell for piece in _wrapped(each, width - _width(lead))):
                yield [*lead, *line]
                lead = [Span(" " * _width(lead))]
