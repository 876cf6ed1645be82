"""A tool call's diffs in pieces, and where in its files they are."""

import functools
import itertools

from reprise_nvim.model.documents import diff_lines
from reprise_nvim.model.entries import ToolCall
from reprise_nvim.model.fields import Json

LANDMARK_LINES = 8

Hunk = tuple[str, ...]
"""Lines that each begin with a space, "+" or "-"."""


def hunks(diff: Json) -> tuple[Hunk, ...]:
    return _hunks(diff["old"], diff["new"])


@functools.lru_cache(maxsize=32)
def _hunks(old: str | None, new: str) -> tuple[Hunk, ...]:
    """Cached, since an open request is drawn again in every frame."""
    runs = itertools.groupby(diff_lines({"old": old, "new": new}), lambda line: line == "@@")
    return tuple(tuple(lines) for is_divider, lines in runs if not is_divider)


def line_counts(call: ToolCall) -> tuple[int, int]:
    signs = [line[0] for diff in call.diffs for hunk in hunks(diff) for line in hunk]
    return signs.count("+"), signs.count("-")


def place_of(path: str, hunk: Hunk) -> Json:
    """Diffs have no line numbers. Look for the text after the edit, else for that before it."""
    sides = ([line[1:] for line in hunk if line[0] != other] for other in "-+")
    landmarks = ["\n".join(side[:LANDMARK_LINES]) for side in sides]
    context = next(index for index, line in enumerate(hunk) if line[0] != " ")
    return {"path": path, "landmarks": [text for text in landmarks if text], "skip": context}


def main_place(call: ToolCall) -> Json:
    """The most exact place that the call names, if any."""
    places = itertools.chain(
        (location for location in call.locations if location["line"]),
        (place_of(diff["path"], hunk) for diff in call.diffs for hunk in hunks(diff)),
        ({"path": path} for path in call.paths),
    )
    return next(places, {})
