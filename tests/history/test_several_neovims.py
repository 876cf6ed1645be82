"""One host drives a session at a time; any number of Neovims use it."""

import pytest

from reprise_nvim.store.locks import try_lock
from support.scripts import ANSWERED, UNTIL_CANCELLED, permission


@pytest.mark.parametrize("how", ["release", "death"])
def test_a_session_driven_elsewhere_is_used_here_and_continued_once_free(editor, start, agent, how):
    session = editor.ask("one")
    second = start()
    second.call("open", session)
    second.wait_state("idle")
    assert second.said() == ["one", "Answer 1. Earlier: 0"]

    second.ask("two")
    editor.wait_text("Answer 2.")
    assert len(agent.pids()) == 1
    if how == "release":
        editor.command("Reprise release")
    else:
        editor.kill()

    second.wait_state("stored")
    second.ask("three")
    assert second.said() == [
        line
        for n, prompt in enumerate(("one", "two", "three"))
        for line in (prompt, f"Answer {n + 1}. Earlier: {n}")
    ]
    assert len(second.sessions(refresh=True)) == 1


def test_a_session_whose_holder_has_no_socket_is_waited_for(editor, start, agent):
    session = editor.ask("one")
    editor.quit()
    lock, second = try_lock(editor.data_dir, session), start()
    second.call("open", session)
    second.wait(lambda: "Open in another Neovim" in second.screen())
    second.call("send", "two")
    second.wait(lambda: "waiting for it" in second.screen())
    assert agent.prompts() == ["one"]
    lock.release()
    second.wait_text("Answer 2. Earlier: 1")


def test_a_session_driven_elsewhere_can_be_renamed_but_not_deleted(editor, start):
    session = editor.ask("one")
    second = start()
    second.call("open", session)
    second.command("Reprise rename From the second")
    second.command("Reprise delete")
    second.choose("Delete from this history")
    second.wait_notice("open in another Neovim")

    editor.ask("two")
    assert [row["title"] for row in editor.sessions()] == ["From the second"]

    editor.quit()
    second.command("doautocmd FocusGained")
    second.wait(lambda: "Not attached" in second.screen() and "Answer 2." in second.text())


@pytest.mark.parametrize("how", ["export", "fork"])
def test_an_export_or_a_fork_has_the_turns_made_elsewhere(editor, start, project, how):
    session = editor.ask("one")
    second = start()
    second.call("open", session)
    second.wait_state("idle")
    editor.ask("two")

    second.command(f"Reprise {how}")
    if how == "export":
        second.wait_notice("exported")
        assert "Answer 2." in (project / "one.md").read_text()
    else:
        second.wait_state("idle")
        assert "Answer 2." in second.text()


def test_a_command_answers_only_the_request_that_its_neovim_shows(editor, start, agent, project):
    first, later = permission("1", title="List"), permission("2", title="Remove")
    agent.on_prompt("go", first, ANSWERED, later, ANSWERED)
    editor.call("send", "go")
    editor.wait_text("List")
    second = start()
    second.call("open", editor.status()["id"])
    second.wait_state("waiting")
    busy = "lua repeat vim.uv.sleep(5) until vim.uv.fs_stat('free'); vim.cmd('Reprise allow')"
    second.nvim.command(busy, async_=True)
    editor.command("Reprise allow")
    editor.wait_text("Remove")
    (project / "free").touch()
    second.wait_notice("no longer open")
    assert len(agent.answers()) == 1


def test_a_guests_turn_is_neither_forked_nor_deleted(start, agent):
    holder, guest, third = start(on_quit="continue"), start(), start()
    agent.on_prompt("work", UNTIL_CANCELLED)
    guest.call("open", session := holder.ask("one"))
    guest.wait_state("idle")
    guest.call("send", "work")
    guest.wait(lambda: "work" in agent.prompts())
    holder.leave("quit")
    third.call("open", session)
    third.wait_state("running")
    third.command("Reprise delete")
    third.choose("Delete from this history")
    third.wait_notice("open in another Neovim")
    third.command("Reprise fork")
    third.wait_notice("A turn is running")
    assert guest.status()["state"] == "running" and not agent.sent("session/fork")
    guest.command("Reprise cancel")
    guest.wait_state("idle")
