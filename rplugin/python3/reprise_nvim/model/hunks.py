"""A tool call's diffs in pieces, and where in its files they are."""

import functools
import itertools
import re
from typing import NamedTuple

from reprise_nvim.model.documents import diff_lines
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.fields import Json

LANDMARK_LINES = 8

_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class Hunk(NamedTuple):
    old: int  # how many lines of each text come before it
    new: int
    lines: tuple[str, ...]  # each begins with a space, "+" or "-"


def hunks(diff: Json) -> tuple[Hunk, ...]:
    return _hunks(diff["old"], diff["new"])


@functools.lru_cache(maxsize=32)
def _hunks(old: str | None, new: str) -> tuple[Hunk, ...]:
    """Cached, since an open request is drawn again in every frame."""
    found: list[tuple[re.Match[str], list[str]]] = []
    for line in diff_lines({"old": old, "new": new}):
        if header := _HEADER.match(line):
            found.append((header, []))
        else:
            found[-1][1].append(line)
    return tuple(
        Hunk(max(0, int(header[1]) - 1), max(0, int(header[2]) - 1), tuple(lines))
        for header, lines in found
    )


def line_counts(call: ToolCall) -> tuple[int, int]:
    signs = [line[0] for diff in call.diffs for hunk in hunks(diff) for line in hunk.lines]
    return signs.count("+"), signs.count("-")


def place_of(path: str, hunk: Hunk) -> Json:
    """The file changes on. Look for the text after the edit, else for that before it."""
    sides = ([line[1:] for line in hunk.lines if line[0] != other] for other in "-+")
    landmarks = ["\n".join(side[:LANDMARK_LINES]) for side in sides]
    context = next(index for index, line in enumerate(hunk.lines) if line[0] != " ")
    return {"path": path, "landmarks": [text for text in landmarks if text], "skip": context}


def main_place(call: ToolCall) -> Json:
    """The most exact place that the call names, if any."""
    places = itertools.chain(
        (location for location in call.locations if location["line"]),
        (place_of(diff["path"], hunk) for diff in call.diffs for hunk in hunks(diff)),
        ({"path": path} for path in call.paths),
    )
    return next(places, {})
