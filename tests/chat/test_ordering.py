"""What must wait for what: nothing for another session, and a turn for an undo."""

import pytest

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

    editor.wait(all_went_through)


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


def at_once(editor, *commands):
    editor.command(" | ".join(f"execute 'Reprise {command}'" for command in commands))


@pytest.fixture
def changed_many(editor, agent, project):
    """A turn whose undo takes long enough for anything else to overtake it."""
    for number in range(150):
        (project / f"f{number}").write_text("old\n")
    agent.on_prompt("change", ("shell", "for f in f*; do echo new >> $f; done"), END_TURN)
    return editor.ask("change")


def test_an_undo_keeps_out_the_turns_of_every_session_in_its_folder(
    editor, agent, project, changed_many
):
    agent.on_prompt("look", ("shell", "cat f* | sort -u > ../seen"), say("Looked."), END_TURN)
    at_once(editor, "undo", "new", "send look")
    editor.wait_text("Looked.")
    editor.wait_state("idle")
    assert (project.parent / "seen").read_text() == "old\n"
    assert "changed" not in editor.text()


def test_undos_in_one_folder_take_turns_and_a_release_waits_for_them(
    editor, agent, project, changed_many
):
    agent.on_prompt("more", ("shell", "for f in f*; do echo more >> $f; done"), END_TURN)
    editor.command("Reprise new")
    editor.ask("more")
    at_once(editor, "undo", f"open {changed_many}", "undo", "release")
    editor.wait_notice("released")
    assert {file.read_text() for file in project.iterdir()} == {"old\n"}


def test_a_prompt_cannot_overtake_the_mode_that_was_set_before_it(editor, agent):
    modes = [{"id": mode, "name": mode} for mode in ("code", "plan")]
    agent.configure(settings={"modes": {"currentModeId": "code", "availableModes": modes}})
    agent.on("session/new", gate("up"))
    at_once(editor, "new", "mode plan", "send look only")
    editor.wait(lambda: editor.status().get("queued"))
    agent.open_gate("up")
    editor.wait_state("idle")
    methods = [record["msg"]["method"] for record in agent.wire()]
    assert methods[-2:] == ["session/set_mode", "session/prompt"]


def test_an_export_right_behind_an_undo_has_another_neovims_turns(start, project):
    here, there = start(), start()
    session = here.ask("first")
    here.command("Reprise release")
    here.wait_notice("released")
    there.call("open", session)
    there.ask("second thing")
    there.quit()
    at_once(here, "undo", "export out.md")
    here.wait_notice("exported")
    assert "second thing" in (project / "out.md").read_text()


def test_a_review_waits_for_a_cancelled_turn_also_with_a_prompt_behind_it(editor, agent):
    agent.on_prompt("one", ("shell", "echo > one"), END_TURN)
    agent.on_prompt("two", ("shell", "echo > two"), say("Working"), gate("go"))
    agent.on_prompt("three", gate("never"))
    editor.ask("one")
    editor.call("send", "two")
    editor.wait_text("Working")
    at_once(editor, "cancel", "send three", "review quickfix")
    editor.sessions()  # the host has taken all three
    agent.open_gate("go")
    [item] = editor.wait(editor.nvim.funcs.getqflist)
    assert editor.nvim.funcs.bufname(item["bufnr"]).endswith("two")


def test_a_prompt_right_behind_a_release_is_sent(editor, agent):
    editor.ask("one")
    editor.command("Reprise release")
    editor.wait_notice("released")
    agent.on("session/load", gate("go"))
    editor.command("Reprise resume")
    editor.wait(lambda: agent.sent("session/load"))
    at_once(editor, "release", "send two")
    agent.open_gate("go")
    editor.wait(lambda: "two" in agent.prompts())
