"""Agents that nobody has written: each is a set of habits that reshape a replay."""

from dataclasses import dataclass, field
from itertools import count

from support.replays import say, tool, user

MARKUP = [
    "<system-reminder>\nThe date is day {n}.\n</system-reminder>",
    '<env cwd="/p">linux {n}</env>\n<rules>Be brief, and continue.</rules>',
    "[hook {n} ran]",
    '{{"event": "tick", "n": {n}}}',
    "<!-- checkpoint {n} -->",
]
PROSE = [
    "Keep the list of open tasks up to date ({n}).",
    "Working directory: /p\nShell: sh\nTime: {n}",
    "Denk daran, kurz zu antworten.",
]
PROMPT_WRAPS = [
    "<user_query>\n{}\n</user_query>",
    "Human: {}",
    "[12:{n}] {}",
    "<ide>tab {n}</ide>\n{}",
    "{}\n\n<memo>note {n}</memo>",
    "Please act on this request\n{}\nand then stop",
]
ANSWER_WRAPS = ["<reply>{}</reply>", "Assistant: {}", "{}\n\n[tokens: {n}]", "[model x]{}"]
SUMMARY = "Earlier, two people worked on a parser. They fixed its lexer and agreed on next steps."
HABITS = {
    "ids": ["none", "same", "new", "reused", "counter"],
    "before": [None, *MARKUP, *PROSE],
    "between": [None, *MARKUP, *PROSE],
    "after": [None, *MARKUP, *PROSE],
    "prompt_wrap": ["{}", *PROMPT_WRAPS],
    "answer_wrap": ["{}", *ANSWER_WRAPS],
    "space": [" ", "  ", "\r\n"],
    "splits_prompts": [False, True],
    "splits_answers": [False, True],
    "tool_result": [None, "[result {n}]", "<output>{n} files</output>", "exit status {n}"],
    "cancel_mark": [None, "[stopped]", "<halt/>", "Generation was halted here."],
    "stopped_turns": ["whole", "prompt", "nothing"],
    "preamble": [None, "<setup>tools</setup>", SUMMARY],
    "wake_up": ["<task-notification>job {n}</task-notification>", "Job {n} has finished."],
}
"""The first of each is what a faithful agent does."""


@dataclass
class Exchange:
    """What really happened in one turn."""

    number: int
    prompt: str
    answer: str
    outcome: str = "end_turn"
    with_tool: bool = False
    afterwards: str = ""  # streamed after the turn had ended
    attachments: list[str] = field(default_factory=list)


class Agent:
    def __init__(self, **habits):
        vars(self).update({name: values[0] for name, values in HABITS.items()}, **habits)
        self._counter, self._ticks = count(), count(10)

    def __repr__(self):
        odd = {k: v for k, v in vars(self).items() if k in HABITS and v != HABITS[k][0]}
        return f"Agent(**{odd})"

    def live(self, turn):
        updates = [self._tool(turn, "live")] if turn.with_tool else []
        for part, text in (("a", turn.answer), ("b", turn.afterwards)):
            updates += [say(text, self._id(f"{part}{turn.number}", "live"))] if text else []
        return updates

    def replay(self, turns):
        self._counter, self._ticks = count(), count(10)
        updates = [*self._pad(self.preamble), say("Understood.")] if self.preamble else []
        return updates + [update for turn in turns for update in self._turn(turn)]

    def _turn(self, turn):
        stopped = turn.outcome in ("cancelled", "failed")
        if stopped and self.stopped_turns == "nothing":
            return
        text = turn.prompt
        if text.startswith("/"):
            text = "Study this project, and write down how it is built."
        text = self._fill(self.prompt_wrap, text.replace(" ", self.space))
        yield from self._pad(self.before)
        ref = self._id(f"u{turn.number}")
        yield from (user(piece, ref) for piece in _cut(text, self.splits_prompts))
        for name in turn.attachments:
            yield user(f"Contents of {name}\nprint({turn.number})", ref)
        yield from self._pad(self.between)
        if not stopped or self.stopped_turns == "whole":
            if turn.with_tool:
                yield self._tool(turn)
                yield from self._pad(self.tool_result)
            yield from self._answer(turn.answer, f"a{turn.number}")
        if turn.afterwards:
            yield from self._pad(self.wake_up)
            yield from self._answer(turn.afterwards, f"b{turn.number}")
        yield from self._pad(self.cancel_mark if stopped else self.after)

    def _answer(self, text, name):
        if text:
            text = self._fill(self.answer_wrap, text.replace(" ", self.space))
            yield from (say(piece, self._id(name)) for piece in _cut(text, self.splits_answers))

    def _tool(self, turn, when="replay"):
        ref = self._id(f"t{turn.number}", when) or f"t{turn.number}"
        return tool(ref, f"run {turn.number}", status="completed")

    def _pad(self, template):
        return [user(self._fill(template), self._id(f"p{next(self._ticks)}"))] if template else []

    def _fill(self, template, *text):
        return template.format(*text, n=next(self._ticks))

    def _id(self, name, when="replay"):
        if self.ids == "counter":
            return str(next(self._counter))
        reused = name[0] if when == "replay" else name
        return {"none": None, "same": name, "new": when + name, "reused": reused}[self.ids]


def _cut(text, in_two):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if in_two else [text]
