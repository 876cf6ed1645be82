"""Blame in a real Neovim, with an agent whose shell does the editing."""

import contextlib
import os
import signal
import sqlite3
import subprocess

import pytest

from support.reviewing import run
from support.scripts import END_TURN, say, tool

GUARD = "def guard(n):\n    if n > LIMIT:\n        raise OverflowError(n)\n"


@pytest.fixture
def turn(agent):
    def turn(editor, prompt, command, *steps):
        agent.on_prompt(prompt, ("shell", command), *steps, say(f"Did **{prompt}**."), END_TURN)
        return editor.ask(prompt)

    return turn


def origin(editor, path, line):
    editor.lua(
        "_G.found = nil; require('reprise').blame(..., function(o) _G.found = { o or false } end)",
        {"path": str(path), "line": line},
    )
    return editor.wait(lambda: editor.lua("return _G.found"))[0] or None


def prompts(editor, path, count):
    return [(origin(editor, path, line + 1) or {}).get("prompt") for line in range(count)]


def edit(editor, path):
    editor.keys("<C-\\><C-n>")
    editor.command(f"tabedit {path}")


def test_a_line_leads_to_its_turn_through_edits_moves_and_undo(editor, project, turn):
    (path := project / "a.py").write_text("LIMIT = 9\n")
    session = turn(editor, "guard it", f"printf '{GUARD}' >> a.py")
    turn(editor, "rename it", "mv a.py b.py; echo 'guard(3)' >> b.py")
    path = project / "b.py"
    assert prompts(editor, path, 6) == [None, *["guard it"] * 3, "rename it", None]
    found = origin(editor, path, 5)
    assert found.pop("time") == pytest.approx(path.stat().st_mtime, abs=60)
    assert found == {"session": session, "turn": 2, "prompt": "rename it", "agent": "scripted"}

    run(editor, "undo")
    assert prompts(editor, project / "a.py", 5) == [None, *["guard it"] * 3, None]
    run(editor, "redo")
    path = path.rename(project / "moved by hand.py")
    edit(editor, path.name.replace(" ", "\\ "))
    editor.keys("ggOimport sys<CR><Esc>")
    assert prompts(editor, path, 7) == [None] * 3 + ["guard it"] * 3 + ["rename it"]
    assert "no turn is known to have written this line" in run(editor, "blame")

    code = editor.nvim.current.window
    editor.keys("5G:Reprise blame<CR>")
    editor.wait_text("Did guard it.", "reprise-blame")
    assert "scripted · just now · turn 1" in editor.screen()
    editor.keys("q")
    assert editor.nvim.current.window == code
    assert not editor.nvim.api.buf_get_extmarks(
        0, editor.nvim.api.create_namespace("reprise.blame"), 0, -1, {}
    )
    editor.command("Reprise blame")
    editor.wait_text("guard it", "reprise-blame")
    editor.keys("<CR>")
    editor.wait(lambda: editor.nvim.current.line == "guard it")
    assert editor.status()["id"] == session

    editor.nvim.current.window = code
    editor.command("Reprise blame file")
    assert editor.menu()["labels"] == ["guard it  scripted  just now  turns 1, 2"]
    editor.choose("guard it")
    editor.wait(lambda: editor.nvim.current.line == "rename it")
    assert "window of a file" in run(editor, "blame")


def test_old_turns_are_read_before_pruning_and_a_delete_wipes_them(start, project, turn):
    editor = start()
    session = turn(editor, "guard it", f"printf '{GUARD}' > a.py")
    editor.quit()
    with contextlib.closing(sqlite3.connect(editor.data_dir / "history.db")) as db:
        db.executescript(  # as the release before left it
            """DROP TABLE deltas; DROP TABLE unrecorded; DROP TRIGGER changes_listed;
               DROP INDEX prompts_in_order; UPDATE version SET number = 2"""
        )
    for ref in (refs := list(editor.data_dir.glob("checkpoints/*/refs/*/*"))):
        os.utime(ref, (1, 1))

    editor = start(cwd=project.rename(project.with_name("elsewhere")))
    turn(editor, "another", "echo 'x = 1' > b.py")
    editor.wait(lambda: not any(ref.exists() for ref in refs))
    assert prompts(editor, editor.cwd / "a.py", 3) == ["guard it"] * 3

    editor.lua("require('reprise.host').ask.delete({ ids = { ... }, on_agent = false })", session)
    editor.wait(lambda: editor.stored("SELECT path FROM deltas") == ["b.py"])
    assert prompts(editor, editor.cwd / "a.py", 3) == [None] * 3


def test_a_turn_whose_host_was_killed_before_recording_it_is_found(start, project, turn, tmp_path):
    (project / "src").mkdir()
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    (project / "src/a.py").write_text("LIMIT = 9\n")
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").write_text(
        '#!/bin/sh\n[ "$2" = --no-index ] && exit 2\nexec /usr/bin/git "$@"'
    )
    (programs / "git").chmod(0o755)
    editor = start(cwd=project / "src", env={"PATH": f"{programs}:/usr/bin:/bin"})
    turn(editor, "guard it", f"printf '{GUARD}' >> a.py")
    editor.wait(lambda: editor.stored("SELECT key FROM unrecorded"))
    os.kill(editor.host_pid(), signal.SIGKILL)
    editor.kill()
    assert prompts(start(), project / "src/a.py", 4) == [None, *["guard it"] * 3]


def test_of_a_file_that_you_saved_meanwhile_only_reported_lines_count(editor, project, agent):
    (path := project / "a.py").write_text("LIMIT = 9\n")
    diff = {"type": "diff", "path": str(path), "oldText": "", "newText": "told = 1\n"}
    agent.on_prompt(
        "work",
        ("shell", "touch ../began; until grep -q mine a.py; do sleep 0.02; done"),
        ("shell", "printf 'told = 1\\nuntold = 2\\n' >> a.py"),
        tool("edit", "Edit a.py", kind="edit", status="completed", content=[diff]),
        END_TURN,
    )
    editor.command("edit a.py")
    editor.call("send", "work")
    editor.wait((project.parent / "began").exists)
    editor.lua("""vim.api.nvim_buf_call(vim.fn.bufnr("a.py"), function()
        vim.cmd("call append(1, 'mine = 0') | write") end)""")
    editor.wait_state("idle")
    editor.command("silent! bwipeout! a.py")
    assert prompts(editor, path, 4) == [None, None, "work", None]
