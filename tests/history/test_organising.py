"""Delete, export and import, by command."""

import json

import pytest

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
    assert "scripted · 100% %#mine#" in editor.screen()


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
    editor.command("Reprise import")
    editor.wait_notice("There is nothing to import.")


def test_a_session_opened_while_it_is_imported_gets_its_text(editor, agent, project):
    agent.outside_turn("ant", "about the ant", "anthill", project)
    (row,) = editor.sessions(refresh=True)
    agent.on("session/load", gate("load"), DEFAULT)
    editor.command("Reprise import")
    editor.wait(lambda: agent.sent("session/load"))
    editor.call("open", row["id"])
    editor.wait_state("stored")
    agent.open_gate("load")

    editor.wait_text("anthill")
    editor.wait(lambda: "another Neovim" not in editor.screen())


def test_an_agent_that_is_slow_to_close_holds_nothing_up(start, agent):
    editor = start(timeouts={"cancel": 600})
    agent.on("session/close", gate("never"))
    editor.ask("released")
    editor.command("Reprise release")
    editor.command("Reprise new")
    editor.ask("deleted")
    editor.command("Reprise delete")
    editor.choose("Delete from this history")
    assert [row["title"] for row in editor.sessions()] == ["released"]


@pytest.mark.parametrize("name", ["", "mine"])
def test_a_fork_that_is_prompted_before_the_agent_has_made_it_keeps_its_title(editor, agent, name):
    editor.ask("kiwi")
    agent.on("session/fork", gate("copy"), DEFAULT)
    editor.command("Reprise fork")
    editor.call("send", "early")
    editor.wait(lambda: editor.status().get("queued") and agent.sent("session/fork"))
    if name:
        editor.command(f"Reprise rename {name}")
        editor.wait(lambda: editor.status()["title"] == name)
    agent.open_gate("copy")
    editor.wait_state("idle")
    assert [row["title"] for row in editor.sessions()] == [name or "kiwi (fork)", "kiwi"]


def test_a_fork_that_was_cut_off_goes_on_as_a_hand_off(editor, start, agent):
    editor.ask("the word is kiwi")
    agent.on("session/fork", gate("never"))
    editor.command("Reprise fork")
    editor.call("send", "which word?")
    editor.wait(lambda: editor.status().get("queued") and agent.sent("session/fork"))
    fork = editor.status()["id"]
    editor.quit()

    later = start()
    later.call("open", fork)
    later.command("Reprise resume")
    later.wait_state("idle")
    assert "kiwi" in str(agent.sent("session/prompt")[-1])
