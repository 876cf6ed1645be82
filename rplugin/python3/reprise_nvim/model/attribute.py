"""Says whose each part of a replay is: ours, another client's, or the agent's own padding.

A user message proves nothing, since agents invent them. An answer that we do not have does.
"""

from collections import Counter
from dataclasses import dataclass

from reprise_nvim.model.align import align
from reprise_nvim.model.entries import REPLAYED, Answer, Body, Entry, Prompt, ToolCall
from reprise_nvim.model.padding import Padding, as_prompt
from reprise_nvim.model.turns import Turn, Twins
from reprise_nvim.model.unheard import Unheard
from reprise_nvim.model.wording import TELLING, is_markup, is_remark, is_respelled, narrates, squash

NEARBY = 8
"""How many stored turns on each side are searched for text that a replay has out of place."""


@dataclass(eq=False)
class Part:
    """One turn as the agent replays it, without padding. With no `ours`, we lack it."""

    prompt: Prompt
    entries: list[Entry]
    end: int  # the index of the last replayed turn in it
    ours: Turn | None = None
    in_doubt: bool = False


@dataclass(eq=False)
class _Run:
    """Unpaired user messages in a row. Only the last can have an answer."""

    messages: list[Turn]
    before: Turn  # the stored turn of the pair before it
    adjoins: bool  # whether it goes on from that pair's prompt, with no answer between
    after: Turn | None = None  # and of the pair after it

    @property
    def reply(self) -> Turn:
        return self.messages[-1]


def attribute(stored: list[Turn], replayed: list[Turn], twins: Twins) -> list[Part]:
    return _Attribution(stored, replayed, twins).parts


def _is_chance(ours: Turn, theirs: Turn, previous: Turn) -> bool:
    """Whether all that the two share is a short answer. The first message can be a summary."""
    related = (
        ours.is_command or ours.question in theirs.question or theirs.question in ours.question
    )
    short = 0 < len(theirs.answer) < TELLING
    prompt = previous if is_markup(theirs.text) and not previous.entries else theirs
    return short and not related and prompt.index > 1 and not is_markup(prompt.text)


class _Attribution:
    def __init__(self, stored: list[Turn], replayed: list[Turn], twins: Twins) -> None:
        self.parts: list[Part] = []
        self._stored, self._unheard = stored, Unheard(twins)
        self._pairs = align(stored, replayed, twins)
        for theirs, ours in self._pairs.items():
            self._unheard.strike(ours, theirs)
        self._by_chance: set[tuple[Turn, Turn]] = set()
        self._unpair_after_gaps(replayed)
        self._paired = set(self._pairs.values())
        self._spare = Counter((t.question, t.answer) for t in stored[1:] if t not in self._paired)
        self._padding = Padding(replayed, self._pairs)

        steps = self._steps(replayed)
        holders = {step: self._holder(step) for step in steps if isinstance(step, _Run)}
        holders |= self._before_answers(steps)
        for step in steps:
            if isinstance(step, Turn):
                self._take_ours(step)
            elif holders[step] is None:
                self._take_unknown(step)
            elif self.parts and self.parts[-1].ours is holders[step]:
                self._go_on(step.reply)

    def _unpair_after_gaps(self, replayed: list[Turn]) -> None:
        """Where turns are lost, half a match is another turn."""
        last, compacted = 0, not replayed[0].is_silent
        for theirs, ours in list(self._pairs.items()):
            skipped = self._stored[max(last + 1, ours.index - NEARBY) : ours.index]
            lost = (compacted and not last) or any(turn.is_memorable for turn in skipped)
            previous = replayed[theirs.index - 1]
            if lost and _is_chance(ours, theirs, previous):
                self._by_chance.add((self._pairs.pop(theirs), theirs))
            elif lost and self._has_other_answer(ours, theirs):
                del self._pairs[theirs]
            else:
                last = ours.index

    def _has_other_answer(self, ours: Turn, theirs: Turn) -> bool:
        return self._unheard.differ(ours, theirs) and not self._unheard.in_any(
            self._near(ours), theirs
        )

    def _near(self, ours: Turn) -> list[Turn]:
        return self._stored[max(0, ours.index - NEARBY) : ours.index + NEARBY]

    def _steps(self, replayed: list[Turn]) -> list[Turn | _Run]:
        """The paired turns, and the runs between them."""
        steps: list[Turn | _Run] = []
        runs: list[_Run] = []
        before = self._stored[0]
        for turn in replayed[1:]:
            if turn in self._pairs:
                before = self._pairs[turn]
                while runs:
                    runs.pop().after = before
                steps.append(turn)
            elif runs and not runs[-1].reply.entries:
                runs[-1].messages.append(turn)
            else:
                previous = replayed[turn.index - 1]
                runs.append(_Run([turn], before, previous in self._pairs and not previous.answer))
                steps.append(runs[-1])
        return steps

    def _before_answers(self, steps: list[Turn | _Run]) -> dict[_Run, Turn]:
        """The runs from a prompt of ours to its answer: its tool calls and results, as text."""
        held: dict[_Run, Turn] = {}
        runs: list[_Run] = []
        for step in steps:
            if isinstance(step, _Run):
                runs.append(step)
                continue
            ours = self._pairs[step]
            if ToolCall in map(type, ours.entries) and not ours.stands_in(step):
                asked = [n for n, run in enumerate(runs) if any(map(ours.stands_in, run.messages))]
                held |= dict.fromkeys(runs[asked[-1] :] if asked else (), ours)
            runs = []
        return held

    def _around(self, run: _Run) -> list[Turn]:
        start, stop = run.before.index, run.after.index + 1 if run.after else len(self._stored)
        first = self._stored[start : min(stop, start + NEARBY)]
        return first + self._stored[max(start + NEARBY, stop - NEARBY) : stop]

    def _holder(self, run: _Run) -> Turn | None:
        """The stored turn that has the run's answer. Its messages are then padding."""
        holder, around = run.after, self._around(run)
        if run.reply.entries and len(self._stored) > 1:
            earlier = self._stored[max(1, run.before.index - 1) : run.before.index]
            holder = next((turn for turn in around + earlier if self._holds(turn, run)), None)
        if holder:
            self._unheard.strike(holder, run.reply)
            for message in run.messages:
                if not any(turn.prompt and turn.stands_in(message) for turn in around):
                    self._padding.note(message, holder)
        return holder

    def _holds(self, ours: Turn, run: _Run) -> bool:
        reply, has_attachments = run.reply, bool(ours.prompt and ours.prompt.attachments)
        texts = (ours.question, reply.question), (ours.answer, reply.answer)
        if ours not in self._paired and all(is_respelled(*pair) for pair in texts):
            return True
        expected = (
            ours.is_command
            or (self._padding.includes(reply.text) and (ours, reply) not in self._by_chance)
            or any(message.question in ours.question for message in run.messages)
            or (ours is run.before and run.adjoins and has_attachments)
            or (
                ours is not run.before
                and not reply.answer
                and (run.after is not None or ours.question in reply.question)
            )
        )
        beside = bool(run.after or run.before.index)
        return self._unheard.holds(ours, reply, expected=expected, beside=beside)

    def _go_on(self, reply: Turn) -> None:
        self.parts[-1].entries += reply.entries
        self.parts[-1].end = reply.index

    def _take_ours(self, theirs: Turn) -> None:
        ours, prompt = self._pairs[theirs], theirs.prompt or as_prompt("")
        other = self._has_other_answer(ours, theirs)
        astray = (
            not ours.answer and theirs.answer and self._unheard.in_any(self._near(ours), theirs)
        )
        entries = [] if other or astray else list(theirs.entries)
        self.parts.append(Part(prompt, entries, theirs.index, ours))
        if other:
            self._take_repetition(ours, prompt, theirs)
        elif ours is self._stored[-1] and ours.answer and ours.outcome == "end_turn":
            self._take_joined(ours, theirs)

    def _take_repetition(self, ours: Turn, prompt: Prompt, reply: Turn) -> None:
        """Our prompt, with another answer."""
        if ours.is_command or (ours.is_open and reply.is_brief):
            return
        earlier = (turn for turn in self._near(ours) if turn.index < ours.index)
        lost = any(turn.is_memorable and turn not in self._paired for turn in earlier)
        typed = self._padding.typed([Turn(0, prompt)]) or [prompt]
        self._add(typed, reply, in_doubt=not (lost or ours.was_stopped))

    def _take_joined(self, ours: Turn, theirs: Turn) -> None:
        """Our last turn can share both its messages with the next."""
        more = theirs.text.partition(ours.text.strip() or "\0")[2].strip()
        said = "".join(theirs.answers).partition("".join(ours.answers).strip())[2].strip()
        if is_remark(said) or is_markup(more) or narrates(more) or ours.is_command:
            return
        if not any(squash(more) in each.question for each in list(self._pairs)[-NEARBY:-1]):
            reply = Turn(theirs.index, None, [Answer(body=Body(said))])
            self._add([as_prompt(more)], reply, in_doubt=True)

    def _take_unknown(self, run: _Run) -> None:
        reply, last = run.reply, self.parts[-1] if self.parts else None
        typed = [self._unjoined(prompt, run) for prompt in self._padding.typed(run.messages)]
        follows_ours = bool(last.ours) if last else len(self._stored) > 1
        if not reply.entries:
            self._take_unanswered(run, typed, follows_ours=follows_ours)
        elif not typed:
            self._take_unprompted(run, last)
        elif follows_ours and reply.is_brief and self._is_briefing(run, str(typed[-1].body)):
            if not (run.after or (not last and self._has_command(run))):
                self._add(typed, reply, in_doubt=True)
        else:
            cut = not last or run.before.outcome != "end_turn" or self._has_command(run)
            is_mark = follows_ours and cut and len(typed) > 1 and narrates(str(typed[0].body))
            self._add(typed[is_mark:], reply)

    def _unjoined(self, prompt: Prompt, run: _Run) -> Prompt:
        """A prompt that got no answer can come back at the start of the next."""
        text = str(prompt.body)
        for turn in self._around(run):
            if turn.was_stopped and text.startswith(turn.text + "\n"):
                text = text[len(turn.text) :].lstrip() or text
        return as_prompt(text, prompt.ref)

    def _take_unanswered(self, run: _Run, typed: list[Prompt], *, follows_ours: bool) -> None:
        """Messages at the very end. Only their wording and our last turn say who wrote them."""
        live = follows_ours and self._stored[-1].outcome != REPLAYED
        if follows_ours:
            typed = [each for each in typed if not self._is_ours(Turn(0, each), run)]
        if live:
            typed = [each for each in typed if not self._is_afterword(str(each.body), run)]
        plain = all(each.ref for each in typed) and not self._padding.was_seen
        self._add(typed, run.reply, in_doubt=live and not plain)

    def _is_ours(self, message: Turn, run: _Run) -> bool:
        return any(
            message.question in turn.question
            or turn.stands_in(message)
            or any(label in message.text for label in turn.prompt.attachments)
            for turn in self._around(run)
            if turn.prompt
        )

    def _is_afterword(self, text: str, run: _Run) -> bool:
        """A mark for a turn that was cut short, a tool's result, a reminder or a summary."""
        end = self.parts[-1].entries[-1:] if self.parts else []
        if not end or type(end[0]) is ToolCall or self._stored[-1].outcome != "end_turn":
            return True
        stopped = any(turn.was_stopped for turn in self._around(run))
        return stopped or narrates(text) or (len(text) > 2 * TELLING and self._has_command(run))

    def _take_unprompted(self, run: _Run, last: Part | None) -> None:
        """Something new, behind nothing but padding."""
        reply = run.reply
        if last and (not last.entries or type(last.entries[-1]) is ToolCall):
            if not (last.ours and self._has_other_answer(last.ours, reply)):
                return self._go_on(reply)
            whole = Turn(reply.index, None, last.entries + reply.entries)
            last.entries = []
            return self._take_repetition(last.ours, last.prompt, whole)
        known = len(self._stored) > 1
        at_start = not last and (known or all(narrates(each.text) for each in run.messages))
        if reply.is_brief and (reply.is_silent or run.after or at_start):
            return None  # an acknowledgement that the agent made up
        if not (in_doubt := known and reply.is_brief):
            self._padding.note_holders(run.messages)
        text = "\n".join(message.text for message in run.messages)
        return self._add([as_prompt(text)], reply, in_doubt=in_doubt)

    def _is_briefing(self, run: _Run, text: str) -> bool:
        """Whether it could be instructions or a summary, which need only be acknowledged."""
        long = len(text) > max(2 * TELLING, len(run.reply.answer))
        if not self.parts:
            return long or narrates(text)
        return long and narrates(text) and (bool(run.after) or self._has_command(run))

    def _has_command(self, run: _Run) -> bool:
        return any(turn.is_command for turn in self._around(run) if turn is not run.after)

    def _add(self, prompts: list[Prompt], reply: Turn, *, in_doubt: bool = False) -> None:
        for prompt in prompts:
            entries = list(reply.entries) if prompt is prompts[-1] else []
            if self._spare:  # a replay can have our turns out of order
                key = squash(str(prompt.body)), reply.answer if entries else ""
                self._spare[key] -= 1
                if self._spare[key] >= 0:
                    continue
            self.parts.append(Part(prompt, entries, reply.index, in_doubt=in_doubt))
