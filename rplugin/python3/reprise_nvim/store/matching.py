"""Decides whether a session has all of a query's words, and where.

The index lists the passages that may hold a word, and their text has the last say. Listing a
common word is slow, while the newest sessions are likely to have it near their start. So such a
word is looked for in the text alone, until that turns out to be the slower way.
"""

import bisect
import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

from reprise_nvim.model import query
from reprise_nvim.store import passages
from reprise_nvim.store.database import Connection

COMMON = 4000
"""A word is common if this many passages have it."""
READING_SECONDS = 0.008
COMPARED = 4
"""How many passages with the rarest word are compared, to find the best hit of a session."""


class Passage(NamedTuple):
    key: int
    part: int
    tokens: str


class Word:
    def __init__(self, db: Connection, word: str) -> None:
        self._db = db
        self.needle = query.needle(word)
        self.listed: list[int] | None = None
        """The numbers of the passages that may hold the word, in order, if the index was asked."""

    def look_up(self, limit: int | None = None) -> None:
        # Leading punctuation is the tail of some token, which an index cannot find.
        tokens = self.needle.partition(" ")[2].split()
        if self.listed is not None or not tokens:
            return
        match = " ".join('"{}"'.format(token.replace('"', '""')) for token in tokens) + "*"
        count, numbers = self._db.execute(
            """SELECT count(*), group_concat(rowid)
               FROM (SELECT rowid FROM search WHERE search MATCH ? LIMIT ?)""",
            (match, limit or -1),
        ).fetchone()
        if count != limit:
            self.listed = sorted(map(int, numbers.split(","))) if count else []

    def passages_in(self, session: int) -> Iterator[Passage]:
        first, last = passages.numbers(session)
        if self.listed is None:
            while found := self._first_between(first, last):
                yield Passage(*found[1:])
                first = found[0] + 1
            return
        for index in range(
            bisect.bisect_left(self.listed, first), bisect.bisect(self.listed, last)
        ):
            if found := self._first_between(self.listed[index], self.listed[index]):
                yield Passage(*found[1:])

    def _first_between(self, first: int, last: int) -> tuple[int, int, int, str] | None:
        found: tuple[int, int, int, str] | None = self._db.execute(
            """SELECT num, key, part, tokens FROM passages
               WHERE num BETWEEN ? AND ? AND instr(tokens, ?) ORDER BY num LIMIT 1""",
            (first, last, self.needle),
        ).fetchone()
        return found


class Matcher:
    def __init__(self, db: Connection, text: str) -> None:
        self._words = [Word(db, word) for word in query.words(text)]
        self.sessions: set[int] | None = None
        """The only sessions that can match, if that is known."""
        self._look_up(COMMON)
        self._seconds_left = READING_SECONDS

    def best_passage(self, session: int) -> Passage | None:
        """The one with the most words, the title last. None unless the session has every word."""
        if self.sessions is not None and session not in self.sessions:
            return None
        started = time.monotonic()
        found = self._passages(session)
        if not found and self._seconds_left > 0:
            self._seconds_left -= time.monotonic() - started
            if self._seconds_left <= 0:
                self._look_up(None)
        return max(found, key=self._score, default=None)

    def _passages(self, session: int) -> list[Passage]:
        found: list[Passage] = []
        for word in self._words:
            if any(word.needle in each.tokens for each in found if each.key != passages.TITLE):
                continue
            compare = word.listed is not None and len(self._words) > 1 and not found
            holders = word.passages_in(session)
            some = list(itertools.islice(holders, COMPARED if compare else 1))
            if not some:
                return []
            if some[-1].key == passages.TITLE:
                some += itertools.islice(holders, 1)
            found += some
        return found

    def _score(self, passage: Passage) -> tuple[bool, int]:
        count = sum(word.needle in passage.tokens for word in self._words)
        return passage.key != passages.TITLE, count

    def _look_up(self, limit: int | None) -> None:
        for word in self._words:
            if word.listed is None and self.sessions != set():
                word.look_up(limit)
                self._narrow(word.listed)
        self._words.sort(key=lambda word: (word.listed is None, len(word.listed or ())))

    def _narrow(self, listed: list[int] | None) -> None:
        if listed is not None:
            sessions = {number >> passages.SESSION_SHIFT for number in listed}
            self.sessions = sessions if self.sessions is None else sessions & self.sessions
