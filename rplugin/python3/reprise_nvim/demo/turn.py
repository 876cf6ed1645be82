"""One turn of the demo agent: it streams an answer or proposes an edit, and stores what it sent."""

import asyncio
import itertools
import os
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

import acp
from acp import schema

from reprise_nvim.demo import script
from reprise_nvim.demo.memory import Memory

_ANSWER_PAUSE = 0.004
_SLOW_PAUSE = 0.3
_REWRITE_PAUSE = 1.0  # Long enough to see the mark.
_ALLOW = schema.PermissionOption(option_id="allow", name="Create the file", kind="allow_once")
_REJECT = schema.PermissionOption(option_id="reject", name="Do not create it", kind="reject_once")


@dataclass(frozen=True)
class Turn:
    client: acp.Client
    memory: Memory
    session_id: str
    cwd: Path

    async def run(self, prompt: str, earlier: list[str], passage: script.Passage | None) -> None:
        if not (earlier or passage):
            title = schema.SessionInfoUpdate(title=script.excerpt(prompt))
            await self.client.session_update(self.session_id, title)
        command = prompt.split(maxsplit=1)[:1]
        on_tour = any(each.split(maxsplit=1)[:1] == ["/tour"] for each in earlier)
        if passage:
            await asyncio.sleep(_REWRITE_PAUSE)
            await self._stream(script.rewrite(prompt, passage), pause=0)
        elif command == ["/recall"]:
            await self._stream(script.recall(earlier, len(earlier)), pause=0)
            if on_tour:
                await self._stream(script.TOUR_AFTER_RECALL)
        elif command == ["/tour"]:
            await self._stream(script.TOUR)
        elif command == ["/slow"]:
            await self._stream(script.slow_count(), pause=_SLOW_PAUSE)
        elif re.search(r"\bedit\b", prompt, re.IGNORECASE):
            await self._stream(await self._edit(script.demo_file(prompt, self.session_id), on_tour))
        else:
            await self._stream(script.THOUGHT, schema.AgentThoughtChunk)
            await self._stream(script.answer(prompt, earlier))

    async def _stream(
        self,
        text: str,
        kind: type[schema.AgentMessageChunk | schema.AgentThoughtChunk] = schema.AgentMessageChunk,
        pause: float = _ANSWER_PAUSE,
    ) -> None:
        message_id = str(uuid.uuid4())
        sent = ""
        try:
            for word in re.findall(r"\S+\s*", text):
                sent += word
                chunk = kind(content=schema.TextContentBlock(text=word), message_id=message_id)
                await self.client.session_update(self.session_id, chunk)
                await asyncio.sleep(pause)
        finally:  # A cancelled answer is remembered as far as it got.
            whole = kind(content=schema.TextContentBlock(text=sent), message_id=message_id)
            self.memory.add(self.session_id, whole)

    async def _edit(self, text: str, on_tour: bool) -> str:
        """Propose the demo file, and return what to say about the outcome."""
        if self._read_only():
            return script.READ_ONLY
        path = _unused_path(self.cwd)
        call = schema.ToolCallStart(
            tool_call_id=str(uuid.uuid4()),
            title=f"Create {path.name}",
            kind="edit",
            status="pending",
            content=[schema.FileEditToolCallContent(path=str(path), new_text=text)],
            locations=[schema.ToolCallLocation(path=str(path))],
        )
        status: schema.ToolCallStatus = "failed"
        try:
            await self.client.session_update(self.session_id, call)
            if not await self._allowed(call):
                return script.REJECTED
            if self._read_only():  # The mode can change while the question is open.
                return script.READ_ONLY
            try:
                with path.open("x", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                return f"I could not create `{path.name}`: {error.strerror}."
            status = "completed"
            if on_tour:
                return script.TOUR_AFTER_EDIT.format(name=path.name)
            return f"I created `{path.name}` in this session's folder. It is safe to delete."
        finally:
            self.memory.add(self.session_id, call.model_copy(update={"status": status}))
            end = schema.ToolCallProgress(tool_call_id=call.tool_call_id, status=status)
            await self.client.session_update(self.session_id, end)

    async def _allowed(self, call: schema.ToolCallStart) -> bool:
        response = await self.client.request_permission(
            session_id=self.session_id,
            tool_call=schema.ToolCallUpdate.model_validate(call.model_dump()),
            options=[_ALLOW, _REJECT],
        )
        if not isinstance(response.outcome, schema.AllowedOutcome):
            raise asyncio.CancelledError  # Clients answer so only when they cancel the turn.
        return response.outcome.option_id == _ALLOW.option_id

    def _read_only(self) -> bool:
        return self.memory.mode(self.session_id) == "read-only"


def _unused_path(folder: Path) -> Path:
    numbered = (f"reprise-demo-{number}.md" for number in itertools.count(2))
    names = itertools.chain(["reprise-demo.md"], numbered)
    return next(folder / name for name in names if not os.path.lexists(folder / name))
