"""The demo agent's side of ACP: sessions, their mode, and starting and cancelling turns."""

import asyncio
import json
import uuid
from pathlib import Path
from typing import Any

import acp
from acp import schema

from reprise_nvim.demo import script
from reprise_nvim.demo.memory import Entry, Memory
from reprise_nvim.demo.turn import Turn

_MODES = {"ask": "Ask before writing", "read-only": "Read only"}
_INVALID_REQUEST, _INVALID_PARAMS, _NOT_FOUND = -32600, -32602, -32002


class DemoAgent:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._open: dict[str, Path] = {}  # The folder of each session that takes prompts here.
        self._running: dict[str, asyncio.Task[None]] = {}

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=1,
            agent_info=schema.Implementation(name="reprise-demo", title="Demo", version="1"),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                    fork=schema.SessionForkCapabilities(),
                ),
            ),
        )

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        folder = _absolute(cwd)
        session_id = self._memory.create(cwd, mode="ask")
        await self._attach(session_id, folder)
        return schema.NewSessionResponse(
            session_id=session_id, config_options=[self._mode_option(session_id)]
        )

    async def load_session(self, cwd: str, session_id: str, **_: Any) -> schema.LoadSessionResponse:
        folder = _absolute(cwd)
        mode = self._mode_option(session_id)
        for entry in self._memory.entries(session_id):
            await self._client.session_update(session_id, entry)
        await self._attach(session_id, folder)
        return schema.LoadSessionResponse(config_options=[mode])

    async def fork_session(
        self, cwd: str, session_id: str, jetbrains: Any = None, **_: Any
    ) -> schema.ForkSessionResponse:
        """`jetbrains`, from `_meta`, can name the last message to keep, as for Codex and Claude."""
        folder, mode = _absolute(cwd), self._mode_option(session_id).current_value
        entries = self._memory.entries(session_id)
        if last := (jetbrains or {}).get("air", {}).get("fork", {}).get("messageId"):
            ids = [getattr(entry, "message_id", None) for entry in entries]
            if last not in ids:
                raise acp.RequestError(_INVALID_PARAMS, f"There is no message {last}")
            entries = entries[: ids.index(last) + 1]
        copy = self._memory.create(cwd, mode)
        self._memory.add(copy, *entries)
        await self._attach(copy, folder)
        return schema.ForkSessionResponse(session_id=copy, config_options=[self._mode_option(copy)])

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        sessions = self._memory.prompted_sessions()
        return schema.ListSessionsResponse(sessions=[s for s in sessions if cwd in (None, s.cwd)])

    async def close_session(self, session_id: str, **_: Any) -> None:
        await self.cancel(session_id)
        self._open.pop(session_id, None)

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        if config_id != "mode" or value not in _MODES:
            reason = f"Cannot set {config_id} to {value}: the only option is mode (ask, read-only)"
            raise acp.RequestError(_INVALID_PARAMS, reason)
        self._memory.set_mode(session_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=[self._mode_option(session_id)])

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        if session_id not in self._open:
            raise acp.RequestError(_NOT_FOUND, f"Session {session_id} is not loaded")
        if session_id in self._running:
            raise acp.RequestError(_INVALID_REQUEST, f"Session {session_id} is in a turn")
        if not prompt:
            raise acp.RequestError(_INVALID_PARAMS, "The prompt is empty")

        message_id = str(uuid.uuid4())
        blocks: list[Entry] = [_user_entry(block, message_id) for block in prompt]
        [text] = _prompts(blocks)
        earlier = _prompts(self._memory.entries(session_id))
        self._memory.add_prompt(session_id, blocks, title=script.excerpt(text))

        passage = script.passage_in(getattr(prompt[-1], "text", ""))
        turn = Turn(self._client, self._memory, session_id, self._open[session_id])
        task = self._running[session_id] = asyncio.create_task(turn.run(text, earlier, passage))
        try:
            await task
        except asyncio.CancelledError:
            return schema.PromptResponse(stop_reason="cancelled")
        finally:
            del self._running[session_id]
        return schema.PromptResponse(stop_reason="end_turn")

    async def cancel(self, session_id: str, **_: Any) -> None:
        if task := self._running.get(session_id):
            task.cancel()

    async def _attach(self, session_id: str, folder: Path) -> None:
        self._open[session_id] = folder
        commands = [
            schema.AvailableCommand(name=name, description=description)
            for name, description in script.COMMANDS.items()
        ]
        update = schema.AvailableCommandsUpdate(available_commands=commands)
        await self._client.session_update(session_id, update)

    def _mode_option(self, session_id: str) -> schema.SessionConfigOptionSelect:
        mode = self._memory.mode(session_id)
        if mode is None:
            raise acp.RequestError(_NOT_FOUND, f"The demo agent has no session {session_id}")
        choices = [schema.SessionConfigSelectOption(value=v, name=n) for v, n in _MODES.items()]
        return schema.SessionConfigOptionSelect(
            id="mode", name="Mode", category="mode", current_value=mode, options=choices
        )


def _absolute(cwd: str) -> Path:
    if not Path(cwd).is_absolute():
        raise acp.RequestError(_INVALID_PARAMS, f"cwd must be an absolute path, not {cwd!r}")
    return Path(cwd)


def _user_entry(block: Any, message_id: str) -> schema.UserMessageChunk:
    # JSON can carry half a surrogate pair, which cannot be stored.
    content = json.dumps(block.model_dump(), ensure_ascii=False).encode(errors="replace")
    return schema.UserMessageChunk(content=json.loads(content), message_id=message_id)


def _prompts(entries: list[Entry]) -> list[str]:
    """The text of each user message, without its attachments."""
    texts: dict[str | None, list[str]] = {}
    for entry in entries:
        if isinstance(entry, schema.UserMessageChunk):
            parts = texts.setdefault(entry.message_id, [])
            if isinstance(entry.content, schema.TextContentBlock):
                parts.append(entry.content.text)
    return ["".join(parts[:1]) for parts in texts.values()]
