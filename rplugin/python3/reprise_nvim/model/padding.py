"""Learns from our own turns how an agent pads and wraps prompts, to undo that for other turns."""

import re

from reprise_nvim.model.entries import REPLAYED, Body, Prompt
from reprise_nvim.model.turns import Turn
from reprise_nvim.model.wording import ELEMENT, TELLING, is_markup, narrates

_WRAPPINGS = 8
_OPENING = re.compile(r"\s*(<[\w:.-]+|\[\w+)")


class Padding:
    def __init__(self, replayed: list[Turn], pairs: dict[Turn, Turn]) -> None:
        self._shapes: set[str] = set()  # of messages that nobody typed
        self._holders: set[str] = set()  # the shapes of markup with a prompt in it
        self._splits = False
        self._tags: set[str] = set()  # of elements that stood beside a prompt, in its message
        self._wrappings: set[tuple[str, str]] = set()
        for theirs, ours in reversed(pairs.items()):
            self._learn_from(ours, theirs)
        # Words that end the replay, and have followed an answer before.
        unanswered = (turn for turn in replayed[1:] if not turn.entries and turn not in pairs)
        after = [t for t in unanswered if len(t.text) > TELLING and replayed[t.index - 1].answers]
        if after and after[-1] is replayed[-1]:
            last = _template(after[-1].text)
            self._shapes.update({last} & {_template(turn.text) for turn in after[:-1]})
        self._knows_prompts = any(ours.outcome != REPLAYED for ours in pairs.values())

    @property
    def was_seen(self) -> bool:
        return bool(self._shapes)

    def note(self, message: Turn, ours: Turn) -> None:
        """Take note of a message that stood in or beside a turn of ours."""
        if message.question not in ours.question:
            self._shapes.add(_shape(message.text))

    def note_holders(self, messages: list[Turn]) -> None:
        """Take note of messages among which a prompt must be."""
        self._holders.update(_shape(m.text) for m in messages if self._is_new_markup(m.text))

    def includes(self, text: str) -> bool:
        if is_markup(text):
            return _shape(text) not in self._holders
        return self.was_seen and _template(text) in self._shapes

    def typed(self, messages: list[Turn]) -> list[Prompt]:
        """Of some messages in a row, what a person may have typed."""
        texts: list[tuple[str, str]] = []  # with the id
        for turn in messages:
            text, ref = turn.text, turn.prompt.ref if turn.prompt else ""
            if self.includes(text) and not self._wraps(text):
                continue
            goes_on = texts and (self._splits or texts[-1][0].endswith(" ") or text[0] == " ")
            if goes_on and not ref:
                text = texts.pop()[0] + text
            texts.append((text, ref))
        follows_summary = len(texts) > 1 and narrates(texts[0][0])
        if texts and len(messages) > 1 and not (self._knows_prompts or follows_summary):
            # The prompt may as well be in an element that we have not seen before.
            new = [m for m in messages if m.text.startswith("<") and self._is_new_markup(m.text)]
            if new:
                kept = (m.text for m in messages if m in new or not self.includes(m.text))
                return [as_prompt("\n".join(kept))]
        return [as_prompt(self._unwrapped(text), ref) for text, ref in texts]

    def _is_new_markup(self, text: str) -> bool:
        shape = _shape(text)
        known = shape in self._shapes or shape in self._holders or narrates(shape)
        return is_markup(text) and not known

    def _learn_from(self, ours: Turn, theirs: Turn) -> None:
        self._splits |= theirs.was_in_pieces
        if ours.question not in theirs.question:
            self._splits |= theirs.question in ours.question and not ours.is_command
            return
        if is_markup(theirs.text):
            self._holders.add(_shape(theirs.text))
        if ours.question == theirs.question or len(self._wrappings) >= _WRAPPINGS:
            return
        words = r"\s*".join(map(re.escape, ours.text.split()))
        if ours.prompt and not ours.prompt.attachments and (found := re.search(words, theirs.text)):
            sides = theirs.text[: found.start()], theirs.text[found.end() :]
            self._tags.update(each["tag"] for side in sides for each in ELEMENT.finditer(side))
            self._wrappings.add((self._pattern(sides[0]), self._pattern(sides[1])))

    def _pattern(self, side: str) -> str:
        return re.sub(r"\d+", r"\\d+", re.escape(self._without_elements(side)))

    def _without_elements(self, text: str) -> str:
        return ELEMENT.sub(lambda each: "" if each["tag"] in self._tags else each[0], text).strip()

    def _wraps(self, text: str) -> bool:
        return is_markup(text) and not is_markup(self._unwrapped(text))

    def _unwrapped(self, text: str) -> str:
        bare = self._without_elements(text) if self._wrappings else ""
        for before, after in sorted(self._wrappings, key=lambda pair: (-len("".join(pair)), pair)):
            if inside := re.fullmatch(f"{before}(.+){after}", bare, re.DOTALL):
                return inside[1].strip()
        return text


def as_prompt(text: str, ref: str = "") -> Prompt:
    return Prompt(ref=ref, body=Body(text), outcome=REPLAYED)


def _shape(text: str) -> str:
    """What messages of one kind have in common."""
    opening = _OPENING.match(text)
    return opening[1] if opening and is_markup(text) else _template(text)


def _template(text: str) -> str:
    return re.sub(r"\d+", "0", text[: 10 * TELLING].strip())
