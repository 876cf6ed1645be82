"""A transcript cut into turns, and the entries that a replay shares with it by id."""

import itertools
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reprise_nvim.model.entries import Answer, Body, Entry, Plan, Prompt, ToolCall
from reprise_nvim.model.prompts import Queued


@dataclass(eq=False)
class Turn:
    """Only the first turn of a list has no prompt. It holds whatever stands before one."""

    index: int
    prompt: Prompt | None = None
    entries: list[Entry] = field(default_factory=list)

    @property
    def whole(self) -> list[Entry]:
        return [self.prompt, *self.entries] if self.prompt else self.entries

    @property
    def outcome(self) -> str | None:
        return self.prompt.outcome if self.prompt else None

    @cached_property
    def question(self) -> str:
        return str(self.prompt.body).strip() if self.prompt else ""

    @cached_property
    def answer(self) -> str:
        return "".join(str(each.body) for each in self.entries if type(each) is Answer).strip()

    @cached_property
    def arguments(self) -> str:
        """What follows a slash command, which an agent can replay in the prompt's place."""
        words = self.question.split(maxsplit=1) if self.question.startswith("/") else []
        return words[1] if len(words) == 2 else ""

    def was_sent_as(self, text: str) -> bool:
        """Attachments come back after the typed text, in a form of the agent's own."""
        if self.prompt is None:
            return False
        if self.prompt.attachments and text.startswith(self.question):
            return True
        return text == self.question or bool(text and text == self.arguments)


Twins = dict[Entry, tuple[Entry, Turn]]
"""For a replayed entry, the stored one that has its id, and that one's turn."""


def split(entries: Iterable[Entry]) -> list[Turn]:
    turns = [Turn(0)]
    for entry in entries:
        if isinstance(entry, Prompt):
            turns.append(Turn(len(turns), entry))
        else:
            turns[-1].entries.append(entry)
    return turns


def join_pieces(replayed: list[Turn], stored: list[Turn]) -> list[Turn]:
    """Without ids, the chunks of one prompt look like unanswered prompts. We know what we sent."""
    sent = sorted({str(turn.prompt.body) for turn in stored if turn.prompt})
    turns: list[Turn] = []
    start = 0
    while start < len(replayed):
        turn, text = replayed[start], ""
        for index in range(start, len(replayed)):
            piece = replayed[index]
            if not piece.prompt or piece.prompt.ref:
                break
            text += str(piece.prompt.body)
            place = bisect_left(sent, text)
            if place == len(sent) or not sent[place].startswith(text):
                break
            if sent[place] == text and index > start:
                turn = replace(piece, prompt=replace(piece.prompt, body=Body(text)))
            if sent[place] == text or piece.entries:
                break
        turns.append(turn)
        start = turn.index + 1
    return turns


def without_refused(replay: list[Entry], queue: Sequence[Queued]) -> list[Entry]:
    """An agent can record a prompt and then refuse it, as for a sign-in. We send it again."""
    turns = split(replay)
    refused = {
        turn.prompt
        for turn, following in itertools.pairwise(turns)
        if not turn.entries and turn.question == following.question
    }
    if not (last := turns[-1]).entries:
        for queued in queue:
            prompt = Prompt(
                body=Body(queued.text), attachments=[a.label for a in queued.attachments]
            )
            if Turn(0, prompt).was_sent_as(last.question):
                refused.add(last.prompt)
    return [entry for entry in replay if entry not in refused]


def find_twins(stored: list[Turn], replayed: list[Turn]) -> Twins:
    """An id that is only a counter can name another entry each time, so the text must agree."""
    twins: Twins = {}
    ours = _by_unique_id(stored)
    for key, (entry, turn) in _by_unique_id(replayed if ours else []).items():
        if key in ours:
            twin, home = ours[key]
            if _alike(twin, entry) or home.was_sent_as(turn.question):
                twins[entry] = twin, home
    return twins


def overlap(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _by_unique_id(turns: list[Turn]) -> dict[tuple[str, str], tuple[Entry, Turn]]:
    found, repeated = dict[tuple[str, str], tuple[Entry, Turn]](), set[tuple[str, str]]()
    for turn in turns:
        for entry in turn.whole:
            if entry.ref and not isinstance(entry, Plan):  # a plan keeps its id across turns
                key = entry.kind, entry.ref
                if key in found:
                    repeated.add(key)
                found[key] = entry, turn
    for key in repeated:
        del found[key]
    return found


def _alike(stored: Entry, replayed: Entry) -> bool:
    if isinstance(stored, ToolCall) and isinstance(replayed, ToolCall):
        same_input = stored.input and stored.input == replayed.input
        return bool(same_input) or stored.title == replayed.title
    return overlap(str(stored.body), str(replayed.body))
