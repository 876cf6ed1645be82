"""The main job on Kimi, Qwen and Copilot, as one story, since they start slowly."""

import re

import pytest

from agents.steps import dialogue, heard, open_notes, pick, release, wait_question
from support.waiting import wait_for

pytestmark = pytest.mark.parametrize("agent_name", ["kimi", "qwen", "copilot"])

# Kimi's own summary of a request cuts a command this long short.
COMMAND = "echo one two three four five six seven eight nine ten eleven twelve > ran.txt"


def allow(editor, prompt):
    """Send a prompt, allow its request, and return the request's text."""
    editor.call("send", prompt)
    question = wait_question(editor)
    editor.command("Reprise allow")
    editor.wait_state("idle")
    return question


def marks(editor):
    return {row["id"]: row["changed_outside"] for row in editor.sessions(refresh=True)}


def test_work_is_approved_and_the_conversation_comes_back(asking_agent, connect):
    agent, project = asking_agent, asking_agent.project
    editor = connect(agent)
    notes = open_notes(editor)
    session = editor.ask("apple")
    editor.ask("banana")
    assert dialogue(editor) == ["apple", heard("apple"), "banana", heard("apple", "banana")]
    assert marks(editor) == {session: False}
    provider_id = editor.status()["provider_session_id"]

    editor.command("Reprise new")
    editor.wait_state("draft")
    assert agent.name in pick(editor, "banana")

    if agent.name == "kimi":  # It asks about no edit in its folder.
        editor.ask(f"EDIT {project}/notes.txt WRITE {project}/fresh.txt")
    else:
        assert re.search(r"-old\n +(2 )?\+new", allow(editor, f"EDIT {project}/notes.txt"))
        assert "+written by the stub" in allow(editor, f"WRITE {project}/fresh.txt")
    editor.wait(lambda: notes[:] == ["first", "new", "last"])
    assert (project / "fresh.txt").read_text() == "written by the stub\n"
    assert dialogue(editor)[-2] == "Tool finished."

    assert f"$ {COMMAND}\n" in allow(editor, f"SHELL`{COMMAND}`")
    assert (project / "ran.txt").exists()
    assert any(line.startswith("▸") and "echo one" in line for line in editor.said())

    editor.call("send", "SHELL")
    wait_question(editor)
    editor.command("Reprise cancel")
    editor.wait_state("idle")
    assert not (project / "shell-ran.txt").exists()

    editor.call("send", "SLOW:400 cherry")
    editor.wait_text("tick1")
    editor.command("Reprise cancel")
    editor.wait_state("idle")
    assert editor.said()[-1] == "· Cancelled."

    # Neovim is killed, and the conversation goes on in another client.
    editor.command(f"Reprise mode {agent.read_only_mode}")
    editor.wait(lambda: editor.status()["mode"] == "Plan")
    editor.kill()
    wait_for(lambda: not agent.all_pids())
    editor = connect(agent)
    assert marks(editor) == {session: False}
    editor.call("open", session)
    editor.ask("date")
    assert editor.status()["mode"] == "Plan"
    assert agent.stub.heard[-1][:2] == ["apple", "banana"]
    release(editor, agent)
    assert marks(editor) == {session: False}

    editor.quit()  # A Kimi that is running does not list what another process does.
    with agent.outside() as other:
        other.load(provider_id)
        other.prompt(provider_id, "elder")
    editor = connect(agent)
    assert marks(editor) == {session: True}
    editor.call("open", session)
    editor.ask("fig")
    assert editor.said().count("elder") == 1
    assert {params["sessionId"] for params in agent.sent("session/prompt")} == {provider_id}

    editor.ask("FAIL")
    if agent.name != "kimi":  # It ends the turn as if all was well.
        assert editor.said()[-1].startswith("✗") and "stub failure 400" in editor.said()[-1]


def test_a_restore_adds_nothing(real_agent, connect):
    editor = connect(real_agent)
    editor.ask("apple")
    editor.ask(f"WRITE {real_agent.project}/fresh.txt")
    said = editor.said()
    release(editor, real_agent)
    editor.ask("banana")
    assert editor.said() == [*said, "banana", heard(*real_agent.stub.heard[-1])]
