"""Turns the updates of a `session/load` into entries, without the agent's filler."""

import re
from dataclasses import dataclass

from reprise_nvim.model import fields
from reprise_nvim.model.entries import (
    REPLAYED,
    UNFINISHED_STATUSES,
    Activity,
    Answer,
    Body,
    Entry,
    Prompt,
    Thought,
    ToolCall,
    copy_of,
)
from reprise_nvim.model.fields import Json
from reprise_nvim.model.fold import Assembler
from reprise_nvim.model.transcript import Transcript

_CONTINUATIONS: dict[str, tuple[type[Entry], str]] = {
    "agent_message_chunk": (Answer, "messageId"),
    "agent_thought_chunk": (Thought, "messageId"),
    "tool_call_update": (ToolCall, "toolCallId"),
}


@dataclass(frozen=True)
class Filler:
    """Each pattern is tried on one chunk: a replay has one chunk for each stored block."""

    user: re.Pattern[str]  # a whole user message that the user did not write
    agent: re.Pattern[str]  # a whole answer that the model did not give
    whole_without_id: re.Pattern[str]  # the same, but only in an answer with no id
    agent_without_id: re.Pattern[str]  # cut from wherever it stands in an answer with no id
    attachment: re.Pattern[str]  # the start of an attachment that came back as text
    inline_media: re.Pattern[str]  # encoded data in a prompt; its group `mime` is kept


class _InOrderAssembler(Assembler):
    """A replay has no late chunks, so a message id from an earlier turn is being used again."""

    turn_start = 0

    def _continued(self, cls: type[Entry], ref: str) -> Entry | None:
        entry = super()._continued(cls, ref)
        return entry if entry and entry.position >= self.turn_start else None


class ReplayBuilder:
    def __init__(self, filler: Filler) -> None:
        self._filler = filler
        self._transcript = Transcript()
        self._assembler = _InOrderAssembler(self._transcript)
        self._over = False

    def feed(self, update: Json) -> None:
        kind = update.get("sessionUpdate")
        if kind == "user_message_chunk":
            self._user(update)
        elif kind == "agent_message_chunk":
            self._answer(update)
        else:
            self._assembler.apply(update)

    def entries(self) -> list[Entry]:
        """A copy of the replay so far. Nothing in it looks busy."""
        return [_at_rest(entry) for entry in self._transcript.entries]

    def continues(self, update: Json) -> bool:
        """Whether an update that came after our next prompt still belongs to the replay.

        Only the id of the last entry shows that. Ask in wire order: once the new turn has begun,
        the same id is one that the agent is using again.
        """
        kind, entries = fields.text(update, "sessionUpdate"), self._transcript.entries
        if kind in _CONTINUATIONS and entries and not self._over:
            cls, field = _CONTINUATIONS[kind]
            last = entries[-1]
            if isinstance(last, cls) and last.ref and last.ref == fields.text(update, field):
                return True
        self._over |= kind in _CONTINUATIONS or kind == "tool_call"
        return False

    def _answer(self, update: Json) -> None:
        text = fields.child(update, "content").get("text")
        if isinstance(text, str):
            if self._filler.agent.fullmatch(text.strip()):
                return
            if not update.get("messageId"):
                whole = self._filler.whole_without_id.fullmatch(text)
                text = "" if whole else self._filler.agent_without_id.sub("", text)
                update = {**update, "content": {"type": "text", "text": text}}
        self._assembler.apply(update)

    def _user(self, update: Json) -> None:
        """Without ids, adjacent chunks are separate prompts, unless one is an attachment."""
        block, ref = fields.child(update, "content"), fields.text(update, "messageId")
        audience = fields.strings(fields.child(block, "annotations"), "audience")
        text = self._assembler.chunk_text(update)
        if not text or (audience and "user" not in audience):
            return
        if self._filler.user.fullmatch(text.strip()):
            return
        attached = "text" not in block or self._filler.attachment.match(text)
        text = self._filler.inline_media.sub(lambda media: f"[{media['mime']}]", text)
        last = self._transcript.entries[-1] if self._transcript.entries else None
        if isinstance(last, Prompt) and last.ref == ref and (ref or attached):
            on_new_line = attached and not text.startswith("\n")
            self._transcript.extend(last, "\n" + text if on_new_line else text)
        else:
            prompt = self._transcript.add(Prompt(ref=ref, body=Body(text), outcome=REPLAYED))
            self._assembler.turn_start = prompt.position


def _at_rest(entry: Entry) -> Entry:
    copy = copy_of(entry)
    if isinstance(copy, ToolCall | Activity) and copy.status in UNFINISHED_STATUSES:
        copy.status = "cancelled"
    return copy
