"""Markdown as it was written, in the standard highlight groups."""

import bisect
import itertools
import re
from collections.abc import Iterator

from markdown_it.token import Token

from reprise_nvim.view import references
from reprise_nvim.view.block import size
from reprise_nvim.view.markdown import parser
from reprise_nvim.view.markdown.drawing import Drawing, Seam, language_of, lines_of
from reprise_nvim.view.markdown.inline import EMPHASIS

Stretch = tuple[int, int, str, str]
"""From, to, a highlight group, and any address."""

_LINK_END = re.compile(r"\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|")
_TASK = re.compile(r" +(\[[ xX]\]) ")


class Source(Drawing):
    def draw(self, tokens: list[Token]) -> None:
        self._skipped = bool(self.start.fence)  # that line is drawn already
        self.block.lines = self.lines[self._skipped :]
        done = -1
        for token in tokens:
            first, end = lines_of(token)
            is_item = token.type == "list_item_open"
            if token.map and token.level == is_item:
                self.seams.append(Seam(first, first - self._skipped))
            if token.type in ("fence", "code_block"):
                self._code(token)
            elif token.type == "heading_open":
                self._whole(first, end, f"@markup.heading.{token.tag[1]}")
            elif token.type == "blockquote_open":
                self._whole(first, end, "@markup.quote")
            elif is_item:
                self._marker(first, token.info + token.markup)
            elif token.type == "inline" and self.is_long(token):
                for line in range(first, end):
                    self.seam_in_paragraph(line, line - self._skipped)
                    self._inline(line, line + 1)
            elif token.type == "inline" and first > done:  # a row's cells share its line
                self._inline(first, end)
                done = first
        self.block.marks.sort(key=lambda mark: mark[0])

    def _mark(self, line: int, start: int, end: int, group: str, address: str = "") -> None:
        text, row = self.lines[line], line - self._skipped
        place = row, size(text[:start]), size(text[:end])
        if row >= 0:
            self.block.marks.append((*place, group))
        if address:
            self.block.links.append((*place, address))

    def _whole(self, first: int, end: int, group: str) -> None:
        for line in range(first, min(end, len(self.lines))):
            self._mark(line, 0, len(self.lines[line]), group)

    def _marker(self, line: int, marker: str) -> None:
        end = self.lines[line].find(marker) + len(marker)
        self._mark(line, end - len(marker), end, "@markup.list")
        if task := _TASK.match(self.lines[line], end):
            self._mark(line, *task.span(1), f"@markup.list.{'un' * (task[1] == '[ ]')}checked")

    def _code(self, token: Token) -> None:
        (first, end), code = lines_of(token), self.code_lines(token)
        start = first + (token.type == "fence")
        self._whole(first, start, "RepriseMuted")
        self._whole(start + len(code), end, "RepriseMuted")
        pairs = zip(self.lines[start:], code, strict=False)
        column = next((max(0, len(line) - len(text)) for line, text in pairs if text), 0)
        if first or not self._skipped:
            about = {"style": "command", "language": language_of(token), "column": column}
            self.block.zones.append((start - self._skipped, about))
        self.block.zones.append((start + len(code) - self._skipped, {"style": ""}))
        if token.type == "fence":
            self.seams_in_fence(token, start - self._skipped, len(code))

    def _inline(self, first: int, end: int) -> None:
        lines = self.lines[first:end]
        text = "\n".join(lines)
        starts = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
        for start, stop, *look in _stretches(text, parser.inlines(text, self.environment)):
            for index in range(bisect.bisect(starts, start) - 1, bisect.bisect_left(starts, stop)):
                at = starts[index]
                self._mark(first + index, max(0, start - at), stop - at, *look)
        self.block.links.sort()


def _stretches(text: str, tokens: list[Token]) -> Iterator[Stretch]:
    """Inline tokens have no positions, so each is looked for after the one before."""
    at, opened = 0, []

    def past(piece: str) -> int:
        nonlocal at
        found = text.find(piece, at)
        at = at if found < 0 else found + len(piece)
        return at - len(piece) * (found >= 0)

    plain = ""
    for token in (*tokens, Token("end", "", 0)):
        if token.type == "text":
            plain += token.content
            continue
        if plain:
            start, spans, plain = past(plain), references.linked(plain, ()), ""
            for span in spans:
                if span.link:
                    yield start, start + len(span.text), references.LINK, span.link
                start += len(span.text)
        if token.type == "text_special":
            past(token.markup)
        elif token.type == "code_inline":
            start, code = past(token.markup), token.content
            past(code)
            past(token.markup)
            yield start, at, "@markup.raw", code * references.is_reference(code)
        elif token.tag in EMPHASIS and token.nesting > 0:
            opened.append((past(token.markup), ""))
        elif token.tag in EMPHASIS:
            past(token.markup)
            yield opened.pop()[0], at, EMPHASIS[token.tag], ""
        elif token.type == "link_open":
            opened.append((past("<" if token.markup else "["), str(token.attrs["href"])))
        elif token.type in ("link_close", "image"):
            is_image = token.type == "image"
            start, address = (past("!["), str(token.attrs["src"])) if is_image else opened.pop()
            past(">" if token.markup else "]")
            yield start, at, "@markup.link.label", address
            if not token.markup and (rest := _LINK_END.match(text, at)):
                yield at, (at := rest.end()), "@markup.link.url", address
