"""One suite for Codex, Claude, OpenCode and Gemini. They start slowly, so each test is a story."""

import json
import re

from agents.steps import dialogue, heard, open_notes, pick, wait_question
from support.processes import kill
from support.waiting import wait_for

LONG_COMMAND = "touch started; sleep 100"
OTHER_MODEL = {
    "codex": "gpt-6.2-sol",
    "claude": "sonnet",
    "opencode": "stub/two",
    "gemini": "gemini-2.5-pro",
}


def test_a_conversation_always_comes_back(real_agent, connect):
    agent = real_agent
    editor = connect(agent)
    session = editor.ask("apple")
    first_model, model = editor.status()["model"], OTHER_MODEL[agent.name].removeprefix("stub/")
    assert model not in agent.stub.model
    editor.command(f"Reprise mode {agent.read_only_mode}")
    editor.command(f"Reprise model {OTHER_MODEL[agent.name]}")
    editor.wait(lambda: editor.status()["model"] != first_model)
    editor.ask("banana")
    assert dialogue(editor) == ["apple", heard("apple"), "banana", heard("apple", "banana")]
    said = editor.said()
    provider_id = editor.status()["provider_session_id"]

    # A new draft, and back through the picker.
    editor.command("Reprise new")
    editor.wait_state("draft")
    assert editor.said() == []
    assert [row["id"] for row in editor.sessions(refresh=True)] == [session]
    assert agent.name in pick(editor, "banana")
    assert (editor.status()["id"], editor.said()) == (session, said)

    # Neovim is killed, and the conversation goes on in another client.
    editor.kill()
    with agent.outside() as other:
        other.load(provider_id)
        other.prompt(provider_id, "cherry")

    editor = connect(agent)
    pick(editor, "banana")
    editor.wait(lambda: editor.said()[: len(said)] == said)
    editor.ask("date")
    fruit = ["apple", "banana", "cherry", "date"]
    assert editor.said()[: len(said) + 1] == [*said, "cherry"]
    assert dialogue(editor)[4:] == ["cherry", heard(*fruit[:3]), "date", heard(*fruit)]

    editor.call("send", "SLOW:400 elder")
    editor.wait_text("tick1")
    editor.command("Reprise cancel")
    editor.wait_state("idle")
    assert editor.said()[-1] == "· Cancelled."

    editor.ask("FAIL fig")
    assert re.fullmatch(r"✗ (API Error: 400 )?stub failure 400", editor.said()[-1])

    # Only its top process is killed, in the middle of an answer. The rest must not linger.
    editor.call("send", "SLOW:400 grape")
    editor.wait(lambda: "tick1" in editor.text().partition("\nSLOW:400 grape")[2])
    [pid] = agent.pids()
    kill(pid)
    editor.wait_state("failed")
    editor.wait(lambda: not agent.all_pids())
    said = editor.said()
    assert any("was killed" in line for line in said)
    editor.ask("hazel")
    remembered = agent.stub.heard[-1]
    assert (remembered[:4], remembered[-1]) == (fruit, "hazel")
    assert editor.said()[: len(said) + 1] == [*said, "hazel"]
    assert dialogue(editor)[-2:] == ["hazel", heard(*remembered)]

    # Two restores later it still has its model, and cannot write, as a new session could.
    assert model in agent.stub.model
    editor.call("send", "WRITE fresh.txt")
    editor.wait(lambda: editor.status()["state"] in ("waiting", "idle"))
    if editor.status()["state"] == "waiting":  # Two of them ask, and two refuse by themselves.
        editor.command("Reprise reject")
        editor.wait_state("idle")
    assert not (agent.project / "fresh.txt").exists()

    assert [row["id"] for row in editor.sessions(refresh=True)] == [session]
    assert [row["id"] for row in editor.sessions(query="cherry")] == [session]
    assert {params["sessionId"] for params in agent.sent("session/prompt")} == {provider_id}
    assert session not in json.dumps(agent.wire())


def test_edits_wait_for_approval(asking_agent, connect):
    agent, project = asking_agent, asking_agent.project
    editor = connect(agent)
    notes = open_notes(editor)

    editor.call("send", "THINK EDIT notes.txt")
    question = wait_question(editor)
    assert "-old" in question and "+new" in question
    assert notes[:] == ["first", "old", "last"]
    editor.command("Reprise allow")
    editor.wait_state("idle")
    editor.wait(lambda: notes[:] == ["first", "new", "last"])
    assert not notes.options["modified"]
    assert (project / "notes.txt").read_text() == "first\nnew\nlast\n"

    editor.call("send", "WRITE fresh.txt")
    assert "+written by the stub" in wait_question(editor)
    editor.command("Reprise allow")
    editor.wait_state("idle")
    assert (project / "fresh.txt").read_text() == "written by the stub\n"

    # Cancelled with a request open, which Gemini waits for us to answer.
    editor.call("send", "WRITE never.txt")
    wait_question(editor)
    editor.command("Reprise cancel")
    editor.wait_state("idle")
    assert "\n? " not in editor.text()
    assert not (project / "never.txt").exists()

    session = editor.ask("apple")
    said = editor.said()
    editor.quit()

    editor = connect(agent)
    [row] = editor.sessions(refresh=True)
    assert not row["changed_outside"]
    editor.call("open", session)
    editor.wait_state("stored")
    assert editor.said() == said
    editor.ask("banana")
    assert editor.said() == [*said, "banana", heard(*agent.stub.heard[-1])]
    assert "apple" in agent.stub.heard[-1]

    # A command that is still running ends with Neovim.
    editor.call("send", f"{'ESCALATE' if agent.name == 'codex' else 'SHELL'}`{LONG_COMMAND}`")
    assert LONG_COMMAND in wait_question(editor)
    editor.command("Reprise allow")
    editor.wait((project / "started").exists)
    editor.quit()
    wait_for(lambda: not agent.all_pids(), lambda: f"still running: {agent.all_pids()}")
