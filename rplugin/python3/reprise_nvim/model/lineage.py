"""Follows who wrote each line of a file, through turns and through edits that nobody saw."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from reprise_nvim.model.outlines import (
    PLAIN,
    Outline,
    Run,
    align,
    is_blank,
    only_once,
    telling,
    unindented,
)

NOBODY = -1
"""Any other author is a number of the caller's choosing."""
_OPEN = -2
MOST_EARLIER_VERSIONS = 4

Lane = Hashable
"""A place where a file has one version at a time: a path in one work tree."""


class Edit(NamedTuple):
    """The lines from `start` on, `length` of them, stand where `removed` stood."""

    start: int
    length: int
    removed: Outline


def undone(after: Outline, edits: Sequence[Edit]) -> Outline:
    before = after.copy()
    for edit in reversed(edits):
        before[edit.start : edit.start + edit.length] = edit.removed
    return before


@dataclass(eq=False)
class _Version:
    outline: Outline
    authors: list[int]

    @cached_property
    def loose(self) -> Outline:
        return unindented(self.outline)

    @cached_property
    def telling(self) -> set[int]:
        return telling(self.outline)


class Lineage:
    """Tell it of the changes in the order in which they were made."""

    def __init__(self) -> None:
        self._lanes: dict[Lane, list[_Version]] = {}
        self._last_with: dict[int, _Version] = {}  # for each line that has been removed

    def change(
        self, lane: Lane, author: int, after: Outline, edits: Sequence[Edit], source: Lane = None
    ) -> None:
        """`source` is the lane that the file was moved from."""
        old = self._arrive(source or lane, undone(after, edits))
        authors = old.authors.copy()
        for edit in edits:
            authors[edit.start : edit.start + len(edit.removed)] = [author] * edit.length
            self._last_with.update(dict.fromkeys(telling(edit.removed), old))
        self._lanes.setdefault(lane, []).append(_Version(after, authors))

    def share(self, lane: Lane, author: int, after: Outline, own: Sequence[int]) -> None:
        """A change in which others had a hand. Only the lines `own` are the author's."""
        authors = self._arrive(lane, after).authors.copy()
        for line in own:
            authors[line] = author if authors[line] == NOBODY else authors[line]
        self._lanes[lane].append(_Version(after, authors))

    def authors(self, lane: Lane, outline: Outline) -> list[int]:
        return self._arrive(lane, outline).authors

    def _arrive(self, lane: Lane, outline: Outline) -> _Version:
        """The lane is found to have this version, by whatever means."""
        versions = self._lanes.setdefault(lane, [])
        found = next((each for each in reversed(versions) if each.outline == outline), None)
        if found is None:
            found = _Version(outline, [_OPEN] * len(outline))
            if versions:
                self._inherit(found, versions[-1])
            self._recall(found, lane)
            found.authors = [NOBODY if each == _OPEN else each for each in found.authors]
        elif found is not versions[-1]:
            self._last_with.update(
                dict.fromkeys(versions[-1].telling - found.telling, versions[-1])
            )
        versions.append(found)
        return found

    def _inherit(self, new: _Version, old: _Version) -> None:
        """The lines that stayed, then those that were only moved or indented."""
        left = old.outline.copy()
        for run in align(old.outline, new.outline):
            left[run.old : run.old + run.length] = [PLAIN] * run.length
            _carry(old, new, _certain(run, old.outline, new.outline))
        if not (lost := telling(left)):
            return
        self._last_with.update(dict.fromkeys(lost, old))
        if lost.isdisjoint(_open_lines(new)):
            return
        left = unindented(left)
        unknown = [n if by == _OPEN else -1 for n, by in zip(new.loose, new.authors, strict=True)]
        for start, place in only_once(left, unknown):
            if new.authors[place] == _OPEN:
                run = _grown(Run(start, place, 1), left, unknown)
                _carry(old, new, _certain(run, old.loose, new.loose))

    def _recall(self, new: _Version, lane: Lane) -> None:
        """The lines that came back from an earlier version, or over from another lane.

        The version most like this one decides. Two that are as like it must agree.
        """
        if not (wanted := _open_lines(new)):
            return
        votes = Counter(self._last_with[line] for line in wanted if line in self._last_with)
        sources = {version for version, _ in votes.most_common(MOST_EARLIER_VERSIONS)}
        tips = (
            versions[-1] for other, versions in self._lanes.items() if other != lane and versions
        )
        sources.update(tip for tip in tips if not wanted.isdisjoint(tip.telling))
        distances = {source: len(source.telling ^ new.telling) for source in sources}
        for _, equals in groupby(sorted(sources, key=distances.__getitem__), distances.get):
            offers: dict[int, int] = {}
            for source in equals:
                for place, author in _offers(source, new):
                    offers[place] = author if offers.get(place, author) == author else NOBODY
            for place, author in offers.items():
                new.authors[place] = author
            if not _open_lines(new):
                return


def _open_lines(version: _Version) -> set[int]:
    lines = zip(version.outline, version.authors, strict=True)
    return telling([line for line, author in lines if author == _OPEN])


def _offers(source: _Version, new: _Version) -> Iterator[tuple[int, int]]:
    """Authors for each stretch of open lines that the source has in its place, unless all plain."""
    for run in align(source.outline, new.outline):
        old, start, length = _certain(run, source.outline, new.outline)
        places = range(start, start + length)
        for author, group in groupby(places, new.authors.__getitem__):
            stretch = list(group)
            if author == _OPEN and not all(new.outline[place] & PLAIN for place in stretch):
                yield from ((place, source.authors[place - start + old]) for place in stretch)


def _grown(run: Run, old: Outline, new: Outline) -> Run:
    a, b, length = run
    while a and b and old[a - 1] == new[b - 1]:
        a, b, length = a - 1, b - 1, length + 1
    while a + length < len(old) and b + length < len(new) and old[a + length] == new[b + length]:
        length += 1
    return Run(a, b, length)


def _certain(run: Run, old: Outline, new: Outline) -> Run:
    """Without the plain lines at its ends, which could as well be part of the edit beside it.

    A bracket that closes the run's own lines stays, unless the next line is just like it.
    """
    a, b, length = run
    end = b + length
    start = next((place for place in range(b, end) if not new[place] & PLAIN), end)
    if start < end and a == b == 0:
        start = 0
    while start < end < len(new) and new[end - 1] & PLAIN:
        if not is_blank(new[end - 1]) and new[end - 1] != new[end]:
            break
        end -= 1
    return Run(a + start - b, start, end - start)


def _carry(old: _Version, new: _Version, run: Run) -> None:
    new.authors[run.new : run.new + run.length] = old.authors[run.old : run.old + run.length]
