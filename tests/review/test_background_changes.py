"""What an agent changes after its response belongs to that turn."""

from support.reviewing import run
from support.scripts import END_TURN, gate, say, tool, tool_update, update

TERMINAL = [{"type": "terminal", "terminalId": "theirs"}]
SERVER = tool("srv", "npm run dev", kind="execute", status="in_progress", content=TERMINAL)


def subagent(state):
    return update("subagent_update", sessionId="child", title="Child", state={"state": state})


def names(project):
    return sorted(file.name for file in project.iterdir() if file.name != ".git")


def test_one_undo_takes_back_the_turn_and_its_background_work(editor, agent, project, turn):
    turn(editor, "echo kept > earlier.txt")
    late = gate("wake"), ("shell", "echo two > a.txt; echo b > b.txt"), say("Also b.", "late")
    agent.on_prompt("go", ("shell", "echo one > a.txt"), say("Done."), END_TURN, *late)
    editor.ask("go")
    agent.open_gate("wake")
    editor.wait_text("2 files changed in the background")

    editor.command("Reprise review quickfix")
    listed = "map(getqflist(), {_, item -> fnamemodify(bufname(item.bufnr), ':t')})"
    editor.wait(lambda: editor.nvim.eval(listed) == ["a.txt", "b.txt"])
    assert run(editor, "undo").endswith("reverted 2 files: “go”")
    assert names(project) == ["earlier.txt"]
    run(editor, "redo")
    assert (project / "a.txt").read_text() == "two\n"


def test_undo_waits_for_a_subagent_and_then_covers_it(editor, agent, project):
    work = gate("work"), ("shell", "echo x > child.txt"), gate("end"), subagent("idle")
    agent.on_prompt("go", subagent("running"), END_TURN, *work)
    editor.call("send", "go")
    editor.wait_text("In the background")
    agent.open_gate("work")
    editor.wait((project / "child.txt").exists)
    assert "at work in the background" in run(editor, "undo")

    agent.open_gate("end")
    editor.wait_state("idle")
    assert "reverted 1 file" in run(editor, "undo")
    assert names(project) == []


def test_what_others_change_beside_a_server_is_not_the_agents(editor, agent, project, turn):
    agent.on_prompt("serve", SERVER, END_TURN, gate("end"), tool_update("srv", status="completed"))
    editor.call("send", "serve")
    editor.wait_text("In the background")
    session = editor.status()["id"]
    editor.call("new")
    turn(editor, "echo x > other-session.txt")
    editor.lua("vim.cmd('tabedit mine.txt | call setline(1, \"mine\") | write | tabclose')")
    (project / "log.txt").write_text("served\n")

    editor.call("open", session)
    editor.wait_text("In the background")
    editor.command("Reprise undo")
    assert "may have changed after the turn" in str(editor.menu())
    assert "1 file changed in the background" in editor.text()
    assert "A log.txt" in editor.text()


def test_edits_between_turns_are_not_given_to_an_agent_that_wakes(editor, agent, project):
    agent.on_prompt("go", say("Done."), END_TURN, gate("wake"), tool("t", "Read", kind="read"))
    editor.ask("go")
    editor.lua("vim.cmd('tabedit mine.txt | call setline(1, \"mine\") | write | tabclose')")
    agent.open_gate("wake")
    editor.wait_state("running")
    editor.call("cancel")
    editor.wait_state("idle")
    assert "no changes to undo" in run(editor, "undo")
    assert names(project) == ["mine.txt"]


def test_changes_of_work_that_is_released_are_listed(editor, agent, project):
    agent.on_prompt("go", subagent("running"), END_TURN, gate("work"), ("shell", "echo x > c.txt"))
    editor.call("send", "go")
    editor.wait_text("In the background")
    agent.open_gate("work")
    editor.wait((project / "c.txt").exists)
    editor.command("Reprise release")
    editor.wait_text("A c.txt")
    assert "reverted 1 file" in run(editor, "undo")


def test_changes_of_work_that_a_kill_cut_off_are_listed_later(editor, start, agent, project):
    agent.on_prompt("go", subagent("running"), END_TURN, gate("work"), ("shell", "echo x > c.txt"))
    editor.call("send", "go")
    editor.wait_text("In the background")
    editor.command("Reprise review")
    editor.wait_notice("No finished turn")
    agent.open_gate("work")
    editor.wait((project / "c.txt").exists)
    session = editor.status()["id"]
    editor.kill()

    later = start()
    later.call("open", session)
    later.wait_text("Background work was ended")
    later.command("Reprise undo")
    assert "may have changed after the turn" in str(later.menu())
