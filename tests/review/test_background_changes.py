"""What an agent changes after its response belongs to that turn."""

import time

import pytest

from reprise_nvim.model.work import LEAD_SECONDS, PAUSE_SECONDS
from support.reviewing import run
from support.scripts import END_TURN, UNTIL_CANCELLED, gate, say, tool, tool_update, update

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
    assert "released" in run(editor, "release")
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


def test_a_release_as_the_turn_ends_leaves_its_changes_listed(editor, agent):
    many = "for n in $(seq 500); do echo $n > $n; done"
    agent.on_prompt("go", ("shell", many), subagent("running"), END_TURN)
    editor.call("send", "go")
    editor.wait_text("In the background")
    editor.command("Reprise release")
    editor.wait_text("500 files changed")


@pytest.mark.parametrize("rest", [LEAD_SECONDS, LEAD_SECONDS + PAUSE_SECONDS])
def test_undo_asks_about_a_file_that_was_edited_before_the_agent_woke(editor, agent, project, rest):
    (file := project / "a.txt").write_text("old\n")
    write = ("shell", "echo agent >> a.txt")
    call = tool("e", "Edit", kind="edit", status="completed", locations=[{"path": str(file)}])
    steps = (write, call) if rest > PAUSE_SECONDS else (call, gate("seen"), write, say("Edited."))
    agent.on_prompt("go", say("Done."), END_TURN, gate("wake"), *steps)
    editor.ask("go")
    file.write_text("from another editor\n")
    time.sleep(rest + 0.5)
    agent.open_gate("wake")
    editor.wait_text("M a.txt")
    agent.open_gate("seen")
    editor.wait_state("idle")
    editor.command("Reprise undo")
    assert "may have changed after the turn" in str(editor.menu())


@pytest.mark.parametrize(
    ("seconds", "sign"),
    [(LEAD_SECONDS, say("Wrote b.")), (PAUSE_SECONDS + 2, tool_update("t", status="completed"))],
)
def test_a_change_that_is_followed_by_silence_is_listed(editor, agent, seconds, sign):
    call = tool("t", "make", kind="execute", status="in_progress")
    work = gate("work"), ("shell", f"echo b > b.txt; sleep {seconds + 0.5}"), sign
    agent.on_prompt("go", call, END_TURN, *work)
    editor.ask("go")
    agent.open_gate("work")
    editor.wait(lambda: "A b.txt" in editor.text(), seconds + 20)


def test_a_save_beside_a_paused_queue_is_not_the_agents(editor, agent, project):
    late = gate("wake"), ("shell", "echo b > b.txt"), say("Late.")
    agent.on_prompt("go", say("Hm"), UNTIL_CANCELLED, END_TURN, *late)
    editor.call("send", "go")
    editor.wait_text("Hm")
    editor.call("send", "kept")
    editor.call("cancel")
    editor.wait_state("waiting")
    editor.lua("vim.cmd('tabedit mine.txt | call setline(1, \"mine\") | write | tabclose')")
    agent.open_gate("wake")
    editor.wait_text("A b.txt")
    run(editor, "undo")
    assert names(project) == ["mine.txt"]


def test_no_change_falls_between_background_work_and_the_next_turn(editor, agent, project):
    write = "n=0; until [ -e ../stop ]; do n=$((n+1)); touch $n; sleep 0.01; done"
    agent.on_prompt("go", subagent("running"), END_TURN, ("shell", write), subagent("idle"))
    editor.call("send", "go")
    editor.wait((project / "9").exists)
    editor.call("send", "next")
    editor.wait_text("Answer 2.")
    (project.parent / "stop").touch()
    editor.wait_state("idle")
    run(editor, "undo")
    run(editor, "undo")
    assert names(project) == []


def test_undo_asks_about_what_another_sessions_command_may_have_made(editor, agent, turn):
    agent.on_prompt("serve", SERVER, END_TURN)
    editor.call("send", "serve")
    editor.wait_text("In the background")
    editor.command("Reprise review")
    editor.wait_notice("No finished turn")
    editor.call("new")
    turn(editor, "echo x > whose.txt")
    editor.command("Reprise undo")
    assert "another session may have changed it" in str(editor.menu())
