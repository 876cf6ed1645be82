"""A real Neovim with the plugin loaded, in a throwaway home."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import uuid
from pathlib import Path

import pynvim

from support import scratch
from support.processes import is_running
from support.waiting import PATIENCE, wait_for

ROOT = Path(__file__).resolve().parents[2]
NVIM = os.environ.get("REPRISE_TEST_NVIM") or str(ROOT / ".tools/bin/nvim")

INIT = """
local root, options = ...
vim.o.columns, vim.o.lines = 120, 40
vim.g.loaded_python3_provider = 0
vim.opt.runtimepath:prepend(root)
vim.cmd.runtime("plugin/reprise.lua")
_G.notices, _G.menus = {}, {}
vim.notify = function(text) table.insert(notices, text) end
vim.ui.select = function(items, opts, choose)
  local labels = vim.tbl_map(opts.format_item or tostring, items)
  table.insert(menus, { prompt = opts.prompt, labels = labels, choose = function(index)
    choose(items[index], index)
  end })
end
vim.ui.input = function(opts, enter)
  table.insert(menus, { prompt = opts.prompt, labels = {}, choose = enter })
end
if options ~= vim.NIL then require("reprise").setup(options) end
"""


class Editor:
    """`options` go to setup(). `vim.notify` and `vim.ui` are recorded instead of shown."""

    def __init__(self, home, cwd, options=None, env=None):
        self.home, self.cwd = Path(home), Path(cwd)
        self.data_dir = self.home / ".local/share/nvim/reprise"
        self.socket = scratch.FOLDER / uuid.uuid4().hex[:12]
        base = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.process = subprocess.Popen(
            [NVIM, "--clean", "-n", "--headless", "--listen", self.socket],
            cwd=cwd,
            env={**base, **scratch.VARIABLES, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.nvim = wait_for(self._connect)
        self.lua(INIT, str(ROOT), options and {"python": sys.executable, **options})

    def _connect(self):
        with contextlib.suppress(OSError):
            return self.socket.exists() and pynvim.attach("socket", path=str(self.socket))

    def lua(self, code, *args):
        return self.nvim.exec_lua(code, *args)

    def call(self, function, *args):
        """Call a function of `require("reprise")`."""
        return self.lua(
            "local f = ...; return require('reprise')[f](select(2, ...))", function, *args
        )

    def command(self, line):
        self.nvim.command(line)

    def keys(self, keys):
        """Type, and return once Neovim has taken the keys."""
        self.nvim.input(keys)
        self.nvim.eval("0")

    def ctrl_c(self):
        """As a mapped key. A typed one that finds Neovim busy only interrupts it."""
        self.nvim.feedkeys("\x03", "t")

    def wait(self, condition, seconds=PATIENCE):
        return wait_for(condition, self.describe, seconds)

    def describe(self):
        return f"{self.screen()}\nnotices: {self.notices()}\n{self.nvim.command_output('messages')}"

    def screen(self):
        return self.lua("""
            vim.cmd.redraw()
            vim.cmd.redraw() -- with no UI, a new float gets its place only in the second
            local rows = {}
            for row = 1, vim.o.lines do
              local cells = {}
              for column = 1, vim.o.columns do cells[column] = vim.fn.screenstring(row, column) end
              rows[row] = table.concat(cells):gsub("%s+$", "")
            end
            return table.concat(rows, "\\n")""")

    def window(self, filetype):
        """The window of this tab page that shows a buffer of the filetype, or None."""
        windows = self.nvim.current.tabpage.windows
        return next((w for w in windows if w.buffer.options["filetype"] == filetype), None)

    def text(self, filetype="reprise"):
        return self.lua(
            """for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
                 local buf = vim.api.nvim_win_get_buf(win)
                 if vim.bo[buf].filetype == ... then
                   return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\\n")
                 end
               end
               return ''""",
            filetype,
        )

    def said(self):
        """The transcript's lines that are not empty."""
        return [line for line in self.text().split("\n") if line]

    def go_to(self, text, filetype="reprise"):
        """Focus the window, with the cursor on the last line that holds `text`."""
        self.wait(lambda: text in self.text(filetype))
        self.keys("<C-\\><C-n>")
        window = self.nvim.current.window = self.window(filetype)
        rows = [n for n, line in enumerate(window.buffer[:], 1) if text in line]
        window.cursor = (rows[-1], 0)

    def status(self):
        return self.call("status")

    def notices(self):
        return self.lua("return notices")

    def wait_text(self, text, filetype="reprise"):
        self.wait(lambda: text in self.text(filetype))

    def wait_state(self, state):
        self.wait(lambda: self.status().get("state") == state)

    def wait_notice(self, text):
        return self.wait(lambda: next((n for n in self.notices() if text in n), None))

    def ask(self, prompt):
        """Send a prompt and wait for the end of its turn. Return the session's id."""
        self.call("send", prompt)
        self.wait_state("idle")
        return self.status()["id"]

    def sessions(self, **options):
        self.lua(
            "_G.rows = nil; require('reprise').sessions(..., function(r) _G.rows = { r } end)",
            {"scope": "all", **options},
        )
        return self.wait(lambda: self.lua("return _G.rows"))[0]

    def menu(self):
        """The prompt and labels of the oldest unanswered `vim.ui` dialog."""
        code = "return menus[1] and { prompt = menus[1].prompt, labels = menus[1].labels }"
        return self.wait(lambda: self.lua(code))

    def choose(self, label):
        labels = self.menu()["labels"]
        matches = [n for n, item in enumerate(labels, 1) if label in item]
        assert matches, f"{label!r} is not among {labels}"
        self.enter(matches[0])

    def enter(self, value):
        self.menu()
        self.lua("table.remove(menus, 1).choose(...)", value)

    def stored(self, query):
        """The values of a one-column query, read from the store itself."""
        with contextlib.closing(sqlite3.connect(self.data_dir / "history.db")) as db:
            return [value for (value,) in db.execute(query)]

    def host_pid(self):
        return self.lua("return require('reprise.host').pid()")

    def errors(self):
        """Errors that Lua raised, and crashes that the host reported."""
        crashes = [notice for notice in self.notices() if "Traceback" in notice]
        return [*filter(None, [self.nvim.vvars["errmsg"]]), *crashes]

    def quit(self):
        """`:qa!`, then wait until the host has cleaned up."""
        assert not (errors := self.errors()), errors
        host = self.host_pid()
        self.nvim.command("qa!", async_=True)
        self._ended(host)

    def kill(self):
        host = self.host_pid()
        self.process.kill()
        self._ended(host)

    def leave(self, how, last_words=None):
        """`quit`, `kill` or `hang up`, without waiting for the host. Return its pid."""
        assert not (errors := self.errors()), errors
        host = self.host_pid()
        if last_words:
            self.nvim.command(last_words, async_=how == "quit")
        if how == "quit":
            self.nvim.command("qa!", async_=True)
        else:
            self.process.send_signal(signal.SIGKILL if how == "kill" else signal.SIGHUP)
        self._ended(None)
        return host

    def _ended(self, host):
        self.process.wait(PATIENCE)
        self.nvim.close()
        self.socket.unlink(missing_ok=True)
        wait_for(lambda: not host or not is_running(host), lambda: "the host is still running")

    def close(self):
        if self.process.poll() is not None:
            return
        try:
            if self.nvim.api.get_mode()["blocking"]:
                self.nvim.input("<Esc><Esc>")
            self.quit()
        finally:
            self.process.kill()
