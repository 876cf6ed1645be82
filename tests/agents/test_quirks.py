"""What only Claude, or only OpenCode, does."""

import json

import pytest

from agents.steps import dialogue, heard, open_notes, release, wait_question


@pytest.mark.parametrize("agent_name", ["claude"])
def test_claudes_commands_neither_lose_nor_invent_a_turn(real_agent, connect):
    agent = real_agent
    editor = connect(agent)

    # It records a prompt that it refuses for want of a sign-in.
    agent.launcher.set_env(ANTHROPIC_API_KEY="")
    editor.call("send", "apple")
    assert "Sign in to claude" in wait_question(editor)
    editor.command("Reprise reject")
    editor.wait_state("failed")
    agent.launcher.set_env()
    editor.command("Reprise resume")
    editor.wait_state("idle")
    assert dialogue(editor) == ["apple", heard(*agent.stub.heard[-1])]

    session = editor.ask("banana")
    editor.ask("/compact")
    editor.ask("/effort low")
    editor.ask("/context")

    editor.call("send", "SLOW:400")
    editor.wait_text("tick1")
    editor.command("Reprise steer cherry")
    editor.wait_state("idle")
    assert dialogue(editor)[-2:] == ["cherry", heard(*agent.stub.heard[-1])]

    said = editor.said()
    release(editor, agent)
    editor.ask("date")
    assert editor.said()[: len(said) + 1] == [*said, "date"]
    assert "Stub summary" in agent.stub.last_call and "cherry" in agent.stub.heard[-1]

    editor.call("send", "/clear")
    editor.wait_notice(":Reprise new")
    assert editor.text("reprise-prompt") == "/clear"
    assert "/clear" not in json.dumps(agent.sent("session/prompt"))
    assert [row["id"] for row in editor.sessions(refresh=True)] == [session]


@pytest.mark.parametrize("agent_name", ["opencode"])
def test_opencodes_unasked_write_does_not_take_unsaved_edits(asking_agent, connect):
    agent = asking_agent
    editor = connect(agent)
    notes = open_notes(editor)
    notes[0] = "unsaved"

    editor.call("send", "EDIT notes.txt")
    wait_question(editor)
    editor.command("Reprise allow")
    editor.wait_text("Replace your unsaved edits?")
    editor.command("Reprise reject")
    editor.wait_state("idle")

    assert notes[:] == ["unsaved", "old", "last"]
    editor.wait_notice("Your unsaved edits are kept")
    assert (agent.project / "notes.txt").read_text() == "first\nnew\nlast\n"  # Its own write.
