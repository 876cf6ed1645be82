"""A tool call's diff: numbered where its place is known, with the words that changed marked."""

import difflib
import itertools
import os
import re
from collections.abc import Iterator

from reprise_nvim.model.fields import Json
from reprise_nvim.model.hunks import Hunk, hunks, place_of
from reprise_nvim.view.block import INDENT, WHOLE_LINE, Block, size

MOST_COMPARED_WORDS = 400
LEAST_LIKENESS = 0.4

_GROUPS = {
    "+": ("RepriseAdded", "RepriseDiffAdd", "RepriseDiffAddText"),
    "-": ("RepriseRemoved", "RepriseDiffDelete", "RepriseDiffDeleteText"),
}
_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.")

Stretches = list[tuple[int, int]]


def draw(block: Block, diff: Json, target: Json) -> None:
    path, pieces = diff["path"], hunks(diff)
    first = 1 if diff["old"] is None else diff.get("line")
    ends = (first + max(hunk.old, hunk.new) + len(hunk.lines) for hunk in pieces) if first else ()
    digits = len(str(max(ends, default="")))
    for change in _unseen_changes(diff["old"], diff["new"]):
        block.line(INDENT, (change, "RepriseWarning"))
    for index, hunk in enumerate(pieces):
        block.target(**place_of(path, hunk), **target)
        if index:
            block.line(INDENT, ("⋮", "RepriseMuted"))
        gutter = max(len(INDENT), digits + 1)
        block.zone("diff", os.path.basename(path), gutter + 1)
        words = _changed_words(hunk.lines)
        for line, (text, number) in enumerate(zip(hunk.lines, _numbers(hunk), strict=True)):
            row, shown = len(block.lines), f"{first + number} " if first else ""
            block.line((shown.rjust(gutter), "RepriseLineNumber"), text)
            if text[0] in _GROUPS:
                sign, whole, changed = _GROUPS[text[0]]
                block.marks += [(row, 0, WHOLE_LINE, whole), (row, gutter, gutter + 1, sign)]
                at = gutter + 1
                block.marks += [(row, at + a, at + b, changed) for a, b in words.get(line, ())]
        block.zone()


def _unseen_changes(old: str | None, new: str) -> Iterator[str]:
    """Those that no line of the diff would show."""
    if old and "\n" in old and "\n" in new and ("\r\n" in old) != ("\r\n" in new):
        yield "Line endings: " + ("CRLF → LF" if "\r\n" in old else "LF → CRLF")
    if old and old != new and old.rstrip("\r\n") == new.rstrip("\r\n"):
        yield "Only the line break at the end changes"


def _numbers(hunk: Hunk) -> Iterator[int]:
    """From 0. A removed line has its old number."""
    old, new = hunk.old, hunk.new
    for text in hunk.lines:
        yield old if text[0] == "-" else new
        old, new = old + (text[0] != "+"), new + (text[0] != "-")


def _changed_words(lines: tuple[str, ...]) -> dict[int, Stretches]:
    """By line. Removed lines are compared with the added ones that follow them, as one text."""
    found: dict[int, Stretches] = {}
    runs = [list(run) for _, run in itertools.groupby(range(len(lines)), lambda n: lines[n][0])]
    for removed, added in itertools.pairwise(runs):
        if lines[removed[0]][0] + lines[added[0]][0] != "-+":
            continue
        if sum(len(lines[n]) for n in removed + added) > 8 * MOST_COMPARED_WORDS:
            continue
        old, new = (
            [(n, word) for n in run for word in _WORD.finditer(lines[n], 1)]
            for run in (removed, added)
        )
        matcher = difflib.SequenceMatcher(None, [w[0] for _, w in old], [w[0] for _, w in new])
        if max(len(old), len(new)) > MOST_COMPARED_WORDS or matcher.ratio() < LEAST_LIKENESS:
            continue
        for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            for n, word in old[old_start:old_end] + new[new_start:new_end]:
                if kind != "equal" and not (word.start() == 1 and word[0].isspace()):
                    start = size(lines[n][1 : word.start()])
                    found.setdefault(n, []).append((start, start + size(word[0])))
    return found
