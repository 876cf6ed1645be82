"""A draft in a worktree, through a real Neovim."""

from pathlib import Path

from support.repositories import contents, git, own_state, repository, write


def test_smoke(start, project, agent):
    repository(project, {"a.txt": "one\n", "src/b.txt": "b\n"})
    write(project, {"a.txt": "two\n", "new.txt": "new\n"})
    before = own_state(project)
    editor = start(cwd=project / "src", worktrees={"setup": ["sh", "-c", "echo hello"]})
    editor.command("Reprise worktree")
    editor.ask("hi")
    cwd = Path(editor.status()["cwd"])
    assert cwd.parts[-2:] == (editor.status()["worktree"], "src")
    assert contents(cwd.parent) == contents(project)
    assert agent.sent("session/new")[0]["cwd"] == str(cwd)
    assert git(cwd.parent, "status", "-s") == git(project, "status", "-s")
    assert before.items() <= own_state(project).items()
    print(editor.screen())
    editor.command("Reprise worktree")
    editor.wait_state("draft")
    other = Path(editor.status()["cwd"])
    editor.command("Reprise new")
    editor.wait(lambda: not list(cwd.parents[1].glob(other.parent.name + "*")))
