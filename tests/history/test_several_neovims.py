"""One Neovim drives a session at a time; any number read it."""

import pytest


@pytest.mark.parametrize("how", ["release", "death"])
def test_a_session_driven_elsewhere_is_read_here_and_continued_once_free(editor, start, agent, how):
    session = editor.ask("one")
    second = start()
    second.call("open", session)
    second.wait(lambda: "Open in another Neovim" in second.screen())
    assert second.said() == ["one", "Answer 1. Earlier: 0"]

    second.call("send", "three")
    second.wait(lambda: "waiting for it" in second.screen())
    editor.ask("two")
    assert agent.prompts() == ["one", "two"]
    if how == "release":
        editor.command("Reprise release")
    else:
        editor.kill()

    second.wait_state("idle")
    assert second.said() == [
        line
        for n, prompt in enumerate(("one", "two", "three"))
        for line in (prompt, f"Answer {n + 1}. Earlier: {n}")
    ]
    assert len(second.sessions(refresh=True)) == 1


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
