"""Colours for code in a language that the editor has no parser for."""

import functools

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.util import ClassNotFound

from reprise_nvim.view.block import size

_GROUPS = {
    token.Comment: "@comment",
    token.Comment.Preproc: "@keyword.directive",
    token.Keyword: "@keyword",
    token.Keyword.Constant: "@constant.builtin",
    token.Keyword.Type: "@type",
    token.Name.Attribute: "@property",
    token.Name.Builtin: "@function.builtin",
    token.Name.Builtin.Pseudo: "@variable.builtin",
    token.Name.Class: "@type",
    token.Name.Constant: "@constant",
    token.Name.Decorator: "@attribute",
    token.Name.Exception: "@type",
    token.Name.Function: "@function",
    token.Name.Tag: "@tag",
    token.Name.Variable: "@variable.parameter",
    token.Number: "@number",
    token.Operator: "@operator",
    token.Operator.Word: "@keyword",
    token.String: "@string",
    token.String.Escape: "@string.escape",
    token.Generic.Deleted: "@diff.minus",
    token.Generic.Heading: "@markup.heading",
    token.Generic.Inserted: "@diff.plus",
    token.Generic.Prompt: "@comment",
    token.Generic.Subheading: "@diff.delta",
}


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    """`language` is what follows a fence, or a file's name."""
    found: type[Lexer] | None
    try:
        found = find_lexer_class_by_name(language)
    except ClassNotFound:
        names = (language, f"code.{language}")
        found = next(filter(None, map(find_lexer_class_for_filename, names)), None)
    return found() if found else None


def colours(language: str, code: str) -> list[list[int | str]]:
    """For each line, flat triples: the first byte, the end, and a highlight group."""
    lexer, column = _lexer(language), 0
    lines: list[list[int | str]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed(code) if lexer else ():
        group = next(filter(None, map(_GROUPS.get, reversed(kind.split()))), None)
        for index, piece in enumerate(text.split("\n")):
            if index:
                lines.append([])
                column = 0
            start, column = column, column + size(piece)
            if group and piece:
                lines[-1] += [start, column, group]
    return lines
