"""Finds what reads as an address or a file in plain text. panel/places.lua follows them."""

import re

from reprise_nvim.view.block import Span

LINK = "RepriseLink"
IMAGE = "image:"
"""The address of an image that an entry keeps."""

_EXTENSIONS = (
    "py|pyi|lua|vim|js|jsx|mjs|cjs|ts|tsx|vue|svelte|go|rs|c|h|cc|cpp|hpp|cs|java|kt|swift|rb|php|"
    "sh|zig|ex|exs|hs|ml|scala|dart|sql|html|css|scss|md|rst|txt|json|toml|yaml|yml|xml|ini|lock"
)
_LINE = r"(?::\d+(?:[-–:]\d+)?|#L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?)"
_NAME = r"[\w@+.-]*\w"
_FOLDERS = r"(?:~?/)?(?:[\w@+.-]+/|\(\w+\)/|\[[\w.]+\]/)"
_URL = r"(?:https?|file)://(?:[^\s<>()\"'`，。；：、（）]|\([^\s()]*\))+(?<![.,;:!?*_\]])"
_IN_PROSE = re.compile(
    rf"(?P<image>\[image/[\w.+-]+\])|{_URL}|(?<![\w@+./~-])(?:"
    rf"{_FOLDERS}+{_NAME}\.(?:{_EXTENSIONS})\b{_LINE}?|"
    rf"{_FOLDERS}+{_NAME}\.[a-z]\w*{_LINE}|{_NAME}\.(?:{_EXTENSIONS}){_LINE}|"
    rf"{_FOLDERS}*(?:Makefile|Dockerfile){_LINE})",
    re.ASCII,
)
_IN_CODE = re.compile(
    rf"{_URL}|(?:~?/)?(?:[\w@+.()\[\]-]+/)+[\w@+.\[\]-]*\.[a-z]\w*{_LINE}?|"
    rf"/?{_NAME}\.(?:{_EXTENSIONS}){_LINE}?|{_FOLDERS}*(?:Makefile|Dockerfile){_LINE}?"
)
_HINT = re.compile(r"/|:\d|#L")
_LONGEST = 2000


def linked(text: str, groups: tuple[str, ...]) -> list[Span]:
    spans, at = [], 0
    if len(text) < _LONGEST and _HINT.search(text):
        for found in _IN_PROSE.finditer(text):
            spans.append(Span(text[at : found.start()], groups))
            spans.append(Span(found[0], (*groups, LINK), IMAGE if found["image"] else found[0]))
            at = found.end()
    return [*spans, Span(text[at:], groups)]


def is_reference(code: str) -> bool:
    return len(code) < _LONGEST and _IN_CODE.fullmatch(code) is not None
