"""`terminal/*`: a session's commands, and their output in the tool calls that show them."""

import asyncio
import uuid
from dataclasses import dataclass, field

from reprise_nvim.agent.errors import NOT_FOUND, RefusalError
from reprise_nvim.agent.terminal import MAX_OUTPUT_BYTES, Terminal
from reprise_nvim.model import fields
from reprise_nvim.model.entries import Body, ToolCall
from reprise_nvim.model.fields import Json
from reprise_nvim.sessions.hub import Hub
from reprise_nvim.sessions.session import Session

MAX_TERMINALS = 64


@dataclass
class _Display:
    """Outlives its terminal: a tool call can name one that is already released."""

    text: Body = field(default_factory=Body)
    exit_code: int | None = None
    call: ToolCall | None = None


class Terminals:
    def __init__(self, hub: Hub, session: Session) -> None:
        self._children, self._session = hub.children, session
        self._open: dict[str, Terminal] = {}
        self._displays: dict[str, _Display] = {}
        self._closed = False

    async def create(self, params: Json) -> Json:
        if len(self._open) >= MAX_TERMINALS:
            raise RefusalError(f"{MAX_TERMINALS} terminals are open already. Release some.")
        terminal_id, display = uuid.uuid4().hex, _Display()
        terminal = Terminal(params, lambda text: self._show(display, text))
        await terminal.start(self._children, self._session.row.cwd)
        terminal.child.ended.add_done_callback(lambda _: self._ended(display, terminal))
        self._open[terminal_id], self._displays[terminal_id] = terminal, display
        if len(self._displays) > MAX_TERMINALS:
            del self._displays[next(iter(self._displays))]
        if self._closed:
            self.close()
        return {"terminalId": terminal_id}

    async def output(self, params: Json) -> Json:
        return self._find(params).output()

    async def wait_for_exit(self, params: Json) -> Json:
        terminal = self._find(params)
        await asyncio.shield(terminal.child.ended)
        return terminal.exit_status()

    async def kill(self, params: Json) -> Json:
        """Answers once the command has ended, so that its output is complete."""
        child = self._find(params).child
        child.stop()
        await asyncio.shield(child.ended)
        return {}

    async def release(self, params: Json) -> Json:
        self._find(params).child.stop()
        del self._open[params["terminalId"]]
        return {}

    def close(self) -> None:
        self._closed = True
        while self._open:
            self._open.popitem()[1].child.stop()

    def connect(self, call: ToolCall) -> None:
        if display := self._displays.pop(call.terminal, None):
            display.call, call.body, call.exit_code = call, display.text, display.exit_code
            self._session.transcript.touch(call)

    def _find(self, params: Json) -> Terminal:
        if terminal := self._open.get(fields.text(params, "terminalId")):
            return terminal
        raise RefusalError("No such terminal", NOT_FOUND)

    def _show(self, display: _Display, text: str) -> None:
        room = MAX_OUTPUT_BYTES - len(display.text)
        if room <= 0 or self._closed:
            return
        if len(text) >= room:
            text = f"{text[:room]}\n[Output past {MAX_OUTPUT_BYTES >> 20} MiB is not shown.]"
        if display.call:
            self._session.transcript.extend(display.call, text)
        else:
            display.text.append(text)

    def _ended(self, display: _Display, terminal: Terminal) -> None:
        status = terminal.exit_status()
        display.exit_code = status["exitCode"]
        if status["signal"]:
            gap = "\n" if display.text.since(max(0, len(display.text) - 1)).strip("\n") else ""
            self._show(display, f"{gap}[Ended by {status['signal']}]")
        if display.call and not self._closed:
            display.call.exit_code = display.exit_code
            self._session.transcript.touch(display.call)
