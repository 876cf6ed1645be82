"""Real agents in several workspaces, and signed out."""

import pytest

from agents.rig.agent import make_project
from agents.steps import dialogue, heard, wait_question
from support.credentials import places_that_hold, type_at

KEY = "tulip-4711"


def choose(editor, way):
    lines = wait_question(editor).split("\n")
    [number] = [line.split(".")[0].strip() for line in lines if f". {way}" in line]
    editor.command(f"Reprise answer {number}")


@pytest.mark.parametrize("agent_name", ["gemini"])
def test_gemini_reads_each_projects_own_env_file(real_agent, connect, tmp_path):
    agent = real_agent
    agent.launcher.set_env(GEMINI_API_KEY=None)
    editor = connect(agent)
    for folder in (agent.project, make_project(tmp_path / "second")):
        (folder / ".env").write_text(f"GEMINI_API_KEY=key-of-{folder.name}\n")
        editor.command(f"cd {folder} | Reprise new")
        editor.ask("apple")
        assert f"key-of-{folder.name}" in agent.stub.last_headers


@pytest.mark.parametrize("agent_name", ["codex"])
def test_a_session_moves_between_our_processes_without_waiting_for_the_lock(real_agent, connect):
    editor = connect(real_agent)
    moving = editor.ask("apple")
    editor.command("Reprise new")
    editor.ask("cherry")
    [holder] = real_agent.pids()
    editor.call("open", moving)
    editor.command("Reprise release")
    editor.wait_state("stored")
    editor.command("let $STAGE = 'b'")
    editor.ask("banana")
    assert dialogue(editor)[-1] == heard("apple", "banana")
    assert holder not in real_agent.pids()


@pytest.mark.parametrize(
    ("agent_name", "way"),
    [("codex", "API Key"), ("gemini", "Gemini API key"), ("qwen", "Use OpenAI API key")],
)
def test_a_typed_key_reaches_the_model(real_agent, connect, way):
    agent = real_agent
    agent.launcher.set_env(GEMINI_API_KEY=None, OPENAI_API_KEY=None)
    if agent.name == "codex":
        config = agent.home / ".codex/config.toml"
        config.write_text(
            config.read_text().replace("wire_api", "requires_openai_auth = true\nwire_api")
        )
    editor = connect(agent)
    editor.call("send", "apple")
    choose(editor, way)
    type_at(editor, f"for {agent.name}", f"{KEY}<CR>")
    editor.wait_state("idle")
    assert dialogue(editor) == ["apple", heard("apple")]
    assert KEY in agent.stub.last_headers
    assert places_that_hold(editor, KEY) == []


@pytest.mark.parametrize(
    ("agent_name", "way"),
    [
        ("opencode", "Run `opencode auth login`"),
        ("claude", "Claude Subscription"),
        ("kimi", "Login with Kimi account"),
        ("copilot", "copilot login"),
    ],
)
def test_the_login_command_is_offered(real_agent, connect, way):
    editor = connect(real_agent)
    editor.ask("apple")
    editor.command("Reprise login")
    assert way in wait_question(editor)
    editor.command("Reprise reject")
    editor.wait_state("idle")
    editor.ask("banana")
    assert real_agent.stub.heard[-1] == ["apple", "banana"]
