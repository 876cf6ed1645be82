"""Real agents work where the panel says, also after their worktree has gone and come back."""

from pathlib import Path

from support.repositories import contents, repository
from support.reviewing import run


def run_shell(editor, folder):
    """Have the agent's shell make a file in its current folder."""
    ran = folder / "shell-ran.txt"
    editor.wait(lambda: ran.exists() or editor.status().get("requests"))
    if not ran.exists():  # Gemini asks about every command.
        editor.command("Reprise allow")
    editor.wait(ran.exists)
    editor.wait_state("idle")
    ran.unlink()


def test_the_agent_stays_in_its_worktree(real_agent, agent_name, connect):
    project = repository(real_agent.project, {"a.txt": "one\n"})
    before = contents(project)
    editor = connect(real_agent)
    editor.command("Reprise worktree")
    first = editor.ask("the code word is quince")
    top = Path(editor.status()["cwd"])
    editor.command("Reprise fork")
    editor.call("send", "SHELL")
    run_shell(editor, top)
    run(editor, "release")

    editor.call("open", first)
    assert "brings it back" in run(editor, "discard")
    editor.call("send", "SHELL")
    editor.wait_text("was discarded")
    editor.command("Reprise allow")
    editor.wait_text("again, as it was saved.")
    run_shell(editor, top)
    assert "quince" in real_agent.stub.last_call
    assert editor.said().count("the code word is quince") == 1
    assert contents(project) == before
    assert len(editor.sessions(scope="project", refresh=True)) == 2

    assert "brings it back" in run(editor, "discard")
    editor.call("send", "SHELL")
    editor.wait_text("Continue in")
    editor.command("Reprise answer 2")
    editor.wait_text("Left the worktree")
    if agent_name in ("opencode", "gemini"):  # They would go on in the old folder.
        editor.wait_text(":Reprise handoff")
        editor.command("Reprise handoff")
    run_shell(editor, project)
    assert not top.exists()
