"""Decides which stored turn each replayed turn is.

Every possible pair gets a weight for its evidence, and the heaviest chain of pairs that is in
order on both sides wins. So a repeated "go on" goes to the turn that its neighbours point to.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from reprise_nvim.model.turns import Turn, Twins
from reprise_nvim.model.wording import TELLING, is_markup, resembles, shares

# By how the prompts compare: the weight if the answers are the same, alike, or one is missing.
_SAME_PROMPT, _WRAPPED_PROMPT, _PART_OF_PROMPT = (9, 7, 4), (8, 6, 3), (6, 4, 0)
_ONLY_ANSWER, _ONLY_PROMPT, _SAME_ID = 2, 1, 3

# To stay linear, a text that many turns share is tried on only `_WINDOW` of them. They start
# `_LAG` of weight before the end of the best chain, so that a wrong pair can still be undone.
_WINDOW, _LAG = 16, 27
_NEXT = 3  # this many turns after the best chain are tried, whatever their text
_HEAD = 400  # a text is looked up by the words among this many characters


class _Pair(NamedTuple):
    stored: int
    replayed: Turn | None
    before: "_Pair | None"


def align(stored: list[Turn], replayed: list[Turn], twins: Twins) -> dict[Turn, Turn]:
    """Map replayed turns to stored ones, one to one and in order."""
    if len(stored) == 1:
        return {}
    index, chains = _Index(stored[1:]), _Chains()
    for turn, reply in _with_replies(replayed[1:]):
        home = next(
            (twins[each][1] for each in (*turn.whole, *reply.entries) if each in twins), None
        )
        places = index.copies(turn, chains.settled()) or index.near(turn, reply, chains.settled())
        if (following := chains.end() + 1) not in places:
            places.update(range(following, min(following + _NEXT, len(stored))))
        for place in sorted(places | {home.index if home else 0}, reverse=True):
            if place > 0:
                weight = _weight(stored[place], turn, reply)
                if stored[place] is home and (
                    weight > _ONLY_PROMPT or turn.entries or turn is reply
                ):
                    weight += _SAME_ID
                chains.offer(turn, place, weight)
    return {turn: stored[place] for turn, place in reversed(list(chains.best()))}


def _with_replies(turns: list[Turn]) -> list[tuple[Turn, Turn]]:
    """A prompt's answer can stand behind further user messages."""
    pairs: list[tuple[Turn, Turn]] = []
    for turn in reversed(turns):
        pairs.append((turn, turn if turn.answer or not pairs else pairs[-1][1]))
    return pairs[::-1]


def _weight(ours: Turn, theirs: Turn, reply: Turn) -> int:
    if ours.was_sent_as(theirs.question):
        weights = _SAME_PROMPT
    elif ours.stands_in(theirs):
        weights = _WRAPPED_PROMPT
    elif ours.is_command or ours.question in theirs.question or theirs.question in ours.question:
        weights = _PART_OF_PROMPT
    else:
        heard = theirs.answer and ours.answer in (theirs.answer, theirs.core)
        return _ONLY_ANSWER if heard or _tells(ours.answer, theirs.answer) else 0
    same, alike, missing = weights
    if ours.answer and reply.answer:
        borrowed = reply is not theirs
        if ours.answer == reply.answer:
            return same - borrowed
        if resembles(ours.answer, reply.core) or resembles(ours.answer, reply.answer):
            return alike - borrowed
    if theirs.is_silent:
        return missing + (not ours.answer and missing > 0)
    if ours.answer:
        return _ONLY_PROMPT if missing and not ours.was_stopped else 0
    # An unanswered prompt can be joined to the next one, whose answer this then is.
    alone = weights is _SAME_PROMPT or ours.is_open or _adds_no_prompt(ours, theirs)
    return missing if alone else 0


def _tells(ours: str, theirs: str) -> bool:
    return min(len(ours), len(theirs)) >= TELLING and shares(ours, theirs)


def _adds_no_prompt(ours: Turn, theirs: Turn) -> bool:
    before, _, after = theirs.text.partition(ours.text.strip())
    return is_markup(before + after) or (before.rstrip().endswith(":") and is_markup(after))


class _Index:
    """Finds the stored turns that a replayed one could be."""

    def __init__(self, turns: list[Turn]) -> None:
        self._turns = turns
        self._copies: dict[tuple[str, str], list[int]] = defaultdict(list)
        for turn in turns:
            self._copies[turn.question, turn.answer].append(turn.index)

    def copies(self, turn: Turn, after: int) -> set[int]:
        places = self._copies.get((turn.question, turn.answer), [])
        return _window([places], after) if turn.answer else set()

    def near(self, turn: Turn, reply: Turn, after: int) -> set[int]:
        words = _words(turn.text) | _words("".join(reply.answers))
        keys = {turn.question, reply.answer, *words} & self._by_key.keys()
        rarest = sorted((self._by_key[key] for key in keys), key=lambda each: (len(each), each[0]))
        return _window(rarest[:_WINDOW], after)

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        """A turn is under its texts and the rarest word of each, which survives any wrapping."""
        words = [(_words(turn.text), _words("".join(turn.answers))) for turn in self._turns]
        counts = Counter(word for both in words for each in both for word in each)
        places = defaultdict(list)
        for turn, both in zip(self._turns, words, strict=True):
            rarest = (min(sorted(each), key=counts.__getitem__, default="") for each in both)
            for key in {turn.question, turn.arguments, turn.answer, *rarest} - {""}:
                places[key].append(turn.index)
        return places


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text[:_HEAD]))


def _window(lists: Iterable[list[int]], after: int) -> set[int]:
    found: set[int] = set()
    for places in lists:
        start = max(0, min(bisect_right(places, after), len(places) - _WINDOW))
        found.update(places[start : start + _WINDOW])
    return found


class _Chains:
    """For each total weight, the chain that reaches it earliest in the stored transcript."""

    def __init__(self) -> None:
        self._ends = [-1]
        self._pairs = [_Pair(-1, None, None)]

    def offer(self, turn: Turn, place: int, weight: int) -> None:
        """Offer one turn's places last first, so that it cannot follow itself."""
        start = bisect_left(self._ends, place)
        stop = start + weight
        first = bisect_right(self._ends, place, start)
        if first < stop:
            pair = _Pair(place, turn, self._pairs[start - 1])
            self._ends[first:stop] = [place] * (stop - first)
            self._pairs[first:stop] = [pair] * (stop - first)

    def end(self) -> int:
        return max(0, self._ends[-1])

    def settled(self) -> int:
        return self._ends[max(0, len(self._ends) - _LAG)]

    def best(self) -> Iterator[tuple[Turn, int]]:
        pair: _Pair | None = self._pairs[-1]
        while pair and pair.replayed:
            yield pair.replayed, pair.stored
            pair = pair.before
