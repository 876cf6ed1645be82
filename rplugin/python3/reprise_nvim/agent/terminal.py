"""`terminal/*`: the commands that an agent runs through us."""

import asyncio
import codecs
import os
import re
import shutil
import signal
import uuid
from collections.abc import Callable
from typing import Protocol

from reprise_nvim.agent.errors import INVALID_PARAMS, NOT_FOUND, RefusalError
from reprise_nvim.agent.process import Spawner
from reprise_nvim.model import fields
from reprise_nvim.model.fields import Json

MAX_OUTPUT_BYTES = 4 * 1024 * 1024
MAX_TERMINALS = 64


class Display(Protocol):
    """Where the user sees a command."""

    def show(self, text: str) -> None: ...
    def end(self, code: int | None, signal: str | None) -> None: ...


class Terminal:
    def __init__(self, params: Json, on_text: Callable[[str], None]) -> None:
        asked = fields.integer(params, "outputByteLimit")
        self._limit = MAX_OUTPUT_BYTES if asked is None else max(0, min(asked, MAX_OUTPUT_BYTES))
        self._params, self._on_text = params, on_text
        self._output = bytearray()
        self._truncated = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    async def start(self, children: Spawner, cwd: str) -> None:
        params = self._params
        cmd = [fields.text(params, "command"), *fields.strings(params, "args")]
        self.line = " ".join(cmd)
        cwd = os.path.normpath(os.path.join(cwd, fields.text(params, "cwd")))
        is_line = len(cmd) == 1 and re.search(r"[\s|&;<>$]", cmd[0])
        if is_line and not os.path.exists(os.path.join(cwd, cmd[0])):
            # Agents send whole command lines this way, and models write them for bash.
            cmd = [shutil.which("bash") or "sh", "-c", cmd[0]]
        pairs = fields.children(params, "env")
        env = {fields.text(pair, "name"): fields.text(pair, "value") for pair in pairs}
        try:
            self.child = await children.spawn(cmd, cwd, env, self._add, interactive=False)
        except (OSError, ValueError) as error:
            raise RefusalError(f"Cannot run {cmd[0]}: {error}", INVALID_PARAMS) from error

    def _add(self, _fd: int, data: bytes) -> None:
        self._output += data
        if (excess := len(self._output) - self._limit) > 0:
            self._truncated = True
            while self._output[excess : excess + 1] and self._output[excess] & 0xC0 == 0x80:
                excess += 1  # never begin in the middle of a character
            del self._output[:excess]
        self._on_text(self._decoder.decode(data))

    def output(self) -> Json:
        result = {"output": self._output.decode(errors="replace"), "truncated": self._truncated}
        return {**result, "exitStatus": self.exit_status()} if self.child.ended.done() else result

    def exit_status(self) -> Json:
        code = self.child.ended.result()
        if code >= 0:
            return {"exitCode": code, "signal": None}
        names = {known.value: known.name for known in signal.Signals}
        return {"exitCode": None, "signal": names.get(-code, str(-code))}


class Terminals:
    """One session's. `display` is given each new terminal's id."""

    def __init__(self, children: Spawner, display: Callable[[str], Display]) -> None:
        self._children, self._display = children, display
        self._open: dict[str, Terminal] = {}
        self._made: set[str] = set()
        self._closed = False

    async def create(self, params: Json, cwd: str) -> Json:
        if len(self._open) >= MAX_TERMINALS:
            raise RefusalError(f"{MAX_TERMINALS} terminals are open already. Release some.")
        terminal_id = uuid.uuid4().hex
        display = self._display(terminal_id)
        terminal = Terminal(params, lambda text: None if self._closed else display.show(text))
        await terminal.start(self._children, cwd)
        terminal.child.ended.add_done_callback(
            lambda _: None if self._closed else display.end(*terminal.exit_status().values())
        )
        self._open[terminal_id] = terminal
        self._made.add(terminal_id)
        if self._closed:
            self.close()
        return {"terminalId": terminal_id}

    async def serve(self, action: str, params: Json) -> Json:
        """A kill is answered once the command has ended, so that its output is complete."""
        if not (terminal := self._open.get(fields.text(params, "terminalId"))):
            raise RefusalError("No such terminal", NOT_FOUND)
        if action == "output":
            return terminal.output()
        if action in ("kill", "release"):
            terminal.child.stop()
        if action == "release":
            del self._open[params["terminalId"]]
        else:
            await asyncio.shield(terminal.child.ended)
        return terminal.exit_status() if action == "wait_for_exit" else {}

    def made(self, terminal_id: str) -> bool:
        return terminal_id in self._made

    def runs(self, terminal_id: str) -> bool:
        return terminal_id in self._open and not self._open[terminal_id].child.ended.done()

    def running(self) -> list[str]:
        return [each.line for key, each in self._open.items() if self.runs(key)]

    def stop_all(self) -> None:
        for terminal in self._open.values():
            terminal.child.stop()

    def close(self) -> None:
        self._closed = True
        while self._open:
            self._open.popitem()[1].child.stop()
