"""One host drives a session at a time; any number of Neovims use it."""

import pytest

from reprise_nvim.store.locks import try_lock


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
