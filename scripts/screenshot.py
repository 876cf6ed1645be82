"""Draw the README's pictures from a real Neovim. The scripted test agent plays the agent."""

import argparse
import os
import tempfile
import time
from pathlib import Path

from support import scripts
from support.editor import ROOT, Editor
from ui_grid import Grid

COLUMNS, LINES = 128, 41
OPTIONS = "termguicolors number laststatus=3 cmdheight=0 noruler fillchars=eob:\\ "
# A scheme that comes with Neovim 0.12, with brighter lines between windows.
COLOURS = """
colorscheme catppuccin
highlight! link WinSeparator NonText
"""

FILE = "lua/client/retry.lua"
CODE = """\
local M = {}

local BASE_MS = 200
local MAX_MS = 30 * 1000

--- How long to wait before the next try.
---@param attempt integer
---@return number milliseconds
function M.delay(attempt)
  return BASE_MS * 2 ^ attempt
end

--- Calls `request` until it succeeds.
function M.run(request, options)
  local tries = options.tries or 5
  for attempt = 1, tries do
    local response, err = request()
    if response then
      return response
    elseif attempt == tries then
      error("gave up: " .. err)
    end
    options.sleep(M.delay(attempt))
  end
end

return M
"""
OLD = "  return BASE_MS * 2 ^ attempt\n"
NEW = "  local limit = BASE_MS * 2 ^ attempt\n  return math.random() * math.min(limit, MAX_MS)\n"

PROMPT = "Why do all clients retry at the same moment?"
ANSWER = """\
## No jitter

`delay` (lua/client/retry.lua:10) depends only on the attempt, so clients \
that **fail together** come back together. It also ignores `MAX_MS`.

| Attempt | Now | With jitter and a cap |
|--:|---|---|
| 1 | 400 ms | 0 to 400 ms |
| 12 | almost 14 minutes | 0 to 30 s |

```lua
retry.delay(12) --> 819200
```"""

HOUR, DAY = 3600, 86400
# The prompt, the answer and the age in seconds.
EARLIER = [
    (
        "Fix the flaky upload test",
        "The fake server starts lazily, so the first request can hit the 50 ms timeout on a "
        "slow runner. Start it before the test instead:\n\n```lua\nbefore_each(function()\n"
        '  server = fake.listen("127.0.0.1", 0)\n  server:wait_until_ready()\nend)\n```\n\n'
        "The test passed 200 times in a row after that, with the timeout unchanged.",
        3 * HOUR,
    ),
    ("Add a connection pool", "Idle sockets are closed after a timeout of 90 s.", DAY),
    ("Document the error codes", "Each code now has a row in the README.", 2 * DAY),
    ("Stream large downloads", "The timeout now counts from the last byte.", 4 * DAY),
    ("Review the redirects", "Each hop restarts the timeout, so a loop hangs.", 9 * DAY),
    ("Honour Retry-After", "A wait longer than the timeout now fails at once.", 16 * DAY),
    ("Plan the 2.0 release", "One breaking change: timeout is in seconds.", 40 * DAY),
]


def script_the_agent(agent: scripts.ScriptedAgent, project: Path) -> None:
    for number, (prompt, answer, age) in enumerate(EARLIER):
        agent.outside_turn(f"earlier-{number}", prompt, answer, project)
        os.utime(agent.folder / f"sessions/earlier-{number}.jsonl", (time.time() - age,) * 2)
    path = str(project / FILE)
    diff = {"type": "diff", "path": path, "oldText": OLD, "newText": NEW}
    agent.on_prompt(
        PROMPT,
        scripts.think("Sounds like backoff without jitter."),
        scripts.tool("search", 'Search for "retry"', kind="search", status="completed"),
        scripts.tool("read", f"Read {FILE}", kind="read", status="completed"),
        scripts.tool("read2", "Read lua/client/init.lua", kind="read", status="completed"),
        scripts.tool("test", "make test", kind="execute", status="completed"),
        scripts.say(ANSWER),
        scripts.tool("edit", f"Edit {FILE}", kind="edit", status="pending", content=[diff]),
        scripts.permission("edit"),
        scripts.ANSWERED,
    )


def photograph(editor: Editor) -> Grid:
    """Attach as a UI, and keep the first whole screen that Neovim sends."""
    grid, nvim = Grid(), editor.nvim
    nvim.ui_attach(nvim.options["columns"], nvim.options["lines"], ext_linegrid=True)
    nvim.command(f"echo '' | mode | redraw | call rpcnotify({nvim.channel_id}, 'drawn')")
    while (message := nvim.next_message()).name != "drawn":
        grid.apply(message.args)
    nvim.ui_detach()
    return grid


def save(editor: Editor, path: Path, title: str) -> None:
    """Code is coloured a moment after it is first drawn, so wait until the picture holds still."""
    previous, picture = None, ""
    while picture != previous:
        time.sleep(0.3)
        previous, picture = picture, photograph(editor).svg(title)
    if str(editor.home) in picture:
        raise SystemExit(f"{path.name} would show a path of this machine:\n{editor.screen()}")
    path.write_text(picture, encoding="utf-8")
    print(f"Wrote {os.path.relpath(path)}")


def play(editor: Editor, colours: str, folder: Path) -> None:
    editor.command(f"set columns={COLUMNS} lines={LINES} {OPTIONS}")
    editor.command(colours)
    editor.command(f"edit {FILE} | 10")
    editor.command("Reprise import")
    editor.wait(lambda: sum(row["stored"] for row in editor.sessions()) == len(EARLIER))

    editor.call("send", PROMPT)
    editor.wait_state("waiting")
    editor.command("Reprise")
    save(editor, folder / "screenshot.svg", "An agent in a panel asks to edit the file beside it")

    editor.command("Reprise toggle")
    editor.command("enew | setlocal nonumber | set laststatus=0 lines=22")
    editor.command("Reprise history")
    editor.keys("timeout")
    editor.wait_text("50 ms", "reprise-history")
    editor.wait_text("before_each", "reprise-preview")
    save(editor, folder / "history.svg", "A search through every stored conversation")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "docs")
    parser.add_argument("--colours", default=COLOURS, help="Ex commands that set the colours")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        project = home / "http-client"
        (project / FILE).parent.mkdir(parents=True)
        (project / FILE).write_text(CODE)
        agent = scripts.ScriptedAgent(home / "agent")
        script_the_agent(agent, project)
        options = {"agent": "scripted", "agents": {"scripted": agent.config}}
        editor = Editor(home, project, {**options, "panel": {"width": 0.54}})
        try:
            play(editor, arguments.colours, arguments.folder)
        finally:
            editor.close()


if __name__ == "__main__":
    main()
