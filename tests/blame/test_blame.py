"""Blame in a real Neovim, with an agent whose shell does the editing."""

import contextlib
import os
import re
import signal
import sqlite3
import subprocess

import pytest

from reprise_nvim.store.schema import MIGRATIONS
from support.blaming import origin, prompts
from support.reviewing import run
from support.scripts import END_TURN, gate, say, tool

GUARD = "def guard(n):\n    if n > LIMIT:\n        raise OverflowError(n)\n"


@pytest.fixture
def turn(agent):
    def turn(editor, prompt, command, *steps):
        agent.on_prompt(prompt, ("shell", command), *steps, say(f"Did **{prompt}**."), END_TURN)
        return editor.ask(prompt)

    return turn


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
    wrapping = {"virt_text": [[" " * code.width]], "virt_text_pos": "inline"}
    editor.nvim.api.buf_set_extmark(0, editor.nvim.api.create_namespace(""), 4, 1, wrapping)
    editor.keys("5G:Reprise blame<CR>")
    editor.wait_text("Did guard it.", "reprise-blame")
    assert "scripted · just now · turn 1" in editor.screen()
    assert "if n > LIMIT:" in editor.screen(), "all of a wrapped line stays in sight"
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
        made = re.findall(r"CREATE (\w+) (\w+)", " ".join(s for m in MIGRATIONS[2:] for s in m))
        for kind, name in reversed(made):  # as the release before left it
            db.execute(f"DROP {kind} {name}")
        db.executescript("UPDATE version SET number = 2")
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


def test_background_work_is_its_turns_and_a_bad_place_is_no_line(editor, agent, project):
    late = gate("wake"), ("shell", "echo later >> a.txt"), say("Also that.", "late")
    agent.on_prompt("go", ("shell", "echo sooner > a.txt"), say("Done."), END_TURN, *late)
    editor.ask("go")
    agent.open_gate("wake")
    editor.wait_text("1 file changed in the background")
    assert prompts(editor, project / "a.txt", 2) == ["go", "go"]
    assert origin(editor, project / "none.txt", 1) is None
    with pytest.raises(Exception, match="line: expected a line number"):
        origin(editor, project / "a.txt", 0)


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
