"""Decides whether a session has all of a query's words, and where.

The index lists the passages that may hold a word, and their text has the last say. Listing a
common word is slow, while the newest sessions are likely to have it near their start. So such a
word is looked for in the text alone, until its misses have cost as much as listing it would.
"""

import bisect
import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

from reprise_nvim.model import query
from reprise_nvim.store import passages
from reprise_nvim.store.database import Connection

SAMPLE = 200
COMMON = 0.02
"""A word is common if it is in more than this share of the newest passages."""
LISTING_SECONDS = 0.03
"""About what it takes to list a word that is in every passage."""
COMPARED = 4
"""How many passages with the rarest word are compared, to find the best hit of a session."""


class Passage(NamedTuple):
    num: int
    key: int
    part: int
    tokens: str


class Word:
    def __init__(self, db: Connection, word: str, sample: list[str]) -> None:
        self._db, self._word = db, word
        self.needle = query.needle(word)
        self.share = sum(self.needle in tokens for tokens in sample) / SAMPLE
        self.seconds_left = self.share * LISTING_SECONDS
        self.listed: list[int] | None = None
        """The numbers of the passages that may hold the word, in order, if the index was asked."""

    def look_up(self) -> set[int]:
        """Ask the index. Return the sessions that may hold the word."""
        *whole, prefix = ('"' + term.replace('"', '""') + '"' for term in query.terms(self._word))
        select = "SELECT group_concat(rowid) FROM search WHERE search MATCH ?"
        (numbers,) = self._db.execute(select, (" ".join([*whole, prefix + "*"]),)).fetchone()
        self.listed = sorted(map(int, numbers.split(","))) if numbers else []
        return {number >> passages.SESSION_SHIFT for number in self.listed}

    def passages_in(self, session: int) -> Iterator[Passage]:
        first, last = passages.numbers(session)
        if self.listed is None:
            while found := self._first_between(first, last):
                yield found
                first = found.num + 1
            return
        start, stop = bisect.bisect_left(self.listed, first), bisect.bisect(self.listed, last)
        for number in self.listed[start:stop]:
            if found := self._first_between(number, number):
                yield found

    def _first_between(self, first: int, last: int) -> Passage | None:
        found = self._db.execute(
            """SELECT num, key, part, tokens FROM passages
               WHERE num BETWEEN ? AND ? AND instr(tokens, ?) ORDER BY num LIMIT 1""",
            (first, last, self.needle),
        ).fetchone()
        return Passage(*found) if found else None


class Matcher:
    def __init__(self, db: Connection, text: str) -> None:
        newest = db.execute("SELECT tokens FROM passages ORDER BY num DESC LIMIT ?", (SAMPLE,))
        sample = [tokens for (tokens,) in newest]
        words = (Word(db, word, sample) for word in query.words(text))
        self._words = sorted(words, key=lambda word: (word.share, -len(word.needle)))
        self.sessions: set[int] | None = None
        """The only sessions that can match, if that is known. Replaced as more is learnt."""
        for word in self._words:
            if word.share <= COMMON and self.sessions != set():
                self._narrow(word)

    def best_passage(self, session: int) -> Passage | None:
        """The one with the most words, the title last. None unless the session has every word."""
        if self.sessions is not None and session not in self.sessions:
            return None
        found: list[Passage] = []
        started = time.monotonic()
        for word in self._words:
            if any(word.needle in each.tokens for each in found if each.key != passages.TITLE):
                continue
            compare = word.listed is not None and len(self._words) > 1 and not found
            holders = word.passages_in(session)
            found += (some := list(itertools.islice(holders, COMPARED if compare else 1)))
            if not some:
                word.seconds_left -= time.monotonic() - started
                if word.listed is None and word.seconds_left < 0:
                    self._narrow(word)
                return None
            if some[-1].key == passages.TITLE:
                found += itertools.islice(holders, 1)
        return max(found, key=self._score)

    def _score(self, passage: Passage) -> tuple[bool, int]:
        count = sum(word.needle in passage.tokens for word in self._words)
        return passage.key != passages.TITLE, count

    def _narrow(self, word: Word) -> None:
        started = time.monotonic()
        sessions = word.look_up()
        # The words left are commoner, so listing one of them would take at least as long.
        for other in self._words:
            other.seconds_left += time.monotonic() - started
        self.sessions = sessions if self.sessions is None else sessions & self.sessions
