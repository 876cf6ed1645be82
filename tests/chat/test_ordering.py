"""What must wait for what: nothing for another session, and a turn for an undo."""

from support.protocol import outcomes
from support.reviewing import told
from support.scripts import ANSWERED, END_TURN, gate, permission, say


def test_a_review_that_waits_for_a_cancelled_turn_holds_up_no_other_session(start, agent):
    editor = start(timeouts={"cancel": 3600})
    agent.on_prompt("asks", permission("t", title="Build"), ANSWERED, END_TURN)
    editor.call("send", "asks")
    editor.wait(lambda: editor.status().get("requests"))
    other = editor.status()["id"]
    editor.command("Reprise new")
    agent.on_prompt("stubborn", ("shell", "echo > made"), say("Working"), gate("never"))
    editor.call("send", "stubborn")
    editor.wait_text("Working")
    editor.command("Reprise cancel")
    editor.wait(lambda: agent.sent("session/cancel"))
    editor.command("Reprise review")

    editor.call("open", other)
    editor.call("send", "goes on")
    editor.command("Reprise allow")
    editor.keys("ihalf a thought<Esc>")

    def all_went_through():
        saved = any(b"half a thought" in note for note in editor.stored("SELECT value FROM notes"))
        return saved and outcomes(agent) == ["yes"] and "goes on" in agent.prompts()

    editor.wait(all_went_through)  # short only because it is expected to run out


def test_a_prompt_right_behind_an_undo_finds_the_files_reverted_and_says_so(editor, agent, project):
    (project / "a.txt").write_text("old\n")
    agent.on_prompt("change it", ("shell", "echo new > a.txt"), END_TURN)
    agent.on_prompt("look", ("shell", "cp a.txt ../seen"), say("Looked."), END_TURN)
    editor.ask("change it")

    editor.lua("vim.cmd.Reprise('undo'); require('reprise').send('look')")
    editor.wait_text("Looked.")
    editor.wait_state("idle")

    assert (project.parent / "seen").read_text() == "old\n"
    assert "Reverted: what you changed for “change it”, in\n- a.txt" in told(agent)
    editor.wait_notice("reverted 1 file")
    assert editor.text().count("file changed") == 1  # the revert is not taken for the turn's work
