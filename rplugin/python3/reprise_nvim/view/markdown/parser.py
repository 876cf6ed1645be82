"""markdown-it, set up for what models write. HTML stays text, and every address is kept."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import link
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token

DEEPEST = 60
"""The parser drops what is nested deeper."""

Environment = dict[str, Any]
"""Holds the definitions of reference links."""

_UNSPACED = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


class _Inline(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:
        found = super().scanDelims(start, canSplitWord)
        end = start + found.length
        before, after = self.src[start - 1 : start] or " ", self.src[end : end + 1] or " "
        if canSplitWord and _UNSPACED.search(before + after):  # **注意：**这里
            return Scanned(not after.isspace(), not before.isspace(), found.length)
        if found.length == 1 and (before + after).isalnum() and (before + after).isascii():
            return Scanned(False, False, 1)  # 2*3*4
        is_glob = before == "/" and (after == "." or self.src[start - 2 : start - 1] != "*")
        if canSplitWord and (is_glob or (after == "." and found.length == 1)):  # src/*.py
            return Scanned(False, found.can_close and not (is_glob and after in "./"), found.length)
        return found


def _link(state: StateInline, silent: bool) -> bool:
    """Looking for a label's end at each bracket of a line of JSON takes seconds."""
    return ("](" in state.src or "references" in state.env) and link(state, silent)


_OPTIONS = {"html": False, "maxNesting": DEEPEST, "inline_definitions": True}
_PARSER = _Parser("commonmark", _OPTIONS).enable(["table", "strikethrough"])
_PARSER.inline.ruler.at("link", _link)
_PARSER.inline.ruler2.disable("fragments_join")
_PARSER.parse("- *a*")  # builds its tables of rules, in the thread that imports it


def blocks(text: str, environment: Environment) -> list[Token]:
    """Their inline content is not parsed yet."""
    tokens: list[Token] = []
    _PARSER.block.parse(text + "\n", _PARSER, environment, tokens)
    return tokens


def inlines(text: str, environment: Environment, *, unfinished: bool = False) -> list[Token]:
    """In `unfinished` text, the marks that open an emphasis are taken to be closed soon."""
    state = _Inline(text, _PARSER, environment, [])
    _PARSER.inline.tokenize(state)
    for rule in _PARSER.inline.ruler2.getRules(""):
        rule(state)
    for mark in state.delimiters if unfinished else ():
        token = state.tokens[mark.token]
        if mark.open and token.type == "text" and token.content in ("*", "~~"):
            token.content = ""
    return state.tokens
