"""The rendered transcript: its looks, its links and its folds."""

import base64
import os
import sys
from pathlib import Path

import pytest

from support import workday
from support.scripts import UNTIL_CANCELLED, gate, notify, say, text_content, tool, update

SCREENS = Path(__file__).with_name("screens")

GROUPS_ON_SCREEN = """
local set_extmark, seen = vim.api.nvim_buf_set_extmark, {}
vim.api.nvim_buf_set_extmark = function(buf, namespace, row, column, mark)
  if mark.hl_group and mark.end_row == row then
    local line = vim.api.nvim_buf_get_lines(buf, row, row + 1, true)[1]
    table.insert(seen, line:sub(column + 1, mark.end_col) .. " " .. mark.hl_group)
  end
  return set_extmark(buf, namespace, row, column, mark)
end
vim.cmd("redraw!")
vim.api.nvim_buf_set_extmark = set_extmark
return seen
"""


def resize(editor, columns, lines=40):
    editor.command(f"set columns={columns} lines={lines} | doautocmd VimResized")


def wait_coloured(editor, *wanted):
    editor.wait(lambda: set(wanted) <= set(editor.lua(GROUPS_ON_SCREEN)))


def on(editor, text, keys):
    editor.go_to(text)
    editor.nvim.current.window.cursor = (
        editor.nvim.current.window.cursor[0],
        editor.nvim.current.line.encode().index(text.encode()),
    )
    editor.keys(keys)


def wait_at(editor, path, line):
    current = editor.nvim.current
    editor.wait(lambda: (current.buffer.name, current.window.cursor[0]) == (str(path), line))


@pytest.fixture
def day(editor, agent, project):
    workday.make_project(project)
    agent.on_prompt("Why does it spin?", *workday.turn(project))
    return editor


@pytest.mark.parametrize(("columns", "lines"), [(80, 24), (200, 50)])
def test_a_days_turn_looks_as_recorded(day, agent, columns, lines):
    """UPDATE_SCREENS=1 records them anew."""
    day.command("set noruler")  # its place depends on the version
    resize(day, columns, lines)
    day.call("send", "Why does it spin?")
    day.wait(lambda: day.status().get("step") == "3/3 Run the tests")
    assert day.status()["started_at"] > 0
    agent.open_gate("tests")
    day.wait_state("idle")
    on(day, "Edit src/net/retry.py", "<CR>")
    day.wait_text("capped")
    day.keys("gg")
    pages = [day.screen()]
    while day.nvim.eval("line('w$') < line('$')"):
        day.keys("Lzt")
        pages.append(day.screen())
    shown = "".join(page.rpartition("\n")[0] + f"\n{'=' * columns}\n" for page in pages)
    recorded = SCREENS / f"{columns}x{lines}.txt"
    if os.environ.get("UPDATE_SCREENS"):
        recorded.write_text(shown)
    assert shown == recorded.read_text()


def test_colours_links_yanks_folds_and_a_resize(day, agent, project):
    agent.open_gate("tests")
    day.ask("Why does it spin?")
    wait_coloured(day, "def @keyword", "30.0 @number")
    on(day, "pytest -q tests", "gy")
    assert day.nvim.call("getreg").startswith('pytest -q tests/test_pool.py -k "refused')
    day.keys("gY")
    day.wait(lambda: day.nvim.call("getreg") == workday.ANSWER)

    on(day, "backoff, which", "<CR>")
    wait_at(day, project / "src/net/retry.py", 27)
    on(day, "src/net/client.py:244", "gf")
    wait_at(day, project / "src/net/client.py", 244)
    on(day, "tests/test_pool.py:58: Assert", "gf")
    wait_at(day, project / "tests/test_pool.py", 58)
    day.lua("vim.ui.open = function(address) _G.opened = address end")
    on(day, "the HTTP semantics", "gx")
    assert day.lua("return opened").endswith("http-semantics#section-retry-after")

    on(day, "Edit src/net/client.py", "<CR>")
    day.wait_text(" 58 +except ConnectionError:")
    wait_coloured(day, "ConnectionError RepriseDiffAddText", "except @keyword")
    on(day, "+except ConnectionError", "yy")
    assert day.nvim.call("getreg") == "except ConnectionError:\n"
    on(day, "Pool.take", "gy")
    assert day.nvim.call("getreg") == "Pool.take"
    assert "part7.py" not in day.text()
    on(day, "Read 16 files, searched 8 times", "<CR>")
    on(day, "Read src/net/part7.py", "<CR>")
    day.wait_text("    pass")
    on(day, "Read 16 files", "<CR>")
    day.wait(lambda: "part7.py" not in day.text() and "    pass" not in day.text())

    on(day, "It happens in", "zt")
    assert "│" not in day.text()
    day.command("set columns=220 | vertical resize 150 | doautocmd WinResized")
    day.wait_text("│ Every client comes back at the same moment, so the server falls over again")
    assert "It happens in" in day.nvim.current.line
    assert day.nvim.call("line", "w0") == day.nvim.call("line", ".")

    day.call("setup", {"markdown": "source"})
    day.wait_text(workday.ANSWER.strip())
    on(day, "pytest -q tests", "gy")
    assert day.nvim.call("getreg").startswith("pytest -q")


def test_gf_takes_every_form_from_the_sessions_own_folder(editor, agent, project, tmp_path):
    for name in ("a.py", "my dir/b c.py", "deep/timed.py", "x/twin.py", "y/twin.py"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("line\n" * 99)
    forms = {
        "[label](a.py#L9)": ("label", "a.py", 9),
        "a.py#L10-L12": ("a.py#L10", "a.py", 10),
        f"{(project / 'my dir/b c.py').as_uri()}#L3": ("file:", "my dir/b c.py", 3),
        "[spaced](<my dir/b c.py:4>)": ("spaced", "my dir/b c.py", 4),
        "(timed.py:72).": ("timed", "deep/timed.py", 72),
        "`my dir/b c.py:2`": ("c.py:2", "my dir/b c.py", 2),
        "`a.py:5:2`": ("a.py:5", "a.py", 5),
        "`a.py`, line 6": ("a.py, line", "a.py", 6),
        '```\n  File "a.py", line 7, in f\n```': ("File", "a.py", 7),
        "```\na.py(8,2): error\n```": ("a.py(8", "a.py", 8),
    }
    agent.on_prompt("go", say("\n\n".join([*forms, "twin.py:2 and gone.py:1"])))
    editor.ask("go")
    (tmp_path / "a.py").write_text("another project's\n")
    editor.command(f"cd {tmp_path}")
    for text, name, line in forms.values():
        on(editor, text, "gf")
        wait_at(editor, project / name, line)
    on(editor, "twin.py", "gf")
    assert editor.menu()["labels"] == ["x/twin.py", "y/twin.py"]
    on(editor, "gone.py", "gf")
    editor.wait_notice("gone.py does not exist")


def test_a_paste_folds_and_images_are_kept(editor, start, agent):
    def image(data):
        return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}

    paste = "\n".join(f"pasted {n}" for n in range(900)) + "\nWhy **this**?"
    shot = tool("t", "Screenshot", content=[{"type": "content", "content": image(b"three")}])
    chunks = [update("agent_message_chunk", content=image(data)) for data in (b"one", b"two")]
    agent.on_prompt(paste, shot, chunks[0], say("\n\nthen "), chunks[1])
    editor.ask("before")
    session = editor.ask(paste)
    assert "▸ 892 more lines" in editor.screen() and "pasted 0" in editor.screen()
    editor.quit()
    assert not any(b"images" in data for data in editor.stored("SELECT data FROM entries"))

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert all(text in later.screen() for text in ("pasted 0", "892 more", "Why **this**?"))
    later.lua("_G.opened = {}; vim.ui.open = function(path) table.insert(opened, path) end")
    on(later, "then", "jgx")
    on(later, "    ▣ image", "<CR>")
    later.wait(lambda: len(later.lua("return opened")) == 2)
    assert [Path(path).read_bytes() for path in later.lua("return opened")] == [b"two", b"three"]
    later.nvim.feedkeys("/pasted 450\r", "t")
    later.wait(lambda: "pasted 451" in later.screen())


def test_a_stream_ends_as_it_is_stored_and_a_subagent_moves_no_reader(editor, start, agent):
    def step(n):
        call = tool(f"s{n}", f"Step {n}", status="completed", content=text_content("x"))
        return notify("session/update", sessionId="sub", update=call[1][0])

    begin = update("subagent_update", sessionId="sub", title="Helper", state={"state": "running"})
    cuts = [0, 70, 151, 420, 700, 1100, 1250, 1500]
    steps = [begin]
    for n, (a, b) in enumerate(zip(cuts, [*cuts[1:], None], strict=True)):
        steps += [gate(str(n)), say(workday.ANSWER[a:b], "m"), step(n)]
    steps.append(update("subagent_update", sessionId="sub", state={"state": "idle"}))
    agent.on_prompt("go", *steps, say("So **open", "m"), UNTIL_CANCELLED)
    editor.call("send", "go")
    for n in range(len(cuts)):
        agent.open_gate(str(n))
        editor.wait_text(f"Step {n}")
        assert "##" not in editor.text()
        if n == 0:
            editor.go_to("Why the retry")
    editor.wait_text("So open")
    assert "Why the retry" in editor.nvim.current.line
    editor.command("Reprise cancel")
    editor.wait_text("So **open")
    editor.wait_state("idle")
    session, text = editor.status()["id"], editor.text().partition("Why the retry")[2]
    editor.quit()

    later = start()
    later.call("open", session)
    later.wait_state("stored")
    assert later.text().partition("Why the retry")[2] == text


def test_treesitter_colours_the_end_of_a_long_block(editor, agent):
    code = "".join(f"local n{n} = {n}\n" for n in range(5000))
    agent.on_prompt("go", say(f"```lua\n{code}--[[ a\nlong comment ]]\n```"))
    editor.ask("go")
    wait_coloured(editor, "4999 @number.lua", "long comment ]] @comment.lua")
    assert len(editor.lua(GROUPS_ON_SCREEN)) < 400


def test_a_python_without_the_parser_still_shows_answers(start, agent, tmp_path):
    hide = "import sys; sys.modules['markdown_it'] = None; a = sys.argv[1:]"
    run = "i = a.index('-c'); sys.argv = a[i + 1:]; exec(a[i + 1])"
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\nexec {sys.executable} -I -c "{hide}; {run}" "$@"\n'
    )
    python.chmod(0o755)
    editor = start(python=str(python))
    agent.on_prompt("go", say("**plain**"))
    editor.ask("go")
    assert editor.said() == ["go", "**plain**"]
    editor.wait_notice("lacks markdown-it-py")
