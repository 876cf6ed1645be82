"""An embedded Neovim with a UI attached.

It speaks msgpack-rpc itself: pynvim's walk over every redraw would take CPU from what is measured.
"""

import select
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgpack
from screen import COLUMNS, LINES, Screen

REQUEST, RESPONSE, NOTIFICATION = range(3)
PATIENCE_SECONDS = 300


class BenchError(Exception):
    """A run gave no figures that can be trusted."""


class Neovim:
    def __init__(self, program: str, cwd: Path, env: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [program, "--embed", "--clean", "-n"],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._unpacker = msgpack.Unpacker(unicode_errors="replace")
        self._responses: list[Any] = []
        self.notifications: list[str] = []
        self.screen = Screen()
        self.channel: int = self.request("nvim_get_api_info")[0]

    def finish_starting(self) -> None:
        """Until a UI attaches, Neovim is where it would be while it reads an init.lua."""
        self.request("nvim_ui_attach", COLUMNS, LINES, {"rgb": True, "ext_linegrid": True})

    def request(self, method: str, *args: object) -> Any:
        self._input.write(msgpack.packb([REQUEST, 0, method, args]))
        self.wait(f"an answer to {method}", lambda: self._responses)
        error, result = self._responses.pop()
        if error:
            raise BenchError(error[1])
        return result

    def lua(self, code: str, *args: object) -> Any:
        return self.request("nvim_exec_lua", code, args)

    def wait(self, what: str, condition: Callable[[], object]) -> None:
        """The condition is tried again after each message from Neovim."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if not self._read(deadline):
                raise BenchError(f"timed out waiting for {what}\n{self.screen}")

    def poll(self, what: str, condition: Callable[[], object], seconds: float = 0.02) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise BenchError(f"timed out waiting for {what}\n{self.screen}")
            self.sleep(seconds)

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._read(deadline):
            pass

    def _read(self, deadline: float) -> bool:
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([self._output], [], [], left)[0]:
            return False
        if not (data := self._output.read(1 << 16)):
            raise BenchError("Neovim has ended")
        self._unpacker.feed(data)
        for kind, name, *rest in self._unpacker:
            if kind == RESPONSE:
                self._responses.append(rest)
            elif name == "redraw":
                self.screen.redraw(rest[0])
            else:
                self.notifications.append(name)
        return True

    def close(self) -> None:
        """The host and the agents end when their pipes close."""
        if self.process.poll() is None:
            self.process.kill()
            self.process.communicate()
