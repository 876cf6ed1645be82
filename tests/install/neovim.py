"""A Neovim that starts as a user's does, from the config and packages in its HOME."""

import contextlib
import functools
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pynvim

from support import waiting

RECORD_MESSAGES = (
    "lua Seen, Notify = {}, vim.notify; vim.notify = function(text) table.insert(Seen, text) end"
)
ASK = """
local name = ...
Answers = Answers or {}
require("reprise.python")[name](function(python, failure)
  table.insert(Answers, { python = python, failure = failure })
end)
return #Answers
"""
TEXT = """
for _, window in ipairs(vim.api.nvim_list_wins()) do
  local buffer = vim.api.nvim_win_get_buf(window)
  if vim.bo[buffer].filetype == ... then
    return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\\n")
  end
end
return ""
"""


wait_for = functools.partial(waiting.wait_for, seconds=120)  # installing takes a while


def connect(socket):
    with contextlib.suppress(ConnectionRefusedError):
        return socket.exists() and pynvim.attach("socket", path=str(socket))


class Neovim:
    def __init__(self, command, env, cwd):
        self.scratch = tempfile.TemporaryDirectory()  # A socket's path must be short.
        socket = Path(self.scratch.name, "nvim")
        self.process = subprocess.Popen(
            [*command, "--headless", "--listen", socket, "--cmd", RECORD_MESSAGES],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.nvim = wait_for(lambda: connect(socket), seconds=30)
        self.lua = self.nvim.exec_lua
        self.command = self.nvim.command
        self.wait_for(lambda: self.nvim.vvars["vim_did_enter"])

    def wait_for(self, condition):
        def checked():
            assert not self.nvim.api.get_mode()["blocking"], "Neovim waits for a key"
            return condition()

        return wait_for(checked, lambda: (self.messages(), self.transcript()))

    def messages(self):
        return self.lua("return Seen")

    def text(self, filetype):
        return self.lua(TEXT, filetype)

    def transcript(self):
        return self.text("reprise")

    def status(self):
        return self.lua("return require('reprise').status()") or {}

    def ask(self, name="find"):
        """Calls find or install. Returns how many answers there were once the call returned."""
        return self.lua(ASK, name)

    def answers(self, count=1):
        self.wait_for(lambda: self.lua("return #Answers") >= count)
        return self.lua("return Answers")

    def answer(self, name="find"):
        self.lua("Answers = {}")
        self.ask(name)
        return self.answers()[0]

    def python(self, name="find"):
        answer = self.answer(name)
        assert "failure" not in answer, answer["failure"]
        return Path(answer["python"])

    def quit(self):
        self.nvim.command("qall!", async_=True)
        self.process.wait(20)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.nvim.close()
        self.scratch.cleanup()
