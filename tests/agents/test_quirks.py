"""What only one or two of the agents do."""

import json
import re
import subprocess

import pytest

from agents.rig.stub.script import Call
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


@pytest.mark.parametrize("agent_name", ["gemini", "qwen"])
def test_a_linked_file_reaches_the_model_whatever_its_name(real_agent, connect):
    editor = connect(real_agent)
    for number, name in enumerate(("big file.txt", "größe.txt")):
        (real_agent.project / name).write_text(f"marker{number}\n" + ("x" * 99 + "\n") * 1100)
        editor.command(f"Reprise add {name}")
        editor.ask("look")
        assert real_agent.sent("session/prompt")[-1]["prompt"][1]["type"] == "resource_link"
        assert f"marker{number}" in real_agent.stub.last_call


@pytest.mark.parametrize("agent_name", ["gemini"])
def test_gemini_creates_a_file_by_replacing_nothing_and_spares_unsaved_edits(real_agent, connect):
    agent = real_agent
    edit = {"file_path": "made.txt", "old_string": "", "new_string": "made\n", "instruction": "Do"}
    agent.stub.on("create", Call("replace", edit))
    editor = connect(agent)
    editor.ask("create")
    assert (agent.project / "made.txt").read_text() == "made\n"

    notes = open_notes(editor)
    notes[0] = "unsaved"
    editor.call("send", "EDIT notes.txt")
    assert "Replace your unsaved edits?" in wait_question(editor)
    editor.command("Reprise reject")
    editor.wait_state("idle")
    assert notes[:] == ["unsaved", "old", "last"]


@pytest.mark.parametrize("agent_name", ["kimi"])
def test_kimi_plans_in_a_subfolder_with_no_question(asking_agent, connect):
    agent, project = asking_agent, asking_agent.project
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "AGENTS.md").write_text("Be brief.\n")
    (project / "sub").mkdir()

    def write_plan(request):
        path = re.findall(r"/[\w./-]+/plans/[\w-]+\.md", json.dumps(request.body))[-1]
        return Call("Write", {"path": path, "content": "Step one\n"})

    agent.stub.on("plan it", write_plan)
    editor = connect(agent, cwd=project / "sub")
    editor.ask(f"READ {project}/notes.txt")
    assert str(project / "AGENTS.md") in [
        read["path"] for read in agent.received("fs/read_text_file")
    ]
    editor.command("Reprise mode plan")
    session = editor.ask("plan it")
    assert [plan.read_text() for plan in agent.home.rglob("plans/*.md")] == ["Step one\n"]

    # After a load it reports its default mode, and is still planning.
    release(editor, agent)
    editor.command("Reprise mode default")
    editor.ask(f"WRITE {project}/sub/fresh.txt")
    assert (project / "sub/fresh.txt").exists()

    with agent.outside() as other:
        other.new()
        assert len(other.request("session/list")["sessions"]) == 2
    assert [row["id"] for row in editor.sessions(refresh=True)] == [session]


@pytest.mark.parametrize("agent_name", ["qwen"])
def test_qwens_sessions_are_listed_after_a_cd_and_imported(real_agent, connect, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with real_agent.outside() as other:
        other.prompt(other.new(), "apple")
    editor = connect(real_agent, cwd=elsewhere)
    assert editor.sessions(refresh=True) == []
    editor.command(f"cd {real_agent.project}")
    assert [row["title"] for row in editor.sessions(refresh=True)] == ["apple"]

    editor.command("Reprise import")
    editor.wait_notice("Imported 1 of 1 sessions.")
    [row] = editor.sessions(query="Heard", refresh=True)
    assert not row["changed_outside"]
