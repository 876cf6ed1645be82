"""An agent pads its replay in ways that no list of ours names."""

from support.scripts import say, user

OURS = ["continue", "Answer 1. Earlier: 0"]


def padded(prompt, answer):
    return user(f"<query>{prompt}</query>"), user("Mind the open tasks."), say(answer)


def reload(editor, agent, *replay):
    agent.on("session/load", user("<env>linux</env>"), *replay, ("respond", {}))
    editor.command("Reprise release")
    editor.wait_state("stored")


def test_only_the_turn_made_outside_joins_and_without_its_padding(editor, agent):
    editor.ask("continue")
    reload(editor, agent, *padded(*OURS), *padded("continue", "Said elsewhere."))
    editor.ask("next")
    expected = [*OURS, "continue", "Said elsewhere.", "next", "Answer 2. Earlier: 1"]
    assert editor.said() == expected

    turns = zip(expected[::2], expected[1::2], strict=True)
    reload(editor, agent, *(step for turn in turns for step in padded(*turn)))
    editor.ask("last")
    assert editor.said() == [*expected, "last", "Answer 3. Earlier: 2"]


def test_what_is_left_out_in_doubt_can_be_read(editor, agent):
    editor.ask("continue")
    for prompt in ("next", "last"):
        reload(editor, agent, *padded(*OURS), user("<b>hi</b>"), say("Hello to you."))
        editor.ask(prompt)
    assert editor.text().count("perhaps a turn made outside Neovim") == 1
    assert "Hello to you." not in editor.text()

    editor.go_to("perhaps a turn")
    editor.keys("<CR>")
    editor.wait_text("Hello to you.")
