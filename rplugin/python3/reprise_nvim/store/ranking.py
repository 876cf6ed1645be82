"""Scores sessions that have only some of a query's words.

A word weighs more the rarer it is. It counts once for being in the session, and again for being
in its best turn, in its best passage and in that passage's best line. The index alone gives a
rough score, and only the best sessions by that are read.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

from reprise_nvim.store import hits, passages
from reprise_nvim.store.connection import Connection
from reprise_nvim.store.matching import Lexicon, Passage, Word
from reprise_nvim.store.passages import Tier
from reprise_nvim.store.schema import is_kind

MOST_LISTED = 8000
"""Passages, over all words. The commonest words beyond that only reorder what the others find."""
MOST_FOR_THE_RAREST = 30_000
PASSAGES_READ = 8
WORTH = {Tier.SAID: 1.0, Tier.WORK: 0.7}

_ITS_PROMPT = f"""SELECT max(position) FROM entries WHERE session = ?1 AND {is_kind("prompt")}
    AND position <= (SELECT position FROM entries WHERE session = ?1 AND key = ?2)"""


class Ranker:
    def __init__(self, db: Connection, lexicon: Lexicon, texts: list[str]) -> None:
        words = (lexicon.word(text, list(Tier)) for text in texts)
        self._db, self._words = db, sorted(words, key=lambda word: word.share)
        self._lexicon = lexicon
        sessions = db.execute("SELECT max(num) FROM sessions").fetchone()[0] or 1
        self._weights: dict[str, float] = {}
        self._in_sessions: dict[int, float] = defaultdict(float)
        self._in_passages: dict[int, float] = defaultdict(float)
        room = float(MOST_LISTED)
        for word in self._words:
            holders = sum(term.expected for term in word.terms)
            spread = min(holders, sessions)
            if holders <= (room if self._in_sessions else MOST_FOR_THE_RAREST):
                spread = len(word.look_up())
                holders = sum(len(term.listed or ()) for term in word.terms)
                room = max(0, room - holders)
            rarity = (1 + sessions / max(1, spread)) * (1 + lexicon.size / max(1, holders))
            self._weights[word.text] = math.log(rarity)
            if word.is_listed:
                self._count(word)

    def _count(self, word: Word) -> None:
        seen: set[int] = set()
        for term in word.terms:
            weight = self._weights[word.text] * WORTH[term.tier]
            for session in term.sessions - seen:
                self._in_sessions[session] += weight
            seen |= term.sessions
            for number in term.listed or ():
                self._in_passages[number] += weight

    @property
    def knows_all(self) -> bool:
        """Else a session without a rough score may still have a very common word."""
        return all(word.is_listed for word in self._words)

    def roughly(self) -> list[int]:
        """The best sessions first, and of equal ones the latest."""
        lightest_first = sorted(self._in_passages, key=self._in_passages.__getitem__)
        best = {passages.session_of(number): number for number in lightest_first}
        scores = (
            (score + 2 * self._in_passages[best[session]], session)
            for session, score in self._in_sessions.items()
        )
        return [session for _, session in sorted(scores, reverse=True)]

    def read(self, session: int) -> tuple[float, Passage] | None:
        """Its score but for the best line, and its best passage. None if it has no word."""
        if not (found := self._heaviest(session)):
            return None
        turns = defaultdict(list)
        for passage, held in found.items():
            turns[self._db.execute(_ITS_PROMPT, (session, passage.key)).fetchone()].append(held)
        best = max(found, key=lambda each: (sum(found[each]), each.key != passages.TITLE))
        in_turn = max(map(_together, turns.values()))
        return _together(found.values()) + in_turn + sum(found[best]), best

    def hit(self, session: int, passage: Passage) -> tuple[float, hits.Hit]:
        """The passage's best line, and what that adds to the score."""
        hit = hits.find(self._db, session, passage, self._weights, self._lexicon.read)
        return hit.weight * WORTH[passage.tier], hit

    def _heaviest(self, session: int) -> dict[Passage, list[float]]:
        """And one more for each word that those lack. With each, what each word is worth in it."""
        listed = {n for word in self._words for term in word.terms for n in term.listed_in(session)}
        numbers = sorted(listed, key=lambda number: (-self._in_passages[number], number))
        select = "SELECT num, key, part, tokens FROM passages WHERE num = ?"
        read = (self._db.execute(select, (number,)) for number in numbers[:PASSAGES_READ])
        seen = (self._lexicon.seen(Passage(*row)) for rows in read for row in rows)
        found = {each: self._held(each) for each in seen}
        for index, word in enumerate(self._words):
            lacking = not any(held[index] for held in found.values())
            if lacking and (passage := next(word.passages_in(session), None)):
                found[passage] = self._held(passage)
        return {passage: held for passage, held in found.items() if any(held)}

    def _held(self, passage: Passage) -> list[float]:
        worth, tokens = WORTH[passage.tier], passage.tokens
        return [self._weights[word.text] * worth * (word.needle in tokens) for word in self._words]


def _together(held: Iterable[list[float]]) -> float:
    return sum(max(of_a_word) for of_a_word in zip(*held, strict=True))
