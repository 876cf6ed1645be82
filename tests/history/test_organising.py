"""Delete, export and import, by command."""

import json

from support.scripts import DEFAULT, gate, say, text_content, think, tool, update


def test_a_deleted_session_leaves_no_text_and_a_refresh_does_not_bring_it_back(editor):
    editor.ask("xylophone secret")
    assert editor.sessions(query="xylophone")
    editor.command("Reprise delete")
    editor.choose("Keep")
    assert editor.sessions()
    editor.command("Reprise delete")
    editor.choose("Delete from this history")
    editor.wait(lambda: "id" not in editor.status())

    assert editor.sessions(refresh=True) == []
    editor.quit()
    files = [file for file in editor.data_dir.rglob("*") if file.is_file()]
    assert files
    assert not [file for file in files if b"xylophon" in file.read_bytes()]


def test_the_users_title_wins_over_the_agents(editor, agent):
    agent.on_prompt("one", update("session_info_update", title="The agent's"))
    agent.on_prompt("two", update("session_info_update", title="Another of the agent's"))
    editor.ask("one")
    assert editor.status()["title"] == "The agent's"
    editor.command("Reprise rename 100% %#mine#")
    editor.ask("two")

    assert [row["title"] for row in editor.sessions(refresh=True)] == ["100% %#mine#"]
    assert "scripted 100% %#mine#" in editor.screen()


def test_an_export_holds_everything_and_overwrites_only_with_a_bang(editor, agent, project):
    output = "\n".join(f"output {n}" for n in range(2000))
    call = tool("t", "Run", status="completed", content=text_content(output))
    agent.on_prompt("Fix: it/now", think("a private thought"), call, say("Done ✓"))
    editor.ask("Fix: it/now")

    editor.command("Reprise export")
    editor.wait_notice("exported to Fix-it-now.md")
    markdown = (project / "Fix-it-now.md").read_text()
    assert all(part in markdown for part in ("Fix: it/now", "a private thought", output, "Done ✓"))

    (file := project / "my notes.json").write_text("mine")
    editor.command("Reprise export my notes.json")
    editor.wait_notice("exists")
    assert file.read_text() == "mine"
    editor.command("Reprise! export my\\ notes.json")
    editor.wait_notice("exported to my notes.json")
    kinds = [entry["kind"] for entry in json.loads(file.read_text())["entries"]]
    assert kinds == ["prompt", "thought", "tool", "answer"]


def test_an_import_can_be_cancelled_and_resumed_and_moves_nothing(editor, agent, project):
    for name in ("ant", "bee", "cat"):
        agent.outside_turn(name, f"about the {name}", f"{name}hill", project)
    before = editor.sessions(refresh=True)
    assert editor.sessions(query="beehill") == []

    agent.on("session/close", gate("close"), DEFAULT)
    editor.command("Reprise import")
    editor.wait(lambda: agent.sent("session/close"))
    assert editor.status()["progress"]
    editor.command("Reprise import cancel")
    editor.wait_notice("Cancelled")
    agent.open_gate("close")
    editor.command("Reprise import")
    editor.wait_notice("Imported 3 of 3")

    assert [row["title"] for row in editor.sessions(query="beehill")] == ["about the bee"]
    assert editor.sessions(refresh=True) == [{**row, "stored": True} for row in before]
    assert len(agent.sent("session/close")) == len(agent.sent("session/load"))
