"""Decides whether a session has all of a query's words, and where.

The index lists the passages that may hold a word, and their text has the last say. Listing a
common word is slow, while the newest sessions are likely to have it near their start. So such a
word is looked for in the text alone, until its misses have cost as much as listing it would.
"""

import bisect
import itertools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reprise_nvim.model import query
from reprise_nvim.store import passages
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.passages import Tier

SAMPLE = 200
COMMON = 0.02
"""A word is common if it is in more than this share of the newest passages."""
LISTING_SECONDS = 0.7e-6
"""About what it takes to list one passage."""
INDEXED_PREFIX = 2
"""FTS5 keeps a list for each prefix up to this length. A longer one it must put together whole."""
READING_COST = 10
"""Reading a passage takes about as long as adding this many to such a list."""
COMPARED = 4
"""How many passages with the rarest word are compared, to find the best hit of a session."""


class Passage(NamedTuple):
    num: int
    key: int
    part: int
    tokens: str

    @property
    def tier(self) -> Tier:
        return Tier.WORK if self.part < 0 else Tier.SAID


class Term:
    """A word, in the passages of one tier."""

    def __init__(self, db: Connection, word: str, tier: Tier, sample: list[str], size: int) -> None:
        self._db, self._word, self.tier = db, word, tier
        self._sample, self._size = sample, size
        self.needle = query.needle(word)
        sampled = sum(self.needle in tokens for tokens in sample)
        self.share = sampled / SAMPLE
        self.expected = sampled if len(sample) < SAMPLE else self.share * size
        """How many passages are likely to hold it."""
        self.listed: list[int] | None = None
        """The numbers of the passages that may hold the word, in order, if the index was asked."""
        self.sessions: set[int] = set()
        """Theirs."""

    def look_up(self) -> None:
        if self.listed is not None:
            return
        self.listed = self._holders()
        first = self.tier.value  # inlines `session_of`, which would take most of the time
        self.sessions = {(number - first) >> passages.SESSION_SHIFT for number in self.listed}

    def _holders(self) -> list[int]:
        """A rare word can end in a common one, as `src/buf` does. Its start then rules out most."""
        *whole, prefix = query.terms(self._word)
        if whole and len(prefix) > INDEXED_PREFIX:
            share = sum(f" {prefix}" in tokens for tokens in self._sample) / SAMPLE
            most = int(share * self._size / READING_COST)
            if self.expected < most:
                few = self._ask(whole, prefix[:INDEXED_PREFIX], most)
                if len(few) < most:
                    return [number for number in few if self._first_between(number, number)]
        return self._ask(whole, prefix)

    def _ask(self, whole: list[str], prefix: str, limit: int = -1) -> list[int]:
        quoted = " ".join('"' + term.replace('"', '""') + '"' for term in (*whole, prefix))
        (numbers,) = self._db.execute(
            """SELECT group_concat(rowid) FROM (SELECT rowid FROM search
               WHERE search MATCH ? AND rowid >= ? AND rowid < ? LIMIT ?)""",
            (f"{quoted}*", self.tier, self.tier + Tier.WORK, limit),
        ).fetchone()
        return sorted(json.loads(f"[{numbers or ''}]"))

    def listed_in(self, session: int) -> list[int]:
        listed, (first, last) = self.listed or [], passages.numbers(session, self.tier)
        return listed[bisect.bisect_left(listed, first) : bisect.bisect(listed, last)]

    def passages_in(self, session: int) -> Iterator[Passage]:
        if self.listed is None:
            first, last = passages.numbers(session, self.tier)
            while found := self._first_between(first, last):
                yield found
                first = found.num + 1
        for number in self.listed_in(session):
            if found := self._first_between(number, number):
                yield found

    def _first_between(self, first: int, last: int) -> Passage | None:
        found = self._db.execute(
            """SELECT num, key, part, tokens FROM passages
               WHERE num BETWEEN ? AND ? AND instr(tokens, ?) ORDER BY num LIMIT 1""",
            (first, last, self.needle),
        ).fetchone()
        return Passage(*found) if found else None


class Word:
    """A word, in any of some tiers."""

    def __init__(self, text: str, terms: list[Term], seen: Callable[[Passage], Passage]) -> None:
        self._seen = seen
        self.text, self.terms, self.needle = text, terms, terms[0].needle
        self.share = sum(term.share for term in terms) / len(terms)
        unlisted = sum(term.expected for term in terms if term.listed is None)
        self.seconds_left = unlisted * LISTING_SECONDS

    @property
    def is_listed(self) -> bool:
        return all(term.listed is not None for term in self.terms)

    def look_up(self) -> set[int]:
        """Ask the index. Return the sessions that may hold the word."""
        for term in self.terms:
            term.look_up()
        return set[int]().union(*(term.sessions for term in self.terms))

    def passages_in(self, session: int) -> Iterator[Passage]:
        indexed = (passage for term in self.terms for passage in term.passages_in(session))
        return (passage for passage in map(self._seen, indexed) if self.needle in passage.tokens)


class Lexicon:
    """What one search has learnt of its words, so that each of its passes goes on from there."""

    def __init__(self, db: Connection, read: passages.Reader = passages.read) -> None:
        self._db, self.read = db, read
        self.size: int = db.execute("SELECT max(num) FROM entries").fetchone()[0] or 1
        """Roughly how many passages a tier has, which would take long to count."""
        self._samples: dict[Tier, list[str]] = {}
        self._terms: dict[tuple[str, Tier], Term] = {}

    def word(self, text: str, tiers: Sequence[Tier]) -> Word:
        for tier in tiers:
            if (text, tier) not in self._terms:
                self._terms[text, tier] = Term(self._db, text, tier, self._sample(tier), self.size)
        return Word(text, [self._terms[text, tier] for tier in tiers], self.seen)

    def seen(self, passage: Passage) -> Passage:
        """With only the words that the reader gives."""
        if self.read is passages.read:
            return passage
        source = self.read(self._db, passages.session_of(passage.num), passage.key, passage.tier)
        text = source.passage(max(passage.part, ~passage.part))
        return passage._replace(tokens=query.tokenise(text))

    def _sample(self, tier: Tier) -> list[str]:
        if tier not in self._samples:
            select = "SELECT tokens FROM passages WHERE num >= ? AND num < ? ORDER BY num DESC"
            newest = self._db.execute(f"{select} LIMIT ?", (tier, tier + Tier.WORK, SAMPLE))
            self._samples[tier] = [tokens for (tokens,) in newest]
        return self._samples[tier]


class Matcher:
    def __init__(self, words: list[Word]) -> None:
        self._words = sorted(words, key=lambda word: (word.share, -len(word.needle)))
        self.sessions: set[int] | None = None
        """The only sessions that can match, if that is known. Replaced as more is learnt."""
        for word in self._words:
            if (word.share <= COMMON or word.is_listed) and self.sessions != set():
                self._narrow(word)

    def passages_in(self, session: int) -> Iterator[Passage]:
        """Those with any of the words, the rarest word's first."""
        return (passage for word in self._words for passage in word.passages_in(session))

    def best_passage(self, session: int) -> Passage | None:
        """The one with the most words, the title last. None unless the session has every word."""
        if self.sessions is not None and session not in self.sessions:
            return None
        found: list[Passage] = []
        started = time.monotonic()
        for word in self._words:
            if any(word.needle in each.tokens for each in found if each.key != passages.TITLE):
                continue
            compare = word.is_listed and len(self._words) > 1 and not found
            holders = word.passages_in(session)
            found += (some := list(itertools.islice(holders, COMPARED if compare else 1)))
            if not some:
                word.seconds_left -= time.monotonic() - started
                if not word.is_listed and word.seconds_left < 0:
                    self._narrow(word)
                return None
            if some[-1].key == passages.TITLE:
                found += itertools.islice(holders, 1)
        return max(found, key=self._score)

    def has_all(self, passage: Passage) -> bool:
        return all(word.needle in passage.tokens for word in self._words)

    def _score(self, passage: Passage) -> tuple[bool, int, bool]:
        count = sum(word.needle in passage.tokens for word in self._words)
        return passage.key != passages.TITLE, count, passage.tier is Tier.SAID

    def _narrow(self, word: Word) -> None:
        started = time.monotonic()
        sessions = word.look_up()
        # The words left are commoner, so listing one of them would take at least as long.
        for other in self._words:
            other.seconds_left += time.monotonic() - started
        self.sessions = sessions if self.sessions is None else sessions & self.sessions
