"""A transcript cut into turns, and the entries that a replay shares with it by id."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reprise_nvim.model.entries import (
    INTERRUPTED,
    REPLAYED,
    RUNNING,
    Answer,
    Body,
    Entry,
    Plan,
    Prompt,
    ToolCall,
)
from reprise_nvim.model.prompts import Queued
from reprise_nvim.model.wording import (
    TELLING,
    core,
    frames,
    is_markup,
    is_remark,
    resembles,
    squash,
)


@dataclass(eq=False)
class Turn:
    """Only the first turn of a list has no prompt. It holds whatever stands before one.

    In a replay every user message starts one, whoever wrote it. `question` and `answer` are
    without white space.
    """

    index: int
    prompt: Prompt | None = None
    entries: list[Entry] = field(default_factory=list)
    was_in_pieces: bool = False

    @property
    def whole(self) -> list[Entry]:
        return [self.prompt, *self.entries] if self.prompt else self.entries

    @property
    def outcome(self) -> str | None:
        return self.prompt.outcome if self.prompt else None

    @property
    def is_open(self) -> bool:
        """Whether we did not see how it ended."""
        return self.outcome in (INTERRUPTED, REPLAYED, RUNNING, None)

    @property
    def was_stopped(self) -> bool:
        """An agent can drop such a turn, prompt and all."""
        return self.outcome in ("cancelled", "failed")

    @property
    def text(self) -> str:
        return str(self.prompt.body) if self.prompt else ""

    @cached_property
    def question(self) -> str:
        return squash(self.text)

    @property
    def answers(self) -> list[str]:
        return [str(each.body) for each in self.entries if type(each) is Answer]

    @cached_property
    def answer(self) -> str:
        return squash("".join(self.answers))

    @cached_property
    def core(self) -> str:
        return core(self.answer)

    @cached_property
    def is_silent(self) -> bool:
        """Whether no answer in it is likely to be the model's."""
        return all(map(is_remark, self.answers))

    @property
    def is_brief(self) -> bool:
        """Whether the answer is no more than an acknowledgement could be."""
        return len(self.answer) < 3 * TELLING and ToolCall not in map(type, self.entries)

    @property
    def is_memorable(self) -> bool:
        """Whether an agent that has lost nothing would replay it."""
        return self.outcome in ("end_turn", REPLAYED) and bool(self.answer) and not self.is_command

    @property
    def is_command(self) -> bool:
        return self.question.startswith("/")

    @cached_property
    def arguments(self) -> str:
        """What follows a slash command, which an agent can replay in the prompt's place."""
        return "".join(self.text.split()[1:]) if self.is_command else ""

    def was_sent_as(self, text: str) -> bool:
        """Attachments come back after the typed text, in a form of the agent's own."""
        if self.prompt is None:
            return False
        if self.prompt.attachments and text.startswith(self.question):
            return True
        return text == self.question or bool(text and text == self.arguments)

    def stands_in(self, other: "Turn") -> bool:
        """Whether the other's prompt is this one with something around it."""
        return self.question in other.question and (
            len(self.question) >= TELLING
            or frames(other.question, self.question)
            or self.question in map(squash, other.text.splitlines())
        )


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
    sent = {squash(line) for turn in stored for line in turn.text.splitlines()}
    turns = replayed[:1]
    for turn in replayed[1:]:
        last = turns[-1]
        unnamed = last.prompt and turn.prompt and not (last.prompt.ref or turn.prompt.ref)
        if last.prompt and unnamed and not last.entries and _is_cut(last.text, turn.text, sent):
            prompt = replace(last.prompt, body=Body(last.text + turn.text))
            turns[-1] = Turn(last.index, prompt, turn.entries, was_in_pieces=True)
        else:
            turn.index = len(turns)
            turns.append(turn)
    return turns


def _is_cut(before: str, after: str, lines: set[str]) -> bool:
    """Whether the border runs through an element, or through a line that we sent."""
    if before.startswith("<") and not is_markup(before) and is_markup(before + after):
        return True
    left, right = squash(before.rpartition("\n")[2]), squash(after.partition("\n")[0])
    line = left + right
    if not (left and right) or left in lines or right in lines:
        return False
    return line in lines or (core(line) in lines and core(line) not in (core(left), core(right)))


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
            sent = Turn(0, prompt)
            if sent.was_sent_as(last.question) or frames(last.question, sent.question):
                refused.add(last.prompt)
    return [entry for entry in replay if entry not in refused]


def find_twins(stored: list[Turn], replayed: list[Turn]) -> Twins:
    """An id that is only a counter can name another entry each time, so the text must agree."""
    twins: Twins = {}
    ours = _by_unique_id(stored)
    for key, (entry, turn) in _by_unique_id(replayed if ours else []).items():
        if key in ours:
            twin, home = ours[key]
            retitled = isinstance(entry, ToolCall) and home.was_sent_as(turn.question)
            if retitled or _alike(twin, entry):
                twins[entry] = twin, home
    return twins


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
    one, other = str(stored.body), str(replayed.body)
    return one == other or resembles(squash(one), squash(other))
