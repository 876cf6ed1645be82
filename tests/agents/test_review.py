"""Review and undo of what a real agent did."""

import pytest

from checkpoints.folders import state
from support.reviewing import run, wait_at

MIDDLE = "".join(f"line {number}\n" for number in range(20))


@pytest.mark.parametrize("agent_name", ["codex"])
def test_a_patch_and_a_shell_deletion_are_reviewed_undone_and_redone(launch, real_agent):
    project = real_agent.project
    notes = project / "notes.txt"
    notes.write_text(f"first\nold\n{MIDDLE}old\nlast\n")
    (project / "doomed.bin").write_bytes(b"\xff\0\r\nno end")
    (project / "doomed.bin").chmod(0o755)
    before = state(project)
    editor = launch({"agent": "codex", "agents": {"codex": real_agent.config}}, project)

    editor.ask("EDIT notes.txt EDIT notes.txt SHELL`rm doomed.bin`")
    assert notes.read_text() == f"first\nnew\n{MIDDLE}new\nlast\n"
    assert editor.said()[-2:] == ["  D doomed.bin binary", "  M notes.txt +2 -2"]

    editor.command("Reprise review")
    wait_at(editor, "doomed.bin", "")
    editor.keys("]c")
    wait_at(editor, "notes.txt", "new")
    editor.keys("do")
    editor.wait(lambda: editor.nvim.funcs.getline(2) == "old")
    assert notes.read_text() == f"first\nold\n{MIDDLE}new\nlast\n"
    editor.keys("q")
    reviewed = state(project)

    assert "reverted 2 files" in run(editor, "undo")
    assert state(project) == before
    assert "put back 2 files" in run(editor, "redo")
    assert state(project) == reviewed

    editor.ask("go on")
    heard = real_agent.stub.heard[-1][-1]
    assert "Reverted: this change to notes.txt" in heard and "doomed.bin" not in heard
