"""The text of a paragraph, a heading or a cell, without its markup."""

import re

from markdown_it.token import Token

from reprise_nvim.view import references
from reprise_nvim.view.block import Span
from reprise_nvim.view.markdown import parser
from reprise_nvim.view.references import IMAGE, LINK

EMPHASIS = {"em": "@markup.italic", "strong": "@markup.strong", "s": "@markup.strikethrough"}
CODE = "RepriseInlineCode"
PICTURE = "▣ "

_MARKUP = re.compile(r"[*_`\[<&\\~\n]")
_CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`).*?(?<!`)(?P=ticks)(?!`)"
_NO_MARKUP = re.compile(
    rf"{_CODE_SPAN}|(?P<text>(?<![\w\\])__(?:[a-z][a-z0-9_]*|[A-Z][A-Z0-9_]*)__(?!\w)"
    r"|(?<=[A-Za-z0-9])\[(?=\w+\]\([\w, ]*\))|\b[A-Z]:\\[\w\\.-]*|(?<!<)https?://[\w./#?=%-]*\w)",
    re.DOTALL,
)
"""What CommonMark would change and nobody means so: __init__, calls[0](x), C:\\.x, a/_b_/c."""
_MAY_BE_NO_MARKUP = re.compile(r"__|\w\[|:[\\/]")
_OPEN_CODE = re.compile(rf"\\.|{_CODE_SPAN}|(?P<open>`+)(?P<code>.*)", re.DOTALL)
_OPEN_LINK = re.compile(r"(?<![\w\\\]])!?\[([^\[\]\n]{0,200})(?:\](?:\([^\s)]*(?: \"[^)]*)?)?)?\Z")
_OPEN_MARKS = re.compile(r"(?<![^\s(])[*_~!]+\Z|(?<!~)~\Z|\\\Z")
_WRAPPED = re.compile(r"^(.{59,130}[^\s\\])\n *(?:(?=[a-z])|(?<=,\n))", re.MULTILINE)
"""A line break that only keeps the source narrow. Others are meant, as they are in any chat."""
_BREAK = re.compile(rf"{_CODE_SPAN}|(<br ?/?>)")


def lines(
    text: str,
    environment: parser.Environment,
    groups: tuple[str, ...] = (),
    *,
    unfinished: bool = False,
) -> list[list[Span]]:
    if not _MARKUP.search(text):
        return [references.linked(text, groups)]
    if "\n" in text:
        text = _WRAPPED.sub(r"\1 ", text)
    if unfinished:
        text = _closed(text)
    if _MAY_BE_NO_MARKUP.search(text):
        text = _NO_MARKUP.sub(_escaped, text)
    writer = _Writer(groups)
    writer.take(parser.inlines(text, environment, unfinished=unfinished))
    return writer.lines


def cell(text: str, environment: parser.Environment, groups: tuple[str, ...]) -> list[list[Span]]:
    """Only HTML can break a line in a table."""
    return lines(_BREAK.sub(lambda m: "&#10;" if m[2] else m[0], text), environment, groups)


def _escaped(found: re.Match[str]) -> str:
    return re.sub(r"[_\[\\]", r"\\\g<0>", found[0]) if found["text"] else found[0]


def _closed(text: str) -> str:
    """As it will probably look once the rest has come, so that nothing moves then."""
    for found in _OPEN_CODE.finditer(text):
        if found["open"]:
            code = found["code"].rstrip("`")
            text = text[: found.start()] + (found["open"] + code + found["open"] if code else "")
    text = _OPEN_MARKS.sub("", text)
    link = _OPEN_LINK.search(text)
    if link and link[1].count("`") % 2 == 0:
        return text[: link.start()] + PICTURE * link[0].startswith("!") + link[1]
    return text


class _Writer:
    def __init__(self, groups: tuple[str, ...]) -> None:
        self.lines: list[list[Span]] = [[]]
        self._groups, self._link = groups, ""
        self._text = ""

    def take(self, tokens: list[Token]) -> None:
        for index, token in enumerate(tokens):
            kind = token.type
            if kind in ("text", "text_special"):
                self._text += token.content
                continue
            if kind in ("softbreak", "hardbreak"):
                self._text += "\n"
                continue
            self._flush()
            if kind == "code_inline":
                self._code(token.content)
            elif kind == "image":
                self._image(token)
            elif kind == "link_open":
                self._link, self._groups = str(token.attrs["href"]), (*self._groups, LINK)
                self._text = self._link if tokens[index + 1].type == "link_close" else ""
            elif token.nesting > 0:
                self._groups += (EMPHASIS[token.tag],)
            else:
                self._link = "" if kind == "link_close" else self._link
                self._groups = self._groups[:-1]
        self._flush()

    def _code(self, code: str) -> None:
        link = self._link or (code if references.is_reference(code) else "")
        self.lines[-1].append(Span(code, (*self._groups, LINK if link else CODE), link))

    def _image(self, token: Token) -> None:
        outer = self._link, self._groups
        self._link, self._groups = self._link or str(token.attrs["src"]), (*self._groups, LINK)
        self._text = PICTURE if token.children else PICTURE + "image"
        self.take(token.children or [])
        self._link, self._groups = outer

    def _flush(self) -> None:
        text, self._text = self._text, ""
        for index, line in enumerate(text.split("\n") if text else ()):
            if index:
                self.lines.append([])
            if self._link:
                self.lines[-1].append(Span(line, self._groups, self._link))
                continue
            for span in references.linked(line, self._groups):
                is_image = span.link == IMAGE  # it has a line to itself
                if span.text and self.lines[-1] and (is_image or self.lines[-1][-1].link == IMAGE):
                    self.lines.append([])
                if span.text:
                    self.lines[-1].append(
                        span._replace(text=PICTURE + "image") if is_image else span
                    )
