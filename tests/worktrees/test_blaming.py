"""Blame across worktrees."""

from support.blaming import prompts
from support.reviewing import run


def test_a_merged_line_is_its_own_worktrees(start, main, turn):
    editor, folders = start(cwd=main / "src"), []
    for _ in range(2):
        editor.call("new", "scripted", {"worktree": True})
        turn(editor, "echo same >> b.txt")
        folders.append(editor.status()["cwd"])
    found = [prompts(editor, f"{each}/b.txt", 2) for each in folders]
    assert found == [[None, "task 1"], [None, "task 2"]]
    for command, prompt in {"merge": "task 2", "undo": None, "redo": "task 2"}.items():
        run(editor, command)
        assert prompts(editor, main / "src/b.txt", 2) == [None, prompt]
