"""A restore adds nothing to what we saw, on agents whose padding is in no list of ours."""

import pytest


def restore(editor):
    """Load the session again, and check that only the next prompt follows what was there."""
    said = editor.said()
    editor.command("Reprise release")
    editor.wait_state("stored")
    editor.ask(prompt := f"after {len(said)} lines")
    assert editor.said()[: len(said) + 1] == [*said, prompt]


@pytest.mark.parametrize("agent_name", ["kimi", "qwen", "copilot"])
def test_a_restore_adds_only_the_turn_made_outside(real_agent, connect):
    (real_agent.project / "notes.txt").write_text("a line of notes\n")
    editor = connect(real_agent)
    editor.ask("apple")
    restore(editor)

    editor.ask("look at @notes.txt")
    editor.call("send", "SLOW stopped")
    editor.wait_text("tick1")
    editor.command("Reprise cancel")
    editor.wait_state("idle")
    restore(editor)

    if real_agent.name == "kimi":
        editor.ask("/compact")
        editor.wait_text("ompaction completed")
        restore(editor)

    said, provider_id = editor.said(), editor.status()["provider_session_id"]
    editor.command("Reprise release")
    editor.wait_state("stored")
    with real_agent.outside() as other:
        other.load(provider_id)
        other.prompt(provider_id, "apple")
    editor.ask("last")
    assert editor.said()[: len(said)] == said
    assert editor.said()[len(said) :: 2] == ["apple", "last"]
