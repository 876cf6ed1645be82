"""Decides which stored turn each replayed turn is.

Every possible pair gets a weight for its evidence, and the heaviest chain of pairs that is in
order on both sides wins. So a repeated "go on" goes to the turn that its neighbours point to.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reprise_nvim.model.entries import Answer
from reprise_nvim.model.turns import Turn, Twins, overlap

SAME_ID, SAME_ANSWER, PART_OF_ANSWER, ANSWER_MISSING, OTHER_ANSWER = 6, 4, 3, 2, 1

_FORGETTABLE = ("cancelled", "failed")  # an agent can drop such a turn, prompt and all
_HEAD = 24  # a prompt with attachments is looked up by this many characters

# To stay linear, a text that many turns share is tried on only `_WINDOW` of them. They start
# `_LAG` of weight before the end of the best chain, so that a wrong pair can still be undone.
_WINDOW, _LAG = 24, 12


class _Pair(NamedTuple):
    stored: int
    replayed: Turn | None
    before: "_Pair | None"


def align(stored: list[Turn], replayed: list[Turn], twins: Twins) -> dict[Turn, Turn]:
    """Map replayed turns to stored ones, in order."""
    homes = {turn: home for turn in replayed if (home := _home(turn, twins))}
    taken = set(homes.values())
    index = _Index([turn for turn in stored[1:] if turn not in taken])
    # A replay that starts with an answer was compacted, and has lost turns of every kind.
    shortened = any(isinstance(entry, Answer) for entry in replayed[0].entries)
    chains = _Chains()
    for turn in replayed:
        if turn in homes:
            chains.offer(turn, homes[turn].index, SAME_ID)
        elif turn.prompt:
            for place in sorted(set(index.near(turn, chains.settled())), reverse=True):
                chains.offer(turn, place, _weight(stored[place], turn, shortened=shortened))
    return {turn: stored[place] for turn, place in chains.best()}


def _home(turn: Turn, twins: Twins) -> Turn | None:
    """The first id decides: later ones can be the output of a command whose prompt is gone."""
    return next((twins[entry][1] for entry in turn.whole if entry in twins), None)


def _weight(ours: Turn, theirs: Turn, *, shortened: bool) -> int:
    if not ours.was_sent_as(theirs.question):
        return 0
    if ours.answer == theirs.answer:
        return SAME_ANSWER
    if not ours.answer or not theirs.answer:
        return ANSWER_MISSING
    if overlap(ours.answer, theirs.answer):
        return PART_OF_ANSWER
    return 0 if shortened or ours.outcome in _FORGETTABLE else OTHER_ANSWER


class _Index:
    """Finds the stored turns that a replayed one could be."""

    def __init__(self, turns: list[Turn]) -> None:
        self._places: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._head_lengths: set[int] = set()
        for turn in turns:
            self._places["question", turn.question].append(turn.index)
            self._places["answer", turn.answer].append(turn.index)
            if turn.arguments:
                self._places["question", turn.arguments].append(turn.index)
            if turn.prompt and turn.prompt.attachments:
                self._places["head", turn.question[:_HEAD]].append(turn.index)
                self._head_lengths.add(min(_HEAD, len(turn.question)))

    def near(self, turn: Turn, after: int) -> Iterator[int]:
        heads = (("head", turn.question[:length]) for length in self._head_lengths)
        for key in (("question", turn.question), ("answer", turn.answer), *heads):
            places = self._places.get(key, [])
            start = max(0, min(bisect_right(places, after), len(places) - _WINDOW))
            yield from places[start : start + _WINDOW]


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

    def settled(self) -> int:
        return self._ends[max(0, len(self._ends) - _LAG)]

    def best(self) -> Iterator[tuple[Turn, int]]:
        pair: _Pair | None = self._pairs[-1]
        while pair and pair.replayed:
            yield pair.replayed, pair.stored
            pair = pair.before
