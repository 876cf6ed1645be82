"""Keeps what Neovim sends to an attached UI (:help ui-linegrid), and draws it as SVG."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

WIDTH, HEIGHT, BASELINE, MARGIN = 8, 18, 13, 10
FONT = "13.3px ui-monospace,SFMono-Regular,Menlo,Consolas,'DejaVu Sans Mono',monospace"
# Drawn as lines from the middle of the cell, since fonts leave gaps between rows.
ARMS = {"─": "lr", "│": "ud", "╭": "dr", "╮": "dl", "╰": "ur", "╯": "ul", "├": "udr", "┤": "udl"}
ARMS["┼"] = "udlr"


class Style(NamedTuple):
    colour: str
    background: str
    css: str


class Grid:
    def __init__(self) -> None:
        self.rows: list[list[tuple[str, int]]] = []
        self._highlights: dict[int, dict[str, Any]] = {0: {}}
        self._defaults = (0, 0)

    def apply(self, batch: list[list[Any]]) -> None:
        for name, *calls in batch:
            if handler := getattr(self, f"_on_{name}", None):
                for arguments in calls:
                    handler(*arguments)

    def _on_default_colors_set(self, foreground: int, background: int, *_: int) -> None:
        self._defaults = (foreground, background)

    def _on_hl_attr_define(self, highlight: int, attributes: dict[str, Any], *_: Any) -> None:
        self._highlights[highlight] = attributes

    def _on_grid_resize(self, _grid: int, columns: int, lines: int) -> None:
        self.rows = [[(" ", 0)] * columns for _ in range(lines)]

    def _on_grid_clear(self, grid: int) -> None:
        self._on_grid_resize(grid, len(self.rows[0]), len(self.rows))

    def _on_grid_line(self, _grid: int, row: int, column: int, cells: list[Any], *_: Any) -> None:
        highlight = 0
        for text, *rest in cells:
            highlight, repeat = rest[0] if rest else highlight, rest[1] if rest[1:] else 1
            self.rows[row][column : column + repeat] = [(text, highlight)] * repeat
            column += repeat

    def _style(self, highlight: int) -> Style:
        attributes = self._highlights[highlight]
        colour = attributes.get("foreground", self._defaults[0])
        background = attributes.get("background", self._defaults[1])
        if attributes.get("reverse"):
            colour, background = background, colour
        css = f"fill:#{colour:06x}"
        css += ";font-weight:bold" if attributes.get("bold") else ""
        css += ";font-style:italic" if attributes.get("italic") else ""
        css += ";text-decoration:underline" if attributes.get("underline") else ""
        return Style(f"#{colour:06x}", f"#{background:06x}", css)

    def _runs(self) -> Iterator[tuple[int, int, str, Style]]:
        """ASCII goes in runs. Any other glyph goes alone, as its width depends on the font."""
        for row, cells in enumerate(self.rows):
            column = 0
            keys = ((highlight, text if not text.isascii() else "") for text, highlight in cells)
            for (highlight, glyph), group in itertools.groupby(keys):
                count = len(list(group))
                text = "".join(cell[0] or " " for cell in cells[column : column + count])
                for piece in text if glyph and glyph != "─" else [text]:
                    yield column * WIDTH, row * HEIGHT, piece, self._style(highlight)
                    column += len(piece)

    def svg(self, title: str) -> str:
        page = self._style(0).background
        classes: dict[str, str] = {}
        lines: dict[str, str] = {}
        boxes, texts = [], []
        for x, y, text, style in self._runs():
            if style.background != page:
                size = f'width="{len(text) * WIDTH}" height="{HEIGHT}"'
                boxes.append(f'<rect x="{x}" y="{y}" {size} fill="{style.background}"/>')
            if text[0] in ARMS:
                lines[style.colour] = lines.get(style.colour, "") + _path(x, y, text)
            elif text.strip():
                name = classes.setdefault(style.css, f"s{len(classes)}")
                texts.append(f'<text class="{name}" y="{y + BASELINE}" {_placed(x, text)}</text>')
        width, height = len(self.rows[0]) * WIDTH + 2 * MARGIN, len(self.rows) * HEIGHT + 2 * MARGIN
        rules = "".join(f".{name}{{{css}}}" for css, name in classes.items())
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" xml:space="preserve">',
            f"<title>{escape(title)}</title>",
            f"<style>text{{font:{FONT};white-space:pre;font-variant-ligatures:none}}{rules}</style>",
            f'<rect width="{width}" height="{height}" rx="8" fill="{page}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})"><g shape-rendering="crispEdges">',
            *boxes,
            "</g>",
            *(
                f'<path d="{path}" fill="none" stroke="{colour}"/>'
                for colour, path in lines.items()
            ),
            *texts,
            "</g></svg>\n",
        ]
        return "\n".join(parts)


def _placed(x: int, text: str) -> str:
    if not text.isascii():
        return f'x="{x + WIDTH // 2}" text-anchor="middle">{text}'
    x += (len(text) - len(text.lstrip())) * WIDTH
    return f'x="{x}" textLength="{len(text.strip()) * WIDTH}">{escape(text.strip())}'


def _path(x: int, y: int, text: str) -> str:
    middle_x, middle_y = x + (WIDTH + 1) / 2, y + (HEIGHT + 1) / 2
    ends = {
        "l": f"{x} {middle_y}",
        "r": f"{x + len(text) * WIDTH} {middle_y}",
        "u": f"{middle_x} {y}",
        "d": f"{middle_x} {y + HEIGHT}",
    }
    first, second, *branch = (ends[arm] for arm in ARMS[text[0]])
    middle = f"{middle_x} {middle_y}"
    return f"M{first}Q{middle} {second}" + "".join(f"M{middle}L{end}" for end in branch)
