"""Follows who wrote each line of a file, through turns and through edits that nobody saw."""

import contextlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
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

LEAST_LINES_FROM_A_WORKTREE = 3
"""Without a known merge. Fewer may well have been written twice."""
LEAST_LINES_THAT_RETURN = 2
"""Or that move. One alone may as well have been deleted and typed again."""


class Lane(NamedTuple):
    """A place where a file has one version at a time."""

    tree: str  # A linked worktree, or empty for the project's own folder.
    path: str
    undone: int = 0  # Sets apart changes that were taken back, and that may yet return.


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
    tree: str
    outline: Outline
    authors: list[int]
    opened: list[int] | None = None

    @cached_property
    def loose(self) -> Outline:
        return unindented(self.outline)

    @cached_property
    def telling(self) -> set[int]:
        return telling(self.outline)

    def open_lines(self) -> set[int]:
        """The telling ones among those whose author is yet to be found."""
        return telling(self.outline[place] for place in self._open_places())

    def close(self) -> None:
        for place in self._open_places():
            self.authors[place] = NOBODY

    def _open_places(self) -> Iterator[int]:
        """No line is opened again, so one look through all of them is enough."""
        if self.opened is None:
            self.opened, place = [], -1
            with contextlib.suppress(ValueError):
                while True:
                    self.opened.append(place := self.authors.index(_OPEN, place + 1))
        return (place for place in self.opened if self.authors[place] == _OPEN)


class Lineage:
    """Tell it of the changes in the order in which they were made."""

    def __init__(self) -> None:
        self._lanes: dict[Lane, list[_Version]] = {}
        self._last_with: dict[int, _Version] = {}  # for each line that has been removed

    def change(
        self,
        lane: Lane,
        author: int,
        after: Outline,
        edits: Sequence[Edit],
        source: Lane | None = None,
        taken: Sequence[int] = (),
    ) -> None:
        """`source` is the lane that the file came from, if it is another. The lines `taken` came
        from some other place, and are not the author's.
        """
        old = self._arrive(source or lane, undone(after, edits))
        authors = old.authors.copy()
        for edit in edits:
            authors[edit.start : edit.start + len(edit.removed)] = [author] * edit.length
            self._last_with.update(dict.fromkeys(telling(edit.removed), old))
        for line in taken:
            authors[line] = NOBODY
        self._lanes.setdefault(lane, []).append(_Version(lane.tree, after, authors))

    def share(self, lane: Lane, author: int, after: Outline, own: Sequence[int]) -> None:
        """A change in which others had a hand. Only the lines `own` are the author's."""
        authors = self._arrive(lane, after).authors.copy()
        for line in own:
            authors[line] = author if authors[line] == NOBODY else authors[line]
        self._lanes[lane].append(_Version(lane.tree, after, authors))

    def merge(self, lane: Lane, after: Outline, edits: Sequence[Edit], tree: str) -> None:
        """The lines that it adds keep the authors that they have in that work tree."""
        self.change(lane, _OPEN, after, edits)
        new = self._lanes[lane][-1]
        if theirs := self._lanes.get(Lane(tree, lane.path)):
            tip = theirs[-1].outline
            for old, start, length in _certain_across(align(tip, after), tip, after):
                for place in range(start, start + length):
                    if new.authors[place] == _OPEN:
                        new.authors[place] = theirs[-1].authors[place - start + old]
        self._recall(new, lane, tree)
        new.close()

    def authors(self, lane: Lane, outline: Outline) -> list[int]:
        return self._arrive(lane, outline).authors

    def _arrive(self, lane: Lane, outline: Outline) -> _Version:
        """The lane is found to have this version, by whatever means."""
        versions = self._lanes.setdefault(lane, [])
        found = next((each for each in reversed(versions) if each.outline == outline), None)
        if found is None:
            found = _Version(lane.tree, outline, [_OPEN] * len(outline))
            if versions:
                self._inherit(found, versions[-1])
            self._recall(found, lane)
            found.close()
        elif found is not versions[-1]:
            self._last_with.update(
                dict.fromkeys(versions[-1].telling - found.telling, versions[-1])
            )
        versions.append(found)
        return found

    def _inherit(self, new: _Version, old: _Version) -> None:
        """The lines that stayed, then those that were only moved or indented."""
        left, lost, end = old.outline.copy(), set[int](), 0
        runs = align(old.outline, new.outline)
        for run in _certain_across(runs, old.outline, new.outline):
            _carry(old, new, run)
        for run in runs:
            lost |= telling(left[end : run.old])
            left[run.old : (end := run.old + run.length)] = [PLAIN] * run.length
        lost |= telling(left[end:])
        self._last_with.update(dict.fromkeys(lost, old))
        if lost.isdisjoint(new.open_lines()):
            return
        left = unindented(left)
        unknown = [n if by == _OPEN else -1 for n, by in zip(new.loose, new.authors, strict=True)]
        olds, news = [run.old for run in runs], [run.new for run in runs]
        for start, place in only_once(left, unknown):
            if new.authors[place] == _OPEN:
                run = _grown(Run(start, place, 1), left, unknown)
                stretch = telling(unknown[run.new : run.new + run.length])
                stayed = bisect(olds, start) == bisect(news, place)
                if stayed or len(stretch) >= LEAST_LINES_THAT_RETURN:
                    _carry(old, new, _certain(run, old.loose, new.loose))

    def _recall(self, new: _Version, lane: Lane, merged: str = "") -> None:
        """The lines that came back from an earlier version, or over from another lane.

        The version most like this one decides. Two that are as like it must agree.
        """
        if not (wanted := new.open_lines()):
            return
        votes = Counter(self._last_with[line] for line in wanted if line in self._last_with)
        sources = {version for version, _ in votes.most_common(MOST_EARLIER_VERSIONS)}
        tips = (
            versions[-1] for other, versions in self._lanes.items() if other != lane and versions
        )
        sources.update(tip for tip in tips if not wanted.isdisjoint(tip.telling))
        sources = {source for source in sources if source.tree == merged} if merged else sources
        distances = {source: len(source.telling ^ new.telling) for source in sources}
        for _, equals in groupby(sorted(sources, key=distances.__getitem__), distances.get):
            offers: dict[int, int] = {}
            for source in equals:
                offered = list(_offers(source, new))
                if source.tree not in ("", lane.tree, merged) and not _is_much(offered, new):
                    continue
                if source.tree == lane.tree and self._lanes[lane] and _is_little(offered, new):
                    continue
                for place, author in offered:
                    offers[place] = author if offers.get(place, author) == author else NOBODY
            for place, author in offers.items():
                new.authors[place] = author
            if not new.open_lines():
                return


def _offers(source: _Version, new: _Version) -> Iterator[tuple[int, int]]:
    """Authors for each stretch of open lines that the source has in its place, unless all plain."""
    for run in align(source.outline, new.outline):
        old, start, length = _certain(run, source.outline, new.outline)
        places = range(start, start + length)
        for author, group in groupby(places, new.authors.__getitem__):
            stretch = list(group)
            if author == _OPEN and not all(new.outline[place] & PLAIN for place in stretch):
                yield from ((place, source.authors[place - start + old]) for place in stretch)


def _is_much(offers: list[tuple[int, int]], new: _Version) -> bool:
    lines = telling(new.outline[place] for place, author in offers if author != NOBODY)
    return len(lines) >= LEAST_LINES_FROM_A_WORKTREE


def _is_little(offers: list[tuple[int, int]], new: _Version) -> bool:
    return len(telling(new.outline[place] for place, _ in offers)) < LEAST_LINES_THAT_RETURN


def _grown(run: Run, old: Outline, new: Outline) -> Run:
    a, b, length = run
    while a and b and old[a - 1] == new[b - 1]:
        a, b, length = a - 1, b - 1, length + 1
    while a + length < len(old) and b + length < len(new) and old[a + length] == new[b + length]:
        length += 1
    return Run(a, b, length)


def _certain_across(runs: list[Run], old: Outline, new: Outline) -> Iterator[Run]:
    """One line that is changed in its place casts no doubt on the lines around it."""
    groups: list[list[Run]] = []
    for run in runs:
        last = groups[-1][-1] if groups else None
        if last and run.old - last.old == run.new - last.new == last.length + 1:
            groups[-1].append(run)
        else:
            groups.append([run])
    for first, *rest in groups:
        group, last = (first, *rest), (rest or [first])[-1]
        if any(not new[n] & PLAIN for run in group for n in range(run.new, run.new + run.length)):
            whole = _certain(first._replace(length=last.new + last.length - first.new), old, new)
            for a, b, length in group:
                start, end = max(b, whole.new), min(b + length, whole.new + whole.length)
                yield Run(a + start - b, start, max(0, end - start))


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
