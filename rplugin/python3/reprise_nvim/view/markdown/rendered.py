"""Markdown without its markup. Neovim wraps the lines, so only tables depend on the width."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from reprise_nvim.view.block import WHOLE_LINE, Span
from reprise_nvim.view.markdown import inline, table
from reprise_nvim.view.markdown.drawing import Drawing, Seam, language_of, lines_of
from reprise_nvim.view.references import LINK

BULLETS = ("• ", "◦ ", "▪ ")
CALLOUTS = {
    "note": "RepriseRunning",
    "tip": "RepriseSuccess",
    "important": "RepriseKey",
    "warning": "RepriseWarning",
    "caution": "RepriseError",
}

_TASK = re.compile(r"\[([ xX])\](?: +|\Z)")
_CALLOUT = re.compile(r"\[!(\w+)\][ \n]*")


@dataclass
class _Container:
    """A list item or a quote: what stands before each of its lines."""

    lead: Span
    bar: str = ""  # a quote's highlight group


class Rendered(Drawing):
    """Code starts in the first column wherever it is nested, so that any yank gives it exactly."""

    def draw(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._containers = [_Container(Span("  "), "RepriseQuiet")] * self.style.aside
        self._numbers: list[tuple[int, int] | None] = []  # of each open list, as in a Seam
        self._spaced = True  # the last row is a gap, or there is none
        self._wants_gap = False
        self._rest = iter(enumerate(tokens))
        for index, token in self._rest:
            self._index = index
            if token.nesting >= 0 and token.type != "inline":
                self._begin(token)
            if draw := getattr(self, f"_{token.type}", None):
                draw(token)

    def _begin(self, token: Token) -> None:
        first = lines_of(token)[0]
        after_blank = first > 0 and not self.lines[first - 1].strip("> \t")
        stands_apart = token.level == 0 and not token.type.endswith(("list_open", "definition"))
        if not self._spaced and (after_blank or stands_apart or self._wants_gap):
            self.block.line()
            self._bars()
            self._spaced = True
        if token.level == 0 or (token.level == 1 and token.type == "list_item_open"):
            numbers = self._numbers[-1] if token.level else None
            self.seams.append(Seam(first, len(self.block.lines), numbers=numbers))

    def _line(self, spans: list[Span]) -> None:
        self.block.spans([*(each.lead for each in self._containers), *spans])
        self._bars()
        self._spaced = self._wants_gap = False
        for each in self._containers:
            if each.lead.groups:
                each.lead = Span(" " * len(each.lead.text))

    def _bars(self) -> None:
        column = 0
        for each in self._containers:
            if each.bar:
                self.block.label("bar", " " * column + "▎", each.bar)
            column += len(each.lead.text)

    def _show_markers(self) -> None:
        """For an item that is empty, or starts with code."""
        if any(each.lead.groups for each in self._containers):
            self._line([])

    def _text(self, token: Token, groups: tuple[str, ...] = ()) -> list[list[Span]]:
        is_open = self.unfinished and lines_of(token)[1] >= len(self.lines)
        return inline.lines(token.content, self.environment, groups, unfinished=is_open)

    def _paragraph_open(self, _: Token) -> None:
        token = self._tokens[self._index + 1]
        if not self.is_long(token):
            for line in self._text(token) if token.content else ():
                self._line(line)
            return
        for number, text in enumerate(token.content.split("\n"), lines_of(token)[0]):
            self.seam_in_paragraph(number, len(self.block.lines))
            for line in self._text(token.copy(content=text.strip(), map=[number, number + 1])):
                self._line(line)

    def _heading_open(self, token: Token) -> None:
        level = int(token.tag[1])
        groups = (f"@markup.heading.{level}", "@markup.strong")
        lines = self._text(self._tokens[self._index + 1], groups)
        for line in lines:
            self._line(line)
        if level <= 2 and not self._containers:
            self.block.line()
            width = table.cells_wide(self.block.lines[-2][:300])
            self.block.label("over", ("━" if level == 1 else "─") * width, groups[0])
            self._spaced = True

    def _hr(self, _: Token) -> None:
        self._line([])
        self.block.label("divider", "╌", "RepriseRule")

    def _definition(self, token: Token) -> None:
        """Shown, since `[1]: …` lists a source, and `[note]: x` was never meant as one."""
        label, title, address = (token.meta[name] for name in ("label", "title", "url"))
        host = re.match(r"https?://([^/]+)", address)
        words = " ".join(f"{host[1] if host else address} {title}".split())
        self._line([Span(f"[{' '.join(label.split())}]: "), Span(words, (LINK,), address)])

    def _fence(self, token: Token) -> None:
        block, lines, language = self.block, self.code_lines(token), language_of(token)
        self._show_markers()
        if not (self.start.fence and lines_of(token)[0] == 0):
            if about := token.info.strip():
                block.marks.append((len(block.lines), 0, WHOLE_LINE, "RepriseCode"))
                block.line(*[(about, "RepriseMuted")] * (about != language))
                block.label("right", language * (about == language), "RepriseMuted")
            block.zone("code", language)
        if token.type == "fence":
            self.seams_in_fence(token, len(block.lines), len(lines))
        block.lines += lines
        block.zone()
        self._spaced, self._wants_gap = False, True

    _code_block = _fence

    def _blockquote_open(self, _: Token) -> None:
        first = self._first_text()
        callout = first and _CALLOUT.match(first.content)
        group = CALLOUTS.get(callout[1].lower(), "RepriseKey") if callout else "RepriseQuiet"
        self._containers.append(_Container(Span("  "), group))
        if first and callout:
            first.content = first.content[callout.end() :]
            self._line([Span(callout[1].capitalize(), (group, "@markup.strong"))])
            self._spaced = True

    def _blockquote_close(self, _: Token) -> None:
        self._containers.pop()
        self._wants_gap = True

    def _bullet_list_open(self, _: Token) -> None:
        self._numbers.append(None)

    def _ordered_list_open(self, token: Token) -> None:
        carried, first = self._index == 0 and self.start.numbers, int(token.attrs.get("start", 1))
        self._numbers.append(carried or (first, first))

    def _bullet_list_close(self, _: Token) -> None:
        self._numbers.pop()

    _ordered_list_close = _bullet_list_close

    def _list_item_open(self, token: Token) -> None:
        numbers, group = self._numbers[-1], "@markup.list"
        marker = BULLETS[(len(self._numbers) - 1) % len(BULLETS)]
        first = self._first_text()
        if numbers:  # "1. 1. 1." counts up, and any other number is meant
            number = numbers[1] if int(token.info) == numbers[0] else int(token.info)
            marker, self._numbers[-1] = f"{number}{token.markup} ", (numbers[0], number + 1)
        if first and (task := _TASK.match(first.content)):
            first.content = first.content[task.end() :]
            box, group = ("☐ ", "RepriseQuiet") if task[1] == " " else ("☑ ", "RepriseSuccess")
            marker = marker + box if numbers else box
        self._containers.append(_Container(Span(marker, (group,))))

    def _list_item_close(self, _: Token) -> None:
        self._show_markers()
        self._containers.pop()

    def _first_text(self) -> Token | None:
        is_paragraph = self._tokens[self._index + 1].type == "paragraph_open"
        return self._tokens[self._index + 2] if is_paragraph else None

    def _table_open(self, token: Token) -> None:
        if self.goes_on and lines_of(token)[1] >= len(self.lines):  # each row could move them all
            count = len(list(self._table_rows())) - 1
            self._line([Span(f"A table is coming… {count or ''}".strip(), ("RepriseQuiet",))])
            return
        rows: list[list[table.Cell]] = []
        alignments = []
        for tokens in self._table_rows():
            groups = () if rows else ("@markup.strong",)
            texts = self._cell_texts([token for token in tokens if token.type == "inline"])
            rows.append([inline.cell(text, self.environment, groups) for text in texts])
            heads = (token for token in tokens if token.type == "th_open")
            alignments += [str(head.attrs.get("style", "")).partition(":")[2] for head in heads]
        room = self.style.width - sum(len(each.lead.text) for each in self._containers)
        for line in table.draw(rows, alignments, max(room, 12)):
            self._line(line)
        self.block.elastic, self._wants_gap = True, True

    def _table_rows(self) -> Iterator[list[Token]]:
        row: list[Token] = []
        for _, token in self._rest:
            row.append(token)
            if token.type == "table_close":
                return
            if token.type == "tr_close":
                yield row
                row = []

    def _cell_texts(self, cells: list[Token]) -> list[str]:
        """A bare `|` makes a cell too many, which the parser drops."""
        texts = [cell.content.replace("\t", " ") for cell in cells]
        source = self.lines[lines_of(cells[0])[0]].lstrip("> \t").removeprefix("|").rstrip()
        written = escapedSplit(source.replace("\t", " "))
        if written[0].strip() != texts[0] or not "".join(written[len(texts) :]).strip():
            return texts
        joined: list[str] = []
        for text in written[: -1 if source.endswith("|") else None]:
            goes_on = len(joined) == len(texts) or (joined and joined[-1].count("`") % 2)
            joined.append(f"{joined.pop()}|{text}" if goes_on else text)
        return [text.strip() for text in joined] + [""] * (len(texts) - len(joined))
