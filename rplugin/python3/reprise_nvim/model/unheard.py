"""Keeps count of the stored answers that a replay has not yet accounted for.

Each counts once, so a second "Done." is news.
"""

from bisect import bisect_left

from reprise_nvim.model.entries import Activity, Answer, ToolCall
from reprise_nvim.model.turns import Turn, Twins
from reprise_nvim.model.wording import (
    TELLING,
    core,
    is_markup,
    is_respelled,
    resembles,
    shares,
    squash,
)


class Unheard:
    def __init__(self, twins: Twins) -> None:
        self._twins = twins
        self._left: dict[Turn, str] = {}
        self._ids_last = any(
            type(entry) is Answer and len(entry.ref) >= TELLING / 2 for entry in twins
        )

    def strike(self, ours: Turn, theirs: Turn) -> None:
        left = self._of(ours)
        if left in theirs.answer:
            left = ""
        for said in map(squash, theirs.answers if left else ()):
            inside = [text for text in (said, core(said)) if text in left][:1]
            inside = inside or [text for text in map(squash, ours.answers) if text in said]
            for text in inside or [_start_in(left, core(said))]:
                left = left.replace(text, "", 1)
        self._left[ours] = left

    def differ(self, ours: Turn, theirs: Turn) -> bool:
        """Whether both have an answer, and the two have nothing in common."""
        if not ours.answer or ours.answer == theirs.answer or theirs.is_silent:
            return False
        alike = self._shares_an_id(ours, theirs) or resembles(ours.answer, theirs.core)
        alike = alike or is_respelled(ours.answer, theirs.answer)
        return not alike and self._of(ours) == ours.answer

    def in_any(self, turns: list[Turn], theirs: Turn) -> bool:
        """Whether their answer is, or begins or ends with, one that we still miss."""
        missed = (turn.answer for turn in turns if self._of(turn))
        return any(resembles(answer, theirs.core) for answer in missed)

    def holds(self, ours: Turn, theirs: Turn, *, expected: bool, beside: bool) -> bool:
        """Whether their answer is some of ours.

        Less will do if it is `expected`, since it has no prompt of its own, or is `beside` ours.
        """
        left, said = self._of(ours), theirs.answer
        subagents = (each for each in ours.entries if type(each) is Activity and each.ref)
        if len(said) >= TELLING and any(said in squash(str(each.body)) for each in subagents):
            return True
        if said not in left and not said.startswith(left):
            said = theirs.core
        if theirs.is_silent and not shares(left, said):
            titles = {each.title for each in theirs.entries if type(each) is ToolCall}
            same_call = any(type(e) is ToolCall and e.title in titles for e in ours.entries)
            return self._shares_an_id(ours, theirs) or (expected and same_call)
        if not left:
            return False
        if expected:
            return resembles(left, said) or bool(_start_in(left, said))
        if self._shares_an_id(ours, theirs):
            return True
        if self._ids_last and all(each.ref for each in theirs.entries):
            return False
        if len(left) == len(said) and (beside or len(said) >= TELLING or left != said):
            return resembles(left, said)
        if beside and (left.startswith(said) or left.endswith(said)):
            return True
        if beside and left in said:  # only a turn that was cut off can have much more to it
            may_grow = ours.is_open and left == ours.answer and len(left) >= TELLING / 3
            if may_grow or (shares(left, said) and is_markup(said.partition(left)[2])):
                return True
        return min(len(left), len(said)) >= TELLING and shares(left, said)

    def _of(self, ours: Turn) -> str:
        return self._left.get(ours, ours.answer)

    def _shares_an_id(self, ours: Turn, theirs: Turn) -> bool:
        return any(self._twins[each][1] is ours for each in theirs.entries if each in self._twins)


def _start_in(left: str, said: str) -> str:
    """The start of `left` that `said` is, but for a label before it or markup after it."""
    length = bisect_left(range(len(left)), True, key=lambda end: left[: end + 1] not in said)
    start = left[:length]
    return start if shares(start, said) and is_markup(said.partition(start)[2]) else ""
